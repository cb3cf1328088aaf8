"""The looks of `randomize`: hues, textures, lights, and a camera that sits loosely on its mount.

Each is drawn at a reset, and holds for the episode. Its state is the seed of those draws.
"""

import abc
import functools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from PIL import Image

from ....protocol import Size
from ...rendering.look import FREE_CAMERA, Painting
from ...rendering.renderer import texture_faces
from ...rendering.simulation import Simulation
from . import clips
from .color import NO_COLOUR

Faces = Callable[[Size], np.ndarray]

_GREY_AXIS = np.full(3, 3**-0.5)
_FLAT_DETAIL = 256
_CUBE_DETAIL = 128
# At full strength:
_TINT = 0.25  # on each channel, so that greys change too
_LIGHT_TURN = 0.8  # radians
_LIGHT_MOVE = 0.5  # extents of the model
_DIMMING = 0.7  # a share of the brightness
_CAMERA_TURN = 0.15  # radians about each axis
_CAMERA_MOVE = 0.05  # extents of the model along each axis


class Style(abc.ABC):
    def __init__(self, simulation: Simulation, strength: float) -> None:
        self._simulation = simulation
        self._strength = strength
        self._look = simulation.look
        self.state: dict[str, Any] = {}
        self._shown: object = None

    def reset(self, random: np.random.Generator) -> None:
        self.state = {"seed": int(random.integers(2**63))}

    def step(self, random: np.random.Generator, steps: int) -> None:  # noqa: B027
        """Does nothing, as a look holds still through an episode."""

    def show(self) -> None:
        if self._shown is not self.state:
            self._shown = self.state
            self._draw(np.random.default_rng(self.state["seed"]))

    @abc.abstractmethod
    def _draw(self, random: np.random.Generator) -> None: ...

    def _spread(self, random: np.random.Generator, most: float, shape: Any = None) -> Any:
        return self._strength * random.uniform(-most, most, shape)

    def _repaint(self, draw_change: Callable[[], Callable[[Faces, Size], np.ndarray]]) -> None:
        """Changes each texture in its own way, on top of any earlier painting."""
        model = (self._simulation.original or self._simulation).model
        for index in np.flatnonzero(model.tex_nchannel >= 3).tolist():
            beneath = self._look.paintings.get(index)
            faces = beneath.faces if beneath else functools.partial(_faces, model, index)
            is_flat = model.tex_type[index] == mujoco.mjtTexture.mjTEXTURE_2D.value
            changed = functools.partial(draw_change(), faces)
            detail = _FLAT_DETAIL if is_flat else _CUBE_DETAIL
            self._look.paintings[index] = Painting(object(), detail, changed)


class Hues(Style):
    """The look "colors", which gives a random hue and tint to each material, geom and texture.

    The hue changes by a rotation of RGB about the grey axis. A geom with a material follows that.
    """

    def _draw(self, random: np.random.Generator) -> None:
        model = self._simulation.model
        is_seen = (model.geom_matid < 0) | (model.geom_rgba != NO_COLOUR).any(axis=1)
        for field, rows in (("mat_rgba", np.ones(model.nmat, bool)), ("geom_rgba", is_seen)):
            colours = getattr(model, field)[:, :3].astype(float)
            shifts = self._look.shift_of(field, (len(colours), 4), self)[:, :3]
            changes: dict[bytes, np.ndarray] = {}  # parts of one colour keep one colour
            for row, colour in enumerate(colours):
                change = changes.setdefault(colour.tobytes(), self._change(random))
                shifts[row] = (np.clip(change @ (*colour, 1), 0, 1) - colour) * rows[row]
        self._repaint(lambda: functools.partial(_recoloured, self._change(random)))

    def _change(self, random: np.random.Generator) -> np.ndarray:
        turn = _rotation(_GREY_AXIS * self._spread(random, math.pi))
        return np.column_stack([turn, self._spread(random, _TINT, 3)])


class Textures(Style):
    """The look "textures".

    Each texture fades into a generated pattern, or into one of the user's `pictures`.
    """

    def __init__(self, simulation: Simulation, strength: float, pictures: Sequence[Path]) -> None:
        super().__init__(simulation, strength)
        self._pictures = pictures

    def _draw(self, random: np.random.Generator) -> None:
        self._repaint(lambda: functools.partial(self._faded, int(random.integers(2**63))))

    def _faded(self, seed: int, faces: Faces, size: Size) -> np.ndarray:
        random = np.random.default_rng(seed)
        if self._pictures:
            picture = clips.picture(self._pictures[random.integers(len(self._pictures))])
            picture = picture.resize(size[::-1], Image.Resampling.BILINEAR)
        else:
            palette = random.integers(256, size=(random.integers(2, 7), 3), dtype=np.uint8)
            cells = palette[random.integers(len(palette), size=2 ** random.integers(1, 6, 2))]
            smoothing = (Image.Resampling.NEAREST, Image.Resampling.BICUBIC)[random.integers(2)]
            picture = Image.fromarray(cells).resize(size[::-1], smoothing)
        if self._strength == 1:
            return np.asarray(picture)[None]
        originals = map(Image.fromarray, faces(size))
        return np.stack(
            [np.asarray(Image.blend(face, picture, self._strength)) for face in originals]
        )


class Lights(Style):
    """The look "lights". Each light is moved, turned and dimmed, and the headlight is dimmed."""

    def _draw(self, random: np.random.Generator) -> None:
        model, data = self._simulation.present()
        count = model.nlight
        shift = self._look.shift_of
        move = _LIGHT_MOVE * model.stat.extent
        shift("light_xpos", (count, 3), self)[:] = self._spread(random, move, (count, 3))
        turns = shift("light_xdir", (count, 3), self)
        for row, direction in enumerate(data.light_xdir):
            turns[row] = _rotation(self._spread(random, _LIGHT_TURN, 3)) @ direction - direction
        for field in ("light_diffuse", "headlight_diffuse", "headlight_ambient"):
            values = self._look.shifted(model, data, field)
            dimming = self._strength * random.uniform(0, _DIMMING, (*values.shape[:-1], 1))
            shift(field, values.shape, self)[:] = -dimming * values


class Jitter(Style):
    """The look "camera".

    The cameras are turned and shifted in their own frames, after any `drifting` has moved them.
    """

    def __init__(self, simulation: Simulation, strength: float, drifting: bool) -> None:
        super().__init__(simulation, strength)
        self._drifting = drifting
        self._offsets = dict[int, tuple[np.ndarray, np.ndarray]]()

    def _draw(self, random: np.random.Generator) -> None:
        move = _CAMERA_MOVE * self._simulation.model.stat.extent
        for index in self._simulation.cameras:
            turn = _rotation(self._spread(random, _CAMERA_TURN, 3))
            self._offsets[index] = turn, self._spread(random, move, 3)
        if not self._drifting:
            self._move()

    def show(self) -> None:
        super().show()
        if self._drifting:
            self._move()

    def _move(self) -> None:
        for index, (turn, shift) in self._offsets.items():
            if index == FREE_CAMERA:  # it has no roll
                camera = self._look.camera(index)
                base = camera if self._drifting else self._look.usual_free_camera
                camera.azimuth = base.azimuth + math.degrees(turn[0, 2])
                camera.elevation = base.elevation + math.degrees(turn[2, 1])
                camera.lookat = base.lookat + shift
                continue
            move = self._look.moves_of(self._simulation.model.ncam)[index]
            before = move.copy() if self._drifting else np.eye(3, 4)
            move[:, :3] = before[:, :3] @ turn
            move[:, 3] = before[:, :3] @ shift + before[:, 3]


def _rotation(vector: np.ndarray) -> np.ndarray:
    """Returns the rotation about a vector, by an angle of its length."""
    quaternion = np.array([1.0, 0, 0, 0])
    matrix = np.empty(9)
    mujoco.mju_quatIntegrate(quaternion, vector, 1.0)
    mujoco.mju_quat2Mat(matrix, quaternion)
    return matrix.reshape(3, 3)


def _faces(model: mujoco.MjModel, index: int, size: Size) -> np.ndarray:
    faces = texture_faces(model, index)
    rows, columns = (np.arange(new) * old // new for new, old in zip(size, faces.shape[1:]))
    return np.ascontiguousarray(faces.take(rows, 1).take(columns, 2)[..., :3])


def _recoloured(change: np.ndarray, faces: Faces, size: Size) -> np.ndarray:
    matrix = tuple((change * (1, 1, 1, 255)).ravel())
    joined = Image.fromarray(faces(size).reshape(-1, size[1], 3))
    return np.asarray(joined.convert("RGB", matrix)).reshape(-1, *size, 3)
