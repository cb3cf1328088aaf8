"""How a simulation is shown. None of it stays in the model, so the physics cannot feel it."""

import contextlib
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from ...protocol import Size

FREE_CAMERA = -1
COLOURED_KINDS = ("pixels", "gray", "coverage")  # the kinds of image that shifts of colour reach


class Painting(NamedTuple):
    """A picture in place of one of the model's textures."""

    key: Hashable  # equal for equal pictures
    detail: int  # the side beyond which it shows nothing more
    faces: Callable[[Size], np.ndarray]  # RGB faces of a given size: six, or one for all


class Look:
    """Arrays here are changed in place, as compiled code reads them.

    Attributes:
        shifts: What is added to arrays of the model or the data while a scene is made.
        moves: For each camera, a turn and a shift in its own frame, as 3 x 4; or None.
        paintings: By the index of the texture.
        version: It changes when arrays come or go.
    """

    def __init__(self) -> None:
        self.options = mujoco.MjvOption()
        self.usual_free_camera = mujoco.MjvCamera()  # where it stands when nothing moves it
        self._cameras = {FREE_CAMERA: mujoco.MjvCamera()}
        self.shifts: dict[str, np.ndarray] = {}
        self.moves: np.ndarray | None = None
        self.paintings: dict[int, Painting] = {}
        self.version = 0
        self._imprinted: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # with before, after

    def aim_free_camera(self, **fields: object) -> None:
        for camera in (self.usual_free_camera, self._cameras[FREE_CAMERA]):
            for name, value in fields.items():
                setattr(camera, name, value)

    def camera(self, index: int) -> mujoco.MjvCamera:
        if index not in self._cameras:
            camera = self._cameras[index] = mujoco.MjvCamera()
            camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, index
        return self._cameras[index]

    def shift_of(self, field: str, shape: tuple[int, ...]) -> np.ndarray:
        if field not in self.shifts or self.shifts[field].shape != shape:
            self.shifts[field], self.version = np.zeros(shape), self.version + 1
        return self.shifts[field]

    def moves_of(self, cameras: int) -> np.ndarray:
        if self.moves is None or len(self.moves) != cameras:
            self.moves, self.version = np.tile(np.eye(3, 4), (cameras, 1, 1)), self.version + 1
        return self.moves

    def forget(self) -> None:
        """For a model that has been replaced."""
        self.lift()
        self.shifts, self.moves, self.paintings, self.version = {}, None, {}, self.version + 1

    @staticmethod
    def shifted(model: mujoco.MjModel, data: mujoco.MjData, field: str) -> np.ndarray:
        """The array that a shift is for."""
        if field.startswith("headlight_"):
            return getattr(model.vis.headlight, field.removeprefix("headlight_"))
        return getattr(data if "_x" in field else model, field)

    @contextlib.contextmanager
    def applied(self, model: mujoco.MjModel, data: mujoco.MjData, kind: str) -> Iterator[None]:
        """In the block, the model and the data show it. The tracer does the same, compiled."""
        self.imprint(model, data, kind)
        try:
            yield
        finally:
            self.lift()

    def imprint(self, model: mujoco.MjModel, data: mujoco.MjData, kind: str = "pixels") -> None:
        """Writes it into the model and the data, until `lift`."""
        self.lift()
        fields = [field for field in self.shifts if kind in COLOURED_KINDS or "rgba" not in field]
        arrays = [self.shifted(model, data, field) for field in fields]
        shown = [array + self.shifts[field] for array, field in zip(arrays, fields)]
        if self.moves is not None:
            moved = data.cam_xmat.reshape(-1, 3, 3) @ self.moves
            arrays += [data.cam_xpos, data.cam_xmat]
            shown += [data.cam_xpos + moved[..., 3], moved[..., :3].reshape(-1, 9)]
        for array, values in zip(arrays, shown):
            before, array[:] = array.copy(), values
            self._imprinted.append((array, before, array.copy()))

    def lift(self) -> None:
        """What has been overwritten since `imprint` stays as it is."""
        while self._imprinted:
            array, before, after = self._imprinted.pop()
            untouched = array == after
            if array.dtype == float:  # a pose, which MuJoCo writes whole
                untouched = untouched.all(axis=-1, keepdims=True)
            np.copyto(array, before, where=untouched)
