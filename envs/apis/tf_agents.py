"""The TF-Agents face."""

from collections import OrderedDict
from typing import Any

import numpy as np
from gymnasium import spaces

from ...configs.errors import refusal
from ...wrappers import nests
from ...wrappers.protocol import FIRST
from ...wrappers.tf_agents import BasePyEnvironment, TimeStep, to_spec
from ..environment import Environment, Seed
from ..vector.pool import Step
from .face import Face, PoolFace


class TFAgentsEnv(Face, BasePyEnvironment):
    def __init__(self, core: Environment) -> None:
        for space in (core.observation_space, core.action_space):
            for _, leaf in nests.leaves(space):
                if not (nests.is_array(leaf) or isinstance(leaf, spaces.Text)):
                    allowed = f"TF-Agents has no spec for {leaf}. Use api='gymnasium'."
                    raise refusal("api", "tf_agents", allowed)
        self._observation_spec = to_spec(core.observation_space, "observation")
        self._action_spec = to_spec(core.action_space, "action")
        self._discount = core.config.discount
        self._core = core

    def observation_spec(self) -> Any:
        return self._observation_spec

    def action_spec(self) -> Any:
        return self._action_spec

    def reset(self, seed: Seed = None, options: dict[str, Any] | None = None) -> TimeStep:
        return self._after_step(self._core.reset(seed, options))

    def step(self, action: Any) -> TimeStep:
        return self._after_step(self._core.step(action))

    def current_time_step(self) -> TimeStep:
        latest = self._core.latest()
        if latest is None:
            raise ValueError("There is no time step yet. Call reset() first.")
        return self._after_step(latest)

    def seed(self, seed: Seed) -> None:
        """Applies at the next reset, an automatic one too."""
        self._core.seed(seed)

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        if mode != "rgb_array":
            raise refusal("mode", mode, "envpair renders 'rgb_array'.")
        return self._frames()

    def _after_step(self, step: Step) -> TimeStep:
        step_type = step.step_type.item()
        discount = 1.0 if step_type == FIRST else step.discount.item() * self._discount
        return TimeStep(
            np.array(step_type, np.int32),
            np.array(step.reward.item(), np.float32),
            np.array(discount, np.float32),
            self._observation(step, OrderedDict),
        )


class TFAgentsPool(TFAgentsEnv, PoolFace):
    @property
    def batched(self) -> bool:
        return True

    @property
    def batch_size(self) -> int:
        return self.num_envs

    def _after_step(self, step: Step) -> TimeStep:
        return TimeStep(
            step.step_type.astype(np.int32),
            step.reward.astype(np.float32),
            step.scaled_discount(self._discount).astype(np.float32),
            step.observation,
        )
