"""Whether memory stays flat: the process's final size, against that after a tenth of the work."""

import ctypes
import gc
import platform
from collections.abc import Callable, Iterator

import numpy as np

from ...envs.loaders import load
from .measuring import Options, Row, in_a_fresh_process, own_mebibytes, stepper

FLAT = 1.01
_M_MMAP_THRESHOLD = -3


def memory(options: Options) -> Iterator[Row]:
    if platform.libc_ver()[0] == "glibc":
        # Left to raise this, glibc keeps freed images, and the size swings by tens of MiB.
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 128 * 1024)
    with load("dm-cheetah-run", api="dm_env", frame_stack=3, seed=0) as env:
        yield _growth("100,000 steps", stepper(env.step, (6,)), 100_000)
    yield _growth("200 pixel loads and closes", _load_and_close, 200)
    for task in ("finger-turn_hard", "walker-walk"):
        few, many = (in_a_fresh_process(_with_own_models, task, copies) for copies in (16, 80))
        each = (many - few) / 64
        yield Row(f"{task}, own model", "the limit", "MiB a copy", each, 2, at_most=1)


def _with_own_models(task: str, copies: int) -> float:
    table = {"body_mass": [0.8, 1.2]}
    with load(f"dm-{task}", api="dm_env", num_envs=copies, randomize=table, seed=0) as env:
        stepper(env.step, (copies, *env.action_spec().shape))(20)
        gc.collect()
        return own_mebibytes()


def _load_and_close(times: int) -> None:
    for _ in range(times):
        with load("pixels-dm-cheetah-run", api="dm_env", render_quality="fast", seed=0) as env:
            env.reset()
            env.step(np.zeros(6))


def _growth(case: str, work: Callable[[int], object], count: int) -> Row:
    sizes = []
    for share in (count // 10, count - count // 10):
        work(share)
        gc.collect()
        sizes.append(own_mebibytes())
    return Row(case, "after a tenth of them", "MiB", sizes[1], sizes[0], at_most=FLAT)
