"""Joining the arrays of a nested observation into one vector."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ..configs.errors import ConfigError
from ..protocol import nests
from ..protocol.steps import Stage


class Flatten(Stage):
    """One float32 vector, in sorted key order."""

    def __init__(self, space: Space[Any]) -> None:
        leaves = sorted(nests.leaves(space), key=lambda item: item[0])
        if not all(nests.is_array(leaf) for _, leaf in leaves):
            raise ConfigError(f"Only arrays of a fixed shape can be flattened, not {space}.")
        self._paths = [path for path, _ in leaves]
        sides = zip(*(nests.bounds(leaf) for _, leaf in leaves))
        low, high = (np.concatenate(side, axis=None, dtype=np.float32) for side in sides)
        self.space = spaces.Box(low, high)

    def one(self, observation: Any) -> np.ndarray:
        parts = [nests.at(observation, path) for path in self._paths]
        return np.concatenate(parts, axis=None, dtype=np.float32)

    def __call__(self, observation: Any, ids: np.ndarray, first: np.ndarray) -> np.ndarray:
        parts = [np.reshape(nests.at(observation, path), (len(ids), -1)) for path in self._paths]
        return np.concatenate(parts, axis=1, dtype=np.float32)
