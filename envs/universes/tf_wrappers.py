"""TF-Agents' own wrappers, around a whole copy of any source."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...foreign import chains, tf_agents
from ...protocol import (
    FIRST,
    LAST,
    Layer,
    Nest,
    Options,
    Outcome,
    Source,
    Spec,
    State,
    nests,
    specs,
)
from ...protocol.tf_agents import PyEnvironment, TimeStep, to_spec
from ...wrappers.layout import Layout
from .. import attributes


class _Inner(PyEnvironment):
    def __init__(self, source: Source, layout: Layout) -> None:
        super().__init__()
        self._source = source
        self._layout = layout
        self.start: tuple[int | None, Options] = None, None
        self.outcome: Outcome = FIRST, 0.0, 1.0

    @functools.cached_property
    def _specs(self) -> tuple[Any, Any]:
        return to_spec(self._layout.space, "observation"), to_spec(
            self._source.action_space, "action"
        )

    def observation_spec(self) -> Spec:
        return self._specs[0]

    def action_spec(self) -> Spec:
        return self._specs[1]

    def get_info(self) -> Any:
        return self._source.info()

    def _reset(self) -> TimeStep:
        start = self.start
        self.start = (None, None)
        self._source.reset(*start)
        return self._time_step((FIRST, 0.0, 1.0))

    def _step(self, action: Nest) -> TimeStep:
        action = nests.map_values(
            lambda _, value: np.asarray(value)[()], self._source.action_space, action
        )
        return self._time_step(self._source.advance(action))

    def _time_step(self, outcome: Outcome) -> TimeStep:
        self.outcome = outcome
        seen = self._layout.assemble(self._source.observe)
        observation = nests.map_values(
            lambda leaf, value: np.array(value, leaf.dtype), self._layout.space, seen
        )
        numbers = (np.array(number, np.float32) for number in outcome[1:])
        return TimeStep(np.array(min(outcome[0], LAST), np.int32), *numbers, observation)


class TFAgentsWrappers(Layer):
    """TF-Agents' wrappers around a copy.

    They see agent steps, the time limit and the whole observation, which becomes "state".
    """

    def __init__(
        self, source: Source, layout: Layout, wrappers: Sequence[Callable[[Any], Any]]
    ) -> None:
        super().__init__(source)
        self._inner = _Inner(source, layout)
        self._env: Any = self._inner
        for wrap in wrappers:
            self._env = wrap(self._env)
        self.wrappers = chains.chain(self._env)[:-1]  # whose attributes users reach
        self.channels = {"state": specs.to_space(self._env.observation_spec())}
        self.action_space = specs.to_space(self._env.action_spec())

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        self._inner.start = seed, options
        self._env.reset()

    def advance(self, action: Nest) -> Outcome:
        action = nests.map_values(
            lambda leaf, value: np.asarray(value, leaf.dtype), self.action_space, action
        )
        step = self._env.step(specs.shaped_like(self._env.action_spec(), action))
        step_type, reward, _ = self._inner.outcome
        if not (step_type > LAST and step.is_last()):  # TF-Agents lacks our other endings
            step_type = int(step.step_type)
        if np.float32(reward) != step.reward:  # otherwise ours has more digits
            reward = float(step.reward)
        return step_type, reward, float(step.discount)

    def observe(self, channel: str) -> Nest:
        return self._env.current_time_step().observation

    def get_state(self) -> State:
        saved = attributes.save(self.wrappers, skip=chains.INNER)
        return self.source.get_state() | {"tf_agents": saved}

    def set_state(self, state: State) -> None:
        self.source.set_state(state)
        attributes.restore(self.wrappers, state["tf_agents"])
        setattr(self._inner, tf_agents.CURRENT, self._env.current_time_step())  # or it would reset
