"""The C++ side of ale-py's emulator, whose calls need no GIL."""

import ctypes
import functools
import sys
from typing import Any

import numpy as np

_RELEASE = "0.12.1"  # whose Linux wheel this layout is of
_SYMBOLS = {
    "act": "_ZN3ale12ALEInterface3actENS_6ActionEf",
    "game_over": "_ZNK3ale12ALEInterface9game_overEb",
    "lives": "_ZN3ale12ALEInterface5livesEv",
    "reset_game": "_ZN3ale12ALEInterface10reset_gameEv",
    "frames": "_ZNK3ale12ALEInterface14getFrameNumberEv",
    "ram": "_ZNK3ale12ALEInterface6getRAMEv",
    "screen": "_ZNK3ale12ALEInterface9getScreenEv",  # it gives the height, the width and a pointer
}


def address(emulator: Any) -> int:
    """Returns the address of the emulator's C++ object.

    nanobind keeps its offset after the Python object's header.
    """
    return id(emulator) + ctypes.c_int32.from_address(id(emulator) + 16).value


@functools.cache
def methods() -> dict[str, int] | None:
    """Returns the address of each C++ method.

    It returns None unless all are there, and give the same results as the public calls.
    """
    import ale_py

    if sys.platform != "linux" or ale_py.__version__ != _RELEASE:
        return None
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    library = ctypes.CDLL(sys.modules["ale_py._ale_py"].__file__)
    emulator = ale_py.ALEInterface()
    functions: Any = {name: getattr(library, symbol, None) for name, symbol in _SYMBOLS.items()}
    if not all(functions.values()) or not 16 < address(emulator) - id(emulator) <= 64:
        return None
    addresses: Any = {
        name: ctypes.cast(function, ctypes.c_void_p).value for name, function in functions.items()
    }
    emulator.loadROM(ale_py.roms.get_rom_path("breakout"))  # type: ignore[arg-type]
    screen, ram = (_call(addresses[name], emulator) for name in ("screen", "ram"))
    if tuple((ctypes.c_int32 * 2).from_address(screen)) != emulator.getScreenDims():
        return None
    pixels = ctypes.c_size_t.from_address(screen + 8).value
    pairs = (pixels, emulator.getScreen().tobytes()), (ram, emulator.getRAM().tobytes())
    agree = all(ctypes.string_at(place, len(expected)) == expected for place, expected in pairs)
    return addresses if agree else None


def screen_of(emulator: Any) -> np.ndarray:
    """Returns the emulator's screen as palette indices, with no copy."""
    screen = _call((methods() or {})["screen"], emulator)
    pixels = ctypes.POINTER(ctypes.c_uint8).from_address(screen + 8)
    return np.ctypeslib.as_array(pixels, emulator.getScreenDims())


def _call(method: int, emulator: Any) -> int:
    return ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(method)(address(emulator))
