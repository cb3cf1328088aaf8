"""Gathering each copy's steps into episodes."""

import collections
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...configs import seeds
from ...protocol import ABORTED, FIRST, INTERLUDE, LAST, nests
from ...protocol.steps import Step
from ..environment import Environment
from ..vector.pool import Request, Start
from .episode import Episode, Store


@dataclass
class _Running:
    seed: int | None
    observations: list[Any] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    next_action: Any = None


class Recorder:
    """Writes an episode in the step that ends it, or, if the disk refuses, at the next chance."""

    def __init__(
        self, core: Environment, store: Store, unlock: Callable[[], None], episodes: int | None
    ) -> None:
        self._observation_space, self._action_space = core.stages.raw_space, core.action_space
        copies = len(core.ids)
        self._owed = None if episodes is None else (episodes + np.arange(copies)[::-1]) // copies
        self._mid_game: set[int] = set()  # a seed would start their game again
        self._store, self._unlock = store, unlock
        self._running: dict[int, _Running] = {}
        self._ended: collections.deque[Episode] = collections.deque()
        self._used = {summary.seed for summary in store.summaries()}  # by earlier recordings
        self._seeds = [seeds.derive(seed, seeds.Stream.EPISODES) for seed in core.pool.seeds]
        store.begin()

    def before(self, request: Request) -> Request:
        """Gives each new episode a seed of its own, so that it can be replayed alone."""
        starts = {}
        for row, i in enumerate(request.ids.tolist()):
            if i in request.starts:
                self._end(i, terminated=False)
                seed, options = request.starts[i]
                if seed is None and i not in self._mid_game:
                    seed = next(fresh for fresh in self._seeds[i] if fresh not in self._used)
                self._mid_game.discard(i)
                starts[i] = Start(seed, options)
                if self._owed is None or self._owed[i]:
                    self._running[i] = _Running(seed)
            elif i in self._running:
                self._running[i].next_action = _row(self._action_space, request.actions, row)
        return Request(request.ids, request.actions, starts)

    def after(self, step: Step) -> None:
        for row, (i, step_type) in enumerate(zip(step.ids.tolist(), step.step_type.tolist())):
            running = self._running.get(i)
            if step_type == INTERLUDE:
                self._mid_game.add(i)
            if running is None:
                continue
            if step_type == ABORTED:
                self._end(i, terminated=False)
                continue
            running.observations.append(_row(self._observation_space, step.observation, row))
            if step_type != FIRST:
                running.actions.append(running.next_action)
                running.rewards.append(step.reward[row])
            if step_type >= LAST:
                self._end(i, terminated=step.discount[row] == 0)

    def interrupt(self, ids: Iterable[int]) -> None:
        for i in ids:
            self._end(i, terminated=False)

    def write(self) -> None:
        while self._ended:
            self._store.append(self._ended[0])
            self._ended.popleft()

    def close(self) -> None:
        try:
            self.interrupt(list(self._running))
            self.write()
            self._store.finish()
        finally:
            self._unlock()

    def _end(self, i: int, terminated: bool) -> None:
        running = self._running.pop(i, None)
        if running is not None and running.rewards:
            if self._owed is not None:
                self._owed[i] -= 1
            last = np.arange(len(running.rewards)) == len(running.rewards) - 1
            observations = nests.stack(self._observation_space, running.observations)
            actions = nests.stack(self._action_space, running.actions)
            flags = last & terminated, last & (not terminated)
            self._ended.append(
                Episode(running.seed, observations, actions, np.array(running.rewards), *flags)
            )


def _row(space: Any, batch: Any, row: int) -> Any:
    """A copy: the caller may change the batch, and a view would keep all of it alive."""
    return nests.map_values(lambda _, rows: nests.detached(rows[row]), space, batch)
