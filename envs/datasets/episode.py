"""An episode, and what a format must do with episodes."""

import abc
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from .manifest import Manifest


@dataclass(frozen=True, eq=False)
class Episode:
    """T steps. `observations` has T + 1 rows, the reset's first. Time is each leaf's first axis."""

    seed: int | None
    observations: Any
    actions: Any
    rewards: np.ndarray
    terminations: np.ndarray
    truncations: np.ndarray

    def __len__(self) -> int:
        return len(self.rewards)


class Summary(NamedTuple):
    seed: int | None
    steps: int
    total_reward: float


class Store(abc.ABC):
    """The files of one dataset. Whenever the process dies, they hold whole episodes only."""

    def __init__(self, folder: Path, manifest: "Manifest") -> None:
        self.folder, self.manifest = folder, manifest

    def create(self) -> None:  # noqa: B027
        """Makes a valid dataset with no episodes."""

    @abc.abstractmethod
    def begin(self) -> None:
        """Prepares to append to what is there."""

    @abc.abstractmethod
    def append(self, episode: Episode) -> None:
        """On return, the episode is safe. If it raises, it can be called again."""

    def finish(self) -> None:  # noqa: B027
        """Tidies up after the last episode."""

    @abc.abstractmethod
    def episodes(self, first: int = 0) -> Iterator[Episode]: ...

    @abc.abstractmethod
    def summaries(self) -> list[Summary]:
        """One for each episode, without reading observations where the format allows it."""
