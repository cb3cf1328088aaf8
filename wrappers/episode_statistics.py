"""Reporting each episode's return, length and duration."""

import time
from typing import Any

import numpy as np
from gymnasium import Space

from ..protocol import ABORTED, FIRST, INTERLUDE, LAST
from ..protocol.steps import Stage, Step
from .raw_rewards import RAW_REWARD


class EpisodeStatistics(Stage):
    """Puts `{"r": return, "l": agent steps, "t": seconds}` under "episode" in a last step's info.

    Where a game lasts several episodes, it reports the whole game, at its end.
    """

    def __init__(self, space: Space[Any], copies: int, tapped: bool = False) -> None:
        """If `tapped`, the raw rewards come in the infos, as wrappers have changed the step's."""
        self.space, self._tapped = space, tapped
        self._games = np.zeros(copies, [("r", float), ("l", np.int64), ("goes_on", bool)])
        self._began = np.full(copies, time.perf_counter())

    def apply(self, step: Step) -> Step:
        games, kind, rewards = self._games[step.ids], step.step_type, step.reward
        if self._tapped:
            step = step._replace(infos=[dict(info) for info in step.infos])
            rewards = np.array([info.pop(RAW_REWARD, 0.0) for info in step.infos])
        starts = (kind == FIRST) & ~games["goes_on"]
        games[starts], self._began[step.ids[starts]] = 0, time.perf_counter()
        games["r"] += rewards
        games["l"] += (kind != FIRST) & (kind != ABORTED)
        games["goes_on"] = kind == INTERLUDE
        self._games[step.ids] = games
        if not step.ends_an_episode():
            return step
        infos, seconds = list(step.infos), time.perf_counter() - self._began[step.ids]
        for row in np.flatnonzero((kind == LAST) | (kind == ABORTED)).tolist():
            total, length, _ = games[row].item()
            episode = {"r": total, "l": length, "t": round(seconds.item(row), 6)}
            infos[row] = infos[row] | {"episode": episode}
        return step._replace(infos=infos)

    def reseed(self, copy: int) -> None:
        self._games["goes_on"][copy] = False

    def get_state(self) -> Any:
        return self._games.tolist()

    def set_state(self, state: Any) -> None:
        self._games[:], self._began[:] = state, time.perf_counter()
