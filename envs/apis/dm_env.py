"""The dm_env face."""

import functools
from typing import Any

import dm_env
import numpy as np

from ...protocol import FIRST, Nest, Spec, specs
from ...protocol.steps import Step, Transition
from ..core.environment import Seed
from .face import Face, Filming, PoolFace

_STEP_TYPES = tuple(dm_env.StepType)

MYPY = False
if MYPY:  # dm_env has no types, and an untyped base would let any misspelt method pass

    class _Base:
        def reward_spec(self) -> Spec: ...
        def discount_spec(self) -> Spec: ...

else:
    _Base = dm_env.Environment


class _Dm(Face, _Base):
    _api = "dm_env"

    @functools.cached_property
    def _specs(self) -> tuple[Any, Any]:
        spaces = self._core.observation_space, self._core.action_space
        return specs.to_spec(spaces[0], "observation"), specs.to_spec(spaces[1], "action")

    def observation_spec(self) -> Spec:
        """Returns the nest of specs of one copy's observation."""
        return self._specs[0]

    def action_spec(self) -> Spec:
        """Returns the nest of specs of one copy's action."""
        return self._specs[1]

    def render(self) -> np.ndarray:
        """Returns a uint8 picture at `render_size`, or one for each copy of a pool."""
        return self._frames()


class DmEnv(_Dm):
    """One environment, as a `dm_env.Environment`."""

    def reset(self, seed: Seed = None, options: dict[str, Any] | None = None) -> dm_env.TimeStep:
        """Starts an episode: from `seed` if given, and with `options` for the source."""
        step = self._core.reset(seed, options)
        return self._time_step(step.transition(self._core.observation_space))

    def step(self, action: Nest) -> dm_env.TimeStep:
        """Takes an action, or starts an episode after the last. A bad action is a ValueError."""
        return self._time_step(self._core.step_alone(action))

    def _time_step(self, transition: Transition) -> dm_env.TimeStep:
        step_type, reward, discount, observation, _ = transition
        if step_type == FIRST:
            return dm_env.restart(observation)
        numbers = np.float64(reward), np.float64(discount * self._discount)
        return dm_env.TimeStep(_STEP_TYPES[step_type], *numbers, observation)


class DmPool(PoolFace, _Dm):
    """A pool with batched time steps. A FIRST row has reward 0 and discount 1, not None."""

    def reset(self, seed: Seed = None, options: dict[str, Any] | None = None) -> dm_env.TimeStep:
        """Starts an episode in every copy, with `options` for the sources.

        `seed` is one for all, or a list with one for each.
        """
        return self._after_step(self._core.reset(seed, options))

    def step(self, action: Nest) -> dm_env.TimeStep:
        """Takes a row of actions for each copy. A bad one is a ValueError."""
        return self._after_step(self._core.step(action))

    def _after_step(self, step: Step) -> dm_env.TimeStep:
        discount = step.scaled_discount(self._discount)
        return dm_env.TimeStep(
            step.step_type.astype(np.int32), step.reward, discount, step.observation
        )


class DmEvalEnv(DmEnv, Filming):
    """A `DmEnv` with the video calls."""


class DmEvalPool(DmPool, Filming):
    """A `DmPool` with the video calls."""
