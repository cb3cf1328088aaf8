"""Showing the agent its last few observations."""

import copy
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ..configs.errors import refusal, unknown
from ..protocol import FIRST, nests
from ..protocol.steps import Row, Stage

_FEW_CHANNELS = 4  # up to here, NumPy copies channel by channel several times faster


class FrameStack(Stage):
    """Joins each array on its last axis, oldest first. An episode starts with its first frame.

    A uint8 array of two axes is a grey image, and its frames go on a third.
    """

    def __init__(self, space: Space[Any], count: int, copies: int) -> None:
        if not all(nests.is_array(leaf) for _, leaf in nests.leaves(space)):
            raise refusal("frame_stack", count, f"only arrays can be stacked, not {space}.")

        def stacked(bound: np.ndarray) -> np.ndarray:
            is_grey = bound.ndim == 2 and bound.dtype == np.uint8
            return np.tile(bound[..., None] if is_grey else bound, count)

        self._count, self._copies = count, copies
        self.space = nests.map_space(lambda leaf: nests.rearranged(leaf, stacked), space)
        self._stacks = nests.empty(self.space, copies)
        self.takes_rows = nests.is_array(space)

    def __call__(self, observation: Any, ids: np.ndarray, first: np.ndarray) -> Any:
        starting = first.nonzero()[0]

        def push(_: Any, stacks: np.ndarray, frames: np.ndarray) -> np.ndarray:
            if len(ids) == self._copies:
                return self._push(stacks, frames, starting).copy()
            stacks[ids] = stacked = self._push(stacks[ids], frames, starting)
            return stacked

        return nests.map_values(push, self.space, self._stacks, observation)

    def apply_one(self, row: Row) -> Row:
        stacked = self._push(self._stacks, row[3], [0] * (row[0] == FIRST))[0].copy()
        return *row[:3], stacked, row[4]

    def _push(self, stacks: np.ndarray, frames: np.ndarray, starting: Any) -> np.ndarray:
        frames = frames.reshape(*stacks.shape[:-1], -1)
        width, flat = frames.shape[-1], stacks.reshape(-1)
        # Shifting the flat memory moves every frame down in one fast copy. What crosses from one
        # pixel into the next lands in the newest frame's place, and is overwritten.
        flat[:-width] = flat[width:]
        if width <= _FEW_CHANNELS and frames.ndim > 2:
            for channel in range(-width, 0):
                stacks[..., channel] = frames[..., channel]
        else:
            stacks[..., -width:] = frames
        if len(starting):
            stacks[starting] = np.tile(frames[starting], self._count)
        return stacks

    def get_state(self) -> Any:
        return copy.deepcopy(self._stacks)

    def set_state(self, state: Any) -> None:
        def restore(_: Any, stacks: np.ndarray, saved: np.ndarray) -> None:
            if saved.ndim < stacks.ndim:  # grey frames, which some snapshots hold side by side
                saved = np.stack(np.split(saved, self._count, axis=-1), axis=-1)
            stacks[...] = saved

        nests.map_values(restore, self.space, self._stacks, state)


class NamedFrameStacks(Stage):
    """Stacks only some observations of a dict, each by its own count."""

    def __init__(self, space: spaces.Dict, counts: Mapping[str, int], copies: int) -> None:
        self._stacks = {k: FrameStack(space[k], n, copies) for k, n in counts.items() if n > 1}
        stacked = {key: stack.space for key, stack in self._stacks.items()}
        self.space = nests.dict_space({**space.spaces, **stacked})

    def __call__(self, observation: Any, ids: np.ndarray, first: np.ndarray) -> Any:
        stacked = {key: own(observation[key], ids, first) for key, own in self._stacks.items()}
        return OrderedDict({**observation, **stacked})

    def get_state(self) -> Any:
        return {key: stack.get_state() for key, stack in self._stacks.items()}

    def set_state(self, state: Any) -> None:
        for key, stack in self._stacks.items():
            stack.set_state(state[key])


def frame_stack(space: Space[Any], count: int | Mapping[str, int], copies: int, name: str) -> Stage:
    """`name` is the channel of an observation that is no dict."""
    if isinstance(count, int):
        return FrameStack(space, count, copies)
    known = list(space) if isinstance(space, spaces.Dict) else []
    if list(count) == [name] and name not in known:
        return FrameStack(space, count[name], copies)
    for key in count:
        if key not in known:
            raise unknown("frame_stack observation", key, known or [name])
    assert isinstance(space, spaces.Dict)
    return NamedFrameStacks(space, count, copies)
