"""Detecting whether a library's code or constants have been patched.

A kernel has its own version of that code, and a worker imports it anew, so both would ignore a
patch.
"""

import copy
import functools
import importlib
import inspect
import os
import sys
import types
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...foreign.python import version_of
from ...protocol import nests

PATCH_OBSTACLE = "{} has been replaced, and a kernel restates the original."

_SHARED = {  # what the tasks of each library call, beside their own modules and base classes
    "dm_control": ("dm_control.utils.rewards", "dm_control.rl.control"),
    "gymnasium.envs.classic_control": ("gymnasium.envs.classic_control.utils",),
}
_TASKS = ("dm_control.suite.", "dm_control.mujoco.engine", "dm_control.rl.", "gymnasium.envs.")
_PHYSICS = tuple(f"mujoco:mj_{name}" for name in ["step", "step1", "step2", "forward", "resetData"])
_SINGLE_FUNCTIONS = {  # in modules that are too large to watch whole, by who calls them
    "dm_control.mujoco.engine": _PHYSICS,
    "gymnasium.envs.mujoco.mujoco_env": (*_PHYSICS, "mujoco:mj_rnePostConstraint"),
    "gymnasium.envs.": (
        "gymnasium:Env.reset",
        "gymnasium:Wrapper.reset",
        "gymnasium:Wrapper.step",
        "gymnasium.wrappers:OrderEnforcing.reset",
        "gymnasium.wrappers:OrderEnforcing.step",
    ),
}


class Library:
    """Watches the code behind one task. While nothing changes, a check takes a microsecond."""

    def __init__(self, modules: Sequence[str] = ()) -> None:
        self._modules = modules
        self._namespaces = [space for module in modules for space in _namespaces(module)]
        self._functions = [
            name
            for caller, names in _SINGLE_FUNCTIONS.items()
            if any(module.startswith(caller) for module in modules)
            for name in names
        ]
        self._owners = [_owner(name) for name in self._functions]
        self._names = [name.replace(":", ".").rpartition(".")[2] for name in self._functions]
        self._watched = [*self._namespaces, *map(vars, dict.fromkeys(self._owners))]
        self._versions = [version_of(namespace) for namespace in self._watched]
        self._lists: list[list[Any]] = []  # the constants that can change with no write to a dict
        self._seen: tuple[bytes, list[list[Any]]] | None = None
        self._patch: str | None = None

    @classmethod
    def behind(cls, module: str) -> "Library":
        """Returns the library of a task's module and of all that the module builds on."""
        members = vars(importlib.import_module(module))
        classes = filter(inspect.isclass, members.values())
        module_names = [module, *(base.__module__ for kind in classes for base in kind.__mro__)]
        for home, names in _SHARED.items():
            module_names += names if module.startswith(home) else ()
        return cls([name for name in dict.fromkeys(module_names) if name.startswith(_TASKS)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Library, (self._modules,)

    def patch(self) -> str | None:
        """Returns the name of a function or a constant that has been replaced, if there is one."""
        versions = b"".join(self._versions)
        try:
            if (versions, self._lists) == self._seen:
                return self._patch
        except ValueError:  # an array has taken a number's place in a list
            pass
        self._patch = self._first_patch()
        values = (value for namespace in self._namespaces for value in namespace.values())
        self._lists = [value for value in values if type(value) is list]
        self._seen = versions, list(map(copy.copy, self._lists))
        return self._patch

    def _first_patch(self) -> str | None:
        for module in self._modules:
            if name := _difference(vars(sys.modules[module]), as_shipped(module), module):
                return f"{module}.{name}"
        for name, function in zip(self._functions, map(getattr, self._owners, self._names)):
            if not _is_from(name.partition(":")[0], function):
                return name.replace(":", ".")
        return None


@functools.cache
def as_shipped(name: str) -> dict[str, Any]:
    """Returns a module's namespace as it is without patches, by running its file again."""
    module = importlib.import_module(name)
    namespace = {"__name__": name, "__package__": module.__package__, "__file__": module.__file__}
    loader: Any = module.__loader__
    with warnings.catch_warnings(action="ignore"):
        exec(loader.get_code(name), namespace)
    return namespace


def _namespaces(module: str) -> list[Any]:
    namespace = vars(importlib.import_module(module))
    classes = [kind for kind in namespace.values() if _is_class_of(kind, module)]
    return [namespace, *map(vars, classes)]


def _owner(name: str) -> object:
    module, _, path = name.partition(":")
    return functools.reduce(getattr, path.split(".")[:-1], importlib.import_module(module))


def _is_from(module: str, function: object) -> bool:
    if isinstance(function, types.FunctionType):
        package = sys.modules[module.partition(".")[0]]
        return function.__code__.co_filename.startswith(package.__path__[0] + os.sep)
    return isinstance(function, types.BuiltinFunctionType)


def _difference(present: Any, shipped: Any, module: str) -> str | None:
    for name, original in shipped.items():
        value = present.get(name)
        if _is_class_of(original, module) and inspect.isclass(value):
            if inner := _difference(vars(value), vars(original), module) or _added(value, original):
                return f"{name}.{inner}"
        elif (callable(original) or name[:2] != "__") and not _is_same(value, original):
            return name
    return None


def _added(kind: type, original: type) -> str | None:
    """Returns the name of a method that was added to a class and hides an inherited one."""
    added = vars(kind).keys() - vars(original).keys()
    return next((name for name in added if name[:2] != "__" and hasattr(original, name)), None)


def _is_class_of(value: object, module: str) -> bool:
    return inspect.isclass(value) and value.__module__ == module


def _is_same(value: Any, original: Any) -> bool:
    if isinstance(original, property):
        return isinstance(value, property) and _is_same(value.fget, original.fget)
    if isinstance(original, staticmethod | classmethod):
        return type(value) is type(original) and _is_same(value.__func__, original.__func__)
    if isinstance(original, types.FunctionType):
        return isinstance(value, types.FunctionType) and value.__code__ == original.__code__
    if isinstance(original, types.ModuleType | types.BuiltinFunctionType | np.ufunc):
        return value is original
    if isinstance(original, dict) or original is None:  # such as metadata, which instances edit
        return True
    if nests.is_plain(original):
        return nests.is_same(value, original)
    return True
