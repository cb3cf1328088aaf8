"""Turning images to (channels, height, width)."""

from typing import Any

import numpy as np
from gymnasium import Space

from ..protocol import nests
from ..protocol.steps import Stage


class ChannelsFirst(Stage):
    def __init__(self, space: Space[Any]) -> None:
        self.space = nests.map_space(
            lambda leaf: nests.rearranged(leaf, _turned) if nests.is_image(leaf) else leaf, space
        )

    def __call__(self, observation: Any, ids: np.ndarray, first: np.ndarray) -> Any:
        return nests.map_values(
            lambda leaf, array: _turned(array) if nests.is_image(leaf) else array,
            self.space,
            observation,
        )


def _turned(images: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(images, -1, -3))
