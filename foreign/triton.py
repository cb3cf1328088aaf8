"""Keeping PyTorch's Triton from crashing beside Mesa. Each has an LLVM of its own."""

import ctypes
import functools
import importlib.util
import sys
from pathlib import Path


@functools.cache
def load_before_mesa() -> None:
    """Loads Triton's library now, if it is installed, as loading it after Mesa would crash.

    A CUDA build of PyTorch otherwise loads it with its first optimiser.
    """
    package = importlib.util.find_spec("triton") if sys.platform == "linux" else None
    if package and package.origin and "libLLVM" not in Path("/proc/self/maps").read_text():
        for library in Path(package.origin).parent.glob("_C/libtriton*.so"):
            ctypes.CDLL(str(library))
