"""Reporting each episode's return, length and duration."""

import time
from collections.abc import Iterable

import numpy as np

from ..protocol import ABORTED, FIRST, INTERLUDE, Nest
from ..protocol.infos import Extended
from ..protocol.steps import Request, Rows, Stage, Step, rows_of

_COLUMNS = {"r": float, "l": np.int64, "t": float}


class EpisodeSums(Stage):
    """Adds up each copy's raw rewards and steps, and tells a subclass when an episode ends.

    Where a game lasts several episodes, the sums are those of the whole game.
    """

    def __init__(self, copies: int) -> None:
        self._copies = copies
        self._returns = np.zeros(copies)
        self._began = np.full(copies, time.perf_counter())
        self._rounds = 0  # the steps that all copies took together,
        self._lengths = np.zeros(copies, np.int64)  # which these leave out
        self._goes_on: np.ndarray | None = None  # a mask of the games that an episode has paused

    def prepare(self, request: Request) -> None:
        if request.given and self._goes_on is not None:  # a seed starts a new game
            seeded = [i for i, start in request.given.items() if start.seed is not None]
            self._goes_on[seeded] = False

    def apply(self, step: Step) -> None:
        rewards = step.reward if step.raw_reward is None else step.raw_reward
        rows = rows_of(step.ids, self._copies)
        if step.only_starts():
            return self._start(step.ids, counted=False)
        if rows is step.ids:
            self._returns[rows] += rewards
            self._lengths[rows] += 1
        else:
            self._returns += rewards
            self._rounds += 1
        if step.starts_an_episode():
            self._start(step.ids[step.step_type == FIRST], counted=True)
        if step.ends_an_episode():
            self._report(step, rows)

    def _start(self, ids: np.ndarray, counted: bool) -> None:
        if self._goes_on is not None:
            goes_on = self._goes_on[ids]
            self._goes_on[ids] = False
            self._lengths[ids[goes_on]] -= counted  # a reset is no step
            ids = ids[~goes_on]
        self._returns[ids] = 0.0
        self._lengths[ids] = -self._rounds
        self._began[ids] = time.perf_counter()

    def _report(self, step: Step, rows: Rows) -> None:
        over = step.ended()
        kinds = step.step_type.tobytes()
        if ABORTED in kinds:
            self._lengths[rows] -= step.step_type == ABORTED
        if INTERLUDE in kinds:
            self._goes_on = np.zeros(self._copies, bool) if self._goes_on is None else self._goes_on
            self._goes_on[rows] |= step.step_type == INTERLUDE
            over &= step.step_type != INTERLUDE
            if not over.any():
                return
        ended = over.nonzero()[0]
        ids = step.ids[ended]
        episode = {key: np.zeros(len(over), kind) for key, kind in _COLUMNS.items()}
        episode["r"][ended] = self._returns[ids]
        episode["l"][ended] = self._lengths[ids] + self._rounds
        episode["t"][ended] = time.perf_counter() - self._began[ids]
        self.report(step, over, episode)

    def report(self, step: Step, over: np.ndarray, episode: dict[str, np.ndarray]) -> None:
        """Takes the return "r", the length "l" and the seconds "t" of the rows that are `over`."""
        raise NotImplementedError


class EpisodeStatistics(EpisodeSums):
    """Puts `{"r": return, "l": agent steps, "t": seconds}` under "episode" in the last info."""

    def note_reward(self, reward: float) -> None:
        self._returns[0] += reward
        self._rounds += 1

    def report(self, step: Step, over: np.ndarray, episode: dict[str, np.ndarray]) -> None:
        step.infos = Extended(step.infos, "episode", over, episode)

    def forget(self, ids: Iterable[int]) -> None:
        self._goes_on = None
        self._start(np.array(list(ids)), counted=False)

    def get_state(self) -> list[tuple[float, int, bool]]:
        goes_on = [False] * self._copies if self._goes_on is None else self._goes_on.tolist()
        return list(zip(self._returns.tolist(), (self._lengths + self._rounds).tolist(), goes_on))

    def set_state(self, state: Nest) -> None:
        self._returns[:], self._lengths[:], goes_on = zip(*state)
        self._rounds = 0
        self._began[:] = time.perf_counter()
        self._goes_on = np.array(goes_on) if any(goes_on) else None
