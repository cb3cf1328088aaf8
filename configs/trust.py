"""What a stored config may name without the user's trust: ids, and classes of environments."""

import ast
import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from . import names, rules
from .errors import ConfigError

# The bases of environments and their wrappers. One whose module is not loaded has no subclass.
_BASES = {
    "gymnasium": "Env",
    "dm_env": "Environment",
    "tf_agents.environments.py_environment": "PyEnvironment",
    f"{__name__.partition('.')[0]}.protocol": "Source",
}


def parts_of(fields: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """A config's fields, and each table of fields inside them."""
    yield fields
    evals, tasks = fields.get("evals"), fields.get("tasks")
    inner = [fields.get("eval"), *(evals.values() if isinstance(evals, Mapping) else ())]
    inner += (
        [{"name": t} if isinstance(t, str) else t for t in tasks or ()]
        if rules.is_list(tasks)
        else []
    )
    for part in inner:
        yield from parts_of(part) if isinstance(part, Mapping) else ()


def code_in(fields: Mapping[str, Any]) -> Iterator[str]:
    """Each `module:name` among a config's fields."""
    for side in parts_of(fields):
        wrappers = rules.wrappers("wrappers", side.get("wrappers", ()))
        found = [entry["name"] if isinstance(entry, Mapping) else entry for entry in wrappers]
        for name in (names.parse(str(side.get("name", ""))).task, *found):
            if isinstance(name, str) and ":" in name:
                yield name


def check_fields(fields: Mapping[str, Any]) -> None:
    for name in code_in(fields):
        check_name(name)


def check_name(name: str) -> None:
    """Raises ConfigError unless `module:name` is a registered id, or a class that may be called."""
    module, _, attribute = name.rpartition(":")
    if module not in sys.modules:
        _check_importable(name, module, attribute)
    names.import_module("name", name)
    gymnasium = sys.modules.get("gymnasium")
    if gymnasium is not None and attribute in gymnasium.registry:
        return
    bases = tuple(
        getattr(sys.modules[home], base) for home, base in _BASES.items() if home in sys.modules
    )
    found = names.find("name", name)
    if not (inspect.isclass(found) and issubclass(found, bases)):
        raise _untrusted(name, "it is no class of an environment or a wrapper")


def _check_importable(name: str, module: str, attribute: str) -> None:
    """An import runs code too. So it is for installed packages, and only if it can be of use."""
    parts = module.split(".")
    if parts[0] in sys.stdlib_module_names or "__main__" in parts:
        raise _untrusted(name, "it is no class of an environment or a wrapper")
    if parts[0] not in sys.modules and _find(parts[:1], [os.getcwd()]):
        raise _untrusted(name, "its module lies in the working folder")
    spec = _find(parts, sys.path)
    if spec and spec.origin and spec.origin.endswith(".py"):
        body = ast.parse(Path(spec.origin).read_bytes()).body
        if any(isinstance(node, ast.FunctionDef) and node.name == attribute for node in body):
            raise _untrusted(name, "it is a function")


def _find(parts: list[str], folders: Any) -> ModuleSpec | None:
    """As `importlib.util.find_spec`, which would import the module's packages."""
    spec = PathFinder.find_spec(parts[0], list(folders))
    if spec is None or len(parts) == 1:
        return spec
    return _find(parts[1:], spec.submodule_search_locations or ())


def _untrusted(name: str, reason: str) -> ConfigError:
    return ConfigError(
        f"The stored config names {name!r}, which envpair does not run unasked: {reason}. "
        "If you trust the file, pass trust=True, or --trust to a command."
    )
