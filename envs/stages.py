"""What lies between a pool and the face: the stages, and the place where a recorder looks on."""

from typing import Any

from gymnasium import Space

from ..protocol.steps import Row, Stage
from ..wrappers.normalize import Normalizer
from ..wrappers.rescale_action import RescaleAction


class Stages:
    """`raw` stages come before the recorder, and `later` ones after it."""

    def __init__(self, space: Space[Any], action_space: Space[Any]) -> None:
        self.space = self.raw_space = space
        self.action_space = action_space
        self.rescale: RescaleAction | None = None
        self.raw: list[Stage] = []
        self.later: list[Stage] = []

    def take_actions(self, rescale: RescaleAction) -> None:
        self.rescale, self.action_space = rescale, rescale.space

    def add(self, stage: Stage) -> None:
        self.later.append(stage)
        self.space = stage.space

    def record_here(self) -> None:
        self.raw, self.later, self.raw_space = self.later, [], self.space

    @property
    def normalizer(self) -> Normalizer | None:
        return next((stage for stage in self.later if isinstance(stage, Normalizer)), None)

    @property
    def take_rows(self) -> bool:
        return not self.rescale and all(stage.takes_rows for stage in (*self.raw, *self.later))

    def apply_one(self, row: Row) -> Row:
        for stage in self.raw + self.later:
            row = stage.apply_one(row)
        return row

    def names(self) -> list[str]:
        return [type(own).__name__ for own in (self.rescale, *self.raw, *self.later) if own]

    def get_state(self) -> dict[str, Any]:
        return {
            "stages": [stage.get_state() for stage in self._unnamed()],
            "normalizer": self.normalizer and self.normalizer.get_state(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        for stage, saved in zip(self._unnamed(), state["stages"], strict=True):
            stage.set_state(saved)
        if self.normalizer:
            self.normalizer.set_state(state["normalizer"])

    def _unnamed(self) -> list[Stage]:
        return [stage for stage in (*self.raw, *self.later) if stage is not self.normalizer]
