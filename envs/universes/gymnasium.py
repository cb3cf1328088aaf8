"""Every Gymnasium environment."""

import copy
import dataclasses
import importlib
import inspect
import re
import sys
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs import registration

from ...configs import names as naming
from ...configs.config import EnvConfig
from ...configs.errors import ConfigError, refusal
from ...wrappers import foreign, nests
from ...wrappers.protocol import LAST, MID, Camera, Outcome, Size, Source, State
from ..rendering.foreign import ForeignRenderer, refuse_camera
from . import Plan, unknown_name

_CHEAP = ("gymnasium.envs.classic_control", "gymnasium.envs.toy_text")
_MUJOCO = "gymnasium.envs.mujoco"
_STATELESS_WRAPPERS = (
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.TimeLimit,
)
_PLAIN = (bool, int, float, tuple, np.ndarray, np.generic, type(None))


def names() -> list[str]:
    return [name for name, spec in gymnasium.registry.items() if not _is_retired(spec)]


def _is_retired(spec: registration.EnvSpec) -> bool:
    """Gymnasium keeps some ids only to raise an error that says where they went."""
    return getattr(spec.entry_point, "__module__", "") == "gymnasium.envs"


def plan(config: EnvConfig) -> Plan:
    spec = _find(config.name)
    creator: Any = spec.entry_point
    if isinstance(creator, str):
        try:
            creator = registration.load_env_creator(creator)
        except (ImportError, gymnasium.error.DependencyNotInstalled) as error:
            raise ConfigError(f"name={config.name!r} needs a missing package: {error}") from None
    # With the class in place of its name, a worker needs no registration of its own.
    spec = dataclasses.replace(spec, entry_point=creator)
    arguments = dict(config.env_kwargs)
    limit = arguments.pop("max_episode_steps", spec.max_episode_steps)
    if _can_draw(creator):
        arguments.setdefault("render_mode", "rgb_array")
    on_mujoco = _is_mujoco_class(creator)

    def make(seed: int, _: int) -> Source:
        if on_mujoco:
            importlib.import_module(".mujoco", __package__).log_warnings()
        try:
            env = gymnasium.make(spec, max_episode_steps=-1, disable_env_checker=True, **arguments)
        except TypeError as error:
            if not config.env_kwargs or "keyword argument" not in str(error):
                raise
            raise refusal("env_kwargs", config.env_kwargs, str(error.__cause__ or error)) from None
        source = source_of(env, config, seed)
        source.max_episode_steps = limit
        return source

    return Plan(make, cheap=creator.__module__.startswith(_CHEAP))


def _find(name: str) -> registration.EnvSpec:
    module, _, env_id = naming.parse(name).task.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (ImportError, TypeError) as error:
            raise ConfigError(f"name={name!r}: cannot import {module!r}: {error}.") from None
    versions = [known for known, spec in gymnasium.registry.items() if not _is_retired(spec)]
    if env_id in versions:
        return gymnasium.registry[env_id]
    stem = re.sub(r"-v[23]$", "", env_id)
    if stem != env_id and {f"{stem}-v4", f"{stem}-v5"} <= set(versions):
        raise refusal("name", name, f"it needs the dead mujoco_py. Use {stem}-v4 or {stem}-v5.")
    raise unknown_name(name)


def _can_draw(creator: Any) -> bool:
    """Whether `render_mode="rgb_array"` can be asked for."""
    parameters = inspect.signature(creator).parameters.values()
    takes = any(p.name == "render_mode" or p.kind is p.VAR_KEYWORD for p in parameters)
    if hasattr(creator, "metadata"):
        return takes and "rgb_array" in creator.metadata.get("render_modes", ())
    return any(parameter.name == "render_mode" for parameter in parameters)


def _is_mujoco_class(kind: Any) -> bool:
    """Whether it draws with Gymnasium's MuJoCo renderer, which ours can replace."""
    base = sys.modules.get(f"{_MUJOCO}.mujoco_env")
    return base is not None and getattr(kind, "render", None) is base.MujocoEnv.render


def source_of(env: gymnasium.Env[Any, Any], config: EnvConfig, seed: int) -> "GymnasiumSource":
    if _is_mujoco_class(type(env.unwrapped)):
        from .gymnasium_mujoco import MujocoSource

        return MujocoSource(env, config, seed)
    refuse_camera(config.camera)
    return GymnasiumSource(env, config, seed)


class GymnasiumSource(Source):
    def __init__(self, env: gymnasium.Env[Any, Any], config: EnvConfig, seed: int) -> None:
        self.env = env
        self.channels = {"state": nests.as_float32(env.observation_space)}
        self.action_space = nests.as_float32(env.action_space)
        self.control_timestep = foreign.control_timestep(env) or Source.control_timestep
        self.renders = env.render_mode == "rgb_array"
        self._seed: int | None = seed  # for the first reset
        self._observation: Any = None
        self._info: dict[str, Any] = {}
        self._foreign = ForeignRenderer(env.render)
        if config.max_episode_steps is not None:
            foreign.lift_time_limit(env)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        seed, self._seed = self._seed if seed is None else seed, None
        self._observation, self._info = self.env.reset(seed=seed, options=options)

    def advance(self, action: Any) -> Outcome:
        # Some environments scale the action in place, which would compound in an action repeat.
        action = action.copy() if type(action) is np.ndarray else copy.deepcopy(action)
        self._observation, reward, terminated, truncated, self._info = self.env.step(action)
        return LAST if terminated or truncated else MID, float(reward), 0.0 if terminated else 1.0

    def observe(self, channel: str) -> Any:
        return self._observation

    def info(self) -> dict[str, Any]:
        return self._info

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        return self._foreign.draw(size, camera)

    def simulators(self) -> list[Any]:
        return foreign.chain(self.env)

    def get_state(self) -> State:
        if not self._is_stock():
            own = foreign.own_snapshots(self._outermost_stateful()).get_state()
        else:
            own = {k: v for k, v in vars(self.env.unwrapped).items() if isinstance(v, _PLAIN)}
        counters = [
            {
                key: vars(wrapper)[key]
                for key in ("_elapsed_steps", "_has_reset")
                if key in vars(wrapper)
            }
            for wrapper in self.simulators()
            if type(wrapper) in _STATELESS_WRAPPERS
        ]
        random = self.env.unwrapped.np_random.bit_generator.state
        return copy.deepcopy(
            {"env": own, "wrappers": counters, "random": random, "seed": self._seed}
        )

    def set_state(self, state: State) -> None:
        own = copy.deepcopy(state["env"])
        if not self._is_stock():
            foreign.own_snapshots(self._outermost_stateful()).set_state(own)
        else:
            vars(self.env.unwrapped).update(own)
        wrappers = [env for env in self.simulators() if type(env) in _STATELESS_WRAPPERS]
        for wrapper, counters in zip(wrappers, state["wrappers"], strict=True):
            vars(wrapper).update(counters)
        self.env.unwrapped.np_random = np.random.default_rng(0)
        self.env.unwrapped.np_random.bit_generator.state = state["random"]
        self._seed = state["seed"]

    def _outermost_stateful(self) -> Any:
        return next(env for env in self.simulators() if type(env) not in _STATELESS_WRAPPERS)

    def _is_stock(self) -> bool:
        """Whether it is one of Gymnasium's own, which keep all their state in plain attributes."""
        return type(self._outermost_stateful()).__module__.startswith((*_CHEAP, _MUJOCO))

    def close(self) -> None:
        self._foreign.close(self.env.close)
