"""Whether the library code that a kernel restates is still the code that the library came with."""

import functools
import importlib
import inspect
import sys
import types
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

_SHARED = {  # what the tasks of each library call, beside their own modules and base classes
    "dm_control": ("dm_control.utils.rewards", "dm_control.rl.control"),
    "gymnasium.envs.classic_control": ("gymnasium.envs.classic_control.utils",),
}
_TASKS = ("dm_control.suite.", "dm_control.mujoco.engine", "dm_control.rl.", "gymnasium.envs.")


def modules_behind(module: str) -> list[str]:
    """A task's module, and those of the classes and functions that it builds on."""
    classes = filter(inspect.isclass, vars(importlib.import_module(module)).values())
    found = [module, *(base.__module__ for kind in classes for base in kind.__mro__)]
    found += [name for home, names in _SHARED.items() if module.startswith(home) for name in names]
    return [name for name in dict.fromkeys(found) if name.startswith(_TASKS)]


def first_patch(modules: Iterable[str]) -> str | None:
    """The name of a function or a constant that has been replaced."""
    for module in modules:
        if name := _difference(vars(importlib.import_module(module)), _as_shipped(module), module):
            return f"{module}.{name}"
    return None


def namespaces(modules: Iterable[str]) -> list[Any]:
    """Those of the modules and of their classes, in which a patch would show."""
    found = []
    for name in modules:
        namespace = vars(sys.modules[name])
        classes = [kind for kind in namespace.values() if _is_class_of(kind, name)]
        found += [namespace, *map(vars, classes)]
    return found


@functools.cache
def _as_shipped(name: str) -> dict[str, Any]:
    """The module's namespace, made anew from its file."""
    module = importlib.import_module(name)
    namespace = {"__name__": name, "__package__": module.__package__, "__file__": module.__file__}
    loader: Any = module.__loader__
    with warnings.catch_warnings(action="ignore"):
        exec(loader.get_code(name), namespace)
    return namespace


def _difference(present: Any, shipped: Any, module: str) -> str | None:
    for name, original in shipped.items():
        value = present.get(name)
        if _is_class_of(original, module) and inspect.isclass(value):
            if inner := _difference(vars(value), vars(original), module) or _added(value, original):
                return f"{name}.{inner}"
        elif not name.startswith("__") and not _is_same(value, original):
            return name
    return None


def _added(kind: type, original: type) -> str | None:
    """A method that hides one which the class inherits."""
    added = vars(kind).keys() - vars(original).keys()
    return next((name for name in added if name[:2] != "__" and hasattr(original, name)), None)


def _is_class_of(value: object, module: str) -> bool:
    return inspect.isclass(value) and value.__module__ == module


def _is_same(value: Any, original: Any) -> bool:
    if isinstance(original, property):
        return isinstance(value, property) and _is_same(value.fget, original.fget)
    if isinstance(original, types.FunctionType):
        return isinstance(value, types.FunctionType) and value.__code__ == original.__code__
    if isinstance(original, int | float | str | np.ndarray) or _is_numbers(original):
        return np.array_equal(value, original)
    return True


def _is_numbers(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(x, int | float) for x in value)
