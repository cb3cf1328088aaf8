"""Paired train and eval environments for reinforcement learning, from one validated config.

Examples:
    >>> import envpair
    >>> train, evaluation = envpair.load_pair("dm-cheetah-run", action_repeat=4, seed=0)
    >>> train.reset().observation.shape
    (17,)
"""

import importlib.util
import sys
from typing import TYPE_CHECKING, Any

from . import hooks as _hooks

__version__ = "0.4.0"

if TYPE_CHECKING:
    from . import testing, wrappers
    from .configs.config import EnvConfig
    from .configs.errors import ConfigError
    from .configs.flags import config_from_flags, define_flags
    from .configs.presets import preset
    from .envs.apis.dm_env import DmEnv, DmEvalEnv, DmEvalPool, DmPool
    from .envs.apis.gymnasium import (
        GymnasiumEnv,
        GymnasiumEvalEnv,
        GymnasiumEvalPool,
        GymnasiumPool,
    )
    from .envs.apis.sb3 import SB3EvalPool, SB3Pool
    from .envs.apis.tf_agents import TFAgentsEnv, TFAgentsEvalEnv, TFAgentsEvalPool, TFAgentsPool
    from .envs.classic import (
        load_carla_env,
        load_dm_env,
        load_env,
        load_environments,
        load_meta_environments,
        load_multiple_mugs_env,
    )
    from .envs.datasets.episode import Episode
    from .envs.datasets.reading import Dataset, concatenate, load_dataset
    from .envs.datasets.recording import record
    from .envs.evaluation import Evaluation, evaluate
    from .envs.loaders import load, load_evals, load_pair
    from .envs.vector.errors import WorkerError
    from .experiments.comparison import Comparison, compare
    from .experiments.policies import load_policy
    from .experiments.run import Run
    from .experiments.suites import suite
    from .protocol import Layer, Source

__all__ = [
    "Comparison",
    "ConfigError",
    "Dataset",
    "DmEnv",
    "DmEvalEnv",
    "DmEvalPool",
    "DmPool",
    "EnvConfig",
    "Episode",
    "Evaluation",
    "GymnasiumEnv",
    "GymnasiumEvalEnv",
    "GymnasiumEvalPool",
    "GymnasiumPool",
    "Layer",
    "Run",
    "SB3EvalPool",
    "SB3Pool",
    "Source",
    "TFAgentsEnv",
    "TFAgentsEvalEnv",
    "TFAgentsEvalPool",
    "TFAgentsPool",
    "WorkerError",
    "__version__",
    "compare",
    "concatenate",
    "config_from_flags",
    "define_flags",
    "evaluate",
    "load",
    "load_carla_env",
    "load_dataset",
    "load_dm_env",
    "load_env",
    "load_environments",
    "load_evals",
    "load_meta_environments",
    "load_multiple_mugs_env",
    "load_pair",
    "load_policy",
    "preset",
    "record",
    "suite",
    "testing",
    "wrappers",
]

# A name is imported at its first use, so `import envpair` starts no simulator and no TensorFlow.
_NAMES = {
    "configs.config": "EnvConfig",
    "configs.errors": "ConfigError",
    "configs.flags": "config_from_flags define_flags",
    "configs.presets": "preset",
    "envs.apis.dm_env": "DmEnv DmEvalEnv DmEvalPool DmPool",
    "envs.apis.gymnasium": "GymnasiumEnv GymnasiumEvalEnv GymnasiumEvalPool GymnasiumPool",
    "envs.apis.sb3": "SB3EvalPool SB3Pool",
    "envs.apis.tf_agents": "TFAgentsEnv TFAgentsEvalEnv TFAgentsEvalPool TFAgentsPool",
    "envs.classic": "load_carla_env load_dm_env load_env load_environments "
    "load_meta_environments load_multiple_mugs_env",
    "envs.datasets.episode": "Episode",
    "envs.datasets.reading": "Dataset concatenate load_dataset",
    "envs.datasets.recording": "record",
    "envs.loaders": "load load_evals load_pair",
    "envs.vector.errors": "WorkerError",
    "envs.evaluation": "Evaluation evaluate",
    "experiments.comparison": "Comparison compare",
    "experiments.run": "Run",
    "experiments.suites": "suite",
    "protocol": "Layer Source",
    "experiments.policies": "load_policy",
}

if not TYPE_CHECKING:
    # `import *` and `help` load every name, so they are spared those whose library is absent.
    for _face, _library in (("sb3", "stable_baselines3"), ("tf_agents", "tf_agents")):
        if _library not in sys.modules and not importlib.util.find_spec(_library):
            __all__ = [name for name in __all__ if name not in _NAMES[f"envs.apis.{_face}"].split()]

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES.items():
            if name in names.split():
                return getattr(importlib.import_module(f".{module}", __name__), name)
        if name in __all__:
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


_hooks.when_imported(
    "gymnasium", lambda it: importlib.import_module(".envs.ids", __name__).register(it)
)
_hooks.when_imported("gin", lambda _: importlib.import_module(".envs.configurables", __name__))
