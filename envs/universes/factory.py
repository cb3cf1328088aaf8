"""The environment that a user's function makes."""

import sys
from collections.abc import Callable
from typing import Any

import dm_env
import gymnasium

from ...configs.config import EnvConfig
from ...configs.errors import ConfigError
from ...wrappers.protocol import Source
from . import Plan
from .dm_env import DmEnvSource
from .gymnasium import source_of

Factory = Callable[..., Any]


def names() -> list[str]:
    return []


def plan(config: EnvConfig, factory: Factory | None = None) -> Plan:
    if factory is None:
        raise ConfigError(
            f"name={config.name!r} stands for a function, which a config cannot hold. "
            "Pass the function itself to envpair.load."
        )
    return Plan(lambda seed, _: _source(factory(**config.env_kwargs), config, seed))


def _source(env: Any, config: EnvConfig, seed: int) -> Source:
    if isinstance(env, gymnasium.Env):
        return source_of(env, config, seed)
    if getattr(env, "batched", False) is True or isinstance(env, gymnasium.vector.VectorEnv):
        raise ConfigError("The factory must make one environment. For a batch, give num_envs.")
    if isinstance(env, dm_env.Environment):
        return DmEnvSource(env, config, seed, flatten=hasattr(env, "physics"))
    # If TF-Agents was never imported, this cannot be one of its environments.
    tf_agents = sys.modules.get("tf_agents.environments.py_environment")
    if tf_agents is not None and isinstance(env, tf_agents.PyEnvironment):
        return DmEnvSource(env, config, seed, flatten=False)
    raise ConfigError(
        "The factory must return a gymnasium.Env, a dm_env.Environment or a TF-Agents "
        f"PyEnvironment, not a {type(env).__module__}.{type(env).__qualname__}."
    )
