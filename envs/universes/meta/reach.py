"""Reach: bring the peg's tip to a point in the air."""

import numpy as np

from .sawyer import Sawyer
from .scene import Scene


class Reach(Sawyer):
    START = (0, -0.832489, 0.03, 1.68, 0.058, -0.232, 0)
    DEFAULT_MODE = "joint_position"
    AUX_CAMERA = "track_aux_reach"
    MULTI_TASK = False
    DEFAULT_TASK = (0.7, 0.2, 0.4)

    def _build(self) -> Scene:
        scene = Scene(gripper=False)
        scene.add_peg()
        scene.add_goal()
        scene.add_camera("track", (-0.7, 0, 1.7), (0.65, 0, -1.571))
        scene.add_camera("track_aux_reach", (0.5, -2.4, 0.4), (1.5, 0, 0))
        return scene

    def _arrange(self) -> None:
        self._move("goal", self._task)


class ReachMT(Reach):
    MULTI_TASK = True
    DEFAULT_TASK = (0.9, 0.3, 0.7)

    def _draw_tasks(self, random: np.random.RandomState, count: int) -> list[np.ndarray]:
        return list(
            random.uniform((0.75, -0.3, 0.3), (0.9, 0.3, 0.7), (count, 3)).astype(np.float32)
        )
