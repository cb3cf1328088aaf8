"""What recording costs."""

import contextlib
import os
import tempfile
import time
import warnings
from collections.abc import Iterator
from typing import Any
from unittest import mock

import gymnasium
import numpy as np

from ...envs.datasets.formats import STORES
from ...envs.datasets.recording import record
from ...envs.loaders import load
from .measuring import Options, Row, own_mebibytes, race, stepper

EPISODE = 50  # agent steps; each turn is whole episodes, so that writing them is in the time


def recording(options: Options) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as root:
        yield from _pixels(root)
        yield from _state(root)
        for format in STORES:
            yield from _growth(root, format)


def _pixels(root: str) -> Iterator[Row]:
    fields = {"action_repeat": 4, "frame_stack": 3, "max_episode_steps": 4 * EPISODE, "seed": 0}
    with contextlib.ExitStack() as stack:
        envs = [
            stack.enter_context(load("pixels-dm-cheetah-run", api="dm_env", **fields))
            for _ in range(1 + len(STORES))
        ]
        for env, format in zip(envs[1:], STORES):
            record(env, f"pixels-{format}-v0", format, root)
        plain, *times = race([stepper(env.step, (6,)) for env in envs], 0, EPISODE + 1)
    for format, recorded in zip(STORES, times):
        yield Row(f"pixels, {format}", "no recording", "us a step", recorded, plain, at_most=1.15)


def _state(root: str) -> Iterator[Row]:
    import minari

    name = "HalfCheetah-v5"
    with (
        mock.patch.dict(os.environ, MINARI_DATASETS_PATH=root),
        warnings.catch_warnings(action="ignore"),
    ):
        stock = minari.DataCollector(gymnasium.make(name))
        stock.reset(seed=0)

        def stock_step(action: Any) -> None:
            if any(stock.step(action)[2:4]):
                stock.reset()

        with (
            load(name, api="gymnasium") as plain,
            record(load(name, api="gymnasium"), "state-v0", root=root) as ours,
        ):
            bare, recorded, theirs = race(
                [stepper(step, (6,)) for step in (plain.step, ours.step, stock_step)], 0, 1001
            )
        stock.close()
    yield Row(f"{name}, minari", "no recording", "us a step", recorded, bare, cost=True)
    yield Row(f"{name}, minari", "Minari's DataCollector", "us a step", recorded, theirs)


def _growth(root: str, format: str) -> Iterator[Row]:
    times, sizes = [], []
    env = load("Pendulum-v1", api="gymnasium", max_episode_steps=EPISODE, seed=0)
    with record(env, f"growth-{format}-v0", format, root):
        run = stepper(env.step, (1,))
        for _ in range(1000):
            began = time.perf_counter()
            run(EPISODE + 1)
            times.append((time.perf_counter() - began) * 1e6)
            sizes.append(own_mebibytes())
    late, early = float(np.mean(times[-100:])), float(np.mean(times[:100]))
    yield Row(
        f"{format}, 1,000th", "the first 100 episodes", "us an episode", late, early, at_most=1.25
    )
    yield Row(f"{format}, 1,000th", "the 100th episode", "MiB", sizes[-1], sizes[99], at_most=1.05)
