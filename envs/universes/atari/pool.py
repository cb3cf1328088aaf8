"""Games on the native engine's threads.

Compiled code runs each emulator ahead through an action's frames, and stops at anything that could
end the episode. The copy's layers then step as ever, and find the work done.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numba import int32, int64, intp

from ....configs.config import EnvConfig
from ....foreign import ale
from ....protocol.steps import Step
from ...compiled import jit
from ...compiled.cache import c_functions
from ...compiled.structs import Pointer, Struct, address_of, at, call_method
from ...copies import Copy
from ...native.threads import Threads
from ...vector.pool import Request
from ...vector.serial import SerialPool
from . import screen

ORDER = Struct(
    "Order",
    frames=int64,  # or _RESET
    held=int64,  # the frames through which the last action sticks
    last=int64,
    action=int64,
    lives=int64,  # or -1, if a lost one ends nothing
    checks=Pointer(screen.CHECK),
    newest=int64,
    shrinking=intp,
)
_METHODS = Struct("Methods", act=intp, game_over=intp, lives=intp, reset_game=intp, screen=intp)
_GAME = Struct("Game", order=ORDER, methods=_METHODS, emulator=intp, frames=int64, reward=int64)
_RESET = -1
_IDLE = (0,) * len(ORDER.fields)


def play(_model: Any, _data: Any, copy: int, games: Any) -> None:
    game = at(games, _GAME)[copy]
    order, methods, emulator = game.order, game.methods, game.emulator
    game.frames = game.reward = 0
    if order.frames == _RESET:
        call_method(methods.reset_game, emulator, 0)
    for frame in range(order.frames):
        action = order.last if frame < order.held else order.action
        game.reward += int32(call_method(methods.act, emulator, action))
        game.frames += 1
        if _grab(game, order.checks[(order.newest + game.frames) % 2]):
            return
        lost = order.lives >= 0 and order.lives != int32(call_method(methods.lives, emulator, 0))
        if call_method(methods.game_over, emulator, 1) & 1 or lost:
            break
    if game.frames and order.shrinking:
        screen.shrink(0, 0, 0, order.shrinking)


@jit
def _grab(game: Any, check: Any) -> bool:
    """Whether the frame has a new colour."""
    words = at(at(call_method(game.methods.screen, game.emulator, 0), intp)[1], int64)
    target = check.frame.words
    for i in range(check.rows * screen.WORDS):
        target[i] = words[i]
    screen.find_new_colour(0, 0, 0, address_of(check))
    return check.is_new != 0


@functools.cache
def _compiled() -> Any:
    return c_functions([play], [Path(__file__), Path(screen.__file__)])[0]


class AtariPool(SerialPool):
    backend = "native"

    def __init__(
        self, build: Callable[..., Copy], seeds: Sequence[int], config: EnvConfig, threads: int
    ) -> None:
        self._threads, self.num_workers = Threads(len(seeds), threads), threads
        super().__init__(build, seeds)
        self._repeat, self._games = config.action_repeat, _GAME.zeros(len(seeds))
        self._layers: list[Any] = [copy.layers for copy in self.copies.values()]
        self._games["emulator"] = [ale.address(own[0].ale) for own in self._layers]
        for name, method in (ale.methods() or {}).items():
            self._games["methods"][name] = method

    def run(self, request: Request) -> Step:
        orders, stepped = [_IDLE] * len(self._layers), {}
        for i, start in request.starts.items():
            if start[0] is None and self._layers[i][0].order_reset():
                orders[i] = _RESET, *_IDLE[1:]
        actions = [] if request.actions is None else request.actions.tolist()
        for i, action in zip(request.ids.tolist(), actions):
            game, limit = self._layers[i][:2]
            if i not in request.starts and not self.copies[i].source.watches_steps:
                left = (limit.max_episode_steps or np.inf) - limit.elapsed
                orders[i], stepped[i] = game.order(action, min(self._repeat, left)), action
        self._games["order"] = orders
        self._threads.apply(_compiled().address, self._games.ctypes.data)
        frames, rewards = self._games["frames"].tolist(), self._games["reward"].tolist()
        for i, action in stepped.items():
            self._layers[i][0].take_over(action, orders[i][1], frames[i], rewards[i])
        return super().run(request)

    def close(self) -> None:
        super().close()
        self._threads.close()
        self._layers = []
