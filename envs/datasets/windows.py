"""Random windows of a dataset's steps, for offline learning."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...configs.errors import refusal
from ...protocol import AnySpace, Nest, nests
from ..vector import memory
from .episode import Episode

BOUNDARIES = ("pad", "cross", "inside")
_NUMBERS = ("rewards", "terminations", "truncations")
_SEEN = ("observations", "infos")  # these have a row more than there are steps

Key = tuple[Any, ...]


class Batch(NamedTuple):
    """A batch of windows of steps.

    Each array is (batch, length, ...). `observations`, `infos` and `is_first` have a row more.

    Attributes:
        mask: False where there is no step, and all else is 0.
        is_first: Whether an observation is its episode's first.
        episodes: The index of each step's episode in the dataset.
        infos: The infos that all episodes have.
        extras: The same.
    """

    observations: Nest
    actions: Nest
    rewards: np.ndarray
    terminations: np.ndarray
    truncations: np.ndarray
    mask: np.ndarray
    is_first: np.ndarray
    episodes: np.ndarray
    infos: dict[str, np.ndarray]
    extras: dict[str, np.ndarray]


class _Column:
    """One array of all episodes, laid end to end.

    It has a row for each observation, and then one of zeros for padding. Numbers lie in a temporary
    file.
    """

    def __init__(self, example: np.ndarray) -> None:
        self.dtype = example.dtype
        self.shape = example.shape[1:]
        self._text = list[str]()
        self._file = None if self.dtype == object else tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, rows: np.ndarray, blanks: int) -> None:
        if self._file is None:
            self._text += [*rows, *[""] * blanks]
        else:
            self._widen(np.result_type(self.dtype, rows.dtype))
            for part in (
                rows.astype(self.dtype, copy=False),
                np.zeros((blanks, *self.shape), self.dtype),
            ):
                self._file.write(part.tobytes())

    def _widen(self, dtype: np.dtype[Any]) -> None:
        """Converts the rows so far to a type that can also hold rows of `dtype`."""
        if dtype == self.dtype or self._file is None:
            return
        with self._file as narrow:
            narrow.seek(0)
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            while chunk := narrow.read(2**20):
                self._file.write(np.frombuffer(chunk, self.dtype).astype(dtype).tobytes())
        self.dtype = dtype

    def finish(self, count: int) -> np.ndarray:
        self.add(np.zeros((0, *self.shape), self.dtype), 1)
        if self._file is None:
            return np.array(self._text, object)
        with self._file:
            self._file.flush()
            shape = (count + 1, *self.shape)
            return np.asarray(
                np.memmap(self._file, self.dtype, "r", shape=shape)
                if all(shape)
                else np.zeros(shape)
            )


class Windows:
    """Draws windows of steps.

    No format can reach a single step quickly, so this reads all the episodes once.
    """

    def __init__(
        self, episodes: Iterable[Episode], observations: AnySpace, actions: AnySpace
    ) -> None:
        self._spaces = {"observations": observations, "actions": actions}
        columns = dict[Key, _Column]()
        lengths = list[int]()
        for episode in episodes:
            arrays = self._arrays(episode)
            columns = columns or {key: _Column(rows) for key, rows in arrays.items()}
            for key, column in list(columns.items()):
                if key in arrays and arrays[key].shape[1:] == column.shape:
                    column.add(arrays[key], len(episode) + 1 - len(arrays[key]))
                else:
                    del columns[key]
            lengths.append(len(episode))
        self._lengths = np.array(lengths, np.int64)
        self._firsts = np.cumsum(self._lengths + 1) - self._lengths - 1
        self._rows = sum(lengths) + len(lengths)
        self._columns = {key: column.finish(self._rows) for key, column in columns.items()}

    def _arrays(self, episode: Episode) -> dict[Key, np.ndarray]:
        arrays: dict[Key, np.ndarray] = {(name,): getattr(episode, name) for name in _NUMBERS}
        for name, space in self._spaces.items():
            for path, leaf in nests.leaves(space):
                rows = nests.at(getattr(episode, name), path)
                arrays[name, *path] = np.asarray(
                    rows, leaf.dtype if nests.is_array(leaf) else object
                )
        for name in ("infos", "extras"):
            arrays |= {
                (name, key): np.asarray(rows) for key, rows in getattr(episode, name).items()
            }
        return arrays

    def batches(self, size: int, length: int, seed: int | None, boundaries: str) -> Iterator[Batch]:
        longest = self._lengths.max(initial=0)
        if not longest:
            raise ValueError("The dataset has no steps to draw from.")
        if length > longest and boundaries == "inside":
            raise refusal("length", length, f"the longest episode has {longest} steps.")
        row = sum(column[:1].nbytes for column in self._columns.values())
        if 2 * size * (length + 1) * (row + 32) > memory.total():
            raise refusal("batch_size", size, "such a batch would not fit the machine's memory.")
        draw = self._across if boundaries == "cross" else self._within
        return (
            self._batch(*drawn)
            for drawn in draw(size, length, np.random.default_rng(seed), boundaries)
        )

    def _within(
        self, size: int, length: int, random: np.random.Generator, boundaries: str
    ) -> Iterator[Any]:
        """Draws windows that each lie in one episode.

        When padding, a window may overhang either end, so that all steps are drawn equally often.
        """
        overhang = length - 1 if boundaries == "pad" else 0
        counts = np.maximum(
            self._lengths - length + 1 + 2 * overhang, 0
        )  # of each episode's windows
        ends = np.cumsum(counts)
        places = np.arange(length + 1)
        while True:
            drawn = random.integers(ends[-1], size=size)
            episodes = ends.searchsorted(drawn, "right")
            starts = drawn - (ends - counts)[episodes] - overhang
            lasts = np.minimum(starts + length, self._lengths[episodes])
            starts = np.maximum(starts, 0)
            times = starts[:, None] + places
            rows = np.where(
                times <= lasts[:, None], self._firsts[episodes, None] + times, self._rows
            )
            yield rows, times[:, :-1] < lasts[:, None], np.repeat(episodes[:, None], length + 1, 1)

    def _across(self, size: int, length: int, random: np.random.Generator, _: str) -> Iterator[Any]:
        """Draws windows from the episodes laid end to end, in a ring.

        The mask is false at each episode's last observation, from which no step was taken.
        """
        while True:
            rows = (
                random.integers(self._rows, size=size)[:, None] + np.arange(length + 1)
            ) % self._rows
            episodes = self._firsts.searchsorted(rows, "right") - 1
            yield rows, (rows - self._firsts[episodes] < self._lengths[episodes])[:, :-1], episodes

    def _batch(self, rows: np.ndarray, mask: np.ndarray, episodes: np.ndarray) -> Batch:
        steps = np.where(mask, rows[:, :-1], self._rows)
        gathered = {
            key: column.take(rows if key[0] in _SEEN else steps, axis=0)
            for key, column in self._columns.items()
        }

        def nest(name: str) -> Nest:
            paths = (path for path, _ in nests.leaves(self._spaces[name]))
            return nests.map_values(lambda _: gathered[name, *next(paths)], self._spaces[name])

        fields: dict[str, Any] = {name: nest(name) for name in self._spaces}
        fields |= {name: gathered[name,] for name in _NUMBERS}
        for name in ("infos", "extras"):
            fields[name] = {key[1]: values for key, values in gathered.items() if key[0] == name}
        is_first = rows == self._firsts[episodes]
        return Batch(mask=mask, is_first=is_first, episodes=episodes[:, :-1].copy(), **fields)
