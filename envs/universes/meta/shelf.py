"""Shelf: lift a mug of unknown weight to an unknown place on the middle board."""

from typing import Any

import mujoco
import numpy as np

from .sawyer import DISTANCE_SCALE, Sawyer, closeness
from .scene import Element, Scene, add

MUG_START = (-0.125, 0.7, 0.0)
MUG_RADIUS = 0.034
MUG_HEIGHT = 0.1
GOAL_Y = 0.95
GOAL_Z = 0.221
_WOOD = (0.5, 0.33, 0.18, 1)
_CHINA = (0.9, 0.9, 0.85, 1)


class Shelf(Sawyer):
    START = (-0.03, -0.56, 0.03, 2.10036, 0.11904, -1.16064, -1.46072, 0.0092, -0.00705)
    ACTION_MODES = (*Sawyer.ACTION_MODES, "torque")
    DEFAULT_MODE = "joint_position"
    TASK_SEEDS = (2, 1)
    AUX_CAMERA = "track_aux_shelf2"
    TASK_FORM = "[the mug's weight above 0, the goal's x]"
    TASK_SIZE = 2
    NEAR = 0.3

    def _build(self) -> Scene:
        scene = Scene(gripper=True, euler=(0, 0, 1.57))
        scene.add_table((0, 0.9, 0), (1, 0.5))
        add(scene.world, "geom", type="box", pos=(0, 1.31, 0.5), size=(1, 0.01, 0.5))
        _add_shelf(add(scene.world, "body", name="shelf", pos=(0, 1.05, 0.001)))
        _add_mug(add(scene.world, "body", name="mug", pos=MUG_START))
        scene.add_goal()
        scene.add_goal("goal_top")
        scene.add_camera("track", (0, -0.4, 1.3), (0.85, 0, 0))
        scene.add_camera("track_aux_shelf2", (1.4, 0.4, 0.6), (1.3, 0, 1.57))
        return scene

    def observe(self) -> np.ndarray:
        """Returns the state, which holds nothing about the mug."""
        arm = slice(len(self.START))
        rest = (self._steps, self.sparse_reward, self.dense_reward)
        return np.concatenate([self.data.qpos[arm], self.data.qvel[arm], rest])

    def _draw_tasks(self, random: np.random.RandomState, count: int) -> list[Any]:
        weights = random.uniform(5, 15, count)
        goals = random.uniform(-0.2, 0.2, count)
        return np.transpose([weights, goals]).tolist()

    def _allows(self, task: np.ndarray) -> bool:
        return task[0] > 0

    def _arrange(self) -> None:
        weight, x = self._task
        self.model.body("mug").mass = weight
        self._move("goal", (x, GOAL_Y, GOAL_Z))
        self._move("goal_top", (x, GOAL_Y, GOAL_Z + MUG_HEIGHT))
        mujoco.mj_setConst(self.model, self.data)
        mujoco.mj_resetData(self.model, self.data)
        self._place()

    def _judge(self, qpos_before: np.ndarray) -> tuple[float, float, list[float]]:
        distance = self._distance("mug", "goal")
        scaled = DISTANCE_SCALE * (distance + self._distance("mug_top", "goal_top")) / 2
        return (
            closeness(scaled),
            closeness(min(scaled, self.NEAR)) - closeness(self.NEAR),
            [-distance],
        )


def _add_shelf(shelf: Element) -> None:
    for height in (0.03, 0.2, 0.6):
        add(shelf, "geom", type="box", pos=(0, 0, height), size=(0.6, 0.2, 0.007), rgba=_WOOD)
    for x in (-0.6, 0.6):
        add(shelf, "geom", type="box", pos=(x, 0, 0.3), size=(0.007, 0.2, 0.3), rgba=_WOOD)
    crockery = [(x, 0.037) for x in (-0.45, -0.225, 0, 0.225, 0.45)] + [
        (-0.47, 0.207),
        (0.47, 0.207),
    ]
    for x, board in crockery:
        add(
            shelf,
            "geom",
            type="cylinder",
            pos=(x, -0.05, board + 0.04),
            size=(0.08, 0.04),
            rgba=_CHINA,
        )


def _add_mug(mug: Element) -> None:
    add(mug, "joint", type="free", damping=1)
    add(mug, "inertial", pos=(0, 0, MUG_HEIGHT / 2), mass=10, diaginertia=(0.1, 0.1, 0.1))
    glaze = {"rgba": (0.95, 0.75, 0.1, 1), "friction": (0.1, 0.005, 0.0001)}
    add(mug, "geom", type="cylinder", size=MUG_RADIUS, fromto=(0, 0, 0, 0, 0, MUG_HEIGHT), **glaze)
    handle = (0, MUG_RADIUS + 0.012, 0.03, 0, MUG_RADIUS + 0.012, 0.07)
    add(mug, "geom", type="capsule", size=0.012, fromto=handle, **glaze)
    for name, height in (("mug", 0), ("mug_top", MUG_HEIGHT)):
        add(mug, "site", name=name, pos=(0, 0, height), rgba=(0, 0, 0, 0))
