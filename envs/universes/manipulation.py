"""dm_control's manipulation tasks."""

from types import ModuleType
from typing import Any

import numpy as np
from absl import flags

from ...configs import names
from ...configs.config import EnvConfig
from ...configs.errors import refusal
from ...foreign import dm_control as private
from ...protocol import Nest, Outcome, State
from ..rendering.opengl import dm_contexts
from ..rendering.simulation import Simulation
from . import Plan, Universe, unknown_name
from .physics import import_dm_control
from .sources.dm_env import DmEnvSource
from .wrapping import wrapped


def _import_manipulation() -> ModuleType:
    """Imports dm_control's manipulation tasks.

    That defines the absl flag --timeout, which must not clash with a script's own.
    """
    users_flag = flags.FLAGS["timeout"] if "timeout" in flags.FLAGS else None  # noqa: SIM401
    if users_flag is not None:
        delattr(flags.FLAGS, "timeout")
    module: Any = import_dm_control("manipulation")
    private.ignore_timeout_flag(module)
    if "timeout" in flags.FLAGS:
        delattr(flags.FLAGS, "timeout")
    if users_flag is not None:
        flags.FLAGS["timeout"] = users_flag
    return module


manipulation = _import_manipulation()
# Composer compiles a new physics at each reset, and a vision task renders with it at once.
_Environment = private.composer_class(import_dm_control("composer"), dm_contexts.adopt)


class Manipulation(Universe):
    def names(self) -> list[str]:
        return [f"dm-manipulation-{task}" for task in manipulation.ALL]

    def plan(self, config: EnvConfig) -> Plan:
        if _task(config) not in manipulation.ALL:
            raise unknown_name(config.name, f"The tasks are: {', '.join(manipulation.ALL)}.")
        if config.env_kwargs:
            raise refusal("env_kwargs", config.env_kwargs, "manipulation tasks take none.")
        return Plan(lambda seed, _: ManipulationSource(config, seed))


UNIVERSE = Manipulation()


def _task(config: EnvConfig) -> str:
    return names.parse(config.name).task.removeprefix("dm-manipulation-")


class ManipulationSource(DmEnvSource):
    """A manipulation task as a source.

    Its state is in many objects, so a snapshot is the episode's random state and actions.
    """

    simulation: Simulation

    def __init__(self, config: EnvConfig, seed: int) -> None:
        self._config = config
        self._start: Any = None
        self._actions: list[np.ndarray] = []
        super().__init__(self._load(seed), config, seed=None, flatten=True)

    def _load(self, seed: int) -> Any:
        task, time_limit = private.manipulation_task(manipulation, _task(self._config))
        if self._config.render_quality == "fast":
            private.draw_cameras_with(task, self._trace)
        return wrapped(_Environment(task, time_limit=time_limit, random_state=seed), self._config)

    def _reseed(self, seed: int) -> None:
        self._replace(self._load(seed))  # construction draws from the seed too
        self._start = self.env.random_state.get_state()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._start = self.env.random_state.get_state()
        self._actions = []
        super().reset(seed, options)

    def advance(self, action: Nest) -> Outcome:
        self._actions.append(np.array(action))
        return super().advance(action)

    def get_state(self) -> State:
        return {
            "random": self._start or self.env.random_state.get_state(),
            "actions": np.array(self._actions) if self._start else None,
            "pose": self.simulation.data.qpos.copy(),
        }

    def set_state(self, state: State) -> None:
        self.env.random_state.set_state(state["random"])
        self._start = None
        if state["actions"] is not None:
            self.reset()
            for action in state["actions"]:
                self.advance(action)
            pose = self.simulation.data.qpos
            if not np.array_equal(pose, state.get("pose", pose)):
                raise ValueError(
                    "A manipulation task is restored by playing its episode again, and that has "
                    "led elsewhere: the simulator was edited. The next step starts a new episode."
                )
