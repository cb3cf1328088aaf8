"""The share of a native pool's step that its threads cannot share, which caps what cores give."""

import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

from ...configs.presets import preset
from ...envs.compiled.threads import Threads
from ...envs.loaders import load
from .measuring import Options, Row, gymnasium_stepper

_STEPS = 251  # a cheetah's whole episode, with its reset


def threads(options: Options) -> Iterator[Row]:
    """Measures that share on one thread, for cheetahs with fast pixels and for Atari games."""
    name = "pixels-dm-cheetah-run"
    fields = {"render_quality": "fast", "action_repeat": 4, "frame_stack": 3, "num_envs": 64}
    yield _share("64 cheetahs, stack of 3", name, **fields)
    yield _share("the same, episodes of 50", name, **fields, max_episode_steps=4 * 50)
    yield _share("32 Atari games", preset("dopamine", "Pong", num_envs=32))


def _share(case: str, source: Any, **fields: Any) -> Row:
    run = Threads.run
    inside = 0.0

    def timed(*arguments: Any) -> Any:
        nonlocal inside
        began = time.perf_counter()
        errors = run(*arguments)
        inside += time.perf_counter() - began
        return errors

    with load(source, api="gymnasium", num_workers=1, seed=0, **fields) as pool:
        steps = gymnasium_stepper(pool)
        steps(3)
        with mock.patch.object(Threads, "run", timed):
            whole = steps(_STEPS)
    outside_us = (whole - inside) / _STEPS * 1e6
    return Row(case, "the whole step", "us outside", outside_us, whole / _STEPS * 1e6, at_most=0.05)
