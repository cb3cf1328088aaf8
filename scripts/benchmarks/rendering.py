"""Stepping with pixels: exact, fast, and with distractions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...envs.loaders import load
from .measuring import TASKS, THREADS, Contender, Options, Row, race, stepper, with_mean

COPIES = 32
SAWYERS = ("SawyerReach-v0", "SawyerPeg-v0", "SawyerShelfMT-v0")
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
    for copies, at_least in ((None, 80), (COPIES, 130)):
        rows = (_against_dm_control(task, options, num_envs=copies) for task in TASKS)
        yield from with_mean(rows, at_least)
    hard = {"difficulty": "hard", "dynamic": True}
    distracted = _against_dm_control("cheetah-run", options, distraction=hard)
    yield distracted._replace(case="dynamic hard distractions", at_least=15)
    yield from with_mean(map(_sawyer, SAWYERS), 10)


def _against_dm_control(task: str, options: Options, **fields: Any) -> Row:
    """Measures pixel steps against dm_control's.

    One environment of ours plays a whole episode in each turn. The peer takes only a few steps, as
    its frames all cost much the same.
    """
    from dm_control import suite

    stock = suite.load(*task.split("-"), task_kwargs={"random": 0})
    repeat = TASKS[task]

    def stock_step(action: np.ndarray) -> None:
        for _ in range(repeat):
            stock.step(action)
        stock.physics.render(**SIZE)

    fields |= {"action_repeat": repeat, "render_quality": "fast", "num_workers": THREADS}
    with load(f"pixels-dm-{task}", api="dm_env", seed=0, **fields) as env:
        shape = stock.action_spec().shape
        copies = env.config.num_envs
        ours = stepper(env.step, (copies, *shape) if copies else shape)
        steps = 1000 // repeat + 1 if copies is None else 25
        times = race([_scaled(ours, steps, copies or 1), stepper(stock_step, shape)], 0, 5)
    stock.physics.free()
    case = f"{task} x {copies}" if copies else task
    return Row(case, "dm_control's renderer", "us a frame", times[0], times[1])


def _scaled(contender: Contender, steps: int, frames: int) -> Contender:
    """Returns a contender that takes `steps` steps in each turn, whatever the slower side takes."""
    return lambda asked: contender(steps) * asked / steps / frames


def _sawyer(name: str) -> Row:
    with (
        load(f"pixels-{name}", api="dm_env", render_quality="fast", seed=0) as traced,
        load(f"pixels-{name}", api="dm_env", seed=0) as exact,
    ):
        ours, theirs = (stepper(env.step, env.action_spec().shape) for env in (traced, exact))
        times = race([_scaled(ours, 100, 1), theirs], 0, 5)
    return Row(name, "its exact frames", "us a frame", times[0], times[1])


def distractions(options: Options) -> Iterator[Row]:
    """Measures what distractions cost.

    A turn is a whole episode, since static distractions do their work at its start.
    """
    kinds: Any = None, {"difficulty": "hard"}, {"difficulty": "hard", "dynamic": True}
    envs = [
        load("pixels-dm-cheetah-run", api="dm_env", action_repeat=4, seed=0, distraction=kind)
        for kind in kinds
    ]
    plain, static, dynamic = race([stepper(env.step, (6,)) for env in envs], 0, 1000 // 4 + 1, 3)
    for env in envs:
        env.close()
    yield Row("static", "a plain exact step", "us a step", static, plain, at_most=1.3)
    yield Row("dynamic", "a plain exact step", "us a step", dynamic, plain, cost=True)
