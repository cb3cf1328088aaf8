"""A minimal adapter that puts a Gymnasium id into TF-Agents' pool, which has no loader for it."""

from typing import Any

import gymnasium
import numpy as np
from tf_agents.environments import PyEnvironment
from tf_agents.specs import ArraySpec
from tf_agents.trajectories import time_step


class GymnasiumAdapter(PyEnvironment):
    def __init__(self, name: str) -> None:
        super().__init__(handle_auto_reset=True)
        self._env: Any = gymnasium.make(name)

    def observation_spec(self) -> ArraySpec:
        return ArraySpec(self._env.observation_space.shape, np.float32)

    def action_spec(self) -> ArraySpec:
        return ArraySpec(self._env.action_space.shape, np.float32)

    def _reset(self) -> time_step.TimeStep:
        return time_step.restart(self._env.reset()[0].astype(np.float32))

    def _step(self, action: np.ndarray) -> time_step.TimeStep:
        observation, reward, terminated, truncated, _ = self._env.step(action)
        ending = time_step.termination if terminated else time_step.truncation
        kind = ending if terminated or truncated else time_step.transition
        return kind(observation.astype(np.float32), reward)
