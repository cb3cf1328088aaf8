"""dm_control from state: against the stock TF-Agents stack, against EnvPool, and randomised."""

import contextlib
from collections.abc import Iterator
from typing import Any

from ...envs.loaders import load
from . import envpool as peers
from .measuring import TASKS, THREADS, Options, Row, race, stepper, with_mean

COPIES = 32
EPISODE = 1000  # control steps; a turn is a whole episode, so both sides meet the same states


def state(options: Options) -> Iterator[Row]:
    return with_mean((_one_state(task, repeat) for task, repeat in TASKS.items()), 11)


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
    name = task.title().replace("-", "") + "-v1"
    with (
        _pool(task, action_repeat=repeat) as env,
        peers.envpool(options, name, "dm", repeat, num_envs=COPIES) as theirs,
    ):
        ours = stepper(env.step, (COPIES, *env.action_spec().shape))
        times = race([ours, theirs], 0, EPISODE // repeat)
    ours_us, theirs_us = (time / COPIES / repeat for time in times)
    return Row(task, "EnvPool", "us a control step", ours_us, theirs_us)


def randomize(options: Options) -> Iterator[Row]:
    tables: Any = {"body_mass": [0.8, 1.2], "geom_friction/floor": [0.5, 1.5]}, {}
    with contextlib.ExitStack() as stack:
        envs = [
            stack.enter_context(_pool("walker-walk", action_repeat=2, randomize=table))
            for table in tables
        ]
        ours, plain = race([stepper(env.step, (COPIES, 6)) for env in envs], 0, EPISODE // 2 + 1)
    yield Row(f"walker-walk x {COPIES}", "not randomised", "us a step", ours, plain, at_most=1.1)


def _pool(task: str, **fields: Any) -> Any:
    return load(f"dm-{task}", api="dm_env", num_envs=COPIES, num_workers=THREADS, seed=0, **fields)
