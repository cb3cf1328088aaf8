"""Turning images to (channels, height, width)."""

import numpy as np

from ..protocol import AnySpace, nests
from ..protocol.steps import Stage, Step


class ChannelsFirst(Stage):
    """It copies nothing where an image lies in planes already."""

    def __init__(self, space: AnySpace) -> None:
        self.space: AnySpace = nests.map_space(
            lambda leaf: nests.rearranged(leaf, _turned) if nests.is_image(leaf) else leaf, space
        )

    def apply(self, step: Step) -> None:
        step.observation = nests.map_values(
            lambda leaf, array: _turned(array) if nests.is_image(leaf) else array,
            self.space,
            step.observation,
        )


def _turned(images: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(images, -1, -3))
