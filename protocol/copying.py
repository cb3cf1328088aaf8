"""Copying and stacking the arrays of a batch."""

import numpy as np

LARGE_ROW = 2**12  # bytes of one copy's observation, from which its moving is worth some care
_FEW_VALUES = 4  # up to here, NumPy copies a pixel's values one by one several times faster


class Copier:
    """Moves the memory of batches with NumPy. A pool that has threads offers a subclass."""

    def copy(self, target: np.ndarray, source: np.ndarray) -> None:
        """Copies an array into another of the same shape and type."""
        target[...] = source

    def push(self, stacks: np.ndarray, frames: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Adds a frame to the end of each stack's last axis, and drops the oldest.

        Args:
            stacks: A row for each copy. They are changed in place.
            frames: An array of the same shape, but for a last axis that holds one frame.
            starts: A mask of the rows whose stack is filled with the frame instead.

        Returns:
            A copy of the stacks.
        """
        width = frames.shape[-1]
        if stacks.flags.c_contiguous:
            # Shifting the flat memory moves every frame down in one fast copy. What crosses from
            # one pixel into the next lands in the newest frame's place, and is overwritten.
            flat = stacks.reshape(-1)
            flat[:-width] = flat[width:]
        else:
            stacks[..., :-width] = stacks[..., width:]
        if width <= _FEW_VALUES and frames.ndim > 2:
            for value in range(-width, 0):
                stacks[..., value] = frames[..., value]
        else:
            stacks[..., -width:] = frames
        if 1 in starts.tobytes():  # NumPy's any() is slower
            stacks[starts] = np.tile(frames[starts], stacks.shape[-1] // width)
        return stacks.copy(order="K")


WITH_NUMPY = Copier()
