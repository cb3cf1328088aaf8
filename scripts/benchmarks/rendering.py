"""Stepping with pixels: exact, fast, and with distractions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...envs.loaders import load
from .measuring import TASKS, Options, Row, race, stepper, with_mean

SIZE = {"height": 84, "width": 84, "camera_id": 0}


def pixels(options: Options) -> Iterator[Row]:
    with load("pixels-dm-cheetah-run", action_repeat=4, seed=0) as ours:
        from tf_agents.environments import suite_dm_control, wrappers

        stock = suite_dm_control.load_pixels(
            "cheetah", "run", task_kwargs={"random": 0}, render_kwargs=SIZE
        )
        our_time, stock_time = race(
            [stepper(env.step, (6,)) for env in (ours, wrappers.ActionRepeat(stock, 4))],
            2 * options.seconds,
        )
        stock.physics.free()
    yield Row(
        "cheetah-run, repeat 4",
        "stock, every control step",
        "us a step",
        our_time,
        stock_time,
        at_least=3.2,
    )


def fast(options: Options) -> Iterator[Row]:
    errors: list[Row] = []
    yield from with_mean(
        (_one_fast(task, repeat, options, errors) for task, repeat in TASKS.items()), 4
    )
    yield from errors


def _one_fast(task: str, repeat: int, options: Options, errors: list[Row]) -> Row:
    """Both sides take the same actions from the same seed, so their frames can be compared."""
    from dm_control import suite

    stock = suite.load(*task.split("-"), task_kwargs={"random": 0})
    frames: tuple[list[Any], list[Any]] = [], []

    def stock_step(action: np.ndarray) -> None:
        for _ in range(repeat):
            if not stock.step(action).mid():
                break
        frames[1].append(stock.physics.render(**SIZE))

    with load(
        f"pixels-dm-{task}", api="dm_env", action_repeat=repeat, render_quality="fast", seed=0
    ) as env:
        steps = (lambda action: frames[0].append(env.step(action).observation), stock_step)
        ours, theirs = race(
            [stepper(step, env.action_spec().shape) for step in steps], options.seconds
        )
    stock.physics.free()
    error = float(np.abs(np.array(frames[0], np.int16) - np.array(frames[1])).mean())
    errors.append(Row(f"{task}, mean error", "the limit", "of 255", error, 1.0, at_most=1))
    return Row(task, "dm_control's renderer", "us a step", ours, theirs)


def distractions(options: Options) -> Iterator[Row]:
    """A turn is a whole episode, since static distractions do their work at its start."""
    common = {"api": "dm_env", "action_repeat": 4, "seed": 0}
    kinds = None, {"difficulty": "hard"}, {"difficulty": "hard", "dynamic": True}
    envs = [load("pixels-dm-cheetah-run", distraction=kind, **common) for kind in kinds]  # type: ignore[arg-type]
    plain, static, dynamic = race([stepper(env.step, (6,)) for env in envs], 0, 1000 // 4 + 1)
    for env in envs:
        env.close()
    yield Row("static", "a plain pixel step", "us a step", static, plain, at_most=1.3)
    yield Row("dynamic", "a plain pixel step", "us a step", dynamic, plain, cost=True)
