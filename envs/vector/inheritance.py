"""What a worker takes over from the process that starts it, as a fork would have had it.

That is gin's bindings, absl's parsed flags, and the ids that have been registered with Gymnasium
and with the old Gym.
"""

import contextlib
import copy
import functools
import pickle
import sys
import warnings
from collections.abc import Callable
from typing import Any

import cloudpickle

from ... import hooks
from ...foreign import gin


class WithInheritance:
    """Carries a value to a worker, which takes over the inheritance before it unpickles it."""

    def __init__(self, value: object) -> None:
        self._value = cloudpickle.dumps(value)
        bindings = gin.bindings()
        if bindings:
            config = {key: _portable(table) for key, table in bindings.config.items()}
            bindings = bindings._replace(config=config, constants=_portable(bindings.constants))
        ids = {library: _specs(library) for library in ("gymnasium", "gym")}
        self._inheritance = cloudpickle.dumps((bindings, _flag_values(), ids))

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self._inheritance, self._value)


class _Pickled:
    """A value that is unpickled only if it is used, so that a worker imports only what it needs."""

    def __init__(self, name: str, value: object) -> None:
        self._name = name
        self._content = None
        with contextlib.suppress(Exception):
            self._content = cloudpickle.dumps(value)

    def load(self) -> Any:
        if self._content is None:
            raise RuntimeError(f"{self._name} cannot be sent to a worker. Use backend='serial'.")
        return pickle.loads(self._content)

    def holds(self, value: object) -> bool:
        other = _Pickled(self._name, value)
        return self._content == other._content

    def __deepcopy__(self, _: object) -> Any:  # as gin reads a binding
        return copy.deepcopy(self.load())

    def __call__(self, **kwargs: object) -> Any:  # as a registry uses an entry point
        return self.load()(**kwargs)


def _portable(table: dict[str, Any]) -> dict[str, Any]:
    return {name: _Pickled(f"The gin binding {name}", value) for name, value in table.items()}


def _flag_values() -> dict[str, _Pickled] | None:
    values = getattr(sys.modules.get("absl.flags"), "FLAGS", None)
    if values is None or not values.is_parsed():
        return None
    return {
        flag.name: _Pickled(f"The flag --{flag.name}", flag.value)
        for module, defined in values.flags_by_module_dict().items()
        for flag in defined
        if not module.startswith(("absl.", "tensorflow."))
    }


def _registry(library: str) -> dict[str, Any]:
    registry = getattr(sys.modules.get(f"{library}.envs.registration"), "registry", {})
    return getattr(registry, "env_specs", registry)


def _specs(library: str) -> bytes:
    """Pickles a library's registry, without envpair's own ids, which a worker registers itself."""
    specs = {}
    for name, spec in _registry(library).items():
        if spec.entry_point and not name.startswith("envpair/"):
            spec = copy.copy(spec)
            if not isinstance(spec.entry_point, str):
                spec.entry_point = _Pickled(f"The id {name}", spec.entry_point)
            specs[name] = _Pickled(f"The id {name}", spec)
    return pickle.dumps(specs)


def _register(library: str, specs: bytes, _: object) -> None:
    """Makes a worker's registry that of its parent, where a script may have changed any id."""
    warnings.filterwarnings("ignore", ".*Overriding environment")  # by a package that loads later
    registry = _registry(library)
    for name, pickled in pickle.loads(specs).items():
        with contextlib.suppress(RuntimeError):  # it is missed only if somebody makes it
            spec = pickled.load()
            if name in registry and _is_same_code(spec.entry_point, registry[name].entry_point):
                spec.entry_point = registry[name].entry_point
            registry[name] = spec


def _is_same_code(entry_point: object, present: object) -> bool:
    """Whether a pickled entry point stands for a class or a function that is here already."""
    return isinstance(entry_point, _Pickled) and entry_point.holds(present)


def _adopt_flags(values: dict[str, _Pickled]) -> None:
    """Takes over the parent's parsed flags.

    A module that defines one of them later finds its value there already.
    """
    from absl import flags

    for name, value in values.items():
        with contextlib.suppress(RuntimeError):
            loaded = value.load()
            if name not in flags.FLAGS:
                flags.DEFINE(flags.ArgumentParser(), name, None, "Inherited.", allow_override=True)
            flags.FLAGS[name].value = loaded
            flags.FLAGS[name].using_default_value = False
    flags.FLAGS.mark_as_parsed()


def _arrive(inheritance: bytes, pickled: bytes) -> Callable[..., Any]:
    bindings, flag_values, ids = pickle.loads(inheritance)
    if bindings:
        constants = {name: value.load() for name, value in bindings.constants.items()}
        gin.adopt(bindings._replace(constants=constants))
    if flag_values is not None:
        _adopt_flags(flag_values)
    value = pickle.loads(pickled)  # first, as its modules may register their own ids
    for library, specs in ids.items():
        hooks.when_imported(library, functools.partial(_register, library, specs))
    return value
