"""Cheap environments of a user's own, which have no kernel: against Gymnasium's plainest ways."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv

from ...envs.loaders import load
from .measuring import THREADS, Options, Row, gymnasium_stepper, race

_COPIES = 64


class Pole(CartPoleEnv):
    """CartPole as a user's class."""


class Picture(gymnasium.Env[Any, Any]):
    """Observes a dict with a 64 x 64 image, gives a small info, and does next to no work."""

    def __init__(self) -> None:
        image = spaces.Box(0, 255, (64, 64, 3), np.uint8)
        self.observation_space = spaces.Dict(image=image, place=spaces.Box(-1, 1, (2,)))
        self.action_space = spaces.Discrete(2)
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self._steps = 0
        return self._observe(), {"steps": 0}

    def step(self, action: Any) -> Any:
        self._steps += 1
        return self._observe(), 1.0, self._steps == 100, False, {"steps": self._steps}

    def _observe(self) -> dict[str, np.ndarray]:
        image = np.full((64, 64, 3), self._steps, np.uint8)
        return {"image": image, "place": self.np_random.random(2, np.float32)}


def own(options: Options) -> Iterator[Row]:
    for kind in (Pole, Picture):
        yield _pool(kind, "serial", 0.9, options)
        yield _pool(kind, "auto", 1.3, options)
        with load(kind, api="gymnasium", seed=0) as ours:
            times = race(map(gymnasium_stepper, (ours, kind())), options.seconds, turns=15)
        yield Row(kind.__name__, "the bare environment", "us a step", times[0], times[1], 0.5)


def _pool(kind: Callable[[], Any], backend: Any, at_least: float, options: Options) -> Row:
    theirs = gymnasium.vector.SyncVectorEnv([kind] * _COPIES)
    with load(
        kind, api="gymnasium", num_envs=_COPIES, num_workers=THREADS, backend=backend, seed=0
    ) as ours:
        times = race(map(gymnasium_stepper, (ours, theirs)), options.seconds, turns=15)
    case = f"{kind.__name__} x {_COPIES}, {backend}"
    return Row(case, "SyncVectorEnv", "us a step", times[0], times[1], at_least)
