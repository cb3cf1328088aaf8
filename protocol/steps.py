"""The steps of many copies at once, and the stages that change them."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space

from . import FIRST, MID, nests
from .infos import join as join_infos

Row = tuple[int, float, float, Any, dict[str, Any]]  # a step of one copy, with no leading axis

_GOING_ON = bytes([FIRST, MID])


class Step(NamedTuple):
    """A row for each of `ids`. The arrays are new, and the rows of failed copies mean nothing."""

    ids: np.ndarray
    step_type: np.ndarray  # int8
    reward: np.ndarray
    discount: np.ndarray  # the source's own: the config's factor would hide a termination's 0
    observation: Any
    infos: Any  # a list of dicts, or a table that reads like one
    errors: dict[int, BaseException]
    final: "Step | None" = None  # the last steps of the rows that have started anew at once

    @classmethod
    def empty(cls, space: Space[Any], ids: np.ndarray) -> "Step":
        rows = len(ids)
        numbers = np.zeros(rows, np.int8), np.zeros(rows), np.ones(rows)
        return cls(ids, *numbers, nests.empty(space, rows), [{} for _ in range(rows)], {})

    def ends_an_episode(self) -> bool:
        return bool(self.step_type.tobytes().translate(None, _GOING_ON))  # NumPy's any() is slower

    def row(self, space: Space[Any]) -> Row:
        """The only one."""
        observation = nests.take(space, self.observation, (0, ...), OrderedDict)
        numbers = self.step_type.item(), self.reward.item(), self.discount.item()
        return *numbers, observation, self.infos[0]

    @classmethod
    def of_row(cls, space: Space[Any], row: Row) -> "Step":
        step_type, reward, discount, observation, info = row
        numbers = np.array([step_type], np.int8), np.array([reward]), np.array([discount])
        batch = nests.map_values(lambda _, array: array[None], space, observation)
        return cls(np.arange(1), *numbers, batch, [info], {})

    def scaled_discount(self, factor: float) -> np.ndarray:
        return np.where(self.step_type == FIRST, 1.0, self.discount * factor)

    def take(self, space: Space[Any], rows: Any) -> "Step":
        ids, step_type, reward, discount = (array[rows] for array in self[:4])
        observation = nests.take(space, self.observation, rows)
        return Step(
            ids, step_type, reward, discount, observation, [self.infos[r] for r in rows], {}
        )

    @classmethod
    def join(cls, space: Space[Any], steps: Sequence["Step"]) -> "Step":
        """The rows of all the steps, by rising copy."""
        ids, step_type, reward, discount = (np.concatenate(c) for c in zip(*(s[:4] for s in steps)))
        observation = nests.map_values(
            lambda _, *parts: np.concatenate(parts), space, *(step.observation for step in steps)
        )
        infos = join_infos([step.infos for step in steps])
        errors = {i: error for step in steps for i, error in step.errors.items()}
        joined = cls(ids, step_type, reward, discount, observation, infos, errors)
        listed = ids.tolist()
        if listed == sorted(listed):
            return joined
        return joined.take(space, np.argsort(ids))._replace(errors=errors)


class Stage:
    """A change to the steps of many copies. Most change only the observation."""

    space: Space[Any]  # of one copy's observation, afterwards
    takes_rows = False

    def __call__(self, observation: Any, ids: np.ndarray, first: np.ndarray) -> Any:
        """Row i belongs to copy `ids[i]`, and starts an episode if `first[i]`."""
        return observation

    def apply(self, step: Step) -> Step:
        return step._replace(observation=self(step.observation, step.ids, step.step_type == FIRST))

    def apply_one(self, row: Row) -> Row:
        """If `takes_rows`: the same for an unbatched environment, without the arrays of a Step."""
        raise NotImplementedError

    def restart(self) -> None:
        """Is told that the user resets all copies."""

    def reseed(self, copy: int) -> None:
        """Is told that a copy's next episode starts from a seed."""

    def get_state(self) -> Any:
        return None

    def set_state(self, state: Any) -> None:
        """Restores what `get_state` gave."""
