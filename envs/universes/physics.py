"""Importing dm_control quietly, and drawing its `physics`."""

import importlib.util
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import mujoco

from ...configs.config import EnvConfig
from ...configs.errors import missing_dm_control
from ...foreign import chains
from ...foreign.dm_control import last_of_reset
from ..mujoco import log_warnings
from ..rendering.opengl import dm_contexts
from ..rendering.simulation import Simulation


def import_dm_control(module: str) -> ModuleType:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="glfw")  # it looks for a screen at its import
        if importlib.util.find_spec("dm_control") is None:
            raise missing_dm_control()
        imported = importlib.import_module(f"dm_control.{module}")
    log_warnings()
    return imported


def simulation(
    env: Callable[[], Any],
    config: EnvConfig,
    usual_camera: int,
    domain: str,
    original: Simulation | None = None,
    keeps_its_assets: bool = False,
) -> Simulation:
    """Returns the simulation of a dm_control environment.

    It asks `env()` for the physics each time, since some tasks make a new one at each reset.
    """

    def physics() -> Any:
        return env().physics

    def present() -> tuple[Any, Any]:
        data = env().physics.data
        return data.model.ptr, data.ptr

    log_warnings()
    dm_contexts.adopt(physics())
    default_camera = usual_camera if physics().model.ncam else -1
    made = Simulation(present, config, default_camera, domain, original, keeps_its_assets)
    made.last_of_reset = lambda: last_of_reset(chains.chain(env())[-1])
    made.look.options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False  # as dm_control does
    return made
