"""Notes beside each episode, for what its format cannot hold: options, extras and the like."""

import copy
import dataclasses
from pathlib import Path
from typing import Any

from ... import storage
from ...migrations.datasets import has_all_notes
from . import packing
from .episode import Episode, Store, Summary

FOLDER = "_notes"  # Parquet readers pass over names that start with an underscore


class Annotated(Store):
    """A store, with a file of notes beside it for each episode.

    The notes are written before the episode. If a kill comes between the two, the next episode
    replaces them.
    """

    def __init__(self, store: Store) -> None:
        super().__init__(store.folder, store.manifest)
        self._store = store

    def create(self) -> None:
        self._store.create()

    def begin(self) -> None:
        self._store.begin()
        self._next = self._store.count()

    def append(self, episode: Episode) -> None:
        notes: dict[str, Any] = {} if episode.complete else {"complete": False}
        if episode.options is not None:
            notes["options"] = episode.options
        if (episode.discounts != 1.0 - episode.terminations).any():
            notes["discounts"] = episode.discounts
        notes |= {name: table for name in ("infos", "extras") if (table := getattr(episode, name))}
        if episode.metadata != self.manifest.metadata:
            notes["metadata"] = episode.metadata
        storage.write(self._path(self._next), packing.to_msgpack(notes))
        self._store.append(episode)
        self._next += 1

    def finish(self) -> None:
        self._store.finish()

    def count(self) -> int:
        return self._store.count()

    def episode(self, number: int) -> Episode:
        notes = {"metadata": self.manifest.metadata} | self._notes(number)
        return dataclasses.replace(self._store.episode(number), **copy.deepcopy(notes))

    def summaries(self) -> list[Summary]:
        return self._store.summaries()

    def is_complete(self, number: int) -> bool:
        return self._notes(number).get("complete", True)

    def _notes(self, number: int) -> dict[str, Any]:
        path = self._path(number)
        if self._store.is_foreign(number) or not (
            has_all_notes(self.manifest.version) or path.exists()
        ):
            return {}
        with storage.reading(path):
            return packing.from_msgpack(path.read_bytes())

    def _path(self, number: int) -> Path:
        return self.folder / FOLDER / f"{number}.msgpack"


def can_hold(options: dict[str, Any] | None) -> bool:
    try:
        packing.from_msgpack(packing.to_msgpack({"options": options}))
    except (TypeError, ValueError, OverflowError):
        return False
    return True
