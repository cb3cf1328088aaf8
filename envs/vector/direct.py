"""Calling users' Gymnasium environments directly, where no layer has anything to add.

Such a copy has only its own global streams and a time limit around it. Going through those layers
for each copy would cost a third of a cheap simulator's step, so here they act once for the batch.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...protocol import MID, Nest
from ...protocol.adapters import Adapter, gymnasium_outcome
from ...protocol.steps import Errors, Start, Transition
from ...wrappers.global_streams import GlobalStreams, Streams, TakingTurns
from ...wrappers.time_limit import TimeLimit
from .copies import Copy
from .stepping import NO_STEP

_FAILED: Transition = *NO_STEP, None, {}
# What a step needs of a copy: its environment, streams, time limit, clock and most steps.
_Parts = tuple[Any, Streams, TimeLimit, memoryview, int | None]


class Direct:
    """Steps copies as their layers would. It does not copy the observations and infos."""

    def __init__(self, copies: Mapping[int, Copy]) -> None:
        self._copies = copies
        self._parts = {i: _parts_of(copy) for i, copy in copies.items()}
        self._turns = TakingTurns()

    @staticmethod
    def suits(copy: Copy) -> bool:
        """Whether a copy is no more than a Gymnasium environment, streams and a time limit."""
        source = copy.layers[0]
        layers: list[Any] = copy.layers[1:]
        if not (isinstance(source, Adapter) and source.is_plain_gymnasium):
            return False
        if list(map(type, layers)) != [GlobalStreams, TimeLimit]:
            return False
        is_bare = copy.layout.space is source.channels["state"]
        return is_bare and not layers[0].streams.is_eager

    def run(
        self, actions: np.ndarray, starts: Mapping[int, Start], errors: Errors
    ) -> list[Transition]:
        """Steps each copy with its row of `actions`, or resets it if it is in `starts`.

        What a copy raises goes to `errors`.
        """
        first_steps = {i: self._reset(i, start, errors) for i, start in starts.items()}
        rows = zip(self._parts, actions.copy())  # some environments change their action in place
        return self._turns.run(self._step_each, rows, first_steps, errors)

    def step_alone(self, action: Nest) -> Transition:
        """Steps copy 0, and raises what it raises. It may change `action`."""
        env, streams, time_limit, clock, most_steps = self._parts[0]
        observation, reward, terminated, truncated, info = streams.run(env.step, action)
        elapsed = clock[0] + 1
        if terminated or truncated or elapsed == most_steps or type(reward) is not float:
            outcome = time_limit.counted(gymnasium_outcome(reward, terminated, truncated))
            return *outcome, observation, info
        clock[0] = elapsed
        return MID, reward, 1.0, observation, info

    def _reset(self, i: int, start: Start, errors: Errors) -> Transition:
        copy = self._copies[i]
        try:
            copy.reset(*start)
        except Exception as error:
            errors[i] = error
            return _FAILED
        return *NO_STEP, copy.observe(), copy.info()

    def _step_each(
        self,
        actions: Iterable[tuple[int, Nest]],
        first_steps: Mapping[int, Transition],
        errors: Errors,
    ) -> list[Transition]:
        turns = self._turns
        parts = self._parts
        transitions = []
        for i, action in actions:
            if i in first_steps:
                transitions.append(first_steps[i])
                continue
            env, turns.streams, time_limit, clock, most_steps = parts[i]
            try:
                observation, reward, terminated, truncated, info = env.step(action)
                elapsed = clock[0] + 1
                if terminated or truncated or elapsed == most_steps or type(reward) is not float:
                    outcome = time_limit.counted(gymnasium_outcome(reward, terminated, truncated))
                    transitions.append((*outcome, observation, info))
                else:
                    clock[0] = elapsed
                    transitions.append((MID, reward, 1.0, observation, info))
            except Exception as error:
                errors[i] = error
                transitions.append(_FAILED)
            if turns.has_drawn:
                turns.put_away()
        return transitions


def _parts_of(copy: Copy) -> _Parts:
    layers: list[Any] = copy.layers
    source, global_streams, time_limit = layers
    streams = global_streams.streams
    return source.env, streams, time_limit, time_limit.clock, time_limit.max_episode_steps
