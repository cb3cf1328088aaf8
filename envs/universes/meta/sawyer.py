"""The Sawyer arm: its action modes, and the reward for bringing its tip to a goal."""

import abc
import math
from typing import Any

import mujoco
import numpy as np

from ....configs import rules
from .family import Family
from .scene import Scene

MAX_JOINT_STEP = 0.04  # how far a servo's target may lie from its joint
MAX_TORQUE = 3.0
DISTANCE_SCALE = 5.0
_SERVO_GAINS = np.array([50.0] * 7 + [400.0] * 2)  # the arm, then the fingers
_SERVO_RANGES = np.array(
    [(-3, 3), (-3.5, 2), (-3, 3), (-3, 3), (-2.9, 2.9), (-2.9, 2.9), (-4.7, 4.7), (-1, 1), (-1, 1)]
)


def closeness(scaled_distance: float) -> float:
    """Returns the reward for being near the goal: 5 at the goal, and steep near it."""
    return -(scaled_distance**2 + math.log10(scaled_distance**2 + 1e-5))


class Sawyer(Family):
    EPISODE_STEPS = 40
    FRAME_SKIP = 100
    ACTION_MODES: tuple[str, ...] = ("joint_position", "joint_delta_position")
    DEFAULT_MODE = "joint_delta_position"
    START: tuple[float, ...]
    TASK_FORM = "a position (x, y, z)"
    TASK_SIZE = 3
    NEAR = 0.15  # the scaled distance within which the sparse reward pays

    def __init__(self, seed: int) -> None:
        super().__init__(self._build().compile(), seed)
        self.override_action_mode(self.DEFAULT_MODE)
        self.reset()

    @abc.abstractmethod
    def _build(self) -> Scene: ...

    @property
    def action_mode(self) -> str:
        return self._action_mode

    @action_mode.setter
    def action_mode(self, mode: str) -> None:
        self.override_action_mode(mode)

    def override_action_mode(self, mode: str) -> None:
        self._action_mode = rules.one_of(*self.ACTION_MODES)("action_mode", mode)
        model = self.model
        torque = mode == "torque"
        model.actuator_gainprm[:, 0] = 1.0 if torque else _SERVO_GAINS[: model.nu]
        model.actuator_biasprm[:, 1] = 0.0 if torque else -_SERVO_GAINS[: model.nu]
        model.actuator_ctrlrange[:] = (-10, 10) if torque else _SERVO_RANGES[: model.nu]

    def observe(self) -> np.ndarray:
        rewards = [self.sparse_reward, self.dense_reward] if self.MULTI_TASK else []
        return np.concatenate(
            [self.data.qpos, self.data.qvel, self.data.site("ee_site").xpos, rewards]
        )

    def show_goal(self, visible: bool) -> None:
        self.model.site("goal").rgba[3] = visible

    def _draw_tasks(self, random: np.random.RandomState, count: int) -> Any:
        """Draws `count` tasks. A family that has only one task returns just that."""
        return [np.array(self.DEFAULT_TASK) for _ in range(count)]

    def _move(self, body: str, position: Any) -> None:
        """Moves a mocap body, now and for later resets."""
        self.model.body(body).pos = position
        self.data.mocap_pos[self.model.body(body).mocapid[0]] = position

    def _place(self) -> None:
        self.data.qpos[: len(self.START)] = self.START

    def _control(self, action: np.ndarray) -> np.ndarray:
        action = action.clip(-1, 1)
        joints = self.data.qpos[: self.model.nu]
        if self._action_mode == "torque":
            return MAX_TORQUE * action
        if self._action_mode == "joint_delta_position":
            return joints + MAX_JOINT_STEP * action
        low, high = _SERVO_RANGES[: self.model.nu].T
        wanted = low + (action + 1) / 2 * (high - low)
        return joints + (wanted - joints).clip(-MAX_JOINT_STEP, MAX_JOINT_STEP)

    def _judge(self, qpos_before: np.ndarray) -> tuple[float, float, list[float]]:
        distance = self._distance("ee_site", "goal")
        scaled = DISTANCE_SCALE * distance
        dense = closeness(scaled) - closeness(self.NEAR)
        return dense, dense + 1 if scaled < self.NEAR else 0.0, [-distance]

    def _distance(self, site: str, other: str) -> float:
        return mujoco.mju_dist3(self.data.site(site).xpos, self.data.site(other).xpos)
