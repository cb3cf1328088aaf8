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
_TURNS = 41


class Pole(CartPoleEnv):
    """CartPole as a user's class."""


class PoleImage(Pole):
    """CartPole that observes a dict with a 64 x 64 image, and gives a small info."""

    def __init__(self) -> None:
        super().__init__()
        image = spaces.Box(0, 255, (64, 64, 3), np.uint8)
        self.observation_space: Any = spaces.Dict(image=image, state=self.observation_space)
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        state, _ = super().reset(seed=seed)
        self._steps = 0
        return self._observe(state), {"steps": 0}

    def step(self, action: Any) -> Any:
        state, reward, terminated, truncated, _ = super().step(action)
        self._steps += 1
        return self._observe(state), reward, terminated, truncated, {"steps": self._steps}

    def _observe(self, state: np.ndarray) -> dict[str, np.ndarray]:
        return {"image": np.full((64, 64, 3), self._steps % 256, np.uint8), "state": state}


def own(options: Options) -> Iterator[Row]:
    """Measures each class in a serial pool, on the default back end, and alone."""
    for kind in (Pole, PoleImage):
        yield _pool(kind, "serial", 0.9, options)
        yield _pool(kind, "auto", 1.3, options)
        with load(kind, api="gymnasium", seed=0) as ours:
            times = race(map(gymnasium_stepper, (ours, kind())), options.seconds, turns=_TURNS)
        yield Row(kind.__name__, "the bare environment", "us a step", times[0], times[1], 0.5)


def _pool(kind: Callable[[], Any], backend: Any, at_least: float, options: Options) -> Row:
    theirs = gymnasium.vector.SyncVectorEnv([kind] * _COPIES)
    with load(
        kind, api="gymnasium", num_envs=_COPIES, num_workers=THREADS, backend=backend, seed=0
    ) as ours:
        times = race(map(gymnasium_stepper, (ours, theirs)), options.seconds, turns=_TURNS)
    case = f"{kind.__name__} x {_COPIES}, {backend}"
    return Row(case, "SyncVectorEnv", "us a step", times[0], times[1], at_least)
