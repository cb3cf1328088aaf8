"""Reading the simulator's own rewards beneath the wrappers that a user has put around it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..protocol import Layer, Nest, Outcome, Source, adapters
from ..protocol.steps import Stage, Step

RAW_REWARD = "envpair raw reward"  # a key in a copy's info, which `TakeRawRewards` takes out again


class RewardTap:
    """Stands in for a simulator's step method, and keeps the rewards that pass through it."""

    def __init__(self, step: Callable[[Any], Any]) -> None:
        self._step = step
        self.rewards: list[Any] = []

    @classmethod
    def attach(cls, env: object) -> None:
        name = "advance" if isinstance(env, Source) else "step"
        setattr(env, name, cls(getattr(env, name)))

    @classmethod
    def beneath(cls, source: Source) -> "RewardTap | None":
        owners = *adapters.layers_of(source), *adapters.simulators_of(source)
        steps = (
            getattr(owner, "__dict__", {}).get(name)
            for owner in owners
            for name in ("step", "advance")
        )
        return next((step for step in steps if isinstance(step, cls)), None)

    def __call__(self, action: Nest) -> Any:
        result = self._step(action)
        self.rewards.append(result[1])  # which is the reward's place in every kind of step
        return result


class RawRewards(Layer):
    """Reports the simulator's own reward, from beneath a user's wrappers.

    If it `replaces`, that becomes the step's reward, and otherwise it goes into the info. A reward
    of several parts is left to the wrapper that combines them.
    """

    acts_in = ("reset", "step")

    def __init__(self, source: Source, tap: RewardTap, replaces: bool) -> None:
        super().__init__(source)
        self._tap = tap
        self._reward = 0.0
        self.replaces = replaces

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.source.reset(seed, options)
        self._tap = RewardTap.beneath(self.source) or self._tap  # a seed may bring a new simulator
        self._reward = 0.0

    def advance(self, action: Nest) -> Outcome:
        rewards = self._tap.rewards
        rewards.clear()
        step_type, reward, discount = self.source.advance(action)
        self._reward = reward
        if all(np.size(paid) == 1 and not isinstance(paid, dict) for paid in rewards):
            self._reward = float(sum(np.asarray(paid).item() or 0.0 for paid in rewards))
        return step_type, self._reward if self.replaces else reward, discount

    def info(self) -> dict[str, Any]:
        info = self.source.info()
        return info if self.replaces else {**info, RAW_REWARD: self._reward}


class TakeRawRewards(Stage):
    """Moves the raw rewards from the infos, in which the copies have sent them, to the step."""

    def apply(self, step: Step) -> None:
        step.infos = [dict(info) for info in step.infos]
        step.raw_reward = np.array([info.pop(RAW_REWARD, 0.0) for info in step.infos])
