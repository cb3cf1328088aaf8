"""The meta-RL task families of MELD (Zhao et al., 2020), rebuilt for current MuJoCo."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ....configs import names, rules
from ....configs.config import EnvConfig
from ....configs.errors import refusal, require_extra
from ....protocol import MID, Camera, Nest, Options, Outcome, Size, State, images, nests
from ....protocol.adapters import Adapter
from ... import mujoco
from ...rendering.simulation import Simulation
from .. import Plan, Universe, named
from ..wrapping import wrapped
from .buttons import Buttons
from .cheetah import CheetahVelocity
from .family import Family
from .peg import FourBoxPeg, Peg, PegMT
from .reach import Reach, ReachMT
from .sawyer import Sawyer
from .shelf import Shelf

FAMILIES: dict[str, Any] = {
    "HalfCheetahVel-v0": CheetahVelocity,
    "SawyerReach-v0": Reach,
    "SawyerReachMT-v0": ReachMT,
    "SawyerPeg-v0": Peg,
    "SawyerPegMT-v0": PegMT,
    "SawyerPegMT4box-v0": FourBoxPeg,
    "SawyerButtons-v0": Buttons,
    "SawyerShelfMT-v0": Shelf,
    "SawyerShelfMT-v2": Shelf,
}


def _camera_or_switch(field: str, value: object) -> Any:
    return value if isinstance(value, bool) else rules.camera(field, value)


_ARGUMENTS = rules.table(
    {
        "action_mode": rules.optional(rules.text),
        "aux_camera": rules.optional(_camera_or_switch),
        "model_input": rules.optional(rules.one_of("state", "pixels")),
        "held_out": rules.boolean,
    }
)


@dataclasses.dataclass(frozen=True)
class _Settings:
    action_mode: str | None = None
    aux_camera: Any = None  # a camera, or True for the family's usual second one
    model_input: str | None = None
    held_out: bool = False  # whether its tasks are those of the published eval list


class Meta(Universe):
    def names(self) -> list[str]:
        return list(FAMILIES)

    def plan(self, config: EnvConfig) -> Plan:
        family = FAMILIES.get(names.parse(config.name).task)
        if family is None:
            return named("gymnasium").plan(config)
        settings = _Settings(**_ARGUMENTS("env_kwargs", config.env_kwargs))
        if issubclass(family, Sawyer):
            require_extra("meta", "metaworld")
            if settings.action_mode is not None:
                rules.one_of(*family.ACTION_MODES)("action_mode", settings.action_mode)
        aux = settings.aux_camera
        if aux is True and family.AUX_CAMERA is None:
            raise refusal("env_kwargs.aux_camera", aux, "this family has no second camera.")
        if isinstance(aux, bool):
            settings = dataclasses.replace(settings, aux_camera=family.AUX_CAMERA if aux else None)
        channels: tuple[str, ...] = ("state", "env_info")
        if settings.aux_camera is not None:
            channels += ("aux_camera",)
        return Plan(
            lambda seed, _: wrapped(MetaSource(family, settings, config, seed), config),
            channels,
        )

    def eval_side(self, config: EnvConfig, asked: Mapping[str, Any]) -> EnvConfig:
        family = FAMILIES.get(names.parse(config.name).task)
        if family is None or not family.MULTI_TASK:
            return config
        return config.replace(env_kwargs={**config.env_kwargs, "held_out": True, **asked})

    def notes(self, config: EnvConfig) -> list[str]:
        rebuilt = "The scene is rebuilt, so scores do not compare with published ones."
        return [*super().notes(config), rebuilt]


UNIVERSE = Meta()


class MetaSource(Adapter):
    """A family of meta-RL tasks, as a source."""

    simulation: Simulation
    setters = ("set_task", "set_task_for_env", "goal_visibility", "override_action_mode")

    def __init__(
        self, family: Callable[[int], Family], settings: _Settings, config: EnvConfig, seed: int
    ) -> None:
        mujoco.log_warnings()
        self._family = scene = family(seed)
        self._settings = settings
        if settings.held_out:
            scene.hold_out()
        self._check_divergence = mujoco.DivergenceCheck()
        if settings.action_mode is not None:
            scene.override_action_mode(settings.action_mode)
        self.simulation = Simulation(
            lambda: (scene.model, scene.data), config, "track", keeps_its_assets=True
        )
        self._size = height, width = rules.height_width(config.image_size)
        self.max_episode_steps = scene.EPISODE_STEPS
        self.control_timestep = scene.model.opt.timestep * scene.FRAME_SKIP
        self.action_space = spaces.Box(-1, 1, (scene.model.nu,), np.float32)
        channels: dict[str, Space[Any]] = {
            "state": nests.unbounded(scene.observe().shape),
            "env_info": spaces.Box(-100, 100, (5,), np.float32),
        }
        if settings.aux_camera is not None:
            self.simulation.indices(settings.aux_camera)
            if len(self.simulation.cameras) > 1:
                raise refusal("camera", config.camera, "with aux_camera, give just one.")
            channels["pixels"] = images.space("pixels", (2 * height, width))
            channels["aux_camera"] = images.space("pixels", (width, height))
        if settings.model_input == "state":
            channels["pixels"] = channels["state"]
        self.channels = channels

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        self._family.reset(seed)
        self._mark_goal()

    def advance(self, action: Nest) -> Outcome:
        reward = self._family.step(np.asarray(action, float))
        self._check_divergence(self._family.data)
        self._mark_goal()
        return MID, reward, 1.0

    def observe(self, channel: str) -> Nest:
        view = functools.partial(self.view, "pixels", self._size)
        aux = self._settings.aux_camera
        if channel == "env_info":
            return self._family.env_info
        if channel == "aux_camera":
            return view(aux).swapaxes(0, 1)
        if channel == "state" or self._settings.model_input == "state":
            return self._family.observe()
        return np.concatenate([view(), view(aux)])

    def info(self) -> dict[str, Any]:
        return {"env_info": self._family.env_info, "sparse_reward": self._family.sparse_reward}

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        """Draws the scene.

        The default view is for people, and shows the goal. One from a named camera does not.
        """
        visible = self._family.goal_visible
        self._family.show_goal(camera is None if visible is None else visible)
        try:
            return self.simulation.render(size, camera)
        finally:
            self._mark_goal()

    def _mark_goal(self) -> None:
        self._family.show_goal(bool(self._family.goal_visible))

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        self._mark_goal()
        return self.simulation.view(kind, size, camera)

    def simulators(self) -> list[Any]:
        return [self._family]

    def get_state(self) -> State:
        physics = mujoco.save(self.simulation)
        return {"physics": physics, "family": self._family.save()}

    def set_state(self, state: State) -> None:
        mujoco.restore(self.simulation, state["physics"])
        self._family.restore(state["family"])

    def close(self) -> None:
        self.simulation.close()
