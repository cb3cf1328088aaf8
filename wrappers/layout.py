"""Putting a source's channels together into one observation."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from ..configs.errors import refusal
from ..protocol import nests
from .flatten import Flatten

Observe = Callable[[str], Any]

_MISSING = {
    "pixels": "this environment draws no images. A Gymnasium one needs render_mode='rgb_array'.",
    "depth": "only MuJoCo environments have depth.",
    "segmentation": "only MuJoCo environments have segmentation.",
    "camera": "only MuJoCo environments have a camera's calibration.",
}


class Layout(NamedTuple):
    """The form of an observation.

    `assemble` builds one, given a way to observe each channel: of one copy, or of a batch.
    """

    space: Space[Any]
    assemble: Callable[[Observe], Any]


def layout(
    kind: str, channels: Mapping[str, Space[Any]], names: Sequence[str], pixels_key: str
) -> Layout:
    """Returns the layout `kind` of the channels `names`.

    The channel "source" holds the state under the simulator's own keys.
    """
    for name in names:
        if name not in channels:
            raise refusal("observations", tuple(names), _MISSING.get(name, f"it has no {name!r}."))
    if kind == "joint":
        return _joint(channels["state"], channels["pixels"])
    if kind == "auto" and len(names) == 1:
        return Layout(channels[names[0]], operator.methodcaller("__call__", names[0]))

    keys: dict[str, str | None] = {}  # by channel; None for one whose own keys are spread out
    for name in names:
        keyed = "source" if "source" in channels else "state"
        if name == "state" and kind == "source" and isinstance(channels[keyed], spaces.Dict):
            keys[keyed] = None
        else:
            keys[name] = pixels_key if name == "pixels" else name

    def entries(observe: Observe) -> list[tuple[str, Any]]:
        items = []
        for channel, key in keys.items():
            items += observe(channel).items() if key is None else [(key, observe(channel))]
        return items

    described = entries(channels.__getitem__)
    if len(dict(described)) < len(described):
        raise refusal("pixels_key", pixels_key, "another observation has that key.")
    return Layout(nests.dict_space(described), lambda observe: dict(entries(observe)))


def _joint(state_space: Space[Any], image_space: Space[Any]) -> Layout:
    """Returns the joint layout: one float32 image, with a constant channel for each state value.

    The pixels' channels follow those.
    """
    flatten = Flatten(state_space)

    def join(state: np.ndarray, image: np.ndarray) -> np.ndarray:
        tiled = np.broadcast_to(state[..., None, None, :], (*image.shape[:-1], state.shape[-1]))
        return np.concatenate([tiled, image], axis=-1, dtype=np.float32)

    low, high = map(join, nests.bounds(flatten.space), nests.bounds(image_space))

    def assemble(observe: Observe) -> np.ndarray:
        image = observe("pixels")
        return join((flatten.one if image.ndim == 3 else flatten.many)(observe("state")), image)

    return Layout(nests.Image(low, high), assemble)
