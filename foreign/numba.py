"""Numba's cache, and the options and calls that it does not document."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache

NO_REFERENCE_COUNTS = {"_nrt": False}


class Cache:
    """Raises RuntimeError if no folder can hold it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._cache = FunctionCache(function)
        self.folder = Path(self._cache.cache_path)

    def clear(self) -> None:
        self._cache.flush()


def value_of(structure: Any) -> Any:
    """The LLVM value of a structure that a lowering has filled in."""
    return structure._getvalue()
