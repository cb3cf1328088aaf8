"""Bounding rewards, or keeping only their sign."""

import numpy as np

from ..protocol.steps import Stage, Step


class ClipRewards(Stage):
    def __init__(self, bound: str | float) -> None:
        self._bounds = None if isinstance(bound, str) else (np.array(-bound), np.array(bound))

    def apply(self, step: Step) -> None:
        if self._bounds is None:
            step.reward = np.sign(step.reward)
        else:
            step.reward = np.minimum(np.maximum(step.reward, self._bounds[0]), self._bounds[1])
