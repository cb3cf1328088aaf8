"""Minari's HDF5 format, written so that it is lossless and survives a crash.

Minari keeps all episodes in one HDF5 file, which a crash in mid-write ruins. Here each episode is a
file of its own, and the main file only links to them; HDF5 follows such links unseen. An episode
counts once metadata.json, which is replaced in one step, says so.
"""

import contextlib
import io
import json
from typing import Any

import h5py
import numpy as np
from gymnasium import Space, spaces
from minari.dataset.minari_storage import is_image_space
from minari.serialization import serialize_space

from ... import storage
from ...protocol import nests
from . import hdf5
from .episode import Episode, Store, Summary
from .manifest import MAIN_FILE, MINARI_FILE

MINARI_VERSION = "0.5.3"
_SMALLEST_IMAGE = 256  # values
_CHUNK_STEPS = 64
_BAND_BYTES = 2**13  # a quarter of how far zlib looks back
_LEVEL = 4  # of zlib
_COLUMNS = ("rewards", "terminations", "truncations")


def _key(key: str | int) -> str:
    """Returns Minari's name for a tuple's index or a dict's key, with any slash escaped."""
    return f"_index_{key}" if isinstance(key, int) else key.replace("/", "%2F")


def _stored_space(space: Space[Any]) -> Space[Any]:
    """Returns the space as the file has it: with a leading axis of 1 on each image.

    That hides the image from Minari, which would take it for JPEG.
    """
    if isinstance(space, spaces.Dict):
        return nests.dict_space((_key(key), _stored_space(part)) for key, part in space.items())
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(_stored_space, space.spaces))
    return nests.rearranged(space, lambda bound: bound[None]) if is_image_space(space) else space


def _arrays(name: str, space: Space[Any]) -> list[tuple[str, nests.Path, Any, bool]]:
    """Returns each leaf's place in the file, its path, its space, and whether it gains an axis."""
    return [
        ("/".join([name, *map(_key, path)]), path, leaf, is_image_space(leaf))
        for path, leaf in nests.leaves(space)
    ]


class MinariStore(Store):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._spaces = {
            "observations": self.manifest.observation_space,
            "actions": self.manifest.action_space,
        }
        self._count: int | None = None
        self._arrays = {name: _arrays(name, space) for name, space in self._spaces.items()}

    def create(self) -> None:
        manifest = self.manifest
        specs = {"env_spec": manifest.env_spec, "eval_env_spec": manifest.eval_env_spec}
        self._link(0)
        self._commit(
            {
                "dataset_id": manifest.dataset_id,
                "data_format": "hdf5",
                "minari_version": MINARI_VERSION,
                "total_episodes": 0,
                "total_steps": 0,
                "dataset_size": 0.0,
                "observation_space": serialize_space(_stored_space(manifest.observation_space)),
                "action_space": serialize_space(_stored_space(manifest.action_space)),
                **{key: spec for key, spec in specs.items() if spec is not None},
                **manifest.metadata,
            }
        )

    def begin(self) -> None:
        self._metadata = self._read_metadata()
        self._links = self._metadata["total_episodes"]
        self._megabytes = self._metadata["dataset_size"]

    def append(self, episode: Episode) -> None:
        number = self._metadata["total_episodes"]
        buffer = io.BytesIO()
        with h5py.File(buffer, "w") as file:  # in memory: HDF5 does not recover from a full disk
            file.attrs.update(id=number, total_steps=len(episode))
            if episode.seed is not None:
                file.attrs["seed"] = episode.seed
            for name in _COLUMNS:
                file[name] = getattr(episode, name)
            for name, arrays in self._arrays.items():
                for place, path, leaf, gains_axis in arrays:
                    rows = nests.at(getattr(episode, name), path)
                    dtype = h5py.string_dtype() if isinstance(leaf, spaces.Text) else None
                    rows = rows[:, None] if gains_axis else rows
                    file.create_dataset(place, data=rows, dtype=dtype, **self._packing(leaf, rows))
            for key, rows in episode.infos.items():  # for Minari's reader; ours takes the notes'
                file[f"infos/{_key(key)}"] = rows
        storage.write(self.folder / "data" / _episode_file(number), buffer.getbuffer())
        if number >= self._links:  # links are made ahead, so that an episode's time stays level
            self._link(2 * number + 16)
        megabytes = self._megabytes + buffer.getbuffer().nbytes / 1e6
        totals = {
            "total_episodes": number + 1,
            "total_steps": self._metadata["total_steps"] + len(episode),
            "dataset_size": round(megabytes, 1),
        }
        self._commit(self._metadata | totals)
        self._megabytes = megabytes

    def _packing(self, leaf: Space[Any], rows: np.ndarray) -> dict[str, Any]:
        """Returns HDF5's options for compressing an array, with zlib, which every HDF5 has."""
        is_image = (
            nests.is_array(leaf) and len(leaf.shape or ()) > 1 and rows[0].size >= _SMALLEST_IMAGE
        )
        if not (is_image and self.manifest.options.get("compress", True)):
            return {}
        return {
            "chunks": _chunk_shape(rows),
            "compression": "gzip",
            "compression_opts": _LEVEL,
            "shuffle": rows.itemsize > 1,
        }

    def finish(self) -> None:
        """Drops the spare links, since Minari's own writer counts them as episodes."""
        if self._links != self._metadata["total_episodes"]:
            self._link(self._metadata["total_episodes"])

    def count(self) -> int:
        if self._count is None:
            self._count = self._read_metadata()["total_episodes"]
        return self._count

    def episode(self, number: int) -> Episode:
        with self._group(number) as group:
            nested = {name: self._read(group, name) for name in self._spaces}
            return Episode(_seed(group), **nested, **{name: group[name][()] for name in _COLUMNS})

    def is_foreign(self, number: int) -> bool:
        if (self.folder / "data" / _episode_file(number)).exists():
            return False
        with self._group(number):  # which raises if the episode is missing
            return True

    def summaries(self) -> list[Summary]:
        summaries = []
        for number in range(self.count()):
            with self._group(number) as group:
                rewards = group["rewards"][()]
                summaries.append(Summary(_seed(group), len(rewards), float(rewards.sum())))
        return summaries

    def _group(self, number: int) -> contextlib.AbstractContextManager[h5py.Group]:
        """Opens an episode. One that Minari itself has added lies in the main file."""
        separate = self.folder / "data" / _episode_file(number)
        if separate.exists():
            return hdf5.episode_file(separate)
        return hdf5.episode_in(self.folder / MAIN_FILE, number)

    def _read(self, group: h5py.Group, name: str) -> Any:
        arrays = iter(self._arrays[name])

        def read(_: Space[Any]) -> np.ndarray:
            place, _path, leaf, gains_axis = next(arrays)
            stored = group[place].asstr() if isinstance(leaf, spaces.Text) else group[place]
            rows = stored[()]
            return rows[:, 0] if gains_axis else rows

        return nests.map_values(read, self._spaces[name])

    def _link(self, count: int) -> None:
        """Rewrites the main file so that it has `count` episodes.

        Episodes that it lacks are added as links to their own files.
        """
        main = self.folder / MAIN_FILE
        buffer = io.BytesIO(main.read_bytes() if main.exists() else b"")
        with storage.reading(main), h5py.File(buffer, "a" if main.exists() else "w") as file:
            present = len(file)
            for number in range(count, present):
                del file[f"episode_{number}"]
            for number in range(present, count):
                file[f"episode_{number}"] = h5py.ExternalLink(_episode_file(number), "/")
        storage.write(main, buffer.getbuffer())
        self._links = count

    def _read_metadata(self) -> dict[str, Any]:
        with storage.reading(self.folder / MINARI_FILE):
            return json.loads((self.folder / MINARI_FILE).read_bytes())

    def _commit(self, metadata: dict[str, Any]) -> None:
        storage.write(self.folder / MINARI_FILE, json.dumps(metadata))
        self._metadata = metadata


def _chunk_shape(frames: np.ndarray) -> tuple[int, ...]:
    """Returns the shape of a chunk of frames: one narrow band of each, over many steps.

    A band is much like that of the step before, which is then near enough for zlib to refer to.
    """
    shape = list(frames.shape[1:])
    longest = shape.index(max(shape))
    line_bytes = frames[0].nbytes // shape[longest]
    shape[longest] = min(max(_BAND_BYTES // line_bytes, 1), shape[longest])
    return min(len(frames), _CHUNK_STEPS), *shape


def _episode_file(number: int) -> str:
    return f"episodes/{number}.hdf5"


def _seed(group: h5py.Group) -> int | None:
    return int(group.attrs["seed"]) if "seed" in group.attrs else None
