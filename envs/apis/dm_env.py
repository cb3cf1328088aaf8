"""The environments and pools that have dm_env's API."""

import functools
from collections import OrderedDict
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
    """One environment, as a `dm_env.Environment`.

    Examples:
        >>> import envpair
        >>> env = envpair.load("dm-cartpole-balance", api="dm_env", seed=0)
        >>> env.reset().first(), env.step([0.0]).mid()
        (True, True)
    """

    def reset(self, seed: Seed = None, options: dict[str, Any] | None = None) -> dm_env.TimeStep:
        """Starts an episode, and returns its first time step.

        Args:
            seed: The seed of this episode and the later ones. By default the streams go on.
            options: They are passed on to the simulator.
        """
        return self._time_step(self._core.reset_alone(seed, options))

    def step(self, action: Nest) -> dm_env.TimeStep:
        """Takes an action, and returns the time step. After a last step, it starts an episode.

        Args:
            action: An action that fits `action_spec`.

        Raises:
            ValueError: The action does not fit the spec.
        """
        return self._time_step(self._core.step_alone(action))

    def _time_step(self, transition: Transition) -> dm_env.TimeStep:
        step_type, reward, discount, observation, _ = transition
        if type(observation) is dict:
            observation = OrderedDict(observation)
        if step_type == FIRST:
            return dm_env.restart(observation)
        numbers = np.float64(reward), np.float64(discount * self._discount)
        return dm_env.TimeStep(_STEP_TYPES[step_type], *numbers, observation)


class DmPool(PoolFace, _Dm):
    """A pool with batched time steps. A FIRST row has reward 0 and discount 1, not None.

    Examples:
        >>> import envpair
        >>> pool = envpair.load("CartPole-v1", api="dm_env", num_envs=2)
        >>> pool.reset().reward.tolist(), pool.step([0, 1]).reward.tolist()
        ([0.0, 0.0], [1.0, 1.0])
    """

    def reset(self, seed: Seed = None, options: dict[str, Any] | None = None) -> dm_env.TimeStep:
        """Starts an episode in every copy, and returns a time step with a row for each.

        Args:
            seed: One for the pool, or a list with one for each copy; by default the streams go on.
            options: They are passed on to the simulators.
        """
        return self._after_step(self._core.reset(seed, options))

    def step(self, action: Nest) -> dm_env.TimeStep:
        """Steps every copy, and returns a time step with a row for each.

        A copy whose last step ended an episode ignores its action, and starts the next.

        Args:
            action: A row for each copy.

        Raises:
            ValueError: An action does not fit the spec.
        """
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
