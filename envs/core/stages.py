"""What lies between a pool and the face."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np

from ...protocol import AnySpace, Nest
from ...protocol.steps import Request, Stage, Step
from ...wrappers.normalize import Normalizer


class Stages:
    """Stages by name, from the pool outwards. A request goes through them the other way.

    Attributes:
        preparing: The `prepare` of each that has one, in the order of the calls.
        applying: The same, for `apply`.
        committing: And for `commit`.
    """

    def __init__(self, space: AnySpace, action_space: AnySpace) -> None:
        self.space, self.action_space = space, action_space
        self.by_name: dict[str, Stage] = {}
        self.spaces_beneath: dict[str, tuple[AnySpace, AnySpace]] = {}
        self.preparing: list[Callable[[Request], None]] = []
        self.applying: list[Callable[[Step], None]] = []
        self.committing: list[Callable[[], None]] = []

    def add(self, name: str, stage: Stage) -> None:
        self.spaces_beneath[name] = self.space, self.action_space
        self.space = self.space if stage.space is None else stage.space
        self.action_space = self.action_space if stage.action_space is None else stage.action_space
        self.replace(name, stage)

    def replace(self, name: str, stage: Stage) -> None:
        """In the same place, and with the same spaces."""
        self.by_name[name] = stage
        self._list_calls()

    def _list_calls(self) -> None:
        self.preparing, self.applying, self.committing = (
            [getattr(one, call) for one in self.by_name.values() if _has(one, call)]
            for call in ("prepare", "apply", "commit")
        )
        self.preparing.reverse()

    @property
    def normalizer(self) -> Normalizer | None:
        return next((one for one in self.by_name.values() if isinstance(one, Normalizer)), None)

    def names(self) -> list[str]:
        return [type(one).__name__ for one in self.by_name.values() if type(one) is not Stage]

    @contextlib.contextmanager
    def with_only(self, stages: dict[str, Stage]) -> Iterator[None]:
        """In the block, it has these in place of its own."""
        usual, self.by_name = self.by_name, stages
        self._list_calls()
        try:
            yield
        finally:
            self.by_name = usual
            self._list_calls()

    def get_state(self, ids: np.ndarray | None) -> dict[str, Nest]:
        states = {name: stage.get_state() for name, stage in self.by_name.items()}
        if ids is None:
            return states
        return {name: self.by_name[name].take_rows(one, ids) for name, one in states.items()}

    def set_state(
        self, states: dict[str, Nest], ids: np.ndarray, rows: np.ndarray | None, is_all: bool
    ) -> None:
        """Copy `ids[i]` gets the states' row `rows[i]`; or with no `rows`, row i."""
        for name, stage in self.by_name.items():
            if name not in states:
                stage.forget(ids.tolist())
                continue
            state = states[name] if rows is None else stage.take_rows(states[name], rows)
            stage.set_state(state) if is_all else stage.put_rows(ids, state)


def _has(stage: Stage, call: str) -> bool:
    return getattr(type(stage), call) is not getattr(Stage, call)
