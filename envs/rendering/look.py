"""Changes to a simulation's picture. They are kept outside the model, so no physics sees them."""

import contextlib
import math
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from ...protocol import Size

_LEAST_SHARE = 0.8  # of the side that a frame could show, which a painting is cut down to
FREE_CAMERA = -1
COLOURED_KINDS = ("pixels", "gray", "coverage")  # the kinds of image that shifts of colour reach


class Painting(NamedTuple):
    """A picture in place of one of the model's textures."""

    key: Hashable  # equal for equal pictures
    detail: int  # the side beyond which it shows nothing more
    faces: Callable[[Size], np.ndarray]  # RGB faces of a given size: six, or one for all
    texels_a_row: float = math.inf  # the side that a frame can show, for each of its rows

    def for_height(self, height: int) -> "Painting":
        """Returns the painting with no more detail than a frame of this height can show.

        The detail is halved, as in a mipmap, so that the texels lie where OpenGL's would.
        """
        detail = self.detail
        while detail // 2 >= _LEAST_SHARE * self.texels_a_row * height:
            detail //= 2
        return self if detail == self.detail else Painting(self.key, detail, self.faces)


class Look:
    """The changes to a simulation's picture.

    Its arrays are changed in place, as compiled code reads them.

    Attributes:
        shifts: What is added to arrays of the model or the data while a scene is made: by the
            array's name, and by who adds it.
        model: The one that the shifts, the moves and the paintings are for.
        moves: For each camera, a turn and a shift in its own frame, as 3 x 4; or None.
        paintings: The pictures that replace textures, by the texture's index.
        version: It changes when arrays come or go.
    """

    def __init__(self) -> None:
        self.options = mujoco.MjvOption()
        self.usual_free_camera = mujoco.MjvCamera()  # where it stands when nothing moves it
        self._cameras = {FREE_CAMERA: mujoco.MjvCamera()}
        self.model: mujoco.MjModel | None = None
        # MuJoCo centres an endless plane on the scene's last camera. For Gymnasium that is as good
        # as this one; dm_control makes a new scene for each frame, and so gets the origin.
        self.centres_planes = False
        self.centres_depth = False  # on the very surface that the segmentation shows
        self.shifts: dict[tuple[str, object], np.ndarray] = {}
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
            camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
            camera.fixedcamid = index
        return self._cameras[index]

    def shift_of(self, field: str, shape: tuple[int, ...], owner: object) -> np.ndarray:
        if (field, type(owner)) not in self.shifts:
            self.shifts[field, type(owner)] = np.zeros(shape)
            self.version += 1
        return self.shifts[field, type(owner)]

    def moves_of(self, cameras: int) -> np.ndarray:
        if self.moves is None or len(self.moves) != cameras:
            self.moves = np.tile(np.eye(3, 4), (cameras, 1, 1))
            self.version += 1
        return self.moves

    def follow(self, model: mujoco.MjModel) -> None:
        """Switches to a model. If it is another than before, all changes are forgotten."""
        if model is self.model:
            return
        self.lift()
        self.model = model
        self.shifts = {}
        self.moves = None
        self.paintings = {}
        self.version += 1

    @staticmethod
    def shifted(model: mujoco.MjModel, data: mujoco.MjData, field: str) -> np.ndarray:
        """Returns the array of the model or the data that a shift of `field` applies to."""
        if field.startswith("headlight_"):
            return getattr(model.vis.headlight, field.removeprefix("headlight_"))
        return getattr(data if "_x" in field else model, field)

    @contextlib.contextmanager
    def with_options(self, options: mujoco.MjvOption | None) -> Iterator[None]:
        """Draws with the geom groups and the flags of these scene options, inside the block."""
        names = ("geomgroup", "sitegroup", "tendongroup", "skingroup", "flags") if options else ()
        before = {name: getattr(self.options, name).copy() for name in names}
        try:
            for name in names:
                getattr(self.options, name)[:] = getattr(options, name)
            yield
        finally:
            for name, values in before.items():
                getattr(self.options, name)[:] = values

    @contextlib.contextmanager
    def applied(self, model: mujoco.MjModel, data: mujoco.MjData, kind: str) -> Iterator[None]:
        """Writes the look into the model and the data, for the time of the block.

        The tracer does the same in compiled code.
        """
        self.imprint(model, data, kind)
        try:
            yield
        finally:
            self.lift()

    def imprint(self, model: mujoco.MjModel, data: mujoco.MjData, kind: str = "pixels") -> None:
        """Writes the look into the model and the data, until `lift`."""
        self.follow(model)
        self.lift()
        for (field, _), shifts in self.shifts.items():
            if kind in COLOURED_KINDS or "rgba" not in field:
                array = self.shifted(model, data, field)
                self._write(array, array + shifts)
        if self.moves is not None:
            moved = data.cam_xmat.reshape(-1, 3, 3) @ self.moves
            self._write(data.cam_xpos, data.cam_xpos + moved[..., 3])
            self._write(data.cam_xmat, moved[..., :3].reshape(-1, 9))

    def _write(self, array: np.ndarray, values: np.ndarray) -> None:
        before = array.copy()
        array[:] = values
        self._imprinted.append((array, before, array.copy()))

    def lift(self) -> None:
        """Takes the look out of the model and the data.

        What has been overwritten since `imprint` stays as it is.
        """
        while self._imprinted:
            array, before, after = self._imprinted.pop()
            untouched = array == after
            if array.dtype == float:  # a pose, which MuJoCo writes whole
                untouched = untouched.all(axis=-1, keepdims=True)
            np.copyto(array, before, where=untouched)
