"""What the wrapper classes share: a PyEnvironment around another."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space

from ..foreign import chains
from ..protocol import Layer, Nest, Source, Spec, State, nests
from ..protocol.steps import Stage, Step
from ..protocol.tf_agents import (
    BasePyEnvironment,
    PyEnvironment,
    PyEnvironmentSource,
    TimeStep,
    is_batched,
    to_spec,
)


class Shell(BasePyEnvironment):
    """A PyEnvironment around another, with one layer or one stage between them.

    Public attributes that it lacks are read from, and written to, whatever inside owns them.
    """

    def __init__(self, env: Any) -> None:
        self._env = env
        self._inner = PyEnvironmentSource(env)
        self._layer: Source = self._inner
        self._make_stage: Callable[[Space[Any]], Stage] | None = None

    @functools.cached_property
    def _stage(self) -> Stage | None:
        return self._make_stage and self._make_stage(self._inner.channels["state"])

    def _use_stage(self, make: Callable[[Space[Any]], Stage]) -> None:
        """Adds the stage that `make(observation space)` returns.

        A bare mock has no space until its first reset, so the stage is made then.
        """
        self._make_stage = make
        if self._inner.has_spec:
            self._stage = make(self._inner.channels["state"])

    def _use_layer(self, layer: Layer) -> None:
        if is_batched(self._env):
            raise ValueError(
                f"{type(self).__name__} needs an unbatched environment, as the copies of a batch "
                "end at different steps. Wrap each copy, or use envpair.load's fields."
            )
        self._layer = layer

    @property
    def _copies(self) -> int:
        return self._env.batch_size if is_batched(self._env) else 1

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> TimeStep:
        """Starts an episode. `seed` and `options` go to the wrapped environment."""
        if seed is not None:
            self._env.seed(seed)
        self._layer.reset(None, options)
        self._current_time_step = self._staged(self._inner.time_step, starts=True)
        return self._current_time_step

    def step(self, action: Nest) -> TimeStep:
        if self._must_reset():
            return self.reset()
        step_type, reward, _ = self._layer.advance(action)
        inner = self._inner.time_step
        if self._layer is not self._inner:
            numbers = np.array(step_type, np.int32), np.array(reward, np.float32)
            inner = TimeStep(*numbers, inner.discount, inner.observation)
        self._current_time_step = self._staged(inner, starts=False)
        return self._current_time_step

    def _must_reset(self) -> bool:
        return self._current_time_step is None

    def _staged(self, time_step: Any, starts: bool) -> Any:
        if self._stage is None:
            return time_step
        space = self._inner.channels["state"]
        batched = is_batched(self._env)
        batch = nests.map_values(
            lambda leaf, value: np.array(value if batched else [value], leaf.dtype),
            space,
            time_step.observation,
        )
        ids = np.arange(self._copies)
        kinds = np.reshape(time_step.step_type, -1) * (not starts)
        step = Step(
            ids, kinds.astype(np.int8), np.zeros(len(ids)), np.ones(len(ids)), batch, [], {}
        )
        self._stage.apply(step)
        if not batched:
            step.observation = nests.take(self._space, step.observation, (0, ...))
        return time_step._replace(observation=step.observation)

    @property
    def _space(self) -> Space[Any]:
        assert self._stage and self._stage.space is not None
        return self._stage.space

    def observation_spec(self) -> Spec:
        if self._stage is None:
            return self._env.observation_spec()
        return to_spec(self._space, "observation")

    def action_spec(self) -> Spec:
        return self._env.action_spec()

    def reward_spec(self) -> Spec:
        return self._env.reward_spec()

    def discount_spec(self) -> Spec:
        return self._env.discount_spec()

    def time_step_spec(self) -> TimeStep:
        from tf_agents.trajectories.time_step import time_step_spec

        reward = self.reward_spec() if isinstance(self._env, PyEnvironment) else None
        return time_step_spec(self.observation_spec(), reward)

    @property
    def batched(self) -> bool:
        return is_batched(self._env)

    @property
    def batch_size(self) -> int | None:
        return self._copies if self.batched else None

    def wrapped_env(self) -> Any:
        """Returns the environment inside."""
        return self._env

    def render(self, mode: str = "rgb_array") -> Any:
        return self._env.render(mode)

    def seed(self, seed: int) -> Any:
        return self._env.seed(seed)

    def get_info(self) -> Any:
        return self._env.get_info()

    def get_state(self) -> State:
        stage = self._stage and self._stage.get_state()
        return self._layer.get_state() | {"stage": stage, "time_step": self._current_time_step}

    def set_state(self, state: State) -> None:
        self._layer.set_state(state)
        if self._stage:
            self._stage.set_state(state["stage"])
        self._current_time_step = state["time_step"]

    def close(self) -> None:
        self._env.close()

    def _owner(self, name: str) -> Any:
        return chains.owner(chains.chain(self._env), name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        if name in _PAST_THE_WRAPPER and self.batched:
            raise AttributeError(
                f"{name} would bypass {type(self).__name__}. Use envpair.load's fields on a pool."
            )
        return getattr(self._env, name)

    def __setattr__(self, name: str, value: object) -> None:
        ours = name.startswith("_") or hasattr(type(self), name) or name in vars(self)
        owner = None if ours else self._owner(name)
        if owner is None:
            super().__setattr__(name, value)
        else:
            setattr(owner, name, value)


_PAST_THE_WRAPPER = ("send", "recv", "reset_envs")
