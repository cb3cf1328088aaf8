"""An episode, and what a format must do with episodes."""

import abc
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...protocol import Nest

if TYPE_CHECKING:
    from .manifest import Manifest


@dataclass(frozen=True, eq=False)
class Episode:
    """T steps of one copy. Time is each array's first axis.

    Attributes:
        seed: `reset(seed=seed, options=options)` starts this episode. None if nothing does: it
            continues a game, or the simulator was edited in a way that cannot be stored.
        observations: T + 1 rows, the reset's first, nested like the observation space.
        actions: T rows.
        rewards: T raw rewards.
        terminations: T flags, of which only the last can be true.
        truncations: The same, for an episode that ended in any other way.
        discounts: T discounts, as the source gave them. A termination's is 0.
        options: The reset's, with any edits to the simulator, such as a task that was set.
        complete: False if a reset or `close()` has cut it short.
        infos: By name, the T + 1 rows of each info that `record` was asked for, and of "physics".
        extras: By name, the T rows of what was given to `annotate`. A missing value is NaN, or 0.
        metadata: That of the recording which added it.
    """

    seed: int | None
    observations: Nest
    actions: Nest
    rewards: np.ndarray
    terminations: np.ndarray
    truncations: np.ndarray
    discounts: np.ndarray = None  # type: ignore[assignment]  # then the flags decide them
    options: dict[str, Any] | None = None
    complete: bool = True
    infos: dict[str, np.ndarray] = field(default_factory=dict)
    extras: dict[str, np.ndarray] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.discounts is None:
            object.__setattr__(self, "discounts", 1.0 - self.terminations)

    def replace(self, **fields: Any) -> "Episode":
        """An episode with these `fields` changed. New `terminations` bring their discounts."""
        if "terminations" in fields and "discounts" not in fields:
            usual = np.where(self.terminations, 1.0, self.discounts)
            fields["discounts"] = np.where(fields["terminations"], 0.0, usual)
        return replace(self, **fields)

    def __len__(self) -> int:
        return len(self.rewards)


class Summary(NamedTuple):
    seed: int | None
    steps: int
    total_reward: float

    @classmethod
    def of(cls, episode: Episode) -> "Summary":
        return cls(episode.seed, len(episode), float(np.sum(episode.rewards)))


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
    def count(self) -> int:
        """The episodes that were whole at the first call. The calls below know only of those."""

    @abc.abstractmethod
    def episode(self, number: int) -> Episode: ...

    @abc.abstractmethod
    def summaries(self) -> list[Summary]:
        """One for each episode, without reading observations."""
