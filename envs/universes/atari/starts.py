"""Random starts for ale-py's own ids. Stored datasets name the class, so it stays here."""

from typing import Any

import gymnasium

from .settings import USUAL_NOOPS


class NoopStarts(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Starts each game with 1 to 30 steps of no action."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        for _ in range(self.np_random.integers(1, USUAL_NOOPS + 1)):
            observation, _, terminated, truncated, info = self.env.step(0)
            if terminated or truncated:
                observation, info = self.env.reset(options=options)
        return observation, info
