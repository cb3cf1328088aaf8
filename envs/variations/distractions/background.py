"""Playing a clip on the sky."""

import functools
import math
import zlib
from typing import Any

import mujoco
import numpy as np
from PIL import Image

from ....protocol import Camera, Size
from ...rendering.look import Painting
from ...rendering.renderer import sky_of, texture_faces
from ...rendering.simulation import Simulation
from .clips import Clip, Player
from .color import Tinted

_GROUNDS = ("grid", "background")  # the materials of floors, and of back walls


class Background:
    """A clip on the sky.

    Each episode draws a clip and a frame. A dynamic one plays on, and turns at the ends.
    """

    def __init__(
        self, simulation: Simulation, values: dict[str, Any], clips: list[Clip], dynamic: bool
    ) -> None:
        self._simulation = simulation
        self._clips = clips
        self._dynamic = dynamic
        self._alpha = values["video_alpha"]
        self._ground_alpha = values["ground_plane_alpha"]
        model = (simulation.original or simulation).model
        self._texture = sky_of(model)
        self.has_sky = self._texture is not None
        self._width = int(model.tex_width[self._texture]) if self.has_sky else 0
        self._grounds = [i for i in range(model.nmat) if model.material(i).name in _GROUNDS]
        if not simulation.domain:
            planes = model.geom_matid[model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value]
            self._grounds = sorted({*self._grounds, *planes[planes >= 0].tolist()})
        self._tinted = Tinted(simulation)
        self._player = Player()
        self._sky = None
        self._blend = ()
        if self._texture is not None and self._alpha < 1:
            self._sky = texture_faces(model, self._texture)[..., :3]
            self._blend = self._alpha, zlib.crc32(texture_faces(model, self._texture).data)  # type: ignore[assignment]
        self._model = model  # which has the sky's memory
        # A face of the sky spans a right angle, and the image's height the field of view.
        narrowest = min([model.vis.global_.fovy, *model.cam_fovy])
        self._texels_a_row = 1 / math.tan(math.radians(np.clip(narrowest, 1, 90) / 2))
        self._shown: object = None
        self.state: dict[str, Any] = {}

    def reset(self, random: np.random.Generator) -> None:
        clip = int(random.integers(len(self._clips))) if self._clips else None
        frame = 0 if clip is None else int(random.integers(len(self._clips[clip])))
        self.state = {"clip": clip, "frame": frame, "direction": int(random.choice((-1, 1)))}

    def step(self, random: np.random.Generator, steps: int) -> None:
        if not (self._dynamic and self._clips):
            return
        state = self.state
        last = len(self._clips[state["clip"]]) - 1
        frame = state["frame"]
        for _ in range(steps):
            frame += state["direction"]
            if frame > last:
                frame = last
                state["direction"] = -1
            elif frame <= 0:
                frame = 0
                state["direction"] = 1
        state["frame"] = frame

    def show(self) -> None:
        if self._shown is not self.state and self._ground_alpha is not None:
            self._shown = self.state
            self._thin_the_ground()
        if self._clips and self._texture is not None:
            clip = self._clips[self.state["clip"]]
            frame = self.state["frame"]
            faces = functools.partial(self._faces, clip, frame)
            key = clip.key, frame, self._blend
            detail = min(clip.detail, self._width)
            painting = Painting(key, detail, faces, self._texels_a_row)
            self._simulation.look.paintings[self._texture] = painting

    def _thin_the_ground(self) -> None:
        model = self._simulation.model
        look = self._simulation.look
        tinted = self._tinted.find()
        geoms = tinted[np.isin(model.geom_matid[tinted], self._grounds)]
        for field, rows in (("mat_rgba", self._grounds), ("geom_rgba", geoms)):
            colours = getattr(model, field)
            alphas = look.shift_of(field, colours.shape, self)[:, 3]
            alphas[:] = 0
            alphas[rows] = self._ground_alpha - colours[rows, 3].astype(float)

    def behind(self, image: np.ndarray, size: Size, camera: Camera, axis: int) -> np.ndarray:
        """Puts the clip behind an image, wherever its camera sees nothing, for a model with no sky.

        The image may have several cameras' views, joined on `axis`.
        """
        if not self.state:
            return image
        picture = self._player.frame(self._clips[self.state["clip"]], self.state["frame"])
        clip = (self._alpha * _resized(picture, size)).astype(np.uint8)
        empty = self._simulation.view("coverage", size, camera)[..., ::2] < 0
        views = enumerate(np.split(image, empty.shape[2], axis))
        return np.concatenate([np.where(empty[..., [i]], clip, view) for i, view in views], axis)

    def _faces(self, clip: Clip, frame: int, size: Size) -> np.ndarray:
        """Returns the sky's faces with a clip's frame on them. The tracer gets a draft."""
        if self._simulation.is_traced:
            faces = self._player.frame(clip, frame, size[0])[None]
        else:
            faces = _resized(self._player.frame(clip, frame), size)[None]
        if self._sky is None:
            return faces
        places = np.arange(size[0]) * self._sky.shape[1] // size[0]
        sky = self._sky.take(places, 1).take(places, 2)
        dimmed = np.float32(1 - self._alpha) * sky
        return np.add(self._alpha * faces, dimmed, out=sky, casting="unsafe")


def _resized(picture: np.ndarray, size: Size) -> np.ndarray:
    return np.asarray(Image.fromarray(picture).resize(size[::-1], Image.Resampling.BILINEAR))
