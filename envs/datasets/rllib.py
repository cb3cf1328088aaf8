"""RLlib's two Parquet layouts: a row for each step, or a row for each episode."""

import abc
import contextlib
import functools
import json
import re
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from gymnasium import Space, spaces

from ... import storage
from ...protocol import AnySpace, Nest, nests
from . import packing
from .episode import Episode, Store, Summary
from .index import Index
from .parquet import TENSOR, RowFiles

_MAX_CHUNK_BYTES = 2**30  # an Arrow array of text or bytes holds under 2 GiB


def _episode_id(episode: Episode) -> str:
    """Returns a unique id for an episode, with its seed in it.

    RLlib skips an id that it has seen, and would take a column of seeds for a model's output.
    """
    return f"{uuid.uuid4().hex}-seed{episode.seed}"


def _seed(episode_id: str) -> int | None:
    match = re.search(r"-seed(\d+)$", episode_id)
    return int(match[1]) if match else None


class _ParquetStore(Store):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._rows = RowFiles(self.folder, self.manifest.options["max_rows_per_file"])

    @functools.cached_property
    def _index(self) -> Index:
        """Returns the index, completed with the episodes that its file lacks.

        Those are the last ones after a crash, or all in version 1.
        """
        index = Index(self.folder)
        with contextlib.suppress(*([storage.DamagedFile] if len(index) else [])):
            for end, summary in self._scan(index.end(len(index) - 1), self._rows.count()):
                index.add(end, summary)
        return index

    def begin(self) -> None:
        self._rows.begin()
        self._end = self._index.end(len(self._index) - 1)
        if self._end != self._rows.count():
            raise storage.DamagedFile(
                f"{self.folder} lacks its last rows, so it cannot be added to."
            )

    def append(self, episode: Episode) -> None:
        table = self._table(episode)
        self._rows.append(table)
        self._end += len(table)
        self._index.add(
            self._end, Summary(episode.seed, len(episode), float(episode.rewards.sum()))
        )
        with contextlib.suppress(OSError):  # the episode is safe, and the next write catches up
            self._index.write()

    def finish(self) -> None:
        self._rows.finish()
        self._index.write()

    def count(self) -> int:
        return len(self._index)

    def episode(self, number: int) -> Episode:
        return self._episode(self._rows.rows(self._index.end(number - 1), self._index.end(number)))

    def summaries(self) -> list[Summary]:
        return [self._index.summary(number) for number in range(self.count())]

    def _scan(self, start: int, end: int) -> Iterator[tuple[int, Summary]]:
        """Finds the end of each whole episode between two rows. An episode may lie across files."""
        row = start
        while row < end:
            table = self._rows.rest_of_file(row)
            for last in self._last_rows(table):
                summary = self._summary(self._rows.rows(start, row + last + 1))
                start = row + last + 1
                yield start, summary
            row += len(table)

    @abc.abstractmethod
    def _table(self, episode: Episode) -> pa.Table: ...

    @abc.abstractmethod
    def _episode(self, rows: pa.Table) -> Episode: ...

    @abc.abstractmethod
    def _last_rows(self, table: pa.Table) -> list[int]: ...

    @abc.abstractmethod
    def _summary(self, rows: pa.Table) -> Summary: ...


class StepStore(_ParquetStore):
    def _table(self, episode: Episode) -> pa.Table:
        compressed = self.manifest.options["compress_columns"]
        steps = len(episode)
        packed = "obs" in compressed or "new_obs" in compressed
        column = _column if self.manifest.version > 1 else _first_column
        observations = column(self.manifest.observation_space, episode.observations, packed)
        return pa.table(
            {
                "eps_id": [_episode_id(episode)] * steps,
                "agent_id": pa.nulls(steps),
                "module_id": pa.nulls(steps),
                "obs": observations[:-1],
                "actions": column(
                    self.manifest.action_space, episode.actions, "actions" in compressed
                ),
                "rewards": episode.rewards,
                "new_obs": observations[1:],
                "terminateds": episode.terminations,
                "truncateds": episode.truncations,
            }
        )

    def _episode(self, rows: pa.Table) -> Episode:
        observations = pa.chunked_array([*rows["obs"].chunks, *rows["new_obs"][-1:].chunks])
        compressed = self.manifest.options["compress_columns"] if self.manifest.version > 1 else []
        return Episode(
            _seed(rows["eps_id"][0].as_py()),
            _values(
                self.manifest.observation_space,
                observations,
                bool({"obs", "new_obs"} & {*compressed}),
            ),
            _values(self.manifest.action_space, rows["actions"], "actions" in compressed),
            np.array(rows["rewards"]),
            np.array(rows["terminateds"]),
            np.array(rows["truncateds"]),
        )

    def _last_rows(self, table: pa.Table) -> list[int]:
        return np.flatnonzero(
            table["terminateds"].to_numpy() | table["truncateds"].to_numpy()
        ).tolist()

    def _summary(self, rows: pa.Table) -> Summary:
        total = float(np.sum(rows["rewards"].to_numpy()))
        return Summary(_seed(rows["eps_id"][0].as_py()), len(rows), total)


class _Tensor(pa.ExtensionType):
    """Ray Data's type for a column of arrays. Without it, Ray would read them as objects."""

    def __init__(self, shape: tuple[int, ...], item: pa.DataType) -> None:
        self._shape = shape
        super().__init__(pa.large_list(item), TENSOR)

    def __arrow_ext_serialize__(self) -> bytes:
        return json.dumps(self._shape).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type: Any, serialized: bytes) -> "_Tensor":
        return cls(tuple(json.loads(serialized)), storage_type.value_type)


def _struct(space: Any, rows: Any, column: Any) -> Any:
    parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
    columns = {str(key): column(part, rows[key]) for key, part in parts}
    return pa.StructArray.from_arrays(list(columns.values()), list(columns))


def _column(space: Space[Any], rows: Any, packed: bool = False) -> Any:
    """Returns a Parquet column of these rows.

    RLlib unpacks any text in a compressed column, and takes a number there as it is.
    """
    if packed and not (nests.is_array(space) and space.shape == ()):
        first_path, _ = next(nests.leaves(space))
        count = len(nests.at(rows, first_path))
        cells = [
            nests.map_values(
                lambda _, column, i=i: column[i] if column.dtype == object else column[i, ...],
                space,
                rows,
                mapping=dict,
            )
            for i in range(count)
        ]
        return pa.array(map(packing.pack, cells), pa.string())
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return _struct(space, rows, _column)
    flat = pa.array(rows.reshape(-1))
    if rows.ndim == 1:
        return flat
    lists = pa.LargeListArray.from_arrays(np.arange(len(rows) + 1) * rows[0].size, flat)
    return pa.ExtensionArray.from_storage(_Tensor(rows.shape[1:], flat.type), lists)


def _first_column(space: Space[Any], rows: Any, packed: bool = False) -> Any:
    """Returns a column in the form of version 1: only bare arrays packed, and lists nested."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return _struct(space, rows, _first_column)
    if packed and rows.ndim > 1:
        return pa.array([packing.pack(row) for row in rows], pa.string())
    column = pa.array(rows.reshape(-1))
    for size in reversed(rows.shape[1:]):
        column = pa.FixedSizeListArray.from_arrays(column, size)
    return column


def _values(space: Space[Any], column: pa.ChunkedArray, packed: bool) -> Nest:
    if pa.types.is_string(column.type) and (packed or nests.is_array(space)):
        return nests.stack(space, [packing.unpack(cell) for cell in column.to_pylist()])

    def read(leaf: AnySpace) -> np.ndarray:
        part = column.combine_chunks()
        for key in next(paths):
            part = part.field(str(key))
        if nests.is_text(leaf):
            return np.array(part.to_pylist(), object)
        part = getattr(part, "storage", part)
        while pa.types.is_nested(part.type):
            part = part.flatten()
        return np.array(part).reshape(len(column), *leaf.shape)

    paths = (path for path, _ in nests.leaves(space))
    return nests.map_values(read, space)


class EpisodeStore(_ParquetStore):
    """The Parquet format in which each row is the state of one of RLlib's SingleAgentEpisodes."""

    def _table(self, episode: Episode) -> pa.Table:
        def buffer(data: list[Any]) -> dict[str, Any]:
            return {"data": data, "lookback": 0, "finalized": False, "space": None}

        def rows(space: Space[Any], nest: Nest, count: int) -> list[Any]:
            return [nests.take(space, nest, row, dict) for row in range(count)]

        steps = len(episode)
        unused = "agent_id", "module_id", "multi_agent_episode_id", "extra_model_outputs"
        unused_private = "_observation_space", "_action_space", "_start_time", "_last_step_time"
        state = {
            "id_": _episode_id(episode),
            "observations": buffer(
                rows(self.manifest.observation_space, episode.observations, steps + 1)
            ),
            "actions": buffer(rows(self.manifest.action_space, episode.actions, steps)),
            "rewards": buffer(episode.rewards.tolist()),
            "infos": buffer([{}] * (steps + 1)),
            "is_terminated": bool(episode.terminations[-1]),
            "is_truncated": bool(episode.truncations[-1]),
            "t_started": 0,
            "t": steps,
            "custom_data": {"seed": episode.seed},
            **dict.fromkeys(unused + unused_private),
        }
        item = packing.to_msgpack(state)
        if len(item) > _MAX_CHUNK_BYTES:
            raise ValueError("An episode of over 1 GiB does not fit one row. Use format='rllib'.")
        return pa.table({"item": pa.array([item], pa.binary())})

    def _episode(self, rows: pa.Table) -> Episode:
        state = packing.from_msgpack(rows["item"][0].as_py())
        rewards = np.array(state["rewards"]["data"], float)
        last = np.arange(len(rewards)) == len(rewards) - 1
        return Episode(
            _seed(state["id_"]),
            nests.stack(self.manifest.observation_space, state["observations"]["data"]),
            nests.stack(self.manifest.action_space, state["actions"]["data"]),
            rewards,
            last & state["is_terminated"],
            last & state["is_truncated"],
        )

    def _last_rows(self, table: pa.Table) -> list[int]:
        return list(range(len(table)))

    def _summary(self, rows: pa.Table) -> Summary:
        episode = self._episode(rows)
        return Summary(episode.seed, len(episode), float(episode.rewards.sum()))
