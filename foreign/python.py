"""The interpreter's own frames and modules."""

import sys
from typing import Any

frame_at = sys._getframe  # so many calls up from the caller
frames_by_thread = sys._current_frames


def loaded_class(module: str, name: str) -> tuple[type[Any], ...]:
    """Returns a library's class, for `isinstance`.

    It is empty if nobody has imported that module.
    """
    kind = getattr(sys.modules.get(module), name, None)
    return (kind,) if isinstance(kind, type) else ()
