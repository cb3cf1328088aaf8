"""Joining the arrays of a nested observation into one vector."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ..configs.errors import ConfigError
from ..protocol import Nest, nests
from ..protocol.steps import Stage, Step


class Flatten(Stage):
    """Joins an observation into one float32 vector, in sorted key order."""

    def __init__(self, space: Space[Any]) -> None:
        leaves = sorted(nests.leaves(space), key=lambda item: item[0])
        if not all(nests.is_array(leaf) for _, leaf in leaves):
            raise ConfigError(f"Only arrays of a fixed shape can be flattened, not {space}.")
        self._paths = [path for path, _ in leaves]
        sizes = [np.prod(leaf.shape, dtype=int) for _, leaf in leaves]
        ends = np.cumsum(sizes).tolist()
        places = dict(zip(self._paths, map(slice, [0, *ends], ends)))
        self._nested = space
        self._places = [places[path] for path, _ in nests.leaves(space)]
        sides = zip(*(nests.bounds(leaf) for _, leaf in leaves))
        low, high = (np.concatenate(side, axis=None, dtype=np.float32) for side in sides)
        self.space: spaces.Box = spaces.Box(low, high)

    def one(self, observation: Nest) -> np.ndarray:
        parts = [nests.at(observation, path) for path in self._paths]
        return np.concatenate(parts, axis=None, dtype=np.float32)

    def many(self, observations: Nest) -> np.ndarray:
        parts = [nests.at(observations, path) for path in self._paths]
        return np.concatenate([part.reshape(len(part), -1) for part in parts], 1, dtype=np.float32)

    def undone(self, vectors: np.ndarray) -> Nest:
        """Splits vectors back into the nest, as views. They may have a leading axis."""
        places = iter(self._places)
        return nests.map_values(
            lambda leaf: vectors[..., next(places)].reshape((*vectors.shape[:-1], *leaf.shape)),
            self._nested,
        )

    def apply(self, step: Step) -> None:
        step.observation = self.many(step.observation)
