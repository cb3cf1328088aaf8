"""For users' unit tests: envpair's promises as checks, a check of any API, and a scripted source.

`verdicts` runs the checks in `promises`, each of which plays variants of a config with `playing`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .conformance import check_environment
from .verdicts import Verdict, check_promises

if TYPE_CHECKING:
    from .scripted import ScriptedEnvironment

__all__ = ["ScriptedEnvironment", "Verdict", "check_environment", "check_promises"]


def __getattr__(name: str) -> Any:
    if name == "ScriptedEnvironment":  # a PyEnvironment, so it brings in TensorFlow
        return importlib.import_module(".scripted", __name__).ScriptedEnvironment
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
