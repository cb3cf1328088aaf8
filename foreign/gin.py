"""Access to gin's private tables of bindings. Importing this module does not import gin."""

import copy
import importlib
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple


class Bindings(NamedTuple):
    """All of gin's bindings, in a form that can be sent to another process."""

    config: dict[tuple[str, str], dict[str, Any]]  # by scope and selector
    constants: dict[str, Any]
    scope: list[str]


class _Reference:
    """Stands for gin's `@name` or `%name`, and imports it only when gin uses the value."""

    def __init__(self, text: str, module: str) -> None:
        self._text = text
        self._module = module

    def __deepcopy__(self, _: object) -> Any:
        if self._module == "__main__":
            raise RuntimeError(
                f"A gin binding names {self._text}, which the script itself defines, and a worker "
                "does not run the script. Move it to a module, or use backend='serial'."
            )
        importlib.import_module(self._module)
        return copy.deepcopy(sys.modules["gin.config"].parse_value(self._text))


def bindings() -> Bindings | None:
    module: Any = sys.modules.get("gin.config")
    if module is None or not module._CONFIG:
        return None

    def portable(value: Any) -> Any:
        if isinstance(value, module.ConfigurableReference):
            return _Reference(repr(value), value.configurable.wrapped.__module__)
        if type(value) is dict:
            return {key: portable(item) for key, item in value.items()}
        return type(value)(map(portable, value)) if type(value) in (list, tuple) else value

    constants = {name: value for name, value in module._CONSTANTS.items() if name[:4] != "gin."}
    return Bindings(portable(dict(module._CONFIG)), constants, module.current_scope())


def adopt(theirs: Bindings) -> None:
    """Takes over another process's bindings.

    Unlike parsing a config, this needs no configurable to be imported yet.
    """
    module: Any = importlib.import_module("gin.config")
    module._CONFIG.update(theirs.config)
    for name, value in theirs.constants.items():
        module._CONSTANTS[name] = value
    module._SCOPE_MANAGER.enter_scope(theirs.scope)


def keep_short_names(package: str, names: Iterable[str]) -> None:
    """Keeps gin's short `names` for a package's configurables, where envpair has the same."""
    registry = sys.modules["gin.config"]._REGISTRY
    for name in names:
        for selector in registry.matching_selectors(name):
            if selector.startswith(f"{package}."):
                registry[name] = registry[f"wrappers.{name}"] = registry[selector]
