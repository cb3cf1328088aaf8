"""The environments and pools that have TF-Agents' API."""

from collections import OrderedDict
from typing import Any

import numpy as np

from ...configs.errors import refusal
from ...protocol import FIRST, Nest, Spec, nests
from ...protocol.steps import Step, Transition
from ...protocol.tf_agents import BasePyEnvironment, TimeStep, to_spec
from ..core.environment import Environment, Seed
from ..recipe import Recipe
from .face import Face, Filming, PoolFace

MYPY = False
if MYPY:  # TF-Agents has no types, and an untyped base would let any misspelt method pass

    class _Base:
        def time_step_spec(self) -> Spec: ...
        def reward_spec(self) -> Spec: ...
        def discount_spec(self) -> Spec: ...
        def should_reset(self, current_time_step: Any) -> Any: ...

else:
    _Base = BasePyEnvironment


class _TFAgents(Face, _Base):
    _api = "tf_agents"

    def __init__(self, core: Environment, recipe: Recipe) -> None:
        for space in (core.observation_space, core.action_space):
            for _, leaf in nests.leaves(space):
                if not (nests.is_array(leaf) or nests.is_text(leaf)):
                    allowed = f"TF-Agents has no spec for {leaf}. Use api='gymnasium'."
                    raise refusal("api", "tf_agents", allowed)
        self._observation_spec = to_spec(core.observation_space, "observation")
        self._action_spec = to_spec(core.action_space, "action")
        super().__init__(core, recipe)

    @property
    def batched(self) -> bool:
        """Whether this is a pool."""
        return self._core.batched

    @property
    def batch_size(self) -> int | None:
        """The number of copies of a pool."""
        return self.config.num_envs

    def observation_spec(self) -> Spec:
        """Returns the nest of specs of one copy's observation."""
        return self._observation_spec

    def action_spec(self) -> Spec:
        """Returns the nest of specs of one copy's action."""
        return self._action_spec

    def reset(self, seed: Seed = None, options: dict[str, Any] | None = None) -> TimeStep:
        """Starts an episode, in every copy of a pool, and returns the first time step.

        Args:
            seed: The seed of this episode and the later ones. A pool also takes one for each copy.
            options: They are passed on to the simulator.
        """
        return self._after_step(self._core.reset(seed, options))

    def current_time_step(self) -> TimeStep:
        """Returns what the last reset or step gave. Raises ValueError before the first."""
        latest = self._core.latest.step()
        if latest is None:
            raise ValueError("There is no time step yet. Call reset() first.")
        return self._after_step(latest)

    def seed(self, seed: Seed) -> None:
        """Makes `seed` the seed of the next episode, whether a reset or a step starts that."""
        self._core.seed(seed)

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        """Returns a uint8 picture at `render_size`, or one for each copy of a pool."""
        if mode != "rgb_array":
            raise refusal("mode", mode, "envpair renders 'rgb_array'.")
        return self._frames()

    def _after_step(self, step: Step) -> TimeStep:
        raise NotImplementedError


class TFAgentsEnv(_TFAgents):
    """One environment, as a `PyEnvironment`.

    Examples:
        >>> import envpair
        >>> env = envpair.load("CartPole-v1", seed=0)
        >>> bool(env.reset().is_first()), float(env.step(0).reward)
        (True, 1.0)
    """

    def step(self, action: Nest) -> TimeStep:
        """Takes an action, and returns the time step. After a last step, it starts an episode.

        Args:
            action: An action that fits `action_spec`.

        Raises:
            ValueError: The action does not fit the spec.
        """
        return self._time_step(self._core.step_alone(action))

    def _after_step(self, step: Step) -> TimeStep:
        return self._time_step(step.transition(self._core.observation_space))

    def _time_step(self, transition: Transition) -> TimeStep:
        step_type, reward, discount, observation, _ = transition
        if type(observation) is dict:
            observation = OrderedDict(observation)
        return TimeStep(
            np.array(step_type, np.int32),
            np.array(reward, np.float32),
            np.array(1.0 if step_type == FIRST else discount * self._discount, np.float32),
            observation,
        )


class TFAgentsPool(PoolFace, _TFAgents):
    """A pool, as a batched `PyEnvironment`.

    Examples:
        >>> import envpair
        >>> pool = envpair.load("CartPole-v1", num_envs=2)
        >>> pool.batch_size, pool.reset().observation.shape
        (2, (2, 4))
    """

    def step(self, action: Nest) -> TimeStep:
        """Steps every copy, and returns a time step with a row for each.

        A copy whose last step ended an episode ignores its action, and starts the next.

        Args:
            action: A row for each copy.

        Raises:
            ValueError: An action does not fit the spec.
        """
        return self._after_step(self._core.step(action))

    def _after_step(self, step: Step) -> TimeStep:
        return TimeStep(
            step.step_type.astype(np.int32),
            step.reward.astype(np.float32),
            step.scaled_discount(self._discount).astype(np.float32),
            step.observation,
        )


class TFAgentsEvalEnv(TFAgentsEnv, Filming):
    """A `TFAgentsEnv` with the video calls."""


class TFAgentsEvalPool(TFAgentsPool, Filming):
    """A `TFAgentsPool` with the video calls."""
