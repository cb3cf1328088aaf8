"""The kinds of image that a source can give."""

from typing import Any

import numpy as np
from gymnasium import spaces

from . import nests

# The type of each kind's values, how many a pixel has for each camera, and their bounds.
KINDS: dict[str, tuple[Any, int, float, float]] = {
    "pixels": (np.uint8, 3, 0, 255),
    "gray": (np.uint8, 1, 0, 255),
    "depth": (np.float32, 1, 0, np.inf),
    "segmentation": (np.int32, 2, -1, 2**31 - 1),
}
KINDS["coverage"] = KINDS["segmentation"]  # the same, but of the geoms that show in the pixels
_LUMA = np.array([[299], [587], [114]], np.uint32)  # ITU-R BT.601, in thousandths


def space(kind: str, size: tuple[int, int], cameras: int = 1) -> spaces.Box:
    dtype, values, low, high = KINDS[kind]
    box = spaces.Box if dtype == np.uint8 else nests.Image
    return box(low, high, (*size, values * cameras), dtype)


def room(leaf: Any, rows: int, in_planes: bool) -> np.ndarray:
    """Returns zeros for a batch. With `in_planes`, images lie in memory channels first."""
    if in_planes and nests.is_image(leaf):
        return np.zeros((rows, leaf.shape[2], *leaf.shape[:2]), leaf.dtype).transpose(0, 2, 3, 1)
    return np.zeros((rows, *leaf.shape), leaf.dtype)


def to_gray(image: np.ndarray) -> np.ndarray:
    """Turns an image grey. Each three of its channels become one."""
    return (image.reshape(*image.shape[:-1], -1, 3) @ _LUMA // 1000)[..., 0].astype(np.uint8)


def checked(image: Any) -> np.ndarray:
    """Returns what another library's `render()` gave, or raises if it is no picture."""
    if not (isinstance(image, np.ndarray) and image.ndim in (2, 3)):
        raise ValueError(f"render() must give an image, but it gave a {type(image).__name__}.")
    if image.dtype != np.uint8:
        raise ValueError(
            f"render() must give uint8 values from 0 to 255, but it gave {image.dtype}. "
            "Scale the image, and convert it with astype(np.uint8)."
        )
    return image


def resized(image: Any, size: tuple[int, int]) -> np.ndarray:
    """Returns a new RGB array of `size`, for a source that draws at a size of its own."""
    from PIL import Image

    picture = Image.fromarray(image[..., 0] if checked(image).shape[2:] == (1,) else image)
    return np.array(picture.convert("RGB").resize(size[::-1], Image.Resampling.BOX))
