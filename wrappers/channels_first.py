"""Turning images to (channels, height, width)."""

import numpy as np

from ..protocol import AnySpace, nests
from ..protocol.steps import Stage, Step


class ChannelsFirst(Stage):
    """Moves the last axis of each array of three axes to the front, whatever its type.

    It copies nothing where an image lies in planes already.
    """

    def __init__(self, space: AnySpace) -> None:
        self._beneath = space
        self.space: AnySpace = nests.map_space(
            lambda leaf: nests.rearranged(leaf, _turned) if has_channels(leaf) else leaf, space
        )
        self._turns = {id(leaf) for _, leaf in nests.leaves(space) if has_channels(leaf)}

    def apply(self, step: Step) -> None:
        step.observation = nests.map_values(
            lambda leaf, array: _turned(array) if id(leaf) in self._turns else array,
            self._beneath,
            step.observation,
        )


def has_channels(leaf: AnySpace) -> bool:
    """Whether a leaf is an image or a grid, with its channels on the last of three axes.

    The calibration of several cameras has three axes too, but is neither.
    """
    is_calibration = isinstance(leaf, nests.Exact)
    return nests.is_array(leaf) and len(leaf.shape or ()) == 3 and not is_calibration


def _turned(images: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(images, -1, -3))
