"""Reading a dataset that Minari itself has written or combined."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from minari.dataset.minari_storage import MinariStorage

from ... import storage
from ...protocol import AnySpace, nests
from . import hdf5
from .episode import Episode, Summary
from .manifest import MAIN_FILE, MINARI_FILE, Manifest, space_from_json

_DESCRIPTIVE = ("algorithm_name", "description", "code_permalink", "author", "author_email")
_SCORES = ("requirements", "ref_min_score", "ref_max_score", "num_episodes_average_score")


class StockReader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        path = folder / MINARI_FILE
        with storage.reading(
            path
        ):  # for a space that is left out, Minari would run the spec's code
            about = json.loads(path.read_bytes())
            observations = space_from_json(about["observation_space"])
            actions = space_from_json(about["action_space"])
            self._count = about["total_episodes"]
        metadata = {key: about[key] for key in (*_DESCRIPTIVE, *_SCORES) if key in about}
        specs = about.get("env_spec"), about.get("eval_env_spec")
        self.manifest = Manifest(folder.name, "minari", observations, actions, *specs, metadata, {})

    def count(self) -> int:
        return self._count

    def episode(self, number: int) -> Episode:
        if (self.folder / MAIN_FILE).exists():
            with hdf5.episode_in(self.folder / MAIN_FILE, number):
                pass  # it has passed the check, so Minari's reader may follow
        with storage.reading(self.folder / "data"):
            files = MinariStorage.read(self.folder / "data")
            (minari_episode,) = files.get_episodes([number])
            (about,) = files.get_episode_metadata([number])
        observations, actions = (
            nests.map_values(
                _rows, getattr(self.manifest, f"{kind}_space"), minari_episode[f"{kind}s"]
            )
            for kind in ("observation", "action")
        )
        return Episode(
            None if about.get("seed") in (None, "None") else int(about["seed"]),
            observations,
            actions,
            np.asarray(minari_episode["rewards"], float),
            np.asarray(minari_episode["terminations"], bool),
            np.asarray(minari_episode["truncations"], bool),
            options=about.get("options") or None,
            infos=_flat(minari_episode.get("infos") or {}),
            metadata=self.manifest.metadata,
        )

    def summaries(self) -> list[Summary]:
        return [Summary.of(self.episode(number)) for number in range(self._count)]

    def is_complete(self, number: int) -> bool:
        return True


def _rows(leaf: AnySpace, rows: Any) -> np.ndarray:
    return np.asarray(rows, None if nests.is_array(leaf) else object)


def _flat(infos: dict[str, Any], prefix: str = "") -> dict[str, np.ndarray]:
    """Returns the infos that are numbers. A nested one gets a name with slashes."""
    flattened: dict[str, np.ndarray] = {}
    for key, value in infos.items():
        if isinstance(value, dict):
            flattened |= _flat(value, f"{prefix}{key}/")
        elif np.asarray(value).dtype.kind in "biuf":
            flattened[prefix + key] = np.asarray(value)
    return flattened
