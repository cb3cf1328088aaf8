"""The universe of all ids that are registered with Gymnasium."""

import contextlib
import dataclasses
import functools
import importlib
import inspect
import re
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.envs import registration

from ...configs import names
from ...configs.config import EnvConfig
from ...configs.errors import ConfigError, refusal, require_extra, say_once
from ...foreign.gymnasium import old_gym_spec
from ...protocol import Source
from .. import ids, native
from ..native.library import Library
from . import Plan, Universe, unknown_name
from .factory import Factory
from .sources.detect import source_of
from .wrapping import wrapped

_CHEAP = ("gymnasium.envs.classic_control", "gymnasium.envs.toy_text")
_ATARI_ID = re.compile(r"ALE/.*|\w+(NoFrameskip|Deterministic)?-v[04]")  # ale-py registers them


class Gymnasium(Universe):
    def names(self) -> list[str]:
        return _ids()

    def plan(self, config: EnvConfig) -> Plan:
        if _is_old_gyms(config.name):
            env_id = names.parse(config.name).task.rpartition(":")[2]
            return Factory(functools.partial(_from_old_gym, env_id), env_id).plan(config)
        spec = _find(config.name)
        if spec.entry_point is None:
            raise refusal(
                "name",
                config.name,
                "that id makes only a vector environment. Name a single one, and give num_envs or "
                "tasks. For Meta-World, envpair.suite has 'mt10', 'mt50', 'ml10' and 'ml45'.",
            )
        registered = spec
        creator: Any = spec.entry_point
        if isinstance(creator, str):
            try:
                creator = registration.load_env_creator(creator)
            except (ImportError, gymnasium.error.DependencyNotInstalled) as error:
                raise ConfigError(
                    f"name={config.name!r} needs a missing package: {error}"
                ) from None
        # With the class in place of its name, a worker needs no registration of its own.
        spec = dataclasses.replace(spec, entry_point=creator)
        arguments = dict(config.env_kwargs)
        limit = arguments.pop("max_episode_steps", spec.max_episode_steps)
        limit = config.max_episode_steps or (None if limit == -1 else limit)
        if _can_draw(creator):
            arguments.setdefault("render_mode", "rgb_array")
        if (
            config.action_repeat > 1
            and (skip := (spec.kwargs | arguments).get("frameskip", 1)) != 1
        ):
            say_once(
                config,
                f"{spec.id} skips {skip} frames itself, and action_repeat={config.action_repeat} "
                "comes on top of that. Pass env_kwargs={'frameskip': 1}, or use an atari- name.",
            )
        # Wrappers must see the truncation, so beneath them the limit is Gymnasium's own.
        inner_limit = limit if spec.additional_wrappers or config.wrappers else None
        unlimited = config.replace(max_episode_steps=None, eval={}) if inner_limit else config

        def make(seed: int, _: int) -> Source:
            is_on_mujoco = hasattr(creator, "do_simulation")
            if is_on_mujoco:  # MuJoCo may warn as it compiles the model
                importlib.import_module("..mujoco", __package__).log_warnings()
            try:
                env = gymnasium.make(spec, inner_limit or -1, disable_env_checker=True, **arguments)
            except TypeError as error:
                if not config.env_kwargs or "keyword argument" not in str(error):
                    raise
                cause = str(error.__cause__ or error)
                raise refusal("env_kwargs", config.env_kwargs, cause) from None
            source = source_of(wrapped(env, config), unlimited, seed)
            source.max_episode_steps = limit
            return source

        kernel, obstacle = native.gymnasium_kernel(registered, creator, config.env_kwargs)
        cheap = creator.__module__.startswith(_CHEAP)
        threshold = spec.reward_threshold
        is_stock = creator.__module__.startswith("gymnasium.envs.")
        return Plan(
            make,
            cheap=cheap,
            engine=native.adopter(kernel),
            obstacle=obstacle,
            library=Library.behind(creator.__module__) if is_stock else Library(),
            reward_threshold=threshold,
            is_stock=creator.__module__.startswith(("gymnasium.envs.", "ale_py", "envpair.")),
        )

    def eval_side(self, config: EnvConfig, asked: Mapping[str, Any]) -> EnvConfig:
        """Gives eval random starts, for an Atari id in which nothing else is random."""
        if _is_old_gyms(config.name):
            return config
        spec = _find(config.name)
        arguments = spec.kwargs | dict(config.env_kwargs)
        is_fixed = arguments.get("repeat_action_probability") == 0
        is_fixed = is_fixed and isinstance(arguments.get("frameskip"), int) and not config.wrappers
        if is_fixed and str(spec.entry_point).startswith("ale_py"):
            return config.replace(wrappers=[f"{__package__}.atari.starts:NoopStarts"])
        return config


UNIVERSE = Gymnasium()


def _ids() -> list[str]:
    """Returns Gymnasium's ids, without those that only raise an error about where they moved."""
    return [
        name
        for name, spec in gymnasium.registry.items()
        if getattr(spec.entry_point, "__module__", "") != "gymnasium.envs"
        and spec.namespace != "envpair"
        and not ids.needs_mujoco_py(spec)
    ]


def _is_old_gyms(name: str) -> bool:
    """Whether somebody has given the id to `gym.register`, and not to Gymnasium."""
    task = names.parse(name).task
    if ":" in task:
        names.import_module("name", task)
    env_id = task.rpartition(":")[2]
    spec = old_gym_spec(env_id)
    if spec is None or env_id in gymnasium.registry:
        return False
    # Gym's own ids, such as Hopper-v2, are earlier versions of Gymnasium's.
    is_gyms_code = str(spec.entry_point).startswith(("gym.envs.", "ale_py"))
    family = env_id.rpartition("-v")[0]
    return not (is_gyms_code and any(family == known.name for known in gymnasium.registry.values()))


def _from_old_gym(env_id: str, **env_kwargs: object) -> Any:
    require_extra("tf", "tf_agents")
    from tf_agents.environments import suite_gym

    return suite_gym.load(env_id, gym_kwargs=env_kwargs)


def _find(name: str) -> registration.EnvSpec:
    task = names.parse(name).task
    if ":" in task:
        names.import_module("name", task)
    env_id = task.rpartition(":")[2]
    if env_id.startswith("ALE/"):
        require_extra("atari", "ale_py")
    if env_id not in gymnasium.registry and _ATARI_ID.fullmatch(env_id):
        with contextlib.suppress(ImportError):
            importlib.import_module("ale_py")
    if env_id in _ids():
        return gymnasium.registry[env_id]
    stem = re.sub(r"-v[23]$", "", env_id)
    if stem != env_id and {f"{stem}-v4", f"{stem}-v5"} <= set(_ids()):
        raise refusal("name", name, f"it needs the dead mujoco_py. Use {stem}-v4 or {stem}-v5.")
    raise unknown_name(name)


def _can_draw(creator: Any) -> bool:
    """Whether `render_mode="rgb_array"` can be asked for."""
    parameters = inspect.signature(creator).parameters.values()
    takes = any(p.name == "render_mode" or p.kind is p.VAR_KEYWORD for p in parameters)
    if hasattr(creator, "metadata"):
        return takes and "rgb_array" in creator.metadata.get("render_modes", ())
    return any(parameter.name == "render_mode" for parameter in parameters)
