"""Buttons: touch the right one of three buttons on a panel."""

from typing import Any

import numpy as np

from .sawyer import Sawyer
from .scene import Scene, add

_BUTTONS = ((0.14, (1, 0, 0, 1)), (0.0, (0, 1, 0, 1)), (-0.14, (0, 0, 1, 1)))  # y and colour
_GOAL_HEIGHT = 0.12  # above the panel's origin


class Buttons(Sawyer):
    START = (-0.065, -0.6675, 0, 1.35, 0, 0.625, 0)
    AUX_CAMERA = "track_aux_insert"
    TASK_FORM = "[the right button from 0 to 2, then the panel's x, y, z]"
    TASK_SIZE = 4

    def _build(self) -> Scene:
        scene = Scene(gripper=False, pos=(0, -0.1, 0.05))
        scene.add_tool(
            type="capsule", size=0.02, fromto=(0, 0, 0.03, 0, 0, 0.07), rgba=(0, 0, 0, 1)
        )
        scene.add_table((0.6, 0, -0.1), (0.4, 0.4))
        panel = add(scene.world, "body", name="panel", mocap="true")
        add(
            panel,
            "geom",
            type="box",
            pos=(0, 0, 0.05),
            size=(0.08, 0.2, 0.05),
            rgba=(0.2, 0.2, 0.2, 1),
        )
        for y, colour in _BUTTONS:
            add(panel, "geom", type="cylinder", pos=(0, y, 0.105), size=(0.025, 0.005), rgba=colour)
        scene.add_goal()
        scene.add_camera("track", (0.7, -0.9, 0.5), (1.2, 0, 0))
        scene.add_wrist_camera()
        return scene

    def _draw_tasks(self, random: np.random.RandomState, count: int) -> list[Any]:
        panels = random.uniform((0.72, 0, -0.15), (0.78, 0, -0.15), (-(-count // 3), 3))
        return [[number % 3, *panels[number // 3].tolist()] for number in range(count)]

    def _allows(self, task: np.ndarray) -> bool:
        return task[0] in range(len(_BUTTONS))

    def _arrange(self) -> None:
        panel = self._task[1:]
        y, _ = _BUTTONS[int(self._task[0])]
        self._move("panel", panel)
        self._move("goal", panel + np.array([0, y, _GOAL_HEIGHT]))
