"""dm_control's manipulation tasks."""

from types import ModuleType
from typing import Any

import numpy as np
from absl import flags

from ...configs import names as naming
from ...configs.config import EnvConfig
from ...configs.errors import refusal
from ...wrappers import foreign
from ...wrappers.protocol import Outcome, State
from ..rendering import dm_contexts
from . import Plan, unknown_name
from .dm_env import DmEnvSource
from .physics import import_dm_control


def _import_manipulation() -> ModuleType:
    """Its import defines the absl flag --timeout, which must not clash with a script's own."""
    own = flags.FLAGS["timeout"] if "timeout" in flags.FLAGS else None  # noqa: SIM401
    if own is not None:
        delattr(flags.FLAGS, "timeout")
    module: Any = import_dm_control("manipulation")
    module._TIMEOUT = True  # the flag's default, so that the flag is never read
    if "timeout" in flags.FLAGS:
        delattr(flags.FLAGS, "timeout")
    if own is not None:
        flags.FLAGS["timeout"] = own
    return module


manipulation = _import_manipulation()
composer: Any = import_dm_control("composer")


def names() -> list[str]:
    return [f"dm-manipulation-{task}" for task in manipulation.ALL]


def plan(config: EnvConfig) -> Plan:
    if naming.parse(config.name).task not in manipulation.ALL:
        raise unknown_name(config.name, f"The tasks are: {', '.join(manipulation.ALL)}.")
    if config.env_kwargs:
        raise refusal("env_kwargs", config.env_kwargs, "manipulation tasks take none.")
    return Plan(lambda seed, _: ManipulationSource(config, seed))


class _Environment(composer.Environment):
    """Composer compiles a new physics at each reset, and a vision task renders with it at once."""

    def _recompile_physics(self) -> None:
        super()._recompile_physics()
        dm_contexts.adopt(self._physics)


class ManipulationSource(DmEnvSource):
    """A snapshot is the episode's random state and actions: a task's state is in many objects."""

    def __init__(self, config: EnvConfig, seed: int) -> None:
        self._config = config
        self._start: Any = None
        self._actions: list[np.ndarray] = []
        super().__init__(self._load(seed), config, seed=None, flatten=True)

    def _load(self, seed: int) -> Any:
        task = manipulation._registry.get_constructor(naming.parse(self._config.name).task)()
        env = _Environment(task, time_limit=manipulation._TIME_LIMIT, random_state=seed)
        if self._config.max_episode_steps is not None:
            foreign.lift_time_limit(env)
        return env

    def _reseed(self, seed: int) -> None:
        self.env.close()
        self.env = self._load(seed)  # construction draws from the seed too
        self._start = self.env.random_state.get_state()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._start, self._actions = self.env.random_state.get_state(), []
        super().reset(seed, options)

    def advance(self, action: Any) -> Outcome:
        self._actions.append(np.array(action))
        return super().advance(action)

    def get_state(self) -> State:
        return {
            "random": self._start or self.env.random_state.get_state(),
            "actions": np.array(self._actions) if self._start else None,
        }

    def set_state(self, state: State) -> None:
        self.env.random_state.set_state(state["random"])
        self._start = None
        if state["actions"] is not None:
            self.reset()
            for action in state["actions"]:
                self.advance(action)
