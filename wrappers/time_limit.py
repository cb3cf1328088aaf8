"""Ending an episode after a number of control steps."""

from typing import Any

from .protocol import FIRST, LAST, Layer, Outcome, Source, State


class TimeLimit(Layer):
    """Truncates: the last step keeps the source's discount, so a termination stays one."""

    def __init__(self, source: Source, steps: int | None) -> None:
        super().__init__(source)
        self._limit = steps
        self._elapsed = 0

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._elapsed = 0
        self.source.reset(seed, options)

    def advance(self, action: Any) -> Outcome:
        step_type, reward, discount = self.source.advance(action)
        self._elapsed = 0 if step_type == FIRST else self._elapsed + 1
        return LAST if self._elapsed == self._limit else step_type, reward, discount

    def get_state(self) -> State:
        return self.source.get_state() | {"elapsed": self._elapsed}

    def set_state(self, state: State) -> None:
        self.source.set_state(state)
        self._elapsed = state["elapsed"]
