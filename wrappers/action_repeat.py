"""Holding one action for several control steps."""

from typing import Any

import numpy as np

from ..protocol import FIRST, LAST, Layer, Nest, Options, Outcome, Source


class ActionRepeat(Layer):
    """Repeats each action, sums the rewards and keeps the last discount. It stops at an end."""

    def __init__(self, source: Source, times: int) -> None:
        super().__init__(source)
        self._times = times

    def advance(self, action: Nest) -> Outcome:
        total = 0.0
        for _ in range(self._times):
            step_type, reward, discount = self.source.advance(action)
            if step_type == FIRST:
                return FIRST, reward, discount
            total += reward
            if step_type >= LAST:
                break
        return step_type, total, discount


class SuccessLatch(Layer):
    """Keeps the highest `success` of the infos since `info` was last read.

    Beneath an action repeat, a success that lasts one control step would otherwise be lost.
    """

    acts_in = ("reset", "step")
    _success: Any = None

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        self._success = None
        self.source.reset(seed, options)

    def advance(self, action: Nest) -> Outcome:
        outcome = self.source.advance(action)
        success: Any = self.source.info().get("success")
        if np.size(success) == 1 and success and not (self._success and self._success >= success):
            self._success = success
        return outcome

    def info(self) -> dict[str, Any]:
        success = self._success
        self._success = None
        return {**self.source.info(), "success": success} if success else self.source.info()
