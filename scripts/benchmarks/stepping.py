"""Stepping from state: against the stock TF-Agents stack, and against EnvPool."""

import contextlib
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from ...envs.loaders import load
from .measuring import TASKS, Options, Row, race, stepper, with_mean

COPIES, THREADS = 32, 2
EPISODE = 1000  # control steps; a turn is a whole episode, so both sides meet the same states


def state(options: Options) -> Iterator[Row]:
    return with_mean((_one_state(task, repeat) for task, repeat in TASKS.items()), 8)


def _one_state(task: str, repeat: int) -> Row:
    with load(f"dm-{task}", action_repeat=repeat, seed=0) as ours:
        from tf_agents.environments import suite_dm_control, wrappers

        stock = suite_dm_control.load(*task.split("-"), task_kwargs={"random": 0})
        stock = wrappers.FlattenObservationsWrapper(wrappers.ActionRepeat(stock, repeat))
        contenders = [stepper(env.step, ours.action_spec().shape) for env in (ours, stock)]
        our_time, stock_time = race(contenders, 0, EPISODE // repeat + 1, turns=15)
    return Row(task, "stock TF-Agents", "us a step", our_time, stock_time)


def envpool(options: Options) -> Iterator[Row]:
    return with_mean((_one_envpool(task, repeat, options) for task, repeat in TASKS.items()), 1.25)


def _one_envpool(task: str, repeat: int, options: Options) -> Row:
    pool = {"num_envs": COPIES, "num_workers": THREADS, "backend": "native"}
    with (
        load(f"dm-{task}", api="dm_env", action_repeat=repeat, seed=0, **pool) as env,
        _peer(task, repeat, options) as theirs,
    ):
        ours = stepper(env.step, (COPIES, *env.action_spec().shape))
        times = race([ours, theirs], 0, EPISODE // repeat)
    ours_us, theirs_us = (time / COPIES / repeat for time in times)
    return Row(task, "EnvPool", "us a control step", ours_us, theirs_us)


@contextlib.contextmanager
def _peer(task: str, repeat: int, options: Options) -> Iterator[Callable[[int], float]]:
    name = task.title().replace("-", "") + "-v1"
    script = Path(__file__).with_name("envpool_peer.py")
    command = [
        str(options.envpool_python),
        "-I",
        str(script),
        name,
        *map(str, (COPIES, THREADS, repeat)),
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as peer:

        def answer() -> str:
            assert peer.stdout
            if reply := peer.stdout.readline():
                return reply
            raise RuntimeError(
                f"EnvPool does not run in {options.envpool_python}. Install it there."
            )

        def run(steps: int) -> float:
            print(steps, file=peer.stdin, flush=True)
            return float(answer())

        answer()
        yield run
