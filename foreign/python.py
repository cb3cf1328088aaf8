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
