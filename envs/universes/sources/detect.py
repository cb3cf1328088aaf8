"""Choosing the kind of source for an environment, by the API that the environment has."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from dm_env import Environment
from gymnasium import Env
from gymnasium.vector import VectorEnv

from ....configs import seeds
from ....configs.config import EnvConfig
from ....configs.errors import ConfigError
from ....protocol import Layer, Options, Source, State, adapters
from ... import generators
from .beneath import find_data
from .dm_env import DmEnvSource
from .gymnasium import GymnasiumSource


def source_of(
    env: object, config: EnvConfig, seed: int, remake: Callable[[int], Any] | None = None
) -> Source:
    """Returns the source that fits `env`.

    `remake(seed)` gives a new `env`, if that was made from `seed`.
    """
    if isinstance(env, Source):
        return Seeded(env, seed)
    if isinstance(env, Env):
        env.observation_space  # noqa: B018  # some build their model only when that is first read
        if data := find_data(env.unwrapped):
            from .gymnasium_mujoco import MujocoSource

            return MujocoSource(env, config, seed, data)
        return GymnasiumSource(env, config, seed)
    if getattr(env, "batched", False) is True or isinstance(env, VectorEnv):
        raise ConfigError("The factory must make one environment. For a batch, give num_envs.")
    if isinstance(env, Environment):
        return DmEnvSource(env, config, seed, flatten=hasattr(env, "physics"), remake=remake)
    # If TF-Agents was never imported, this cannot be one of its environments.
    tf_agents = sys.modules.get("tf_agents.environments.py_environment")
    if tf_agents is not None and isinstance(env, tf_agents.PyEnvironment):
        return DmEnvSource(env, config, seed, flatten=False, remake=remake)
    if all(hasattr(env, name) for name in ("reset", "step", "action_space")):
        raise ConfigError(
            f"A {type(env).__name__} is no gymnasium.Env, and seems to have the old Gym API. "
            "Run pip install shimmy, and return shimmy.GymV21CompatibilityV0(env=...) around "
            "it; or GymV26CompatibilityV0, if its step gives five values."
        )
    raise ConfigError(
        "The factory must return a gymnasium.Env, a dm_env.Environment, a TF-Agents PyEnvironment "
        f"or an envpair.Source, not a {type(env).__module__}.{type(env).__qualname__}."
    )


class Seeded(Layer):
    """Gives a user's source the copy's seed at its first reset."""

    acts_in = ("reset",)

    def __init__(self, source: Source, seed: int) -> None:
        super().__init__(source)
        self._seed: int | None = seed

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        seed = self._seed if seed is None else seed
        self._seed = None
        if seed is not None:
            generators.seed_all(adapters.layers_of(self.source), seeds.narrowed(seed))
        self.source.reset(seed, options)

    def remember_streams(self) -> Callable[[], None]:
        return functools.partial(setattr, self, "_seed", self._seed)

    def get_state(self) -> State:
        return {"source": self.source.get_state(), "seed": self._seed}

    def set_state(self, state: State) -> None:
        self.source.set_state(state["source"])
        self._seed = state["seed"]
