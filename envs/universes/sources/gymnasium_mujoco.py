"""A Gymnasium environment on MuJoCo, drawn by our renderers and watched for divergence."""

import functools
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv
from mujoco import MjData, MjvCamera, mjtVisFlag

from ....configs.config import EnvConfig, distraction_of
from ....configs.randomize import looks_in
from ....foreign import chains, dm_control
from ....foreign.gymnasium import OBSERVE, apply_visual_options, stock_renderer
from ....protocol import Camera, Nest, Options, Outcome, Size, State, images
from ... import attributes, mujoco
from ...rendering.look import FREE_CAMERA
from ...rendering.opengl import dm_contexts
from ...rendering.simulation import Simulation
from .beneath import find_dm_control
from .gymnasium import STOCK, GymnasiumSource

_PASSIVE: Any = (
    gymnasium.Wrapper,
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
)
_PLAIN_RENDERS = [kind.render for kind in (MujocoEnv, *_PASSIVE)]
_CAMERA_FIELDS = ("type", "fixedcamid", "trackbodyid", "azimuth", "elevation")


class MujocoSource(GymnasiumSource):
    """A Gymnasium environment on MuJoCo, as a source.

    If it uses Gymnasium's renderer, we draw the frame, and its own `render` may add to that.
    Otherwise its `render` draws, unless the config asks for what only our renderers can do.
    """

    simulation: Simulation

    def __init__(self, env: Any, config: EnvConfig, seed: int, data: Callable[[], MjData]) -> None:
        mujoco.log_warnings()
        self._simulator = inner = env.unwrapped
        self._stock = stock = stock_renderer(inner)
        is_stock = type(inner).__module__.startswith(STOCK) and not config.wrappers
        if stock is None:
            default_camera = 0 if data().model.ncam else FREE_CAMERA
        else:
            default_camera = FREE_CAMERA if stock.camera_id is None else stock.camera_id
        self.simulation = Simulation(
            lambda: (data().model, data()), config, default_camera, keeps_its_assets=is_stock
        )
        self.simulation.last_of_reset = lambda: (inner, OBSERVE)
        if held := find_dm_control(inner):
            self.simulation.last_of_reset = lambda: dm_control.last_of_reset(held())
            self.simulation.look.options.flags[mjtVisFlag.mjVIS_RANGEFINDER] = False
            dm_contexts.adopt(held().physics)
        super().__init__(env, config, seed)
        self._data = data
        self._check_divergence = mujoco.DivergenceCheck()
        self._backup = mujoco.DataBackup()
        self.simulation.look.centres_planes = held is None
        apply_visual_options(inner, self.simulation.look.options)
        self._aim_free_camera(np.zeros(3))
        has_render = any(
            type(simulator).render not in _PLAIN_RENDERS for simulator in self.simulators()
        )
        self._draw: Callable[[], np.ndarray] = lambda: self._full_frame(None)
        # A MujocoEnv may paint on the frame. The others only pose their markers before it.
        self._only_poses = has_render and stock is not None and not isinstance(inner, MujocoEnv)
        if stock is None:
            self.draws_itself = getattr(
                env, "render_mode", None
            ) == "rgb_array" and not _asks_for_ours(config)
        elif has_render:
            self.draws_itself = True
            inner.render_mode = inner.render_mode or "rgb_array"
            stock.render = self._frame_for_own_render

    def _aim_free_camera(self, lookat: np.ndarray) -> None:
        self._lookat = lookat
        if self._stock is not None:
            settings = {name: getattr(MjvCamera(), name) for name in _CAMERA_FIELDS}
            settings |= {"lookat": lookat, "distance": self.simulation.model.stat.extent}
            free = {"type": settings["type"]}  # Gymnasium overrides the type that it was given too
            self.simulation.look.aim_free_camera(
                **(settings | (self._stock.default_cam_config or {}) | free)
            )

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        seeded = seed is not None or self._seed is not None
        super().reset(seed, options)
        # Gymnasium aims at the geoms as they lie at its first render. Taking that moment to be the
        # seeded reset makes pixels depend on the seed alone.
        if seeded:
            self._aim_free_camera(np.median(self._data().geom_xpos, axis=0))

    def remember_streams(self) -> Callable[[], None]:
        recall_seed = super().remember_streams()
        lookat = self._lookat

        def recall() -> None:
            recall_seed()
            self._aim_free_camera(lookat)

        return recall

    def advance(self, action: Nest) -> Outcome:
        outcome = super().advance(action)
        self._check_divergence(self._data())
        return outcome

    def diverged(self) -> Exception:
        return RuntimeError(mujoco.divergence(self._data()))

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        if self._only_poses or not self.draws_itself:
            return self._posed(lambda: self.simulation.render(size, camera))
        return np.hstack(self._own_frames(size, camera))

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        if self._only_poses or not self.draws_itself or kind not in ("pixels", "gray"):
            return self._posed(lambda: self.simulation.view(kind, size, camera))
        image = np.dstack(self._own_frames(size, camera))
        return images.to_gray(image) if kind == "gray" else image

    def _posed(self, draw: Callable[[], np.ndarray]) -> np.ndarray:
        if not self._only_poses:
            return draw()
        before = self._draw
        self._draw = draw
        try:
            with self._backup.unchanged(self._data()):
                return self._simulator.render()
        finally:
            self._draw = before

    def _own_frames(self, size: Size, camera: Camera) -> list[np.ndarray]:
        if self._stock is None:
            ours = camera is not None
            return [self.simulation.render(size, camera) if ours else self._external.draw(size)]
        frames = []
        for index in self.simulation.indices(camera):
            self._draw = functools.partial(self._full_frame, index)
            frames.append(self._external.draw(size))
        return frames

    def _full_frame(self, camera: int | None) -> np.ndarray:
        index = self.simulation.cameras[0] if camera is None else camera
        return self.simulation.render((self._stock.height, self._stock.width), index)

    def _frame_for_own_render(self, _mode: str | None = None) -> np.ndarray:
        return self._draw()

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

    def _save(self) -> State:
        if self._goes_by_attributes():
            return {"env": attributes.save(attributes.with_helpers(self.simulators()))}
        return super()._save()

    def _restore(self, state: State) -> None:
        if self._goes_by_attributes():
            attributes.restore(attributes.with_helpers(self.simulators()), state["env"])
        else:
            super()._restore(state)

    def _goes_by_attributes(self) -> bool:
        outermost = self._down_to_the_keeper()[0]
        return not (type(outermost).__module__.startswith(STOCK) or chains.has_snapshots(outermost))


def _asks_for_ours(config: EnvConfig) -> bool:
    channels = {"depth", "segmentation", "camera"}.intersection(config.observations or ())
    varies = distraction_of(config) is not None or looks_in(config.randomize)
    return bool(channels or varies or config.camera is not None or config.render_quality == "fast")
