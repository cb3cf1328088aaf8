"""Gathering each copy's steps into episodes."""

import collections
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ... import storage
from ...configs import seeds
from ...configs.errors import Notice
from ...foreign.python import loaded_class
from ...protocol import ABORTED, INTERLUDE, LAST, AnySpace, Nest, nests
from ...protocol.steps import Request, Stage, Start, Step
from ..core import arrays
from ..core.environment import Environment
from ..vector import edits
from . import notes
from .episode import Episode, Store

Shapes = dict[str, tuple[int, ...]]  # by name, that of its first value in an episode


class _Moment(NamedTuple):
    """One reset or step of an episode. It is added whole, so Ctrl-C cannot leave half of it."""

    step_type: int
    observation: Nest
    action: Nest
    reward: float
    discount: float
    infos: dict[str, Any]
    extras: dict[str, Any]


class Wishes(NamedTuple):
    """The arguments of `record` that say what to store, and how much."""

    episodes: int | None
    infos: tuple[str, ...]
    physics: bool
    metadata: dict[str, Any]


@dataclass
class _Running:
    seed: int | None
    options: dict[str, Any] | None
    moments: list[_Moment] = field(default_factory=list)
    next_action: Nest = None
    next_extras: dict[str, Any] = field(default_factory=dict)
    info_shapes: Shapes = field(default_factory=dict)
    extra_shapes: Shapes = field(default_factory=dict)


class Recorder(Stage):
    """Writes an episode in the step that ends it, or, if the disk refuses, at the next chance."""

    def __init__(
        self, core: Environment, store: Store, unlock: Callable[[], None], wishes: Wishes
    ) -> None:
        self._wishes = wishes
        self._is_batched = core.batched
        episodes = wishes.episodes
        self._unseen = set(wishes.infos)  # in any info so far
        self._misfits: dict[str, ValueError | None] = {}  # by info; None once it has been raised
        self._copies = len(core.ids)
        self._observation_space, self._action_space = core.stages.watched_spaces
        copies = len(core.ids)
        self._calls = core.calls
        self._process = os.getpid()
        self._owed = None if episodes is None else (episodes + np.arange(copies)[::-1]) // copies
        self._mid_game: set[int] = set()  # a seed would start their game again
        self._store = store
        self._unlock = unlock
        self._running: dict[int, _Running] = {}
        self._ended: collections.deque[Episode] = collections.deque()
        self._used = {summary.seed for summary in store.summaries()}  # by earlier recordings
        self._seeds = [seeds.derive(seed, seeds.Stream.EPISODES) for seed in core.pool.seeds]
        store.begin()
        self._logs: dict[int, edits.Log] = {}

    def prepare(self, request: Request) -> None:
        """Gives each new episode a seed of its own, so that it can be replayed alone."""
        if os.getpid() != self._process:
            raise RuntimeError(
                "This process is a fork of the one that records this environment. Load an "
                "environment of its own, and record it under another id."
            )
        starts = request.starts_by_copy()
        for row, i in enumerate(request.ids.tolist()):
            is_edited = self._read_log(i, is_starting=i in starts)
            if i in starts:
                starts[i] = self._begin(i, *starts[i])
            elif running := self._running.get(i):
                running.next_action = _row(self._action_space, request.actions, row)
                if is_edited:
                    running.seed = None  # no reset leads through that edit
        request.given = {i: start for i, start in starts.items() if start != Start()}

    def annotate(self, values: dict[str, Any]) -> None:
        numbers = {name: _numbers(name, value) for name, value in values.items()}
        for name, array in numbers.items():
            if self._is_batched and array.shape[:1] != (self._copies,):
                raise ValueError(
                    f"{name} needs a row for each of {self._copies} copies, not {array.shape}."
                )
        for i, running in self._running.items():
            rows = {
                name: array[i] if self._is_batched else array for name, array in numbers.items()
            }
            for name, row in rows.items():
                _check_shape(name, row, running.extra_shapes)
            running.next_extras |= rows

    def _infos(self, step: Step, row: int, i: int) -> dict[str, Any]:
        """Returns the infos to store.

        One that cannot be stored counts as missing, and `commit` raises for it.
        """
        info = step.infos[row] if self._wishes.infos else {}
        storable = {}
        for key in filter(info.__contains__, self._wishes.infos):
            self._unseen.discard(key)
            try:
                value = _numbers(key, info[key])
                _check_shape(key, value, self._running[i].info_shapes)
                storable[key] = value
            except ValueError as error:
                going_on = "The recording goes on, and takes each such value as missing."
                self._misfits.setdefault(key, ValueError(f"{error} {going_on}"))
        return (
            storable | {"physics": self._ask("physics_state", i)}
            if self._wishes.physics
            else storable
        )

    def _read_log(self, i: int, is_starting: bool) -> bool:
        """Reads a copy's log of edits if it may have changed. Returns whether it has grown."""
        before = self._logs.get(i)
        is_due = before is None or before.is_held or (is_starting and before.changes)
        if not (is_due or i in self._calls.reached):
            return False
        self._logs[i] = self._ask("read_log", i)
        self._calls.reached.discard(i)
        return before is not None and self._logs[i].revision != before.revision

    def apply(self, step: Step) -> None:
        numbers = step.step_type.tolist(), step.reward.tolist(), step.discount.tolist()
        for row, (i, step_type, reward, discount) in enumerate(zip(step.ids.tolist(), *numbers)):
            running = self._running.get(i)
            if self._logs[i].is_held:
                self._ask("pass_over_step", i)
            if step_type == INTERLUDE:
                self._mid_game.add(i)
            if running is not None and step_type != ABORTED:
                observation = _row(self._observation_space, step.observation, row)
                taken = running.next_action, reward, discount, self._infos(step, row, i)
                running.moments.append(_Moment(step_type, observation, *taken, running.next_extras))
                running.next_extras = {}
            if step_type >= LAST:
                self._end(i)

    def interrupt(self, ids: Iterable[int]) -> None:
        for i in ids:
            self._end(i)

    def commit(self) -> None:
        while self._ended and os.getpid() == self._process:
            with storage.uninterrupted():
                self._store.append(self._ended[0])
                self._ended.popleft()
        for key, error in self._misfits.items():
            if error:
                self._misfits[key] = None
                raise error

    def close(self) -> None:
        if os.getpid() != self._process:  # the files, and the lock on them, are the parent's
            return
        with storage.uninterrupted():
            try:
                self.interrupt(list(self._running))
                self._misfits.clear()
                self.commit()
                self._store.finish()
            finally:
                self._unlock()
        if self._unseen:
            message = f"No step had the infos {sorted(self._unseen)}, so the dataset lacks them."
            warnings.warn(message, Notice, stacklevel=2)

    def _begin(self, i: int, seed: int | None, options: dict[str, Any] | None) -> Start:
        self._end(i)
        if seed is None and i not in self._mid_game:
            seed = next(fresh for fresh in self._seeds[i] if fresh not in self._used)
        self._mid_game.discard(i)
        if self._owed is None or self._owed[i]:
            changes = self._logs[i].changes
            stored = {edits.OPTION: changes, **(options or {})} if changes else options
            if "unstorable" in changes or not notes.can_hold(stored):
                self._running[i] = _Running(None, None)
            else:
                self._running[i] = _Running(seed, nests.detached(stored))
        return Start(seed, options)

    def _ask(self, method: str, i: int) -> Any:
        return self._calls.ask_inside(method, {i: ()})[0]

    def _end(self, i: int) -> None:
        running = self._running.get(i)
        if running is None or len(running.moments) < 2:
            self._running.pop(i, None)
            return
        episode = self._episode(running)
        with storage.uninterrupted():
            del self._running[i]
            self._ended.append(episode)
            if self._owed is not None:
                self._owed[i] -= 1

    def _episode(self, running: _Running) -> Episode:
        step_types, observations, actions, rewards, discounts, infos, extras = zip(*running.moments)
        complete = step_types[-1] >= LAST
        last = np.zeros(len(rewards) - 1, bool)  # the first moment is the reset, and no step
        last[-1:] = True
        terminated = complete and discounts[-1] == 0
        return Episode(
            running.seed,
            nests.stack(self._observation_space, observations),
            nests.stack(self._action_space, actions[1:]),
            np.array(rewards[1:]),
            last & terminated,
            last & (not terminated),
            np.array(discounts[1:]),
            running.options,
            complete,
            _columns(infos),
            _columns(extras[1:]),
            self._wishes.metadata,
        )


def _row(space: AnySpace, batch: Nest, row: int) -> Nest:
    """Copies one row of a batch.

    The caller may change the batch, and a view would keep all of it alive.
    """
    return nests.map_values(lambda _, rows: nests.detached(rows[row]), space, batch)


def _numbers(name: str, value: object) -> np.ndarray:
    is_torch = isinstance(value, loaded_class("torch", "Tensor"))
    if is_torch:
        value = arrays.library("torch", "cpu").arrays(value)
    array = np.array(value)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"Only numbers can be recorded, and {name} is a {type(value).__name__}.")
    return array


def _check_shape(name: str, value: np.ndarray, shapes: Shapes) -> None:
    if value.shape != shapes.setdefault(name, value.shape):
        raise ValueError(f"{name} has the shape {value.shape}, and had {shapes[name]}.")


def _columns(rows: Sequence[dict[str, Any]]) -> dict[str, np.ndarray]:
    """Turns rows into an array for each name.

    A missing value becomes NaN, or 0 in an array of integers.
    """
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        present = np.array([row[name] for row in rows if name in row])
        columns[name] = np.full(
            (len(rows), *present.shape[1:]),
            np.nan if present.dtype.kind == "f" else 0,
            present.dtype,
        )
        has_it = [name in row for row in rows]
        columns[name][has_it] = present
    return columns
