"""Random windows of a dataset's steps, for offline learning."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import psutil
from gymnasium import Space

from ...configs.errors import refusal
from ...protocol import nests
from .episode import Episode

_FLAGS = {"rewards": float, "terminations": bool, "truncations": bool}


class Batch(NamedTuple):
    """`observations` is (batch, length + 1, ...), and the others are (batch, length, ...)."""

    observations: Any
    actions: Any
    rewards: np.ndarray
    terminations: np.ndarray
    truncations: np.ndarray


class Windows:
    """No format can reach a single step quickly, so the steps go into a temporary file of rows.

    An episode has a row for each observation, which makes a window one read.
    """

    def __init__(
        self, episodes: Iterable[Episode], observations: Space[Any], actions: Space[Any]
    ) -> None:
        self._spaces = {"observations": observations, "actions": actions}
        leaves = [
            (name, *own) for name, space in self._spaces.items() for own in nests.leaves(space)
        ]
        if not all(nests.is_array(leaf) for _, _, leaf in leaves):
            raise ValueError("Only arrays can be batched, and this dataset holds text.")
        fields = [(repr((name, path)), leaf.dtype, leaf.shape) for name, path, leaf in leaves]
        self._row = np.dtype([*fields, *_FLAGS.items()])
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        lengths = []
        for episode in episodes:
            rows = np.zeros(len(episode) + 1, self._row)
            for name, path, _ in leaves:
                values = nests.at(getattr(episode, name), path)
                rows[repr((name, path))][: len(values)] = values
            for name in _FLAGS:
                rows[name][:-1] = getattr(episode, name)
            self._file.write(rows.data)
            lengths.append(len(episode))
        self._file.flush()
        self._lengths = np.array(lengths, np.int64)

    def batches(self, size: int, length: int, seed: int | None) -> Iterator[Batch]:
        if length > self._lengths.max(initial=0):
            allowed = f"the longest episode has {self._lengths.max(initial=0)} steps."
            raise refusal("length", length, allowed)
        if 3 * size * (length + 1) * self._row.itemsize > psutil.virtual_memory().total:
            raise refusal("batch_size", size, "such a batch would not fit the machine's memory.")
        return self._draw(size, length, np.random.default_rng(seed))

    def _draw(self, size: int, length: int, random: np.random.Generator) -> Iterator[Batch]:
        counts = np.maximum(self._lengths - length + 1, 0)  # of each episode's windows
        ends = np.cumsum(counts)
        offsets = np.cumsum(self._lengths + 1) - (self._lengths + 1) - (ends - counts)
        fd, window = self._file.fileno(), (length + 1) * self._row.itemsize
        while True:
            drawn = random.integers(ends[-1], size=size)
            places = (drawn + offsets[ends.searchsorted(drawn, "right")]) * self._row.itemsize
            data = b"".join([os.pread(fd, window, place) for place in places.tolist()])
            rows = np.frombuffer(data, self._row).reshape(size, length + 1)
            taken = rows[:, :-1]
            nested = self._nest("observations", rows), self._nest("actions", taken)
            yield Batch(*nested, *(taken[name].copy() for name in _FLAGS))

    def _nest(self, name: str, rows: np.ndarray) -> Any:
        paths = (path for path, _ in nests.leaves(self._spaces[name]))
        return nests.map_values(
            lambda _: rows[repr((name, next(paths)))].copy(), self._spaces[name]
        )
