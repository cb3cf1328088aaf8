"""What is stacked on a simulator.

The classes named here wrap any TF-Agents `PyEnvironment`. They are imported at first use, because
the modules beside this one hold each wrapper's logic and must load without TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .classes import (
        ActionRepeat,
        FilterObservations,
        FlattenObservations,
        FrameStack,
        NormalizeObservations,
        PixelObservations,
        RescaleAction,
        TimeLimit,
        VideoWrapper,
    )

__all__ = [
    "ActionRepeat",
    "FilterObservations",
    "FlattenObservations",
    "FrameStack",
    "NormalizeObservations",
    "PixelObservations",
    "RescaleAction",
    "TimeLimit",
    "VideoWrapper",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(importlib.import_module(".classes", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
