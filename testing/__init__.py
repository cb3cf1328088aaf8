"""For users' unit tests: an environment that follows a script, and a conformance check."""

import importlib
from typing import TYPE_CHECKING, Any

from .conformance import check_environment

if TYPE_CHECKING:
    from .scripted import ScriptedEnvironment

__all__ = ["ScriptedEnvironment", "check_environment"]


def __getattr__(name: str) -> Any:
    if name == "ScriptedEnvironment":  # a PyEnvironment, so it brings in TensorFlow
        return importlib.import_module(".scripted", __name__).ScriptedEnvironment
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
