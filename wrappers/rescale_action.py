"""Offering the agent actions in [-1, 1]."""

from collections.abc import Callable

import numpy as np
from gymnasium import spaces

from ..configs.errors import refusal
from ..protocol import AnySpace, Nest, nests
from ..protocol.steps import Request, Stage


class RescaleAction(Stage):
    """Maps [-1, 1] onto the bounds of each float action, and clips to them. Integers pass."""

    def __init__(self, space: AnySpace) -> None:
        floats = [leaf for _, leaf in nests.leaves(space) if nests.is_float(leaf)]
        if not floats or not all(leaf.is_bounded() for leaf in floats):
            allowed = f"it needs float actions with finite bounds, and these are {space}."
            raise refusal("rescale_actions", True, allowed)
        self.action_space: AnySpace = nests.map_space(
            lambda leaf: (
                spaces.Box(-1, 1, leaf.shape, leaf.dtype) if nests.is_float(leaf) else leaf
            ),
            space,
        )
        self._rescalers = nests.map_values(_rescaler, space)

    def prepare(self, request: Request) -> None:
        if request.actions is not None:
            request.actions = self.rescaled(request.actions)

    def rescaled(self, action: Nest) -> Nest:
        if callable(self._rescalers):
            return self._rescalers(action)
        return nests.map_values(
            lambda _, rescale, value: rescale(value), self.action_space, self._rescalers, action
        )


def _rescaler(space: AnySpace) -> Callable[[Nest], Nest]:
    if not nests.is_float(space):
        return lambda action: action
    lowest, highest = (bound.astype(float) for bound in nests.bounds(space))
    for_one = ((highest + lowest) / 2, (highest - lowest) / 2, lowest, highest)
    # NumPy is quicker on arrays of one shape and one type, which counts in a batch of one.
    for_batch = tuple(np.expand_dims(array, 0) for array in for_one)
    is_centred = not for_one[0].any()

    def rescaled(action: Nest) -> np.ndarray:
        action = np.asarray(action)
        centre, reach, low, high = for_batch if action.ndim > lowest.ndim else for_one
        # Written around the centre, this changes no bit where the bounds are already -1 and 1.
        offset = action.astype(float) * reach
        value = offset if is_centred else centre + offset
        value = np.minimum(np.maximum(value, low), high)  # np.clip takes three times as long
        return np.asarray(value, action.dtype if action.dtype.kind == "f" else space.dtype)

    return rescaled
