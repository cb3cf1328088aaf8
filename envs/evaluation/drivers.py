"""Stepping an environment of envpair's through whatever wrappers a user has put around it."""

import abc
import contextlib
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from ...foreign import chains
from ...foreign.python import loaded_class
from ...protocol import FIRST, LAST, MID, Nest
from ...protocol.steps import Step
from ..apis import core_of, translators_of
from ..apis.face import Face

# The attribute that stops a wrapper's running statistics, and the value that does so.
_STATISTICS = {
    ("stable_baselines3.common.vec_env", "VecNormalize"): ("training", False),
    ("gymnasium.wrappers", "NormalizeObservation"): ("update_running_mean", False),
    ("gymnasium.wrappers", "NormalizeReward"): ("update_running_mean", False),
    ("gymnasium.wrappers.vector", "NormalizeObservation"): ("update_running_mean", False),
    ("gymnasium.wrappers.vector", "NormalizeReward"): ("update_running_mean", False),
}


class Driver(abc.ABC):
    """Steps an environment through its own API, and resets it where that API asks for it.

    Attributes:
        observation: The latest, as the outermost wrapper gives it.
        result: All that the last call of a public driver has given.
        batch_size: None for one unbatched environment.
    """

    observation: Nest
    result: Any

    def __init__(self, env: Any, batch_size: int | None) -> None:
        self._env = env
        self.batch_size = batch_size

    @abc.abstractmethod
    def reset(self) -> None: ...

    @abc.abstractmethod
    def step(self, action: Nest) -> None: ...

    @abc.abstractmethod
    def go_on(self) -> bool:
        """Starts the episodes that the environment does not start itself. Returns whether any."""

    @abc.abstractmethod
    def numbers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the step types, rewards and discounts that go with `observation`, as rows."""


class _Bare(Driver):
    """The driver for an environment with no wrappers.

    It steps the core, and spares the face's work on the infos.
    """

    def __init__(self, face: Any) -> None:
        self._core = core_of(face)
        is_batch = self._core.batched or isinstance(face, _vec_env())
        super().__init__(face, len(self._core.ids) if is_batch else None)
        self._observed, self._taken = translators_of(face)

    def reset(self) -> None:
        self._see(self._core.reset())

    def step(self, action: Nest) -> None:
        self._see(self._core.step(self._taken(action)))

    def go_on(self) -> bool:
        core = self._core
        restarts_itself = self._step.final or (core.batched and core.autoreset_mode != "disabled")
        if restarts_itself or not self._step.ends_an_episode():
            return False
        ended = self._step.ended().nonzero()[0]
        core.reset(env_ids=ended if core.batched else None)
        self._see(core.latest.step())  # type: ignore[arg-type]
        return True

    def _see(self, step: Step) -> None:
        self._step = step
        self.observation = self._observed(step)

    def numbers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        step = self._step
        step_type = np.where(step.ended(), FIRST, step.step_type) if step.final else step.step_type
        return _numbers(step_type, step.reward, step.discount * self._core.config.discount)


class _TimeSteps(Driver):
    """The driver for dm_env's and TF-Agents' environments, a `TFPyEnvironment` too."""

    def reset(self) -> None:
        self._see(self._env.reset())

    def step(self, action: Nest) -> None:
        self._see(self._env.step(action))

    def go_on(self) -> bool:
        has_ended = self.batch_size in (None, 1) and np.all(self._time_step.step_type == LAST)
        if has_ended:
            self.reset()
        return bool(has_ended)

    def _see(self, time_step: Any) -> None:
        self._time_step = self.result = time_step
        self.observation = time_step.observation

    def numbers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        step_type, reward, discount, _ = self._time_step
        return _numbers(
            step_type, 0 if reward is None else reward, 1 if discount is None else discount
        )


class _Flags(Driver):
    """The driver for Gymnasium's and SB3's environments, which report endings with flags."""

    def reset(self) -> None:
        result = self.result = self._env.reset()
        self.observation = result if isinstance(self._env, _vec_env()) else result[0]
        self._step_type = np.full(self.batch_size or 1, FIRST)
        self._reward: Any = 0.0
        self._terminated: Any = False

    def step(self, action: Nest) -> None:
        self.result = self._env.step(action)
        self.observation, reward, *flags, _ = self.result
        self._reward, self._terminated, truncated = map(_on_host, (reward, flags[0], flags[-1]))
        ended = np.logical_or(self._terminated, truncated)
        going_on = np.where(self._step_type == LAST, FIRST, MID)
        self._step_type = np.where(
            ended, FIRST if self._mode == AutoresetMode.SAME_STEP else LAST, going_on
        )

    def go_on(self) -> bool:
        ended = self._step_type == LAST
        if ended.any() and self.batch_size is None:
            self.reset()
        elif ended.any() and self._mode == AutoresetMode.DISABLED:
            self.result = self._env.reset(options={"reset_mask": ended})
            self.observation = self.result[0]
            self._step_type = np.where(ended, FIRST, self._step_type)
        else:
            return False
        return True

    @property
    def _mode(self) -> AutoresetMode | None:
        if isinstance(self._env, _vec_env()):
            return AutoresetMode.SAME_STEP
        return self._env.metadata.get("autoreset_mode")

    def numbers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _numbers(self._step_type, self._reward, np.logical_not(self._terminated))


def layers_around(env: object) -> list[Any]:
    """Returns `env` and all that it wraps, down to what `load` gave.

    Raises TypeError if there is no such thing.
    """
    layers = [env]
    while not isinstance(layers[-1], Face):
        inner = chains.inside(layers[-1])
        if inner is None:
            raise TypeError(
                f"It takes what envpair.load gives, wrapped or bare, not a {type(env).__name__}. "
                "Load a function that makes the environment, with num_envs for several."
            )
        layers.append(inner)
    return layers


def driver_for(env: Any) -> Driver:
    return _Bare(env) if isinstance(env, Face) else public_driver_for(env)


def public_driver_for(env: Any) -> Driver:
    """Returns a driver that makes just the calls that a user would."""
    if isinstance(env, (VectorEnv, *_vec_env())):
        return _Flags(env, env.num_envs)
    if isinstance(env, gymnasium.Env):
        return _Flags(env, None)
    core = core_of(layers_around(env)[-1])
    return _TimeSteps(
        env, len(core.ids) if core.batched or getattr(env, "batched", False) else None
    )


@contextlib.contextmanager
def frozen_statistics(layers: list[Any]) -> Iterator[None]:
    """Keeps the environment and its wrappers from adding to running statistics, in the block."""
    switches = [
        (layer, *switch)
        for kind, switch in _STATISTICS.items()
        for layer in layers
        if isinstance(layer, loaded_class(*kind))
    ]
    normalizers = [layer.normalizer for layer in layers if hasattr(type(layer), "normalizer")]
    switches += [(normalizer, "frozen", True) for normalizer in normalizers if normalizer]
    with contextlib.ExitStack() as stack:
        for owner, name, value in switches:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


def _vec_env() -> tuple[type, ...]:
    return loaded_class("stable_baselines3.common.vec_env", "VecEnv")


def _on_host(values: Any) -> np.ndarray:
    """Returns a copy of an array or a tensor, as a NumPy array."""
    return np.asarray(values.cpu() if hasattr(values, "cpu") else values).copy()


def _numbers(step_type: Any, reward: Any, discount: Any) -> tuple[Any, Any, Any]:
    """Returns a step's three numbers in TF-Agents' types.

    An episode's first step has reward 0 and discount 1.
    """
    step_type = np.array(step_type, np.int32).reshape(-1)
    reward = np.where(step_type == FIRST, 0, reward).astype(np.float32)
    return step_type, reward, np.where(step_type == FIRST, 1, discount).astype(np.float32)
