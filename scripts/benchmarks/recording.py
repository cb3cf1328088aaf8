"""What recording costs."""

import contextlib
import importlib.util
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
from .memory import FLAT

EPISODE = 50  # agent steps; each turn is whole episodes, so that writing them is in the time


def recording(options: Options) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as root:
        yield from _pixels(root)
        yield from _state(root)
        for format in STORES:
            yield from _growth(root, format)


def _pixels(root: str) -> Iterator[Row]:
    fields: dict[str, Any] = {
        "action_repeat": 4,
        "frame_stack": 3,
        "max_episode_steps": 4 * EPISODE,
        "seed": 0,
    }
    with contextlib.ExitStack() as stack:
        envs = [
            stack.enter_context(load("pixels-dm-cheetah-run", api="dm_env", **fields))
            for _ in range(1 + len(STORES))
        ]
        for env, format in zip(envs[1:], STORES):
            record(env, f"pixels-{format}-v0", format, root)
        plain, *times = race([stepper(env.step, (6,)) for env in envs], 0, EPISODE + 1, turns=15)
    for format, recorded in zip(STORES, times):
        yield Row(f"pixels, {format}", "no recording", "us a step", recorded, plain, at_most=1.15)


def _state(root: str) -> Iterator[Row]:
    """Measures the recording of states.

    Minari's DataCollector needs JAX; without it, only our own cost is measured.
    """
    import minari

    name = "HalfCheetah-v5"
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, MINARI_DATASETS_PATH=root))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        plain, ours = (stack.enter_context(load(name, api="gymnasium", seed=0)) for _ in range(2))
        steps: list[Any] = [plain.step, record(ours, "state-v0").step]
        if importlib.util.find_spec("jax"):
            stock = stack.enter_context(minari.DataCollector(gymnasium.make(name)))
            stock.reset(seed=0)

            def stock_step(action: Any) -> None:
                _, _, terminated, truncated, _ = stock.step(action)
                if terminated or truncated:
                    stock.reset()

            steps.append(stock_step)
        else:
            print("Minari's DataCollector is left out: it needs JAX. docs/speed.md says how.")
        bare, recorded, *theirs = race([stepper(step, (6,)) for step in steps], 0, 1001)
    yield Row(f"{name}, minari", "no recording", "us a step", recorded, bare, cost=True)
    if theirs:
        yield Row(f"{name}, minari", "Minari's DataCollector", "us a step", recorded, theirs[0])


def _growth(root: str, format: str) -> Iterator[Row]:
    times = []
    sizes = []
    env = load("Pendulum-v1", api="gymnasium", max_episode_steps=EPISODE, seed=0)
    with record(env, f"growth-{format}-v0", format, root):
        run = stepper(env.step, (1,))
        for _ in range(1000):
            began = time.perf_counter()
            run(EPISODE + 1)
            times.append((time.perf_counter() - began) * 1e6)
            sizes.append(own_mebibytes())
    late = float(np.mean(times[-100:]))
    early = float(np.mean(times[:100]))
    yield Row(
        f"{format}, 1,000th", "the first 100 episodes", "us an episode", late, early, at_most=1.25
    )
    yield Row(f"{format}, 1,000th", "the 100th episode", "MiB", sizes[-1], sizes[99], at_most=FLAT)
