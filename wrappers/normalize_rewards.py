"""Scaling rewards by the running spread of the discounted return."""

import numpy as np

from ..migrations.statistics import OldObject
from ..protocol import FIRST
from ..protocol.steps import Step, rows_of
from .moments import Moments

FIRST_MOMENTS = Moments(1e-4, np.array(0.0), np.array(1.0))  # Gymnasium's


class Returns:
    """Each copy's discounted return, kept as Gymnasium's NormalizeReward keeps it.

    A pool follows Gymnasium's vector wrapper, which under "same_step" starts each episode from 0.
    """

    def __init__(self, gamma: float, copies: int | None, same_step: bool) -> None:
        self._gamma = gamma
        self._batched = copies is not None
        self._same_step = same_step
        self.values = np.zeros(copies or 1, np.float32 if self._batched else float)

    def add(self, step: Step) -> np.ndarray:
        """Adds a step's rewards, and gives the discounted returns of the copies that took it."""
        rows = rows_of(step.ids, len(self.values))
        discount = step.discount
        reward = step.reward
        if step.starts_an_episode():
            taken = step.step_type != FIRST
            if self._same_step:
                self.values[step.ids[~taken]] = 0
            rows = step.ids[taken]
            discount = discount[taken]
            reward = reward[taken]
        self.values[rows] = self.values[rows] * self._gamma * (discount != 0) + reward
        return self.values[rows]

    def restart(self) -> None:
        if self._batched:
            self.values[:] = 0


RewardScale = OldObject  # which stored pickles name
