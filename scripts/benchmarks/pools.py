"""Pools: against Gymnasium's and TF-Agents', and how they grow with the number of copies."""

import contextlib
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import psutil

from ...configs.config import EnvConfig
from ...envs.loaders import load
from ...envs.mujoco import log_warnings
from .measuring import Options, Row, in_a_fresh_process, race, stepper

NAME = "HalfCheetah-v5"
COPIES = 16
ACTIONS = 6
_SCALED = (
    EnvConfig(NAME, backend="process", num_envs=16, seed=0),
    EnvConfig("dm-cheetah-run", backend="native", num_envs=32, action_repeat=4, seed=0),
)
_MEMORY_CASES = {"a worker, resident": 1, "a worker, unshared": 1, "all workers, unshared": None}


def pools(options: Options) -> Iterator[Row]:
    log_warnings()  # or the peers would drop a MUJOCO_LOG.TXT
    shape = (COPIES, ACTIONS)
    with contextlib.ExitStack() as stack:
        envs = [gymnasium.make_vec(NAME, COPIES, mode) for mode in ("sync", "async")]
        envs.insert(0, load(NAME, api="gymnasium", num_envs=COPIES, seed=0))
        for env in envs:
            stack.callback(env.close)
            env.reset(seed=0)
        ours, *theirs = race(
            [stepper(env.step, shape) for env in envs], 8 * options.seconds, turns=15
        )
    faster = "SyncVectorEnv" if theirs[0] < theirs[1] else "AsyncVectorEnv"
    yield Row(f"{NAME} x {COPIES}", faster, "us a step", ours, min(theirs), at_least=2.2)

    with contextlib.ExitStack() as stack:
        pool, our_memory = _with_memory(
            lambda: load(NAME, num_envs=COPIES, backend="process", seed=0), stack
        )
        parallel, their_memory = _with_memory(_parallel_py_environment, stack)
        ours, stock = race(
            [stepper(env.step, shape) for env in (pool, parallel)], 4 * options.seconds
        )
    yield Row(f"{NAME} x {COPIES}", "ParallelPyEnvironment", "us a step", ours, stock, at_least=2)
    for case, ours, stock in zip(_MEMORY_CASES, our_memory, their_memory):
        yield Row(case, "ParallelPyEnvironment", "MiB", ours, stock, _MEMORY_CASES[case])


def _with_memory(make: Any, stack: contextlib.ExitStack) -> tuple[Any, list[float]]:
    """Returns the pool, and its workers' memory for each of `_MEMORY_CASES`."""
    before = set(psutil.Process().children(recursive=True))
    env = stack.enter_context(make())
    env.reset()
    workers = set(psutil.Process().children(recursive=True)) - before
    sizes = [worker.memory_full_info() for worker in workers]
    resident = [size.rss / 2**20 for size in sizes]
    unshared = [size.uss / 2**20 for size in sizes]
    return env, [statistics.median(resident), statistics.median(unshared), sum(unshared)]


def _parallel_py_environment() -> Any:
    from tf_agents.environments import ParallelPyEnvironment
    from tf_agents.system import multiprocessing as tf_multiprocessing

    from .gymnasium_peer import GymnasiumAdapter

    tf_multiprocessing.enable_interactive_mode()
    return ParallelPyEnvironment([lambda: GymnasiumAdapter(NAME)] * COPIES, start_serially=False)


def scaling(options: Options) -> Iterator[Row]:
    for config in _SCALED:
        few = config.num_envs or 1
        configs = config.replace(num_envs=10 * few), config
        with contextlib.ExitStack() as stack:
            envs = [stack.enter_context(load(each, api="dm_env")) for each in configs]
            times = race([_stepper(env) for env in envs], 0, steps=251, turns=9)
        sizes = [in_a_fresh_process(_unshared_mebibytes, each) for each in configs]
        for what, unit, (ten, fewest) in (("time", "us a step", times), ("memory", "MiB", sizes)):
            case = f"{config.backend} x {10 * few}, {what}"
            yield Row(case, f"{few} copies", unit, ten, fewest, at_most=10)


def _stepper(env: Any) -> Callable[[int], float]:
    return stepper(env.step, (env.num_envs, ACTIONS))


def _unshared_mebibytes(config: EnvConfig) -> float:
    with load(config, api="dm_env") as env:
        _stepper(env)(100)
        processes = [psutil.Process(), *psutil.Process().children()]
        return sum(process.memory_full_info().uss for process in processes) / 2**20
