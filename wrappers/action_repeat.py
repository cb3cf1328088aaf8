"""Holding one action for several control steps."""

from ..protocol import FIRST, LAST, Layer, Nest, Outcome, Source


class ActionRepeat(Layer):
    """Sums the rewards, keeps the last discount, and stops at an episode's edge."""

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
