"""Gymnasium's MuJoCo environments, drawn by our renderer and watched for divergence."""

from typing import Any

import numpy as np

from ...configs.config import EnvConfig
from ...wrappers.protocol import Camera, Outcome, Size, State
from ..rendering.renderer import Renderer
from . import mujoco
from .gymnasium import GymnasiumSource


class MujocoSource(GymnasiumSource):
    def __init__(self, env: Any, config: EnvConfig, seed: int) -> None:
        super().__init__(env, config, seed)
        mujoco.log_warnings()
        self.renders = True
        self._simulator = env.unwrapped
        self._check_divergence = mujoco.divergence_check(self._simulator.data)
        stock = self._simulator.mujoco_renderer
        camera = stock.camera_id if config.camera is None else config.camera
        self._renderer = Renderer(self._simulator.model, camera, config.render_quality)
        for flag, value in stock._vopt.items():
            self._renderer.options.flags[flag] = value
        self._aim_free_camera(np.zeros(3))

    def _aim_free_camera(self, lookat: np.ndarray) -> None:
        self._lookat = lookat
        camera = self._renderer.free_camera = type(self._renderer.free_camera)()
        camera.lookat, camera.distance = lookat, self._simulator.model.stat.extent
        for name, value in (self._simulator.mujoco_renderer.default_cam_config or {}).items():
            setattr(camera, name, value)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        seeded = seed is not None or self._seed is not None
        super().reset(seed, options)
        # Gymnasium aims at the geoms as they lie at its first render. Taking that moment to be the
        # seeded reset makes pixels depend on the seed alone.
        if seeded:
            self._aim_free_camera(np.median(self._simulator.data.geom_xpos, axis=0))

    def advance(self, action: Any) -> Outcome:
        outcome = super().advance(action)
        self._check_divergence()
        return outcome

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        return self._renderer.draw(self._simulator.data, size, camera)

    def get_state(self) -> State:
        physics = mujoco.save(self._simulator.model, self._simulator.data)
        return super().get_state() | {"physics": physics, "lookat": self._lookat}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        mujoco.restore(self._simulator.model, self._simulator.data, state["physics"])
        self._aim_free_camera(state["lookat"])

    def close(self) -> None:
        self._renderer.close()
        super().close()
