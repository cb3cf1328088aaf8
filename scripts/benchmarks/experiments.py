"""`evaluate` against bare steps, and how `compare` and `save` grow with their work."""

import contextlib
import io
import shutil
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...configs.config import EnvConfig
from ...envs.evaluation import evaluate
from ...envs.loaders import load
from ...experiments.run import Run
from ..main import main
from .measuring import THREADS, Options, Row, race, stepper


def experiments(options: Options) -> Iterator[Row]:
    for name in ("HalfCheetah-v5", "dm-cartpole-swingup"):
        yield _evaluation(name)
    with tempfile.TemporaryDirectory() as root:
        few, many = (_compare(Path(root, str(count)), count) for count in (100, 1000))
        yield Row("compare 1,000 runs", "100 runs", "s", many, few, at_most=10)
        small = _read(Path(root, "small"), rows=2000, columns=30)
        long = _read(Path(root, "long"), rows=20_000, columns=30)
        wide = _read(Path(root, "wide"), rows=2000, columns=300)
    yield Row("compare a run of 20,000 rows", "2,000 rows", "s", long, small, at_most=12)
    yield Row("compare a run of 300 columns", "30 columns", "s", wide, small, at_most=12)


def saving(options: Options) -> Iterator[Row]:
    """Measures how `save` grows with the episodes, and how small stored frames are."""
    with tempfile.TemporaryDirectory() as root:
        dataset, size = _recorded_walker(root, frame_stack=1)
        few_seconds, few_mebibytes = _save(dataset, 2, root)
        seconds, mebibytes = _save(dataset, 20, root)
        _, stacked_size = _recorded_walker(root, frame_stack=3)
    case = "save 20 episodes"
    yield Row(case, "2 episodes", "s", seconds, few_seconds, at_most=12)
    yield Row(case, "2 episodes", "MiB at the peak", mebibytes, few_mebibytes, at_most=1.1)
    yield size
    yield stacked_size


def _recorded_walker(root: str, frame_stack: int) -> tuple[Any, Row]:
    """Records an episode of pixels. Returns the dataset, and its size against the raw frames'."""
    from ...envs.datasets.reading import load_dataset
    from ...envs.datasets.recording import record

    name = f"frames-v{frame_stack}"
    fields: dict[str, Any] = {"render_quality": "fast", "action_repeat": 2, "seed": 0}
    env = load("pixels-dm-walker-walk", api="dm_env", frame_stack=frame_stack, **fields)
    with record(env, name, root=root):
        stepper(env.step, (6,))(501)
    dataset = load_dataset(name, root)
    stored = sum(path.stat().st_size for path in Path(root, name).rglob("*.hdf5")) / 2**20
    raw = dataset[0].observations.nbytes / 2**20
    case = f"stored stacks of {frame_stack}"
    return dataset, Row(case, "their raw bytes", "MiB", stored, raw, at_most=0.4)


def _save(dataset: Any, count: int, root: str) -> tuple[float, float]:
    """Saves `count` copies of a dataset as one. Returns the seconds, and the MiB at the peak."""
    from ...envs.datasets.reading import concatenate

    tracemalloc.start()
    began = time.perf_counter()
    concatenate([dataset] * count).save(f"copy-v{count}", root=root)
    seconds = time.perf_counter() - began
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak / 2**20


def _evaluation(name: str) -> Row:
    """Times `evaluate` against bare steps.

    Both play an episode of 1,000 steps in each of 16 copies, from a seeded reset.
    """
    with load(name, api="gymnasium", num_envs=16, num_workers=THREADS, seed=0) as pool:
        actions = np.zeros(pool.action_space.shape, np.float32)

        def evaluated(count: int) -> float:
            began = time.perf_counter()
            for _ in range(count):
                evaluate(lambda _: actions, pool, 16)
            return time.perf_counter() - began

        def bare(count: int) -> float:
            began = time.perf_counter()
            for _ in range(count):
                pool.reset(seed=0)
                for _ in range(1000):
                    pool.step(actions)
            return time.perf_counter() - began

        ours, plain = race([evaluated, bare], 0, 1, 9)
    return Row(f"evaluate {name}", "its bare steps", "us", ours, plain, at_most=1.2)


def _compare(root: Path, count: int) -> float:
    """Times `compare` on `count` runs: ten tasks, two methods, and as many seeds as it takes."""
    for number in range(count):
        config = EnvConfig(f"task-v{number % 10}", seed=number // 20)
        with Run(root / str(number), config, {"method": number // 10 % 2}) as run:
            run.log(0)
        returns = np.random.default_rng(number).normal(size=50).cumsum()
        rows = "".join(f"{step},{value}\n" for step, value in enumerate(returns))
        (run.folder / "metrics.csv").write_text(f"step,eval_return\n{rows}")
    return _seconds_to_compare(root)


def _read(folder: Path, rows: int, columns: int) -> float:
    """Returns the seconds that `compare` takes for one run with a metrics.csv of that size."""
    Run(folder, "CartPole-v1").close()
    names = ["step", "eval_return", *(f"loss{number}" for number in range(columns - 2))]
    table = np.random.default_rng(0).random((rows, columns))
    table[:, 0] = np.arange(rows)
    np.savetxt(folder / "metrics.csv", table, "%.6g", ",", header=",".join(names), comments="")
    return _seconds_to_compare(folder)


def _seconds_to_compare(root: Path) -> float:
    times = []
    for _ in range(2):  # the first has the imports
        began = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            assert main(["compare", str(root)]) == 0
        times.append(time.perf_counter() - began)
    shutil.rmtree(root)
    return times[-1]
