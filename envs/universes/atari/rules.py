"""How a game is played. The same code runs in Python, and compiled on the engine's threads."""

from typing import Any

from numba import float64, int64, intp

from ....protocol import INTERLUDE, LAST, MID
from ...compiled import jit
from ...compiled.structs import Array, Pointer, Struct
from . import emulator

NOOP = 0
FIRE = 1
TERMINATED = -1  # beside the step types

GAME = Struct(
    "Game",
    actions=Array(int64, 18),
    sticky=float64,
    # As in `Settings`. With no limit, `most_frames` is 0.
    **dict.fromkeys(("noop_max", "fire_on_reset", "fire_on_life_loss", "life_loss"), int64),
    most_frames=int64,
    held=int64,
    goes_on=int64,  # whether the next episode is the same game's next life
    lives=int64,
    frames=int64,  # of this game
    selects=int64,  # the frames of a start that only choose the mode, and draw nothing
    last=int64,  # the action that would stick
    noops=emulator.STREAM,
    sticks=emulator.STREAM,  # it runs beside the emulator's own, which does not tell what has stuck
    emulator=intp,
    methods=emulator.METHODS,
    screens=Array(intp, 2),
    screen_words=int64,
    kept_frames=int64,
    newest=Pointer(int64),
)


@jit
def start(game: Any) -> None:
    """Starts an episode."""
    if not game.goes_on:
        _start_game(game)
    game.goes_on = False
    if game.fire_on_reset:
        _fire(game)
        if emulator.is_over(game):
            _start_game(game)
    game.lives = emulator.lives(game)
    emulator.grab(game)
    emulator.grab(game)


@jit
def play(game: Any, choice: int) -> tuple[int, float]:
    """Runs one frame. Returns the step type or TERMINATED, and the reward."""
    reward = float(act(game, game.actions[choice]))
    game.frames += 1
    before = game.lives
    game.lives = emulator.lives(game)
    has_lost = 0 < game.lives < before  # after the last life, the game's end follows
    if has_lost and game.fire_on_life_loss and not game.life_loss:
        reward += _fire(game)
        game.lives = emulator.lives(game)
    emulator.grab(game)
    if emulator.is_over(game):
        return TERMINATED, reward
    if game.frames == game.most_frames:
        return LAST, reward
    if has_lost and game.life_loss:
        game.goes_on = True
        return INTERLUDE, reward
    return MID, reward


@jit
def act(game: Any, action: int) -> int:
    if not game.sticky or _draw(game) >= game.sticky:
        game.last = action
    return emulator.act(game, action)


@jit
def reset_game(game: Any) -> None:
    """Resets the emulator. A few games take actions as they start, and those can stick too."""
    before = emulator.frames(game)
    emulator.reset_game(game)
    for _ in range(emulator.frames(game) - before - game.selects if game.sticky else 0):
        _draw(game)
    game.last = NOOP


@jit
def _draw(game: Any) -> float:
    first = emulator.next_uint32(game.sticks) / 2**32
    emulator.next_uint32(game.sticks)  # the second player's
    return first


@jit
def _start_game(game: Any) -> None:
    reset_game(game)
    for _ in range(_count_noops(game)):
        act(game, NOOP)
        if emulator.is_over(game):
            reset_game(game)
    game.frames = 0


@jit
def _count_noops(game: Any) -> int:
    """Draws the number of no-ops exactly as `Generator.integers(1, noop_max + 1)` would.

    That is by Lemire's method.
    """
    if game.noop_max < 2:
        return game.noop_max
    while True:
        product = emulator.next_uint32(game.noops) * game.noop_max
        if product % 2**32 >= 2**32 % game.noop_max:
            return 1 + (product >> 32)


@jit
def _fire(game: Any) -> float:
    reward = 0.0
    for frame in range(2 * game.held if game.actions[1] == FIRE else 0):
        reward += act(game, game.actions[1 + frame // game.held])
    return reward
