"""HalfCheetahVel: run at a speed that only the reward reveals."""

from importlib import resources
from pathlib import Path

import mujoco
import numpy as np

from .family import Family

GEAR = 0.8
CONTROL_COST = 0.01
NEAR = 0.5  # m/s; the sparse reward is 0 for a larger error


class CheetahVelocity(Family):
    EPISODE_STEPS = 50
    FRAME_SKIP = 10
    TASK_FORM = "one speed"
    TASK_SIZE = 1
    DEFAULT_TASK = 0.0

    def __init__(self, seed: int) -> None:
        file = Path(str(resources.files("gymnasium")), "envs/mujoco/assets/half_cheetah.xml")
        super().__init__(mujoco.MjModel.from_xml_path(str(file)), seed)

    def observe(self) -> np.ndarray:
        rest = self._steps, self.sparse_reward, self.dense_reward
        return np.concatenate([self.data.qpos, self.data.qvel, rest])

    def _draw_tasks(self, random: np.random.RandomState, count: int) -> np.ndarray:
        return random.uniform(0, 3, count)

    def _place(self) -> None:
        self.data.qpos += self._random.uniform(-0.1, 0.1, self.model.nq)
        self.data.qvel[:] = 0.1 * self._random.standard_normal(self.model.nv)

    def _control(self, action: np.ndarray) -> np.ndarray:
        return GEAR * action

    def _judge(self, qpos_before: np.ndarray) -> tuple[float, float, list[float]]:
        speed = (self.data.qpos[0] - qpos_before[0]) / (self.FRAME_SKIP * self.model.opt.timestep)
        error = abs(speed - self._task[0])
        effort = CONTROL_COST * np.sum(self.data.ctrl**2)
        dense = float(-error - effort)
        return dense, dense if error < NEAR else 0.0, [-error, -effort, speed, self._task[0]]
