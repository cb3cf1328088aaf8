"""Playing a clip on the sky."""

import functools
from typing import Any

import mujoco
import numpy as np
from PIL import Image

from ....protocol import Camera, Size
from ...rendering.renderer import Renderer, texture_faces
from ...rendering.simulation import Simulation
from .clips import Clip, Player

_GROUNDS = ("grid", "background")  # the materials of floors, and of back walls


class Background:
    """Each episode draws a clip and a frame. A dynamic one plays on, and turns at the ends."""

    def __init__(
        self, simulation: Simulation, values: dict[str, Any], clips: list[Clip], dynamic: bool
    ) -> None:
        self._simulation, self._clips, self._dynamic = simulation, clips, dynamic
        self._alpha, self._ground_alpha = values["video_alpha"], values["ground_plane_alpha"]
        model = (simulation.original or simulation).model
        skies = np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX.value)
        self.has_sky, self._texture = len(skies) > 0, int(next(iter(skies), 0))
        self._grounds = [i for i in range(model.nmat) if model.material(i).name in _GROUNDS]
        if not simulation.domain:
            planes = model.geom_matid[model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value]
            self._grounds = sorted({*self._grounds, *planes[planes >= 0].tolist()})
        self._player = Player()
        blends = self.has_sky and self._alpha < 1
        self._sky = texture_faces(model, self._texture)[..., :3].copy() if blends else None
        self._shown: tuple[Any, ...] = ()
        self.state: dict[str, Any] = {}

    def reset(self, random: np.random.Generator) -> None:
        clip = int(random.integers(len(self._clips))) if self._clips else None
        frame = 0 if clip is None else int(random.integers(len(self._clips[clip])))
        self.state = {"clip": clip, "frame": frame, "direction": int(random.choice((-1, 1)))}

    def step(self, random: np.random.Generator) -> None:
        if not (self._dynamic and self._clips):
            return
        last = len(self._clips[self.state["clip"]]) - 1
        frame, direction = self.state["frame"] + self.state["direction"], self.state["direction"]
        if frame > last:
            frame, direction = last, -1
        elif frame <= 0:
            frame, direction = 0, 1
        self.state = self.state | {"frame": frame, "direction": direction}

    def apply(self) -> None:
        if self._ground_alpha is not None:
            self._simulation.model.mat_rgba[self._grounds, 3] = self._ground_alpha
        wanted = self.state["clip"], self.state["frame"]
        if self._clips and self.has_sky and wanted != self._shown:
            self._simulation.paint_sky(functools.partial(self._paint, *wanted))
            self._shown = wanted

    def behind(self, image: np.ndarray, size: Size, camera: Camera, axis: int) -> np.ndarray:
        """For a model with no sky: the clip, wherever the cameras joined on `axis` see nothing."""
        if not self.state:
            return image
        picture = self._player.frame(self._clips[self.state["clip"]], self.state["frame"])
        clip = (self._alpha * _resized(picture, size)).astype(np.uint8)
        empty = self._simulation.view("segmentation", size, camera)[..., ::2] < 0
        views = enumerate(np.split(image, empty.shape[2], axis))
        return np.concatenate([np.where(empty[..., [i]], clip, own) for i, own in views], axis)

    def _paint(self, clip: int, frame: int, renderer: Renderer) -> None:
        picture = self._player.frame(self._clips[clip], frame)
        side = renderer.sky_side(self._texture, max(picture.size))
        faces = _resized(picture, (side, side))[None]
        if self._sky is not None:
            places = np.arange(side) * self._sky.shape[1] // side
            own = self._sky[:, places][:, :, places]
            faces = (self._alpha * faces + np.float32(1 - self._alpha) * own).astype(np.uint8)
        renderer.paint_sky(self._texture, faces)


def _resized(picture: Image.Image, size: Size) -> np.ndarray:
    return np.asarray(picture.resize(size[::-1], Image.Resampling.BILINEAR))
