"""Timing contenders in turns, so that a busy machine slows them alike."""

import itertools
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import psutil

from ...protocol import Nest

Contender = Callable[[int], float]  # it takes some steps, and returns the seconds

THREADS = 2
TASKS = {
    "cartpole-swingup": 8,
    "cheetah-run": 4,
    "walker-walk": 2,
    "finger-spin": 2,
    "humanoid-walk": 2,
}


class Options(NamedTuple):
    seconds: float
    envpool_python: str | None


class Row(NamedTuple):
    """One line of the benchmark.

    `ratio` is how many times better ours is. For a `cost`, it is ours divided by the peer's.
    """

    case: str
    peer: str
    unit: str
    ours: float
    theirs: float
    at_least: float | None = None
    at_most: float | None = None  # makes it a cost
    cost: bool = False

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs if self.cost or self.at_most else self.theirs / self.ours

    @property
    def met(self) -> bool | None:
        if self.at_most is not None:
            return self.ratio <= self.at_most
        return None if self.at_least is None else self.ratio >= self.at_least


def with_mean(rows: Iterable[Row], at_least: float) -> Iterator[Row]:
    """Yields the rows, and then their geometric mean, which carries the target."""
    seen = []
    for row in rows:
        seen.append(row)
        yield row
    ours = statistics.geometric_mean(row.ours for row in seen)
    theirs = statistics.geometric_mean(row.theirs for row in seen)
    yield Row("geometric mean", seen[0].peer, seen[0].unit, ours, theirs, at_least)


def stepper(step: Callable[[Any], Any], shape: tuple[int, ...], choices: int = 0) -> Contender:
    """Returns a contender with random actions: one of `choices`, or else floats in [-1, 1]."""
    random = np.random.default_rng(0)
    size = (256, *shape)
    drawn = random.integers(choices, size=size) if choices else random.uniform(-1, 1, size)
    actions = itertools.cycle(drawn if choices else drawn.astype(np.float32))

    def run(steps: int) -> float:
        began = time.perf_counter()
        for action in itertools.islice(actions, steps):
            step(action)
        return time.perf_counter() - began

    return run


def gymnasium_stepper(env: Any) -> Contender:
    """Returns a contender for a Gymnasium environment or pool. Its resets count in the time."""
    is_pool = hasattr(env, "single_action_space")
    choices = getattr(env.single_action_space if is_pool else env.action_space, "n", 0)

    def step(action: Nest) -> None:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()

    env.reset(seed=0)
    return stepper(env.step if is_pool else step, env.action_space.shape, choices)


def race(
    contenders: Iterable[Contender],
    seconds: float,
    steps: int | None = None,
    turns: int = 5,
) -> list[float]:
    """Returns each contender's median microseconds a step.

    All take the same steps, resets included.
    """
    contenders = list(contenders)
    for contender in contenders:
        contender(3)
    if steps is None:
        slowest = max(contender(10) / 10 for contender in contenders)
        steps = max(int(seconds / turns / slowest), 1)
    rounds = [[contender(steps) / steps * 1e6 for contender in contenders] for _ in range(turns)]
    return [statistics.median(times) for times in zip(*rounds)]


def in_a_fresh_process(function: Callable[..., Any], *arguments: object) -> Any:
    """Calls a function in a new process, where earlier work cannot affect time or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def own_mebibytes() -> float:
    return psutil.Process().memory_info().rss / 2**20
