"""Bounding rewards, or keeping only their sign."""

from typing import Any

import numpy as np
from gymnasium import Space

from ..protocol.steps import Stage, Step


class ClipRewards(Stage):
    def __init__(self, space: Space[Any], bound: str | float) -> None:
        self.space, self._bound = space, bound

    def apply(self, step: Step) -> Step:
        if isinstance(self._bound, str):
            return step._replace(reward=np.sign(step.reward))
        return step._replace(reward=step.reward.clip(-self._bound, self._bound))
