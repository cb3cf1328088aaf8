"""The dm_env face."""

from collections import OrderedDict
from typing import Any

import dm_env
import numpy as np

from ...wrappers import specs
from ..environment import Environment, Seed
from ..vector.pool import Step
from .face import Face, PoolFace

_STEP_TYPES = tuple(dm_env.StepType)


class DmEnv(Face, dm_env.Environment):
    def __init__(self, core: Environment) -> None:
        self._observation_spec = specs.to_spec(core.observation_space, "observation")
        self._action_spec = specs.to_spec(core.action_space, "action")
        self._discount = core.config.discount
        self._core = core

    def observation_spec(self) -> Any:
        return self._observation_spec

    def action_spec(self) -> Any:
        return self._action_spec

    def reset(self, seed: Seed = None, options: dict[str, Any] | None = None) -> dm_env.TimeStep:
        return self._after_step(self._core.reset(seed, options))

    def step(self, action: Any) -> dm_env.TimeStep:
        return self._after_step(self._core.step(action))

    def render(self) -> np.ndarray:
        return self._frames()

    def _after_step(self, step: Step) -> dm_env.TimeStep:
        step_type, observation = (
            _STEP_TYPES[step.step_type[0]],
            self._observation(step, OrderedDict),
        )
        if step_type.first():
            return dm_env.restart(observation)
        discount = step.discount[0] * self._discount
        return dm_env.TimeStep(step_type, step.reward[0], discount, observation)


class DmEnvPool(DmEnv, PoolFace):
    """The specs describe one copy. Arrays hold no None: a FIRST row has reward 0, discount 1."""

    def _after_step(self, step: Step) -> dm_env.TimeStep:
        discount = step.scaled_discount(self._discount)
        return dm_env.TimeStep(
            step.step_type.astype(np.int32), step.reward, discount, step.observation
        )
