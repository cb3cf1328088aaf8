"""Mini-batches from a large dataset, and from one a tenth of its size."""

import tempfile
import time
from collections.abc import Iterator

from ...envs.datasets.formats import STORES
from ...envs.datasets.reading import load_dataset
from ...envs.datasets.recording import record
from ...envs.loaders import load
from .measuring import Contender, Options, Row, race, stepper

BATCH = 256
COPIES = 20
EPISODE = 1000


def batches(options: Options) -> Iterator[Row]:
    for format in STORES:
        with tempfile.TemporaryDirectory() as root:
            readers = [_reader(root, format, steps) for steps in (1_000_000, 100_000)]
            large, small = race(readers, options.seconds)
        yield Row(
            f"{format}, a million", "100,000 a second", "us a transition", large / BATCH, 10, 1
        )
        yield Row(f"{format}, a million", "a tenth of that", "us a batch", large, small, at_most=1)


def _reader(root: str, format: str, steps: int) -> Contender:
    env = load("HalfCheetah-v5", api="gymnasium", num_envs=COPIES, seed=0)
    with record(env, f"steps{steps}-v0", format, root):
        stepper(env.step, (COPIES, 6))(steps // COPIES // EPISODE * (EPISODE + 1))
    source = load_dataset(f"steps{steps}-v0", root).batches(BATCH, seed=0)

    def run(count: int) -> float:
        began = time.perf_counter()
        for _ in range(count):
            next(source)
        return time.perf_counter() - began

    return run
