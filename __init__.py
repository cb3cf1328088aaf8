"""Paired train and eval environments for reinforcement learning, from one validated config.

>>> import envpair
>>> train, evaluation = envpair.load_pair("dm-cheetah-run", action_repeat=4, seed=0)
>>> train.reset().observation.shape
(17,)
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import testing, wrappers
    from .configs.config import EnvConfig
    from .configs.errors import ConfigError
    from .configs.flags import config_from_flags, define_flags
    from .configs.presets import preset
    from .envs.classic import (
        load_carla_env,
        load_dm_env,
        load_env,
        load_environments,
        load_meta_environments,
        load_multiple_mugs_env,
    )
    from .envs.datasets.reading import load_dataset
    from .envs.datasets.recording import record
    from .envs.loaders import load, load_pair
    from .envs.vector.errors import WorkerError

__all__ = [
    "ConfigError",
    "EnvConfig",
    "WorkerError",
    "config_from_flags",
    "define_flags",
    "load",
    "load_carla_env",
    "load_dataset",
    "load_dm_env",
    "load_env",
    "load_environments",
    "load_meta_environments",
    "load_multiple_mugs_env",
    "load_pair",
    "preset",
    "record",
    "testing",
    "wrappers",
]

# A name is imported at its first use, so `import envpair` starts no simulator and no TensorFlow.
_MODULES = {
    "ConfigError": "configs.errors",
    "EnvConfig": "configs.config",
    "WorkerError": "envs.vector.errors",
    "config_from_flags": "configs.flags",
    "define_flags": "configs.flags",
    "load": "envs.loaders",
    "load_carla_env": "envs.classic",
    "load_dataset": "envs.datasets.reading",
    "load_dm_env": "envs.classic",
    "load_env": "envs.classic",
    "load_environments": "envs.classic",
    "load_meta_environments": "envs.classic",
    "load_multiple_mugs_env": "envs.classic",
    "load_pair": "envs.loaders",
    "preset": "configs.presets",
    "record": "envs.datasets.recording",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
    if name in __all__:
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
