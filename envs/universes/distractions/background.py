"""Playing a clip on the sky."""

from typing import Any

import mujoco
import numpy as np

from .clips import Clip, Player

_GROUNDS = ("grid", "background")  # the materials of floors, and of back walls


class Background:
    """Each episode draws a clip and a frame. A dynamic one plays on, and turns at the ends."""

    def __init__(
        self, suite: Any, values: dict[str, Any], clips: list[Clip], dynamic: bool
    ) -> None:
        self._suite, self._clips, self._dynamic = suite, clips, dynamic
        self._alpha, self._ground_alpha = values["video_alpha"], values["ground_plane_alpha"]
        model = suite.env.physics.model
        self._texture = list(model.tex_type).index(mujoco.mjtTexture.mjTEXTURE_SKYBOX.value)
        self._grounds = [i for i in range(model.nmat) if model.material(i).name in _GROUNDS]
        self._player = Player(int(model.tex_width[self._texture]))
        self._sky = self._faces().copy() if self._alpha < 1 else None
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
        model = self._suite.env.physics.model.ptr
        if self._ground_alpha is not None:
            model.mat_rgba[self._grounds, 3] = self._ground_alpha
        wanted = model, self.state["clip"], self.state["frame"]
        if self._clips and wanted != self._shown:
            image = self._player.frame(self._clips[self.state["clip"]], self.state["frame"])
            if self._sky is not None:
                image = self._alpha * image + np.float32(1 - self._alpha) * self._sky
            self._faces()[:] = image
            self._suite.renderer.upload_texture(self._texture)
            self._shown = wanted

    def _faces(self) -> np.ndarray:
        """The sky's texture in the model, as square RGB faces."""
        model, index = self._suite.env.physics.model, self._texture
        side, channels = model.tex_width[index], model.tex_nchannel[index]
        start, size = model.tex_adr[index], side * model.tex_height[index] * channels
        texture = model.tex_data[start : start + size]
        return texture.reshape(-1, side, side, channels)[..., :3]
