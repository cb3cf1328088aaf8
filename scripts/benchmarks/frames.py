"""Fast frames against exact ones: large ones, on robots, and on a machine with a GPU."""

import importlib.util
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...envs.backends import usable_cores
from ...envs.loaders import load
from .envpool import envpool
from .measuring import TASKS, Options, Row, gymnasium_stepper, race

_LARGE = {"dm-cheetah-run": 15, "dm-dog-stand": 6, "dm-manipulation-lift_brick_features": None}
# The name, its keywords, and the targets at 84 and at 224 pixels.
_ROBOTS: dict[str, tuple[str, dict[str, Any], float, float | None]] = {
    "Meta-World": ("metaworld:Meta-World/MT1", {"env_name": "reach-v3", "seed": 0}, 10, None),
    "Fetch": ("gymnasium_robotics:FetchPush-v4", {}, 3, 3.5),
}


def large(options: Options) -> Iterator[Row]:
    """Measures small and large frames of three tasks of dm_control."""
    for name, at_least in _LARGE.items():
        yield from _both(f"{name[3:20]} at 84", name, options)
        yield from _both(f"{name[3:20]} at 224", name, options, at_least, image_size=224)


def robots(options: Options) -> Iterator[Row]:
    """Measures small and large frames of two robots that are made of meshes."""
    if not importlib.util.find_spec("gymnasium_robotics"):
        raise ImportError("it needs the environment that `tests/compat/run benchmarks` builds.")
    for label, (name, keywords, at_84, at_224) in _ROBOTS.items():
        yield from _both(label, name, options, at_84, env_kwargs=keywords)
        yield from _both(
            f"{label} at 224", name, options, at_224, env_kwargs=keywords, image_size=224
        )


def gpu(options: Options) -> Iterator[Row]:
    """Measures exact frames on the machine's own EGL, and how pools scale with their threads."""
    for task, repeat in TASKS.items():
        yield from _both(task, f"dm-{task}", options, action_repeat=repeat)
    fields: dict[str, Any] = {"api": "gymnasium", "num_envs": 256, "seed": 0}
    for threads in (n for n in (2, 4, 8, 16) if n <= usable_cores()):
        for name in ("HalfCheetah-v5", "pixels-dm-cheetah-run"):
            fields["render_quality"] = "fast"
            with (
                load(name, num_workers=threads, **fields) as many,
                load(name, num_workers=1, **fields) as single,
            ):
                ours, theirs = race(map(gymnasium_stepper, (many, single)), options.seconds)
                yield Row(
                    f"{name[-14:]}, {threads} threads", "one thread", "us a step", ours, theirs
                )
                if options.envpool_python and name == "HalfCheetah-v5":
                    with envpool(options, name, num_envs=256, num_threads=threads) as peer:
                        ours, theirs = race([gymnasium_stepper(many), peer], options.seconds)
                    yield Row(f"{name}, {threads} threads", "EnvPool", "us a step", ours, theirs)


def _both(
    case: str, name: str, options: Options, at_least: float | None = None, **fields: Any
) -> Iterator[Row]:
    fields |= {"api": "gymnasium", "seed": 0}
    with (
        load(f"pixels-{name}", render_quality="fast", **fields) as fast,
        load(f"pixels-{name}", **fields) as exact,
    ):
        fast_frame, _ = fast.reset(seed=0)
        exact_frame, _ = exact.reset(seed=0)
        error = np.abs(fast_frame.astype(int) - exact_frame).mean()
        ours, theirs = race(map(gymnasium_stepper, (fast, exact)), options.seconds)
    yield Row(case, "its exact step", "us a step", ours, theirs, at_least)
    yield Row(case, "an error of 1 in 255", "mean error", float(error), 1, at_most=3)
