"""Reporting each episode's return and length."""

from typing import Any

import numpy as np
from gymnasium import Space

from ..protocol import ABORTED, FIRST, INTERLUDE, LAST
from ..protocol.steps import Stage, Step


class EpisodeStatistics(Stage):
    """Puts `{"r": return, "l": agent steps}` under "episode" in the info of a last step.

    Where a game lasts several episodes, it reports the whole game, at its end.
    """

    def __init__(self, space: Space[Any], copies: int) -> None:
        self.space = space
        self._games = np.zeros(copies, [("r", float), ("l", np.int64), ("goes_on", bool)])

    def apply(self, step: Step) -> Step:
        games, kind = self._games[step.ids], step.step_type
        games[(kind == FIRST) & ~games["goes_on"]] = 0
        games["r"] += step.reward
        games["l"] += (kind != FIRST) & (kind != ABORTED)
        games["goes_on"] = kind == INTERLUDE
        self._games[step.ids] = games
        if not step.ends_an_episode():
            return step
        infos = list(step.infos)
        for row in np.flatnonzero((kind == LAST) | (kind == ABORTED)).tolist():
            total, length, _ = games[row].item()
            infos[row] = infos[row] | {"episode": {"r": total, "l": length}}
        return step._replace(infos=infos)

    def reseed(self, copy: int) -> None:
        self._games["goes_on"][copy] = False

    def get_state(self) -> Any:
        return self._games.tolist()

    def set_state(self, state: Any) -> None:
        self._games[:] = state
