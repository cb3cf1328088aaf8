"""Registering envpair with Gymnasium and with gin, whatever the order of their imports."""

import functools
import importlib.abc
import importlib.util
import inspect
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


class _Waiting(importlib.abc.MetaPathFinder):
    """An import hook that waits for one module.

    It finds nothing itself, and leaves `sys.meta_path` once that is imported.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._is_searching = False
        self.callbacks: list[Callable[[ModuleType], object]] = []

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        if name != self.name or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None and spec.loader is not None:
            run = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                run(module)
                if module.__name__ == name and self in sys.meta_path:
                    sys.meta_path.remove(self)
                    for callback in self.callbacks:
                        callback(module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def when_imported(name: str, callback: Callable[[Any], object]) -> None:
    """Calls `callback` with the module `name`: now, or just after somebody else has imported it."""
    if sys.modules.get(name) is not None:
        callback(sys.modules[name])
        return
    waiting = next((f for f in sys.meta_path if isinstance(f, _Waiting) and f.name == name), None)
    if waiting is None:
        sys.meta_path.insert(0, waiting := _Waiting(name))
    waiting.callbacks.append(callback)


def configurable(function: F) -> F:
    """Makes a function configurable by gin, without importing gin.

    It leaves a call alone if nothing is bound.
    """
    selector = f"envpair.{function.__name__}"
    configured = []

    def register(gin: ModuleType) -> None:
        with gin.unlock_config():
            configured.append(gin.configurable(function.__name__, module="envpair")(function))

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> Any:
        is_bound = configured and sys.modules["gin"].get_bindings(
            selector, resolve_references=False
        )
        return (configured[0] if is_bound else function)(*args, **kwargs)

    when_imported("gin", register)
    return cast(F, call)


def configurable_class(name: str, home: str) -> None:
    """Lets gin files name a class, such as "wrappers.FrameStack", without importing its `home`.

    The class's own constructor must ask for its `bindings`.
    """
    module, _, attribute = f"envpair.{name}".rpartition(".")

    def build(*args: object, **kwargs: object) -> Any:
        return getattr(importlib.import_module(home), attribute)(*args, **kwargs)

    def register(gin: ModuleType) -> None:
        with gin.unlock_config():
            gin.configurable(attribute, module=module)(build)

    vars(build)["stands_for"] = f"{home}:{attribute}"
    when_imported("gin", register)


def bindings(name: str) -> dict[str, Any]:
    """Returns the keywords that gin would give to envpair's configurable of this name."""
    try:
        return dict(sys.modules["gin"].get_bindings(f"envpair.{name}"))
    except (KeyError, AttributeError, ValueError):  # gin is not imported, or has yet to learn of it
        return {}


def with_bindings(init: F) -> F:
    """Decorates a constructor, so that gin's bindings fill the arguments that are left out."""
    name = init.__qualname__.partition(".")[0]
    parameters = list(inspect.signature(init).parameters)

    @functools.wraps(init)
    def call(*args: object, **kwargs: object) -> None:
        bound = bindings(f"wrappers.{name}")
        left_out = {
            key: value for key, value in bound.items() if key not in parameters[: len(args)]
        }
        init(*args, **(left_out | kwargs))

    return cast(F, call)
