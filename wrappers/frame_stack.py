"""Showing the agent its last few observations."""

import copy
from collections.abc import Iterable, Mapping

import numpy as np
from gymnasium import spaces

from ..configs.errors import refusal, unknown
from ..protocol import FIRST, AnySpace, Nest, images, nests
from ..protocol.copying import WITH_NUMPY, Copier
from ..protocol.steps import Stage, Step


class FrameStack(Stage):
    """Joins each array on its last axis, oldest first. An episode starts with its first frame.

    A uint8 array of two axes is a grey image, and its frames go on a third.
    """

    def __init__(
        self,
        space: AnySpace,
        count: int,
        copies: int,
        in_planes: bool = False,
        copier: Copier = WITH_NUMPY,
    ) -> None:
        """Stacks `count` observations.

        With `in_planes`, stacked images lie in memory with their channels first.
        """
        if not all(nests.is_array(leaf) for _, leaf in nests.leaves(space)):
            raise refusal("frame_stack", count, f"only arrays can be stacked, not {space}.")

        def stacked(bound: np.ndarray) -> np.ndarray:
            is_grey = bound.ndim == 2 and bound.dtype == np.uint8
            return np.tile(bound[..., None] if is_grey else bound, count)

        self._count = count
        self._copies = copies
        self._copier = copier
        self._unfilled = set[int]()
        self.space: AnySpace = nests.map_space(lambda leaf: nests.rearranged(leaf, stacked), space)
        self._stacks = nests.map_values(
            lambda leaf: images.room(leaf, copies, in_planes), self.space
        )

    def apply(self, step: Step) -> None:
        step.observation = self.stacked(step, step.observation)

    def stacked(self, step: Step, observation: Nest) -> Nest:
        """Adds a step's `observation` to its copies' stacks, and returns a copy of those."""
        ids = None if len(step.ids) == self._copies else step.ids
        starts = step.step_type == FIRST
        if self._unfilled:
            starts |= np.isin(step.ids, list(self._unfilled))
            self._unfilled.difference_update(step.ids.tolist())
        if type(observation) is np.ndarray:
            return self._push(self._stacks, observation, ids, starts)
        return nests.map_values(
            lambda _, stacks, frames: self._push(stacks, frames, ids, starts),
            self.space,
            self._stacks,
            observation,
        )

    def _push(
        self, all_stacks: np.ndarray, frames: np.ndarray, ids: np.ndarray | None, starts: np.ndarray
    ) -> np.ndarray:
        stacks = all_stacks if ids is None else all_stacks[ids]
        pushed = self._copier.push(stacks, frames.reshape(*stacks.shape[:-1], -1), starts)
        if ids is not None:
            all_stacks[ids] = stacks
        return pushed

    def forget(self, ids: Iterable[int]) -> None:
        self._unfilled.update(ids)

    def put_rows(self, ids: np.ndarray, state: Nest) -> None:
        self._unfilled.difference_update(ids.tolist())
        nests.put(self.space, self._stacks, ids, state)

    def get_state(self) -> Nest:
        return copy.deepcopy(self._stacks)

    def set_state(self, state: Nest) -> None:
        def restore(_: AnySpace, stacks: np.ndarray, saved: np.ndarray) -> None:
            if saved.ndim < stacks.ndim:  # grey frames, which some snapshots hold side by side
                saved = np.stack(np.split(saved, self._count, axis=-1), axis=-1)
            stacks[...] = saved

        self._unfilled.clear()
        nests.map_values(restore, self.space, self._stacks, state)


class NamedFrameStacks(Stage):
    """Stacks only some observations of a dict, each by its own count."""

    def __init__(self, space: spaces.Dict, stacks: dict[str, FrameStack]) -> None:
        self._stacks = stacks
        self.space = nests.dict_space(space.spaces | {key: stacks[key].space for key in stacks})

    def apply(self, step: Step) -> None:
        for key, stack in self._stacks.items():
            step.observation[key] = stack.stacked(step, step.observation[key])

    def forget(self, ids: Iterable[int]) -> None:
        for stack in self._stacks.values():
            stack.forget(ids)

    def put_rows(self, ids: np.ndarray, state: Nest) -> None:
        for key, stack in self._stacks.items():
            stack.put_rows(ids, state[key])

    def get_state(self) -> Nest:
        return {key: stack.get_state() for key, stack in self._stacks.items()}

    def set_state(self, state: Nest) -> None:
        for key, stack in self._stacks.items():
            stack.set_state(state[key])


def frame_stack(
    space: AnySpace,
    count: int | Mapping[str, int],
    copies: int,
    name: str,
    in_planes: bool,
    copier: Copier = WITH_NUMPY,
) -> Stage:
    """Returns the stage that stacks frames.

    If the observation is no dict, `name` is its channel's, which a table of counts may use.
    """
    if isinstance(count, int):
        return FrameStack(space, count, copies, in_planes, copier)
    known = list(space) if isinstance(space, spaces.Dict) else []
    if list(count) == [name] and name not in known:
        return FrameStack(space, count[name], copies, in_planes, copier)
    for key in count:
        if key not in known:
            raise unknown("frame_stack observation", key, known or [name])
    assert isinstance(space, spaces.Dict)
    stacks = {
        key: FrameStack(space[key], frames, copies, in_planes, copier)
        for key, frames in count.items()
        if frames > 1
    }
    return NamedFrameStacks(space, stacks)
