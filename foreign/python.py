"""Access to CPython's internals: its frames, modules and dicts."""

import ctypes
import gc
import sys
import types
from typing import Any

frame_at = sys._getframe  # so many calls up from the caller
frames_by_thread = sys._current_frames


def version_of(namespace: Any) -> Any:
    """Returns a live view of a dict's version: eight bytes that CPython changes at each write.

    `namespace` is `vars` of a module or a class, and must outlive the view. Python 3.14 has no such
    version any more.
    """
    if isinstance(namespace, types.MappingProxyType):
        (namespace,) = gc.get_referents(namespace)
    after_the_length = object.__basicsize__ + ctypes.sizeof(ctypes.c_ssize_t)
    return (ctypes.c_char * 8).from_address(id(namespace) + after_the_length)


def loaded_class(module: str, name: str) -> tuple[type[Any], ...]:
    """Returns a tuple with a library's class, for `isinstance`; or (), if it is not imported."""
    kind = getattr(sys.modules.get(module), name, None)
    return (kind,) if isinstance(kind, type) else ()


def keep_attributes_quick(owner: object) -> None:
    """Undoes the slowdown that a look into an object's `__dict__` causes on CPython 3.11 and 3.12.

    After such a look, the dict shares its keys with the class's other instances, and the
    interpreter cannot cache where an attribute lies. That costs a step of CartPole a tenth.
    """
    attributes = getattr(owner, "__dict__", None)
    if type(attributes) is dict:
        attributes["a key that is never an attribute"] = None
        attributes.popitem()  # which gives the dict keys of its own
