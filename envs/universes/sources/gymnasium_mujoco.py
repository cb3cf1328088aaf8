"""A Gymnasium MujocoEnv, drawn by our renderers and watched for divergence."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv
from mujoco import MjvCamera

from ....configs.config import EnvConfig
from ....foreign import chains
from ....foreign.gymnasium import OBSERVE, visual_options
from ....protocol import Camera, Nest, Options, Outcome, Size, State, images
from ...rendering.look import FREE_CAMERA
from ...rendering.simulation import Simulation
from .. import mujoco
from . import attributes
from .gymnasium import STOCK, GymnasiumSource

_PASSIVE: Any = (
    gymnasium.Wrapper,
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
)
_PLAIN_RENDERS = [kind.render for kind in (MujocoEnv, *_PASSIVE)]
_CAMERA_FIELDS = ("type", "fixedcamid", "trackbodyid", "azimuth", "elevation")


class MujocoSource(GymnasiumSource):
    def __init__(self, env: Any, config: EnvConfig, seed: int) -> None:
        mujoco.log_warnings()
        self._simulator = inner = env.unwrapped
        stock = inner.mujoco_renderer
        usual = FREE_CAMERA if stock.camera_id is None else stock.camera_id
        is_stock = type(inner).__module__.startswith(STOCK) and not config.wrappers
        self.simulation = Simulation(
            lambda: (inner.model, inner.data), config, usual, keeps_its_assets=is_stock
        )
        self.simulation.last_of_reset = lambda: (inner, OBSERVE)
        super().__init__(env, config, seed)
        self._check_divergence = mujoco.DivergenceCheck()
        for flag, value in visual_options(inner).items():
            self.simulation.look.options.flags[flag] = value
        self._aim_free_camera(np.zeros(3))
        self._camera = self.simulation.cameras[0]
        self.draws_itself = any(type(own).render not in _PLAIN_RENDERS for own in self.simulators())
        if self.draws_itself:  # it starts from our frame, so that it needs no screen
            inner.render_mode = inner.render_mode or "rgb_array"
            stock.render = self._frame_for_own_render

    def _aim_free_camera(self, lookat: np.ndarray) -> None:
        self._lookat = lookat
        usual = {name: getattr(MjvCamera(), name) for name in _CAMERA_FIELDS}
        usual |= {"lookat": lookat, "distance": self._simulator.model.stat.extent}
        own = self._simulator.mujoco_renderer.default_cam_config or {}
        free = {"type": usual["type"]}  # Gymnasium overrides the type that it was given too
        self.simulation.look.aim_free_camera(**usual | own | free)

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        seeded = seed is not None or self._seed is not None
        super().reset(seed, options)
        # Gymnasium aims at the geoms as they lie at its first render. Taking that moment to be the
        # seeded reset makes pixels depend on the seed alone.
        if seeded:
            self._aim_free_camera(np.median(self._simulator.data.geom_xpos, axis=0))

    def advance(self, action: Nest) -> Outcome:
        outcome = super().advance(action)
        self._check_divergence(self._simulator.data)
        return outcome

    def diverged(self) -> Exception:
        return RuntimeError(mujoco.divergence(self._simulator.data))

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        if not self.draws_itself:
            return self.simulation.render(size, camera)
        return np.hstack(self._own_frames(size, camera))

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        if not self.draws_itself or kind not in ("pixels", "gray"):
            return self.simulation.view(kind, size, camera)
        image = np.dstack(self._own_frames(size, camera))
        return images.to_gray(image) if kind == "gray" else image

    def _own_frames(self, size: Size, camera: Camera) -> list[np.ndarray]:
        frames = []
        for index in self.simulation.indices(camera):
            self._camera = index
            frames.append(self._external.draw(size))
        return frames

    def _frame_for_own_render(self, _mode: str | None = None) -> np.ndarray:
        size = self._simulator.height, self._simulator.width
        return self.simulation.render(size, self._camera)

    def get_state(self) -> State:
        physics = mujoco.save(self.simulation)
        return super().get_state() | {"physics": physics, "lookat": self._lookat}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        mujoco.restore(self.simulation, state["physics"])
        self._aim_free_camera(state["lookat"])

    def close(self) -> None:
        self.simulation.close()
        super().close()

    def _save(self) -> Any:
        return attributes.save(self.simulators()) if self._goes_by_attributes() else super()._save()

    def _restore(self, saved: Any) -> None:
        if self._goes_by_attributes():
            attributes.restore(self.simulators(), saved)
        else:
            super()._restore(saved)

    def _goes_by_attributes(self) -> bool:
        return not (self._is_stock() or chains.has_snapshots(self._stateful()[0]))
