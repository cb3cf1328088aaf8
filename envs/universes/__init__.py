"""The sources of environments. A new universe is one module and one line in `_MODULES`.

A universe's module has two functions: `plan(config)`, which checks the config and starts no
simulator, and `names()`.
"""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

from ...configs import names as naming
from ...configs.config import EnvConfig
from ...configs.errors import ConfigError, suggestion
from ...wrappers.protocol import Source

_MODULES = {
    "dm_control": "dm_control",
    "manipulation": "manipulation",
    "gymnasium": "gymnasium",
    "meta": "meta",
    "carla": "carla",
    "factory": "factory",
}


class Plan(NamedTuple):
    """How to make the copies of an environment. It is pickled for a pool's workers."""

    make: Callable[[int, int], Source]  # from a copy's seed and its number
    channels: tuple[str, ...] = ("state",)  # beside "pixels"
    default_channels: tuple[str, ...] = ("state",)
    cheap: bool = False  # whether a step costs less than sending it to a worker


def _module(universe: str) -> ModuleType:
    return importlib.import_module(f".{_MODULES[universe]}", __name__)


def plan(config: EnvConfig) -> Plan:
    return _module(naming.parse(config.name).universe).plan(config)


def all_names() -> list[str]:
    return [name for universe in _MODULES for name in _module(universe).names()]


def unknown_name(name: str, advice: str = "`envpair list` shows every name.") -> ConfigError:
    parsed = naming.parse(name)
    prefix, suffix = "pixels-" * parsed.pixels, "-distractor" * parsed.distractor
    spellings = [f"{prefix}{known}{suffix}" for known in all_names()]
    return ConfigError(f"Unknown name {name!r}.{suggestion(name, spellings)} {advice}")
