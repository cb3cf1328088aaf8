"""Peg: put the peg into a box's hole."""

from typing import Any

import numpy as np

from .sawyer import Sawyer
from .scene import Scene, add

BLUE = (0.1, 0.2, 0.9, 1)
RED = (0.9, 0.1, 0.1, 1)
# The centre and the half size of each wall: 0.14 across, around a hole of 0.04.
_WALLS = [((side * 0.045, 0.0, 0.03), (0.025, 0.07, 0.03)) for side in (-1, 1)]
_WALLS += [((0.0, side * 0.045, 0.03), (0.02, 0.025, 0.03)) for side in (-1, 1)]


class Peg(Sawyer):
    START = (-0.305, -0.83, 0.06086, 1.70464, -0.02976, 0.62496, -0.04712)
    TASK_SEEDS = (1, 0)
    AUX_CAMERA = "track_aux_insert"
    MULTI_TASK = False
    DEFAULT_TASK: Any = (0.5, 0.0, 0.0)
    BOXES = 1
    CAMERA_Y = 0.0

    def _build(self) -> Scene:
        scene = Scene(gripper=False)
        scene.add_peg()
        scene.add_table((0.6, 0, 0), (0.4, 0.4))
        for number in range(self.BOXES):
            box = add(scene.world, "body", name=f"box{number}", mocap="true")
            for centre, half in _WALLS:
                add(box, "geom", type="box", pos=centre, size=half, rgba=BLUE)
        scene.add_goal()
        scene.add_camera("track", (0.15, self.CAMERA_Y, 0.8), (0.45, 0, -1.571))
        scene.add_wrist_camera()
        return scene

    def _arrange(self) -> None:
        self._move("box0", self._task)
        self._move("goal", self._task)


class PegMT(Peg):
    MULTI_TASK = True
    DEFAULT_TASK = None

    def _draw_tasks(self, random: np.random.RandomState, count: int) -> list[Any]:
        return list(random.uniform((0.5, -0.2, 0), (0.7, 0.2, 0), (count, 3)))


class FourBoxPeg(PegMT):
    """A peg task with four boxes that look alike. Only the reward tells which is the right one."""

    BOXES = 4
    CAMERA_Y = -0.075
    TASK_FORM = "[the right box from 0 to 3, then four positions (x, y, z)]"
    TASK_SIZE = 13
    _CORNERS = np.array([(0.44, 0.07), (0.44, -0.08), (0.60, 0.07), (0.60, -0.08)])

    def _draw_tasks(self, random: np.random.RandomState, count: int) -> list[Any]:
        places = random.uniform(self._CORNERS, self._CORNERS + 0.01, (-(-count // 4), 4, 2))
        layouts = np.pad(places, ((0, 0), (0, 0), (0, 1)))
        return [[number % 4, *layouts[number // 4].copy()] for number in range(count)]

    def _allows(self, task: np.ndarray) -> bool:
        return task[0] in range(self.BOXES)

    def _arrange(self) -> None:
        positions = self._task[1:].reshape(self.BOXES, 3)
        for number, position in enumerate(positions):
            self._move(f"box{number}", position)
        self._move("goal", positions[int(self._task[0])])
        self.show_goal(bool(self.goal_visible))

    def show_goal(self, visible: bool) -> None:
        for number in range(self.BOXES):
            walls = self.model.geom_bodyid == self.model.body(f"box{number}").id
            self.model.geom_rgba[walls] = RED if visible and number == self._task[0] else BLUE
