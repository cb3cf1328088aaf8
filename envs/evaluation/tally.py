"""Dealing an evaluation's episodes to the copies, and keeping their results."""

import collections
import itertools
from typing import NamedTuple

import numpy as np

from ...configs import seeds
from ...configs.errors import ConfigError
from ...protocol import ABORTED, INTERLUDE
from ...protocol.infos import Infos, Table
from ...protocol.steps import Request, Start, Step
from ...wrappers.episode_statistics import EpisodeSums
from ..core.environment import Environment
from ..core.latest import Latest

MOST_STEPS = 120_000  # of an episode with no time limit. An Atari game has at most 108,000


class Result(NamedTuple):
    total_reward: float
    length: int
    success: bool | None


class Tally(EpisodeSums):
    """Gives each episode of an evaluation its seed, and adds up its rewards.

    Episode k is of task `k % tasks`, and its seed depends only on `k // tasks`. So neither the
    number of copies nor the order of the tasks changes a result.

    Attributes:
        results: The results of the finished episodes, by their numbers.
        raw: The latest observations, before any normalisation, if it was asked to keep them.
    """

    def __init__(self, core: Environment, episodes: int, seed: int | None, keeps_raw: bool) -> None:
        """Deals the episodes to the copies. With no `seed`, the copies' own streams go on."""
        copies = len(core.ids)
        super().__init__(copies)
        self._tasks = len(core.config.tasks) or 1
        self._due = [collections.deque[int]() for _ in range(copies)]
        for number in range(episodes):
            turn, task = divmod(number, self._tasks)
            players = range(task, copies, self._tasks)
            self._due[players[turn % len(players)]].append(number)
        stream = () if seed is None else seeds.derive(seed, seeds.Stream.EVALUATIONS)
        self._seeds = list(itertools.islice(stream, episodes))
        self._playing: set[int] = set()  # the copies that are in the first of their due episodes
        self._paused: set[int] = set()  # those of them whose game goes on after a reset
        self._successes: dict[int, bool] = {}
        self._columns: object = None  # of a table of infos that says nothing of success
        self._is_endless = core.pool.traits.max_episode_steps is None
        self._name = core.config.name
        self.results: dict[int, Result] = {}
        self.space_seen = core.stages.watched_spaces[0]
        self.raw = Latest(self.space_seen, copies) if keeps_raw else None

    def last_of(self, copy: int) -> int:
        """Returns the number of the last episode that a copy has yet to play."""
        return self._due[copy][-1]

    def prepare(self, request: Request) -> None:
        if request.starts is None:
            return
        starts_by_id = dict(request.given)
        for i in request.ids[request.starts].tolist():
            if i in self._paused:
                self._paused.remove(i)
                continue
            if i in self._playing and (length := self._lengths.item(i) + self._rounds):
                self._finish(i, self._returns.item(i), length)  # a wrapper around it has ended it
            if self._due[i]:
                self._playing.add(i)
                self._successes.pop(i, None)
                if self._seeds:
                    seed = self._seeds[self._due[i][0] // self._tasks]
                    starts_by_id[i] = starts_by_id.get(i, Start())._replace(seed=seed)
        request.given = starts_by_id

    def apply(self, step: Step) -> None:
        if type(step.infos) is not Table or step.infos.columns is not self._columns:
            self._note_successes(step.ids, step.infos)
        if self.raw:
            self.raw.keep(step)
        super().apply(step)
        if INTERLUDE in step.step_type.tobytes():
            self._paused.update(step.ids[step.step_type == INTERLUDE].tolist())
        if self._is_endless and self._rounds >= MOST_STEPS:
            self._check_lengths()

    def report(self, step: Step, over: np.ndarray, episode: dict[str, np.ndarray]) -> None:
        for row in over.nonzero()[0].tolist():
            i = step.ids.item(row)
            if i in self._playing and step.step_type[row] != ABORTED:
                self._finish(i, episode["r"].item(row), episode["l"].item(row))
            self._playing.discard(i)  # an episode that was lost with its worker is played again

    def _finish(self, i: int, total_reward: float, length: int) -> None:
        self._playing.remove(i)
        self.results[self._due[i].popleft()] = Result(total_reward, length, self._successes.get(i))

    def _note_successes(self, ids: np.ndarray, infos: Infos) -> None:
        if type(infos) is Table and not any("success" in column.key for column in infos.columns):
            self._columns = infos.columns
            return
        for i, info in zip(ids.tolist(), infos):
            if "is_success" in info:
                self._successes[i] = bool(info["is_success"])
            elif "success" in info:
                self._successes[i] = self._successes.get(i, False) or bool(info["success"])

    def _check_lengths(self) -> None:
        if any(self._lengths[i] + self._rounds >= MOST_STEPS for i in self._playing):
            raise ConfigError(
                f"An episode of {self._name} has not ended after {MOST_STEPS:,} steps, and it has "
                "no time limit. Give it one with max_episode_steps."
            )
