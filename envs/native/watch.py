"""Noticing, before each step, what a user has changed since the last one without a call of ours."""

import copy
from collections.abc import Sequence
from typing import Any

from . import originals
from .engine import Task


class Watch:
    """It costs one comparison of dicts, and no Python for each copy.

    Attributes:
        obstacle: What keeps the kernel from all copies: a patch to the library, or a callback.
        held: The copies whose simulators the user holds.
    """

    def __init__(self, tasks: Sequence[Task], has_mujoco: bool) -> None:
        self._tasks, self._modules = tasks, getattr(tasks[0], "restated", ()) if tasks else ()
        self._callbacks: list[Any] = []
        if has_mujoco:
            from ...foreign.mujoco import CALLBACKS

            self._callbacks = CALLBACKS
        self._live: dict[int | None, list[Any]] = {None: originals.namespaces(self._modules)}
        self._seen = {None: list(map(dict, self._live[None]))}
        self._addresses, self.obstacle = bytes(8 * len(self._callbacks)), ""

    @property
    def held(self) -> list[int]:
        return [i for i in self._live if i is not None]

    def follow(self, index: int) -> None:
        """From how that copy is now."""
        self._live[index] = self._tasks[index].watched()
        self._seen[index] = [  # type: ignore[index]
            {key: copy.copy(value) if type(value) is list else value for key, value in one.items()}
            for one in self._live[index]
        ]

    def has_noticed(self) -> bool:
        try:
            if self._live == self._seen and b"".join(self._callbacks) == self._addresses:
                return False
        except ValueError:  # an array has taken a value's place
            pass
        self._seen[None], self._addresses = (
            list(map(dict, self._live[None])),
            b"".join(self._callbacks),
        )
        self.obstacle = "a MuJoCo callback has been set." if any(self._addresses) else ""
        if patch := originals.first_patch(self._modules):
            self.obstacle = f"{patch} has been replaced, and a kernel restates the original."
        return True
