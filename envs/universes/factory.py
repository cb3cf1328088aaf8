"""The environment that a user's function makes: `module:function`, or the function itself."""

import inspect
import weakref
from collections.abc import Callable, Container
from typing import Any

import gymnasium

from ...configs import names
from ...configs.config import IMAGES, EnvConfig
from ...configs.errors import ConfigError
from ...foreign import chains
from ...protocol import Source
from . import Plan, Universe, named
from .sources.detect import source_of
from .sources.dm_env import DmEnvSource
from .wrapping import wrapped


class Factory:
    """A user's function that makes environments.

    It refuses a function that gives the same object to two copies, or to both sides of a pair.
    """

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._function = function
        self.name = name
        self._several = False
        self._serving: weakref.WeakValueDictionary[int, Source] = weakref.WeakValueDictionary()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_serving": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _serving=weakref.WeakValueDictionary())

    @property
    def function(self) -> Callable[..., Any]:
        return self._function

    def expect_several(self) -> None:
        self._several = True

    def plan(self, config: EnvConfig) -> Plan:
        offered = [name for name in config.observations or () if name not in (*IMAGES, "camera")]
        obstacle = "the native engine cannot know what a function's environment does."
        return Plan(
            lambda seed, _: self._make(config, seed),
            ("state", *offered),  # which a Source may have
            obstacle=obstacle,
            is_stock=False,
            factory=self,
        )

    def _make(self, config: EnvConfig, seed: int) -> Source:
        takes_seed = "seed" in self._parameters() and "seed" not in config.env_kwargs

        def create(seed: int) -> Any:
            return self._function(**config.env_kwargs, **({"seed": seed} if takes_seed else {}))

        env = create(seed)
        inner = chains.chain(env)[-1]
        several = self._several or (config.num_envs or 1) > 1
        if id(inner) in self._serving or (several and self._holds(inner)):
            raise ConfigError(
                f"The function gives the same {type(inner).__name__} each time, and one object "
                "cannot serve two copies, or both train and eval. Create it inside the function."
            )
        remake = (lambda seed: wrapped(create(seed), config, True)) if takes_seed else None
        limit = config.max_episode_steps
        if limit and config.wrappers and isinstance(env, gymnasium.Env):
            chains.lift_time_limit(env)
            env = gymnasium.wrappers.TimeLimit(env, limit)  # so that the wrappers see a truncation
            config = config.replace(max_episode_steps=None, eval={}, evals={})
        source = source_of(wrapped(env, config, any_kind=True), config, seed, remake)
        if several and isinstance(source, DmEnvSource) and source.hides_its_seed:
            source.close()
            raise ConfigError(
                f"{type(inner).__name__} keeps a seed that envpair cannot reach, so all copies "
                "and both sides would play the same episodes. Give it a method seed(seed), or "
                "give your function a parameter `seed` and leave that out of env_kwargs."
            )
        self._serving[id(inner)] = source
        return source

    def _parameters(self) -> Container[str]:
        try:
            return inspect.signature(self._function).parameters
        except ValueError:  # a class that is written in C may not say
            return ()

    def _holds(self, inner: object) -> bool:
        """Whether the function holds this environment in a variable, and so would give it again.

        A worker with one copy calls the function only once, and could not notice otherwise.
        """
        if not inspect.isfunction(self._function):
            return False
        variables = inspect.getclosurevars(self._function)
        held = *variables.nonlocals.values(), *variables.globals.values()
        return any(chains.chain(value)[-1] is inner for value in held)


class Functions(Universe):
    may_wrap = True

    def plan(self, config: EnvConfig) -> Plan:
        task = names.parse(config.name).task
        if task != names.FACTORY:
            names.import_module("name", task)
            if task.rpartition(":")[2] in gymnasium.registry:  # an id with no version
                return named("gymnasium").plan(config)
        return Factory(names.find("name", task), task).plan(config)


UNIVERSE = Functions()
