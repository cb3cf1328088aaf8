"""Readers of a dataset's episodes: from files, from other datasets, or through a function."""

import copy
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from . import mapping
from .episode import Episode, Summary
from .formats import store_of
from .manifest import FILE, Manifest
from .notes import Annotated
from .stock import StockReader


class Reader(Protocol):
    manifest: Manifest

    def count(self) -> int: ...
    def episode(self, number: int) -> Episode: ...
    def summary(self, number: int) -> Summary: ...
    def is_complete(self, number: int) -> bool: ...


class Stored:
    def __init__(self, folder: Path) -> None:
        files: Annotated | StockReader = (
            store_of(folder, Manifest.read(folder))
            if (folder / FILE).exists()
            else StockReader(folder)
        )
        self.manifest = files.manifest
        self._files = files

    def count(self) -> int:
        return self._files.count()

    def episode(self, number: int) -> Episode:
        return self._files.episode(number)

    def summary(self, number: int) -> Summary:
        return self._summaries[number]

    def is_complete(self, number: int) -> bool:
        return self._files.is_complete(number)

    @functools.cached_property
    def _summaries(self) -> list[Summary]:
        return self._files.summaries()


class Chosen:
    """A selection of episodes from other readers.

    For each episode, it holds the reader and the episode's number in that reader.
    """

    def __init__(self, manifest: Manifest, readers: Sequence[Reader], entries: np.ndarray) -> None:
        self.manifest = manifest
        self._readers = readers
        self._entries = entries

    def count(self) -> int:
        return len(self._entries)

    def episode(self, number: int) -> Episode:
        place, number = self._entries[number].tolist()
        return self._readers[place].episode(number)

    def summary(self, number: int) -> Summary:
        place, number = self._entries[number].tolist()
        return self._readers[place].summary(number)

    def is_complete(self, number: int) -> bool:
        place, number = self._entries[number].tolist()
        return self._readers[place].is_complete(number)


class Mapped:
    def __init__(self, reader: Reader, function: Callable[[Episode], Episode]) -> None:
        self.manifest = reader.manifest
        self._reader = reader
        self._function = function
        self._seen: dict[int, tuple[Summary, bool]] = {}

    def count(self) -> int:
        return self._reader.count()

    def episode(self, number: int) -> Episode:
        original = self._reader.episode(number)
        duplicate = copy.deepcopy(original)  # which the function may change in place
        episode = mapping.checked(self._function(duplicate), original, self.manifest)
        self._seen[number] = Summary.of(episode), episode.complete
        return episode

    def summary(self, number: int) -> Summary:
        return self._about(number)[0]

    def is_complete(self, number: int) -> bool:
        return self._about(number)[1]

    def _about(self, number: int) -> tuple[Summary, bool]:
        if number not in self._seen:
            self.episode(number)
        return self._seen[number]
