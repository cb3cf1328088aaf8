"""The table of dataset formats, by name."""

import importlib
from pathlib import Path

from .manifest import Manifest
from .notes import Annotated

# Each one's module and class. They are imported on demand, as a new pyarrow refuses NumPy 1.
STORES = {
    "minari": ("minari", "MinariStore"),
    "rllib": ("rllib", "StepStore"),
    "rllib-episodes": ("rllib", "EpisodeStore"),
}


def store_of(folder: Path, manifest: Manifest) -> Annotated:
    module, name = STORES[manifest.format]
    store = getattr(importlib.import_module(f".{module}", __package__), name)
    return Annotated(store(folder, manifest))
