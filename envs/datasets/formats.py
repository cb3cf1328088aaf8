"""The formats, by name."""

from pathlib import Path

from .episode import Store
from .manifest import Manifest
from .minari import MinariStore
from .notes import Annotated
from .rllib import EpisodeStore, StepStore

STORES: dict[str, type[Store]] = {
    "minari": MinariStore,
    "rllib": StepStore,
    "rllib-episodes": EpisodeStore,
}


def store_of(folder: Path, manifest: Manifest) -> Annotated:
    return Annotated(STORES[manifest.format](folder, manifest))
