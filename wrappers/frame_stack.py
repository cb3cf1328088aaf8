"""Showing the agent its last few observations."""

import copy
from collections.abc import Iterable, Mapping

import numpy as np
from gymnasium import spaces

from ..configs.errors import refusal, unknown
from ..protocol import FIRST, AnySpace, Nest, images, nests
from ..protocol.steps import Stage, Step

_FEW_VALUES = 4  # up to here, NumPy copies a pixel's values one by one several times faster


class FrameStack(Stage):
    """Joins each array on its last axis, oldest first. An episode starts with its first frame.

    A uint8 array of two axes is a grey image, and its frames go on a third.
    """

    def __init__(self, space: AnySpace, count: int, copies: int, in_planes: bool = False) -> None:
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
        self._unfilled = set[int]()
        self.space: AnySpace = nests.map_space(lambda leaf: nests.rearranged(leaf, stacked), space)
        self._stacks = nests.map_values(
            lambda leaf: images.room(leaf, copies, in_planes), self.space
        )

    def apply(self, step: Step) -> None:
        step.observation = self.stacked(step, step.observation)

    def stacked(self, step: Step, observation: Nest) -> Nest:
        ids = None if len(step.ids) == self._copies else step.ids
        starting = (step.step_type == FIRST).nonzero()[0] if step.starts_an_episode() else None
        if self._unfilled:
            is_unfilled = np.isin(step.ids, list(self._unfilled))
            starting = (is_unfilled | (step.step_type == FIRST)).nonzero()[0]
            self._unfilled.difference_update(step.ids.tolist())
        if type(observation) is np.ndarray:
            return self._push(self._stacks, observation, ids, starting)
        return nests.map_values(
            lambda _, stacks, frames: self._push(stacks, frames, ids, starting),
            self.space,
            self._stacks,
            observation,
        )

    def _push(
        self,
        kept: np.ndarray,
        frames: np.ndarray,
        ids: np.ndarray | None,
        starting: np.ndarray | None,
    ) -> np.ndarray:
        stacks = kept if ids is None else kept[ids]
        frames = frames.reshape(*stacks.shape[:-1], -1)
        width = frames.shape[-1]
        if stacks.flags.c_contiguous:
            # Shifting the flat memory moves every frame down in one fast copy. What crosses from
            # one pixel into the next lands in the newest frame's place, and is overwritten.
            flat = stacks.reshape(-1)
            flat[:-width] = flat[width:]
            result = stacks
        else:
            result = np.empty_like(stacks)
            result[..., :-width] = stacks[..., width:]
        if width <= _FEW_VALUES and frames.ndim > 2:
            for value in range(-width, 0):
                result[..., value] = frames[..., value]
        else:
            result[..., -width:] = frames
        if starting is not None:
            result[starting] = np.tile(frames[starting], self._count)
        if result is kept:
            return result.copy()
        kept[slice(None) if ids is None else ids, ..., width:] = result[..., width:]
        return result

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
    space: AnySpace, count: int | Mapping[str, int], copies: int, name: str, in_planes: bool
) -> Stage:
    """Returns the stage that stacks frames.

    `name` is the channel of an observation that is no dict.
    """
    if isinstance(count, int):
        return FrameStack(space, count, copies, in_planes)
    known = list(space) if isinstance(space, spaces.Dict) else []
    if list(count) == [name] and name not in known:
        return FrameStack(space, count[name], copies, in_planes)
    for key in count:
        if key not in known:
            raise unknown("frame_stack observation", key, known or [name])
    assert isinstance(space, spaces.Dict)
    stacks = {k: FrameStack(space[k], n, copies, in_planes) for k, n in count.items() if n > 1}
    return NamedFrameStacks(space, stacks)
