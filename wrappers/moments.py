"""A running mean and variance."""

from typing import NamedTuple

import numpy as np

EPSILON = 1e-8  # added to a variance before its root is taken


class Moments(NamedTuple):
    count: float  # type: ignore[assignment]
    mean: np.ndarray
    var: np.ndarray

    def joined_by(self, batch: np.ndarray) -> "Moments":
        """Returns the moments with the rows of a batch added, by Chan's formula."""
        count = self.count + len(batch)
        share = len(batch) / count
        if len(batch) == 1:
            shift = batch[0] - self.mean
            within = (1 - share) * self.var
        else:
            mean = np.add.reduce(batch) / len(batch)
            var = np.add.reduce(np.square(batch - mean)) / len(batch)
            shift = mean - self.mean
            within = (1 - share) * self.var + share * var.astype(float)
        return Moments(count, self.mean + share * shift, within + share * (1 - share) * shift**2)

    def deviation(self) -> np.ndarray:
        return np.sqrt(self.var + EPSILON)
