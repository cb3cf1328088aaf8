"""Where a dataset's episodes come from: files, other datasets, or a function of another's."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from ...protocol import nests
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
        self.manifest, self._files = files.manifest, files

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
    """Some episodes of some readers: for each, the reader's place and the episode's number."""

    def __init__(self, manifest: Manifest, readers: Sequence[Reader], entries: np.ndarray) -> None:
        self.manifest, self._readers, self._entries = manifest, readers, entries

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
        self.manifest, self._reader, self._function = reader.manifest, reader, function
        self._seen: dict[int, tuple[Summary, bool]] = {}

    def count(self) -> int:
        return self._reader.count()

    def episode(self, number: int) -> Episode:
        episode = _checked(self._function(self._reader.episode(number)), self.manifest)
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


def _checked(episode: object, manifest: Manifest) -> Episode:
    """With its arrays in the types that the formats store."""
    if not isinstance(episode, Episode):
        raise TypeError(f"map's function must give an Episode, not a {type(episode).__name__}.")
    steps = len(episode)

    def rows(
        name: str, value: object, count: int, shape: Any = None, dtype: DTypeLike = None
    ) -> np.ndarray:
        array = np.asarray(value, dtype)
        wanted = (count, *(array.shape[1:] if shape is None else shape))
        if array.shape != wanted or not steps:
            raise ValueError(
                f"map's function gave {name} of the shape {array.shape}, not {wanted}."
            )
        return array

    def nest(name: str, space: object, count: int) -> object:
        return nests.map_values(
            lambda leaf, value: rows(
                name, value, count, leaf.shape, leaf.dtype if nests.is_array(leaf) else object
            ),
            space,
            getattr(episode, name),
        )

    kinds = {"rewards": float, "discounts": float, "terminations": bool, "truncations": bool}
    flat = {
        name: rows(name, getattr(episode, name), steps, (), kind) for name, kind in kinds.items()
    }
    ends = flat["terminations"] | flat["truncations"]
    if ends[:-1].any():
        raise ValueError(
            "map's function gave an episode that ends before its last step. Cut it there."
        )
    flat["truncations"] = flat["truncations"] | (np.arange(steps) == steps - 1) & ~ends
    return episode.replace(
        observations=nest("observations", manifest.observation_space, steps + 1),
        actions=nest("actions", manifest.action_space, steps),
        infos={key: rows(key, value, steps + 1) for key, value in episode.infos.items()},
        extras={key: rows(key, value, steps) for key, value in episode.extras.items()},
        **flat,
    )
