"""Reading an environment's name, and naming and importing functions and classes."""

import importlib
import re
import sys
from types import ModuleType
from typing import Any, NamedTuple

from .errors import ConfigError, suggestion

FACTORY = "<factory>"  # stands in a config for a function that has no name to import it by
HIDDEN_GOAL = "envpair.envs.universes.metaworld:hidden_goal"


class Name(NamedTuple):
    task: str  # such as "dm-cheetah-run" or "CartPole-v1"
    pixels: bool
    distractor: bool


def parse(name: str) -> Name:
    """Splits an environment's name into its parts. It does not check that the task exists."""
    task = name.removeprefix("pixels-")
    pixels = task != name
    distractor = pixels and re.fullmatch(r"dm-.*-distractor", task) is not None
    return Name(task.removesuffix("-distractor") if distractor else task, pixels, distractor)


def of(function: object) -> str | None:
    """Returns a function's `module:name`, or None if a worker could not import it by that."""
    module = getattr(function, "__module__", "")
    name = getattr(function, "__qualname__", "<")
    if module == "__main__" or getattr(sys.modules.get(module), "__spec__", None) is None:
        return None
    target: Any = sys.modules[module]
    for part in name.split("."):
        target = getattr(target, part, None)
    return f"{module}:{name}" if target is function else None


def import_module(field: str, name: str) -> ModuleType:
    """Returns the module of `module:name`."""
    module = name.rpartition(":")[0]
    try:
        return importlib.import_module(module)
    except (ImportError, TypeError, ValueError) as error:
        raise ConfigError(f"{field}={name!r}: cannot import {module!r}: {error}.") from None


def find(field: str, name: str) -> Any:
    """Returns the function or class `module:name`. Importing the module runs its code."""
    if name == FACTORY:
        raise ConfigError(
            f"{field}={name!r} stands for a function, which a stored config cannot hold. "
            "Pass the function itself to envpair.load."
        )
    target = import_module(field, name)
    for part in name.rpartition(":")[2].split("."):
        if not hasattr(target, part):
            raise ConfigError(
                f"{field}={name!r}: there is no {part!r}.{suggestion(part, dir(target))}"
            )
        target = getattr(target, part)
    if not callable(target):
        raise ConfigError(f"{field}={name!r} must name a function or a class.")
    return target
