"""An environment that follows a script and starts no simulator."""

import copy
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space

from ..configs import rules
from ..configs.errors import refusal
from ..protocol import FIRST, LAST, MID, Nest, Spec, nests, specs
from ..protocol.tf_agents import ArraySpec, BasePyEnvironment, BoundedArraySpec, TimeStep, to_spec


class ScriptedEnvironment(BasePyEnvironment):
    """A PyEnvironment that plays the same episode again and again, and keeps the actions it got.

    For another face, load it: `envpair.load(lambda: ScriptedEnvironment(...), api="gymnasium")`.

    Examples:
        >>> env = ScriptedEnvironment(rewards=[1.0, 2.0], ending="truncation")
        >>> _ = env.reset(), env.step(0.5)
        >>> last = env.step(-0.5)
        >>> float(last.reward), float(last.discount), bool(last.is_last()), env.actions
        (2.0, 1.0, True, [0.5, -0.5])

    Args:
        rewards: One for each step.
        observations: The reset's, and one for each step. By default they count the steps.
        ending: "termination" or "truncation".
        action_spec: A spec or a Gymnasium space; by default one float in [-1, 1].

    Raises:
        ConfigError: The script does not fit together.
    """

    def __init__(
        self,
        rewards: Sequence[float],
        observations: Sequence[Any] | None = None,
        ending: str = "termination",
        action_spec: Spec = None,
    ) -> None:
        self._rewards = rules.several(rules.number(-1e38, 1e38))("rewards", rewards)
        self._truncates = (
            rules.one_of("termination", "truncation")("ending", ending) == "truncation"
        )
        steps = len(self._rewards)
        script: Any = np.arange(steps + 1.0)[:, None] if observations is None else observations
        if len(script) != steps + 1:
            raise refusal(
                "observations", script, f"give {steps + 1}: the reset's, and one a reward."
            )
        self._observation_spec = _spec_of(list(script))
        self._space = specs.to_space(self._observation_spec)
        self._observations = copy.deepcopy(script)
        if isinstance(action_spec, Space):
            action_spec = to_spec(action_spec, "action")
        self._action_spec = action_spec or BoundedArraySpec((), np.float32, -1, 1, "action")
        self._position: int | None = None
        self.actions: list[Any] = []  # of every step that did not start an episode
        self.resets = 0
        self.closed = False

    def observation_spec(self) -> Spec:
        return self._observation_spec

    def action_spec(self) -> Spec:
        return self._action_spec

    def reset(self) -> TimeStep:
        self.resets += 1
        return self._move_to(0, FIRST, 0.0, 1.0)

    def step(self, action: Nest) -> TimeStep:
        if self._position is None or self._position == len(self._rewards):
            return self.reset()
        self.actions.append(copy.deepcopy(action))
        last = self._position + 1 == len(self._rewards)
        discount = 0.0 if last and not self._truncates else 1.0
        return self._move_to(
            self._position + 1, LAST if last else MID, self._rewards[self._position], discount
        )

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        """Returns a grey square whose level is the number of steps taken."""
        return np.full((16, 16, 3), (self._position or 0) % 256, np.uint8)

    def get_state(self) -> Any:
        return self._position

    def set_state(self, state: Any) -> None:
        self._position = state

    def close(self) -> None:
        self.closed = True

    def _move_to(self, position: int, step_type: int, reward: float, discount: float) -> TimeStep:
        self._position = position
        observation = nests.map_values(
            lambda leaf, value: np.array(value, leaf.dtype),
            self._space,
            self._observations[position],
        )
        numbers = (
            np.array(step_type, np.int32),
            np.array(reward, np.float32),
            np.array(discount, np.float32),
        )
        self._current_time_step = TimeStep(*numbers, observation)
        return self._current_time_step


def _spec_of(values: list[Any]) -> Spec:
    if isinstance(values[0], Mapping):
        columns = {key: [value[key] for value in values] for key in values[0]}
        return OrderedDict((key, _spec_of(column)) for key, column in columns.items())
    if len({np.shape(value) for value in values}) > 1:
        raise refusal("observations", values, "they must all have one shape.")
    rows = np.array(values)
    return ArraySpec(
        rows.shape[1:], np.float32 if rows.dtype.kind == "f" else rows.dtype, "observation"
    )
