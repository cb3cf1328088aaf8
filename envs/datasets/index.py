"""An index of where each episode of a Parquet dataset ends, so that reading one needs no scan."""

import os
from pathlib import Path

import numpy as np

from .episode import Summary

FILE = "_episodes.index"  # Parquet readers pass over names that start with an underscore
_ENTRY = np.dtype(
    [("end", "<i8"), ("steps", "<i8"), ("total", "<f8"), ("seed", "<u8"), ("seeded", "?")]
)


class Index:
    """The file of episode ends.

    Rows are written first, so it may lack the last episodes. It can always be made anew.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        stored = self._path.read_bytes() if self._path.exists() else b""
        self._stored = np.frombuffer(stored, _ENTRY, len(stored) // _ENTRY.itemsize)
        self._added: list[tuple[int, int, float, int, bool]] = []
        self._written = 0  # of those added

    def __len__(self) -> int:
        return len(self._stored) + len(self._added)

    def end(self, number: int) -> int:
        """Returns the number of the row after an episode's last. For episode -1, that is 0."""
        return self._entry(number)[0] if number >= 0 else 0

    def summary(self, number: int) -> Summary:
        _, steps, total, seed, seeded = self._entry(number)
        return Summary(seed if seeded else None, steps, total)

    def add(self, end: int, summary: Summary) -> None:
        seed, steps, total = summary
        self._added.append((end, steps, total, seed or 0, seed is not None))

    def write(self) -> None:
        with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.seek((len(self._stored) + self._written) * _ENTRY.itemsize)
            file.write(np.array(self._added[self._written :], _ENTRY).tobytes())
        self._written = len(self._added)

    def _entry(self, number: int) -> tuple[int, int, float, int, bool]:
        later = number - len(self._stored)
        return self._stored[number].item() if later < 0 else self._added[later]
