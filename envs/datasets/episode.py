"""The `Episode` class, and the interface that each dataset format implements."""

import abc
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...protocol import Nest, nests

if TYPE_CHECKING:
    from .manifest import Manifest

_NESTS = "observations", "actions"
_COLUMNS = "rewards", "terminations", "truncations", "discounts"


@dataclass(frozen=True, eq=False)
class Episode:
    """One recorded episode of T steps. Time is each array's first axis.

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
        metadata: The metadata of the recording that added this episode.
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
        """Returns an episode with these `fields` changed. New `terminations` bring their discounts.

        With fewer `rewards` it cuts the episode: the arrays that are not given keep their first
        steps, and unless it now terminates, it is truncated and no longer `complete`.

        Raises:
            ValueError: The steps that are given are not its first ones, and an array is left out.
        """
        whole = self._cut(fields) if len(fields.get("rewards", self)) < len(self) else self
        if "terminations" in fields and "discounts" not in fields:
            earlier_discounts = np.where(whole.terminations, 1.0, whole.discounts)
            fields["discounts"] = np.where(fields["terminations"], 0.0, earlier_discounts)
        episode = replace(whole, **fields)
        if whole is self or not len(episode):
            return episode
        last = np.arange(len(episode)) == len(episode) - 1
        truncations = episode.truncations | (last & ~np.asarray(episode.terminations, bool))
        has_its_end = np.any(episode.terminations) or np.any(fields.get("truncations", False))
        complete = fields.get(
            "complete", bool(np.any(episode.terminations) or (has_its_end and self.complete))
        )
        return replace(episode, truncations=truncations, complete=complete)

    def starts_with(self, name: str, rows: Nest) -> bool:
        """Whether the episode's "observations" or "actions", as `name` says, begin with `rows`."""
        return all(
            np.array_equal(nests.at(rows, path), ours[: len(nests.at(rows, path))])
            for path, ours in nests.leaves(getattr(self, name))
        )

    def _cut(self, fields: dict[str, Any]) -> "Episode":
        steps = len(fields["rewards"])
        is_start = all(self.starts_with(name, fields[name]) for name in _NESTS if name in fields)
        needed = [*_NESTS, "terminations", "truncations"]
        if (self.discounts != 1.0 - self.terminations).any():
            needed.append("discounts")
        needed += [name for name in ("infos", "extras") if getattr(self, name)]
        if not is_start and (lacking := [name for name in needed if name not in fields]):
            raise ValueError(f"These are not the episode's first steps, so give its {lacking} too.")

        def first(rows: Nest, count: int) -> Nest:
            return nests.map_values(lambda array: array[:count], rows)

        return replace(
            self,
            seed=self.seed if is_start else None,
            observations=first(self.observations, steps + 1),
            infos=dict(first(self.infos, steps + 1)),
            extras=dict(first(self.extras, steps)),
            **{name: first(getattr(self, name), steps) for name in ("actions", *_COLUMNS)},
        )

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
        self.folder = folder
        self.manifest = manifest

    def create(self) -> None:  # noqa: B027
        """Makes a valid dataset with no episodes."""

    @abc.abstractmethod
    def begin(self) -> None:
        """Prepares to append to what is there."""

    @abc.abstractmethod
    def append(self, episode: Episode) -> None:
        """Writes an episode, which is safe on disk when this returns.

        If it raises, it can be called again.
        """

    def is_foreign(self, number: int) -> bool:
        """Whether another library has added this episode."""
        return False

    def finish(self) -> None:  # noqa: B027
        """Tidies up after the last episode."""

    @abc.abstractmethod
    def count(self) -> int:
        """Returns the number of episodes.

        It stays as at the first call, even if another process adds more, and so do the reading
        calls.
        """

    @abc.abstractmethod
    def episode(self, number: int) -> Episode: ...

    @abc.abstractmethod
    def summaries(self) -> list[Summary]:
        """Returns a summary of each episode, without reading its observations."""
