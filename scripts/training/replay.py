"""A replay buffer in files, so that a run resumes with what it had collected."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space

from ...wrappers import nests
from ...wrappers.protocol import LAST

_UNUSED = -1


class Replay:
    """A ring of rows, each with one step of every copy. An observation is stored once.

    A row carries its number. Two rows form a transition only if their numbers are consecutive,
    which rules out the ring's seam, a row half written at a kill, and the gap at a resume.
    """

    def __init__(
        self, folder: Path, space: Space[Any], copies: int, capacity: int, rows: int
    ) -> None:
        """`space` is a Dict that has "step_type". Rows past the first `rows` are forgotten."""
        folder.mkdir(exist_ok=True)
        self._space, self._copies = space, copies
        self._size = max(capacity // copies, 2) + 1
        count = iter(range(10**6))

        def mapped(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
            path = folder / f"{next(count)}.npy"
            mode: Any = "r+" if rows and path.exists() else "w+"
            return np.asarray(np.lib.format.open_memmap(path, mode, dtype, (self._size, *shape)))

        self._numbers = mapped((), np.int64)
        self._arrays = nests.map_values(
            lambda leaf: mapped((copies, *leaf.shape), leaf.dtype), space
        )
        self._numbers[(self._numbers >= rows) | (self._numbers == 0)] = _UNUSED
        self.rows = rows + 1  # skips a number, as a resumed run starts new episodes

    def add(self, row: Any) -> None:
        place = self.rows % self._size
        self._numbers[place] = _UNUSED
        nests.map_values(
            lambda _, array, value: array.__setitem__(place, value), self._space, self._arrays, row
        )
        self._numbers[place] = self.rows
        self.rows += 1

    def sample(self, count: int, random: np.random.Generator) -> Any | None:
        """Pairs of consecutive steps, (count, 2, ...), or None while there are too few."""
        places = random.integers(min(self.rows, self._size), size=4 * count)
        copies = random.integers(self._copies, size=4 * count)
        following = (places + 1) % self._size
        consecutive = self._numbers[following] == self._numbers[places] + 1
        usable = np.flatnonzero(consecutive & (self._arrays["step_type"][places, copies] != LAST))
        if not len(usable):
            return None
        chosen = np.resize(usable, count)
        pairs = np.stack([places[chosen], following[chosen]], axis=1)
        return nests.take(self._space, self._arrays, (pairs, copies[chosen, None]))
