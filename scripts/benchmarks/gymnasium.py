"""Gymnasium's ids on the Gymnasium face: against `gymnasium.make`, and against EnvPool."""

from collections.abc import Iterator
from typing import Any

import gymnasium

from ...envs.loaders import load
from ...envs.mujoco import log_warnings
from .envpool import envpool
from .measuring import THREADS, Options, Row, gymnasium_stepper, race, with_mean

MUJOCO = ("HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5", "Humanoid-v5")
CLASSIC = ("CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCar-v0")


def gym(options: Options) -> Iterator[Row]:
    log_warnings()  # or the peers would drop a MUJOCO_LOG.TXT
    yield from with_mean((_one(name, name, options) for name in MUJOCO), 1.4)
    yield from with_mean((_one(name, name, options) for name in CLASSIC), 1)
    general = _one(lambda: gymnasium.make("CartPole-v1"), "CartPole-v1", options)
    yield general._replace(case="CartPole from a factory", at_least=0.5)


def _one(source: Any, name: str, options: Options) -> Row:
    with load(source, api="gymnasium", seed=0) as ours, gymnasium.make(name) as stock:
        times = race(map(gymnasium_stepper, (ours, stock)), options.seconds, turns=15)
    return Row(name, "gymnasium.make", "us a step", times[0], times[1])


def gym_envpool(options: Options) -> Iterator[Row]:
    yield from with_mean((_pool(name, 32, options) for name in MUJOCO), 1.15)
    yield from with_mean((_pool(name, 256, options) for name in CLASSIC), 1.5)


def _pool(name: str, copies: int, options: Options) -> Row:
    with (
        load(name, api="gymnasium", num_envs=copies, num_workers=THREADS, seed=0) as ours,
        envpool(options, name, num_envs=copies) as theirs,
    ):
        times = race([gymnasium_stepper(ours), theirs], 2 * options.seconds, turns=15)
    return Row(f"{name} x {copies}", "EnvPool", "us a step", times[0], times[1])
