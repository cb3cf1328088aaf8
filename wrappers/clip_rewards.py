"""Bounding rewards, or keeping only their sign."""

from typing import Any

import numpy as np
from gymnasium import Space

from ..protocol.steps import Row, Stage, Step


class ClipRewards(Stage):
    takes_rows = True

    def __init__(self, space: Space[Any], bound: str | float) -> None:
        self.space, self._bound = space, bound

    def apply(self, step: Step) -> Step:
        return step._replace(reward=self._clipped(step.reward))

    def apply_one(self, row: Row) -> Row:
        return (row[0], float(self._clipped(row[1])), *row[2:]) if row[1] else row

    def _clipped(self, reward: Any) -> Any:
        if isinstance(self._bound, str):
            return np.sign(reward)
        return np.minimum(np.maximum(reward, -self._bound), self._bound)
