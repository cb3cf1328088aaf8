"""The emulator's calls, for code that runs both in Python and compiled.

In Python they are ale-py's public ones. Compiled, they are the same C++ methods without the GIL.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, TypeVar

from numba import int32, int64, intp, uint8
from numba.extending import overload

from ...compiled import OPTIONS, jit
from ...compiled.structs import Struct, at, call_method

F = TypeVar("F", bound=Callable[..., Any])

METHODS = Struct(
    "Methods",
    **dict.fromkeys(("act", "game_over", "lives", "reset_game", "screen", "ram", "frames"), intp),
)
STREAM = Struct("Stream", state=intp, next_uint32=intp)  # a bit generator of NumPy's
RAM_BYTES = 128

_NEXT = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_void_p)


def _compiled_as(compiled: Callable[..., Any]) -> Callable[[F], F]:
    def register(python: F) -> F:
        overload(python, jit_options=OPTIONS)(functools.wraps(compiled)(lambda *_: compiled))
        return python

    return register


@_compiled_as(lambda game, action: int32(call_method(game.methods.act, game.emulator, action)))
def act(game: Any, action: int) -> int:
    return game.ale.act(action)


@_compiled_as(lambda game: call_method(game.methods.game_over, game.emulator, 1) & 1 != 0)
def is_over(game: Any) -> bool:
    return game.ale.game_over()


@_compiled_as(lambda game: int32(call_method(game.methods.lives, game.emulator, 0)))
def lives(game: Any) -> int:
    return game.ale.lives()


@_compiled_as(lambda game: int32(call_method(game.methods.frames, game.emulator, 0)))
def frames(game: Any) -> int:
    """Returns how many frames the emulator has run in all."""
    return game.ale.getFrameNumber()


@_compiled_as(lambda game: call_method(game.methods.reset_game, game.emulator, 0))
def reset_game(game: Any) -> None:
    game.ale.reset_game()


@_compiled_as(lambda stream: call_method(stream.next_uint32, stream.state, 0) & 0xFFFFFFFF)
def next_uint32(stream: Any) -> int:
    return _NEXT(stream.next_uint32)(stream.state)


def _grab(game: Any) -> None:
    words = at(at(call_method(game.methods.screen, game.emulator, 0), intp)[1], int64)
    game.newest[0] = (game.newest[0] + 1) % game.kept_frames
    target = at(game.screens[game.newest[0]], int64)
    for i in range(game.screen_words):
        target[i] = words[i]


@_compiled_as(_grab)
def grab(game: Any) -> None:
    """Copies the emulator's screen into the game's frames."""
    game.screen.grab()


@jit
def ram(game: Any) -> Any:
    """Reads the emulator's RAM. It exists only in compiled code."""
    address = call_method(game.methods.ram, game.emulator, 0)
    return at(address, uint8)
