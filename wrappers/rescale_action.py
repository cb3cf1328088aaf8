"""Offering the agent actions in [-1, 1]."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ..configs.errors import refusal
from ..protocol import nests


class RescaleAction:
    """Maps [-1, 1] onto the bounds of each float action, and clips to them. Integers pass."""

    def __init__(self, space: Space[Any]) -> None:
        floats = [leaf for _, leaf in nests.leaves(space) if nests.is_float(leaf)]
        if not floats or not all(leaf.is_bounded() for leaf in floats):
            allowed = f"it needs float actions with finite bounds, and these are {space}."
            raise refusal("rescale_actions", True, allowed)
        self._source_space = space
        self.space = nests.map_space(
            lambda leaf: (
                spaces.Box(-1, 1, leaf.shape, leaf.dtype) if nests.is_float(leaf) else leaf
            ),
            space,
        )

    def __call__(self, action: Any) -> Any:
        return nests.map_values(_rescaled, self._source_space, action)


def _rescaled(space: Any, action: Any) -> Any:
    if not nests.is_float(space):
        return action
    action = np.asarray(action)
    low, high = space.low.astype(float), space.high.astype(float)
    # Written around the centre, this changes no bit where the bounds are already -1 and 1.
    value = (high + low) / 2 + action * ((high - low) / 2)
    dtype = action.dtype if action.dtype.kind == "f" else space.dtype
    return np.asarray(np.clip(value, low, high), dtype)
