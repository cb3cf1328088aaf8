"""What an option costs, against the same environment without it."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...envs.loaders import load
from .measuring import THREADS, Options, Row, gymnasium_stepper, race

FAST: dict[str, Any] = {"render_quality": "fast", "action_repeat": 4, "num_envs": 32}
CHEETAHS = "pixels-dm-cheetah-run"
EPISODE = 1000 // 4 + 1
_LOOKS = dict.fromkeys(("colors", "textures", "lights", "camera"), 1)


def options(options: Options) -> Iterator[Row]:
    for field in ("rescale_actions", "episode_statistics"):
        yield _cost(field, "Pendulum-v1", {}, {field: True}, 2, options)
    fields: Any = {"autoreset_mode": "same_step", "episode_statistics": True}
    yield _cost("same_step, statistics", "CartPole-v1", {"num_envs": 1024}, fields, 2, options)
    for fields in ({"layout": "source"}, {"state_keys": ["position"]}):
        yield _cost(next(iter(fields)), "dm-cartpole-swingup", {"num_envs": 64}, fields, 2, options)
    with _pair("Pendulum-v1", {"num_envs": 256}, {}) as envs:
        envs[0].set_attr("g", 9.8)
        ours, plain = race(map(gymnasium_stepper, envs), options.seconds, turns=15)
    yield Row("set_attr", "Pendulum-v1 x 256", "us a step", ours, plain, at_most=2)
    fields = {"frame_stack": 3, "channels_first": True}
    yield _cost("stack of 3, channels first", CHEETAHS, FAST, fields, 1.1, options)
    fields = {"distraction": {"difficulty": "hard", "dynamic": True}}
    yield _cost("dynamic hard distractions", CHEETAHS, FAST, fields, 2, options, EPISODE)
    yield _cost("the same, clips cached", CHEETAHS, FAST, fields, 2, options, EPISODE, warm=10)
    with _large_clips() as folder:
        fields = {"distraction": {"background": {"path": folder, "videos": "all"}, "dynamic": True}}
        yield _cost("dynamic clips of 480p JPEGs", CHEETAHS, FAST, fields, 4, options, EPISODE)
        yield _cost("the same, JPEGs cached", CHEETAHS, FAST, fields, 2, options, EPISODE, warm=10)
        yield _cost("the same, in the first steps", CHEETAHS, FAST, fields, None, options, 3)
    began = time.perf_counter()
    with load(CHEETAHS, api="gymnasium", **FAST | {"num_envs": 1024}, num_workers=THREADS) as pool:
        pool.reset()
        seconds = time.perf_counter() - began
    yield Row(
        "first frame of 1,024", "dm_control, loaded as often", "s", seconds, 1024 * _stock_load()
    )


def conditions(options: Options) -> Iterator[Row]:
    shift = {"body_ipos": {"range": [-0.01, 0.01], "operation": "add"}}
    cases: dict[str, Any] = {"shifts": {"randomize": shift}, "looks": {"randomize": _LOOKS}}
    cases["delays"] = {"observation_delay": [0, 3], "action_delay": [0, 3]}
    cases["noise"] = {"observation_noise": 0.02, "action_noise": 0.1}
    for case, fields in cases.items():
        steps = EPISODE if "randomize" in fields else None
        yield _cost(case, CHEETAHS, FAST, fields, 1.2, options, steps)
    for name in ("dm-cartpole-swingup", "dm-cheetah-run", "dm-reacher-easy", "Hopper-v5"):
        yield _restore(name, options)


def _cost(
    case: str,
    name: str,
    baseline: dict[str, Any],
    fields: dict[str, Any],
    at_most: float | None,
    options: Options,
    steps: int | None = None,
    warm: int = 0,
) -> Row:
    """Measures what some `fields` cost, against the `baseline` without them.

    Fields that do their work at a reset need turns of a whole episode's `steps`. `warm` episodes
    are played first.
    """
    with _pair(name, baseline, fields) as envs:
        if steps and warm:
            gymnasium_stepper(envs[0])(warm * steps)
        ours, plain = race(map(gymnasium_stepper, envs), options.seconds, steps, 3 if steps else 15)
    peer = f"{name.removeprefix('pixels-dm-')} x {baseline.get('num_envs', 1)}"
    return Row(case, peer, "us a step", ours, plain, at_most=at_most, cost=True)


@contextlib.contextmanager
def _pair(name: str, baseline: dict[str, Any], fields: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    baseline = baseline | {"api": "gymnasium", "seed": 0, "num_workers": THREADS}
    with load(name, **baseline, **fields) as changed, load(name, **baseline) as plain:
        yield changed, plain


@contextlib.contextmanager
def _large_clips() -> Iterator[str]:
    """Makes a folder like DAVIS's training set: 60 clips of 70 JPEGs, of 854 x 480 and 100 kB."""
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as root:
        first = Path(root, "0")
        first.mkdir()
        for frame in range(70):
            picture = Image.fromarray(random.integers(256, size=(80, 140, 3), dtype=np.uint8))
            picture.resize((854, 480)).save(first / f"{frame}.jpg")
        for clip in range(1, 60):
            shutil.copytree(first, Path(root, str(clip)), copy_function=os.link)
        yield root


def _restore(name: str, options: Options) -> Row:
    with _pair(name, {"num_envs": 64}, {}) as (restored, stepped):
        steps = gymnasium_stepper(stepped)
        steps(10)
        state = stepped.get_state([0])

        def restore(count: int) -> float:
            began = time.perf_counter()
            for _ in range(count):
                restored.set_state(state)
            return time.perf_counter() - began

        ours, plain = race([restore, steps], options.seconds / 2)
    return Row(f"restore {name}", "a step of the 64", "us", ours, plain, at_most=8)


def _stock_load() -> float:
    """Returns the seconds that dm_control takes to load and reset an environment, with no frame."""
    from dm_control import suite

    began = time.perf_counter()
    for _ in range(5):
        suite.load("cheetah", "run").reset()
    return (time.perf_counter() - began) / 5
