"""Atari with the `dopamine` preset: against Gymnasium's wrappers, ALE's own pool, and EnvPool."""

import contextlib
from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation

from ...configs.errors import require_extra
from ...configs.presets import preset
from ...envs.loaders import load
from .envpool import envpool
from .measuring import THREADS, Options, Row, gymnasium_stepper, race, with_mean

GAMES = ("Pong", "Breakout")
COPIES = 16
_AS_DOPAMINE = {"num_envs": COPIES, "repeat_action_probability": 0.25, "use_fire_reset": False}


def atari(options: Options) -> Iterator[Row]:
    require_extra("atari", "ale_py")
    require_extra("dev", "cv2")  # Gymnasium's wrapper resizes with it
    yield from with_mean((_one(game, options) for game in GAMES), 1.4)
    yield from with_mean((_against_ale(game, options) for game in GAMES), 1)


def atari_envpool(options: Options) -> Iterator[Row]:
    require_extra("atari", "ale_py")
    return with_mean((_against_envpool(game, options) for game in GAMES), 1.3)


def _ours(game: str, copies: int | None) -> Any:
    config = preset("dopamine", game, seed=0, num_envs=copies, num_workers=THREADS)
    return load(config, api="gymnasium")


def _one(game: str, options: Options) -> Row:
    with _ours(game, None) as ours:
        stock = AtariPreprocessing(gymnasium.make(f"ale_py:ALE/{game}-v5", frameskip=1), noop_max=0)
        contenders = map(gymnasium_stepper, (ours, FrameStackObservation(stock, 4)))
        times = race(contenders, 2 * options.seconds, turns=15)
    return Row(game, "Gymnasium's wrappers", "us a step", times[0], times[1])


def _against_ale(game: str, options: Options) -> Row:
    from ale_py.vector_env import AtariVectorEnv

    stock: Any = AtariVectorEnv(game.lower(), num_threads=THREADS, noop_max=0, **_AS_DOPAMINE)  # type: ignore[arg-type]
    with _ours(game, COPIES) as ours, contextlib.closing(stock):
        times = race(map(gymnasium_stepper, (ours, stock)), 3 * options.seconds, turns=15)
    return Row(f"{game} x {COPIES}", "AtariVectorEnv", "us a step", times[0], times[1])


def _against_envpool(game: str, options: Options) -> Row:
    arguments: dict[str, Any] = _AS_DOPAMINE | {"noop_max": 1, "reward_clip": True}  # 1 is none
    with _ours(game, COPIES) as ours, envpool(options, f"{game}-v5", **arguments) as theirs:
        times = race([gymnasium_stepper(ours), theirs], 3 * options.seconds, turns=15)
    return Row(f"{game} x {COPIES}", "EnvPool", "us a step", times[0], times[1])
