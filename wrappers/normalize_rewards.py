"""Scaling rewards by the running spread of the discounted return."""

import numpy as np

from ..protocol import FIRST
from ..protocol.steps import Step

EPSILON = 1e-8  # added to the variance


class RewardScale:
    """The numbers of Gymnasium's NormalizeReward: its vector wrapper's for a pool."""

    def __init__(self, gamma: float, copies: int | None) -> None:
        self._gamma, self._batched = gamma, copies is not None
        self.returns = np.zeros(copies or 1, np.float32 if self._batched else float)
        self.moments = np.array([1e-4, 0.0, 1.0])  # the count, the mean and the variance

    def scaled(self, step: Step, frozen: bool) -> np.ndarray:
        taken = step.step_type != FIRST
        ids, going_on = step.ids[taken], (step.discount[taken] != 0).astype(float)
        self.returns[ids] = self.returns[ids] * self._gamma * going_on + step.reward[taken]
        if len(ids) and not frozen:
            count, mean, var = self.moments
            share, shift = len(ids) / (count + len(ids)), self.returns[ids].mean() - mean
            within = (1 - share) * var + share * float(self.returns[ids].var())
            spread = within + share * (1 - share) * shift**2
            self.moments[:] = count + len(ids), mean + share * shift, spread
        return step.reward / np.sqrt(self.moments[2] + EPSILON)

    def restart(self) -> None:
        if self._batched:
            self.returns[:] = 0
