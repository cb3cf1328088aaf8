"""Adding a rendered image to what a source offers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space

from . import nests
from .protocol import Layer, Size, Source

_LUMA = np.array([[299], [587], [114]], np.uint32)  # ITU-R BT.601, in thousandths


class Pixels(Layer):
    """The channel "pixels". It is drawn when it is observed, so once for each agent step."""

    def __init__(self, source: Source, size: Size, grayscale: bool) -> None:
        super().__init__(source)
        self._grayscale = grayscale
        self._own = source.channels.get("pixels")  # such as two cameras, one above the other
        self._size = size if self._own is None else nests.bounds(self._own)[0].shape[:2]

    @property
    def channels(self) -> Mapping[str, Space[Any]]:  # type: ignore[override]
        height, width = self._size
        space = nests.image_space((height, width), 1 if self._grayscale else 3)
        return {**self.source.channels, "pixels": space}

    def observe(self, channel: str) -> Any:
        if channel != "pixels":
            return self.source.observe(channel)
        height, width = self._size
        own = self._own is not None
        image = self.source.observe(channel) if own else self.source.render((height, width))
        return to_gray(image) if self._grayscale else image


def to_gray(image: np.ndarray) -> np.ndarray:
    return (image @ _LUMA // 1000).astype(np.uint8)


def resized(image: Any, size: Size) -> np.ndarray:
    """A new RGB array of `size`, for a source that draws at a size of its own."""
    from PIL import Image

    if not (isinstance(image, np.ndarray) and image.ndim in (2, 3)):
        raise ValueError(f"render() must give an image, but it gave a {type(image).__name__}.")
    picture = Image.fromarray(image[..., 0] if image.shape[2:] == (1,) else image)
    return np.array(picture.convert("RGB").resize(size[::-1], Image.Resampling.BOX))
