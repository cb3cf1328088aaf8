"""The steps of many copies at once, and the stages that change them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import ABORTED, FIRST, INTERLUDE, LAST, MID, AnySpace, Nest, Options, infos, nests
from .infos import Info, Infos

Errors = dict[int, BaseException]  # by copy
Rows = np.ndarray | slice
# The step of one copy, with no leading axis: step type, reward, discount, observation and info.
Transition = tuple[int, float, float, Nest, Info]

LAST_ARRAY = np.array(LAST, np.int8)  # NumPy takes it in half the time of a Python number
_STARTING = bytes([FIRST])
_GOING_ON = bytes([FIRST, MID])


class Start(NamedTuple):
    seed: int | None = None
    options: Options = None


PLAIN_START = Start()


@dataclass(slots=True)
class Request:
    """A request to step or reset the copies `ids`, which are in rising order.

    Attributes:
        actions: A row for each of them. It may be None if all start an episode.
        starts: A mask of the rows that start an episode instead, or None if none does.
        given: The seed and the options of each starting copy that has any, by its id.
    """

    ids: np.ndarray
    actions: Nest
    starts: np.ndarray | None
    given: Mapping[int, Start]

    def starts_by_copy(self) -> dict[int, Start]:
        if self.starts is None:
            return {}
        starts = dict.fromkeys(self.ids[self.starts].tolist(), PLAIN_START)
        starts.update(self.given)
        return starts


@dataclass(slots=True)
class Step:
    """The results of a step, with a row for each of `ids`.

    The arrays are new, and the rows of failed copies mean nothing.

    Attributes:
        step_type: int8.
        discount: The source's own, as the config's factor would hide a termination's 0.
        final: Where some rows have started anew at once: the step as it was before that, with
            the observations of just those rows.
        raw_reward: The simulator's, where a user's wrappers have made `reward` something else.
    """

    ids: np.ndarray
    step_type: np.ndarray
    reward: np.ndarray
    discount: np.ndarray
    observation: Nest
    infos: Infos
    errors: Errors
    final: "Step | None" = None
    raw_reward: np.ndarray | None = None

    def starts_an_episode(self) -> bool:
        return FIRST in self.step_type.tobytes()  # NumPy's any() is slower

    def only_starts(self) -> bool:
        return not self.step_type.tobytes().strip(_STARTING)

    def ends_an_episode(self) -> bool:
        return bool(self.step_type.tobytes().translate(None, _GOING_ON))

    def has_an_odd_ending(self) -> bool:
        """Whether a row is ABORTED or an INTERLUDE, which users must see as LAST."""
        step_types = self.step_type.tobytes()
        return ABORTED in step_types or INTERLUDE in step_types

    def ended(self) -> np.ndarray:
        return self.step_type >= LAST_ARRAY

    def scaled_discount(self, factor: float) -> np.ndarray:
        return np.where(self.step_type == FIRST, 1.0, self.discount * factor)

    def take(self, space: AnySpace, rows: np.ndarray) -> "Step":
        numbers = self.ids[rows], self.step_type[rows], self.reward[rows], self.discount[rows]
        observation = nests.take(space, self.observation, rows)
        return Step(*numbers, observation, infos.take(self.infos, rows), {})

    def transition(self, space: AnySpace) -> Transition:
        """Returns the only row. An observation with no axes stays an array."""
        observation = nests.take(space, self.observation, (0, ...))
        numbers = self.step_type.item(), self.reward.item(), self.discount.item()
        return *numbers, observation, self.infos[0]

    @classmethod
    def of_transition(cls, space: AnySpace, transition: Transition) -> "Step":
        """Returns a step whose only row, that of copy 0, is `transition`."""
        step_type, reward, discount, observation, info = transition
        return cls(
            ids=np.zeros(1, int),
            step_type=np.array([step_type], np.int8),
            reward=np.array([reward], float),
            discount=np.array([discount], float),
            observation=nests.take(space, observation, np.newaxis),
            infos=[info],
            errors={},
        )

    @classmethod
    def join(cls, space: AnySpace, steps: Sequence["Step"]) -> "Step":
        """Returns the rows of all the steps, by rising copy."""
        ids, step_type, reward, discount = (
            np.concatenate([getattr(step, name) for step in steps])
            for name in ("ids", "step_type", "reward", "discount")
        )
        observation = nests.concatenate(space, [step.observation for step in steps])
        all_infos = infos.join([step.infos for step in steps])
        joined = cls(ids, step_type, reward, discount, observation, all_infos, {})
        if (ids[1:] < ids[:-1]).any():
            joined = joined.take(space, np.argsort(ids))
        joined.errors = {i: error for step in steps for i, error in step.errors.items()}
        return joined


class Stage:
    """A wrapper for the steps of many copies at once. A subclass overrides only the calls it needs.

    Attributes:
        space: The space of one copy's observation after this stage; None if it is unchanged.
        action_space: The same, for actions.
    """

    space: AnySpace | None = None
    action_space: AnySpace | None = None

    def prepare(self, request: Request) -> None:
        """Changes a request on its way to the pool. It must not write into the `actions` array."""

    def apply(self, step: Step) -> None:
        """Changes a step on its way to the face."""

    def note_reward(self, reward: float) -> None:
        """Takes the reward of a step in mid-episode, in the place of `apply`.

        An unbatched environment calls it, to spare such a step its arrays. Only a stage that would
        leave the step as it is may have this method.
        """

    def commit(self) -> None:
        """Does work that may fail, such as a write, after the step is safely complete."""

    def restart(self) -> None:
        """Notes that the user is resetting all copies."""

    def interrupt(self, ids: Iterable[int]) -> None:
        """Notes that the episodes of the copies `ids` will not go on."""

    def get_state(self) -> Nest:
        """Returns the stage's state: dicts and tuples of arrays or lists, a row for each copy."""
        return None

    def set_state(self, state: Nest) -> None:
        """Restores what `get_state` gave."""

    def take_rows(self, state: Nest, rows: np.ndarray) -> Nest:
        """Returns the part of a state that belongs to these rows."""
        return _each_table(lambda table: _taken(table, rows), state)

    def put_rows(self, ids: np.ndarray, state: Nest) -> None:
        """Restores just these copies, from a state with a row for each of them."""

        def put(table: Nest, rows: Nest) -> Nest:
            for i, row in zip(ids.tolist(), rows):
                table[i] = row
            return table

        self.set_state(_each_table(put, self.get_state(), state))

    def remember_streams(self) -> Callable[[], None]:
        """Returns a function that puts its random streams back as they are now."""
        return lambda: None

    def forget(self, ids: Iterable[int]) -> None:
        """Notes that the copies `ids` were restored from a snapshot that lacks this stage."""

    def close(self) -> None:
        """Frees the stage's files and other resources."""


def _each_table(function: Callable[..., Nest], state: Nest, *others: Nest) -> Nest:
    if isinstance(state, dict):
        return {k: _each_table(function, state[k], *(other[k] for other in others)) for k in state}
    if isinstance(state, tuple):
        return tuple(_each_table(function, *parts) for parts in zip(state, *others))
    return None if state is None else function(state, *others)


def _taken(table: Nest, rows: np.ndarray) -> Nest:
    return [table[row] for row in rows.tolist()] if isinstance(table, list) else table[rows]


def rows_of(ids: np.ndarray, copies: int) -> Rows:
    """Returns an index that picks these copies' rows. For all copies it is a slice, for speed."""
    return _ALL if len(ids) == copies else ids


_ALL = slice(None)
