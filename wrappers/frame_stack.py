"""Showing the agent its last few observations."""

import copy
from typing import Any

import numpy as np
from gymnasium import Space

from ..configs.errors import refusal
from . import nests
from .protocol import Stage


class FrameStack(Stage):
    """Joins each array on its last axis, oldest first. An episode starts with its first frame."""

    def __init__(self, space: Space[Any], count: int, copies: int) -> None:
        if not all(nests.is_array(leaf) for _, leaf in nests.leaves(space)):
            raise refusal("frame_stack", count, f"only arrays can be stacked, not {space}.")
        self._count = count
        self.space = nests.map_space(
            lambda leaf: nests.rearranged(leaf, lambda bound: np.tile(bound, count)), space
        )
        self._stacks = nests.empty(self.space, copies)

    def __call__(self, observation: Any, ids: np.ndarray, first: np.ndarray) -> Any:
        def push(space: Any, stacks: np.ndarray, frames: np.ndarray) -> np.ndarray:
            frames = frames.reshape(len(ids), *space.shape[:-1], -1)
            width = frames.shape[-1]
            # Shifting the flat memory moves every frame down in one fast copy. What crosses from
            # one pixel into the next lands in the newest frame's place, and is overwritten.
            stacked = stacks[ids]
            flat = stacked.reshape(-1)
            flat[:-width] = flat[width:]
            stacked[..., -width:] = frames
            if first.any():
                stacked[first] = np.tile(frames[first], self._count)
            stacks[ids] = stacked
            return stacked

        return nests.map_values(push, self.space, self._stacks, observation)

    def get_state(self) -> Any:
        return copy.deepcopy(self._stacks)

    def set_state(self, state: Any) -> None:
        self._stacks = copy.deepcopy(state)
