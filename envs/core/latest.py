"""The record of each copy's last step."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from ...protocol import AnySpace, Nest, nests
from ...protocol.copying import LARGE_ROW, WITH_NUMPY, Copier
from ...protocol.infos import Info, Infos
from ...protocol.steps import Step, Transition

_MOST_PARTS = 64  # after which they are put together, so that memory stays bounded

_Part = tuple[Step, np.ndarray, Nest, Infos]  # a step, and copies of what a face hands out of it


class Latest:
    """Keeps each copy's last step.

    It has arrays of its own, since a user may change those that they were given. Keeping a step
    must cost next to nothing, so the rows are put together only on demand.
    """

    def __init__(self, space: AnySpace, copies: int, copier: Copier = WITH_NUMPY) -> None:
        self._space = space
        self._copies = copies
        self._copier = copier
        # Large observations are kept in the same memory each time, as new memory is slow to get.
        is_large = copies > 1 and nests.bytes_in(space) >= LARGE_ROW
        self._room = nests.empty(space, copies) if is_large else None
        self._frozen = _freezer(space)
        self._parts: list[_Part] = []  # the last step of all copies, and those of fewer since
        self._transition: Transition | None = None  # if there is one, it is newer than those

    def keep(self, step: Step) -> None:
        seen = step.observation
        if self._room is not None and len(step.ids) == self._copies:
            seen = nests.map_values(self._copy_into, self._space, self._room, seen)
        else:
            seen = seen.copy() if type(seen) is np.ndarray else nests.detached(seen)
        infos = list(map(dict, step.infos)) if type(step.infos) is list else step.infos
        part = step, step.reward.copy(), seen, infos
        self._transition = None
        if len(step.ids) == self._copies:
            self._parts = [part]
        else:
            self._parts.append(part)
            if len(self._parts) > _MOST_PARTS:
                joined = self._joined()
                self._parts = [(joined, joined.reward, joined.observation, joined.infos)]

    def keep_transition(self, transition: Transition) -> None:
        """Keeps the step of an unbatched environment."""
        step_type, reward, discount, seen, info = transition
        self._transition = step_type, reward, discount, self._frozen(seen), info.copy()

    def clear(self) -> None:
        self._parts = []
        self._transition = None

    def step(self) -> Step | None:
        """Returns a new step with a row for each copy; or None if a copy has had no reset yet."""
        if self._transition:
            step_type, reward, discount, frozen, info = nests.detached(self._transition)
            seen = _thawed(self._space, frozen)
            return Step.of_transition(self._space, (step_type, reward, discount, seen, info))
        step = self._joined() if self._parts else None
        return step if step and len(step.ids) == self._copies else None

    def infos(self) -> list[Info]:
        """Returns a copy of each copy's last info, or an empty one before its first reset."""
        if self._transition:
            return [nests.detached(self._transition[-1])]
        infos: list[Info] = [{} for _ in range(self._copies)]
        for step, _, _, kept in self._parts:
            for i, info in zip(step.ids.tolist(), kept):
                infos[i] = info
        return nests.detached(infos)

    def _copy_into(self, _: AnySpace, room: np.ndarray, batch: np.ndarray) -> np.ndarray:
        self._copier.copy(room, batch)
        return room

    def _joined(self) -> Step:
        is_taken = np.zeros(self._copies, bool)
        newest = []
        for step, reward, seen, infos in reversed(self._parts):
            kept = Step(step.ids, step.step_type, reward, step.discount, seen, infos, {})
            newest.append(kept.take(self._space, np.flatnonzero(~is_taken[step.ids])))
            is_taken[step.ids] = True
        joined = Step.join(self._space, newest)
        joined.infos = nests.detached(joined.infos)
        return joined


def _freezer(space: AnySpace) -> Callable[[Nest], Nest]:
    """Returns the quickest function that copies one observation, for `_thawed` to read.

    It keeps an array, or a dict of arrays, as bytes, which are several times quicker to make.
    """
    if nests.is_array(space):
        return np.ndarray.tobytes
    if _is_dict_of_arrays(space):
        return lambda arrays: list(map(np.ndarray.tobytes, arrays.values()))
    return nests.detached


def _thawed(space: Any, frozen: Nest) -> Nest:
    if nests.is_array(space):
        return np.frombuffer(frozen, space.dtype).reshape(space.shape).copy()
    if _is_dict_of_arrays(space):
        return dict(zip(space, map(_thawed, space.values(), frozen)))
    return frozen


def _is_dict_of_arrays(space: AnySpace) -> bool:
    return isinstance(space, spaces.Dict) and all(map(nests.is_array, space.values()))
