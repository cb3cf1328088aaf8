"""RLlib's two Parquet layouts: a row for each step, or a row for each episode."""

import abc
import itertools
import re
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from gymnasium import Space, spaces

from ...wrappers import nests
from . import packing
from .episode import Episode, Store, Summary
from .parquet import RowFiles

_MAX_CHUNK_BYTES = 2**30  # an Arrow array of text or bytes holds under 2 GiB


def _episode_id(episode: Episode) -> str:
    """RLlib skips an id that it has seen, and takes any further column for a model's output."""
    return f"{uuid.uuid4().hex}-seed{episode.seed}"


def _seed(episode_id: str) -> int | None:
    match = re.search(r"-seed(\d+)$", episode_id)
    return int(match[1]) if match else None


class _ParquetStore(Store):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._rows = RowFiles(self.folder, self.manifest.options["max_rows_per_file"])

    def begin(self) -> None:
        self._rows.begin()

    def append(self, episode: Episode) -> None:
        self._rows.append(self._table(episode))

    def finish(self) -> None:
        self._rows.finish()

    @abc.abstractmethod
    def _table(self, episode: Episode) -> pa.Table: ...


class StepStore(_ParquetStore):
    def _table(self, episode: Episode) -> pa.Table:
        compressed, steps = self.manifest.options["compress_columns"], len(episode)
        packed = "obs" in compressed or "new_obs" in compressed
        observations = _column(self.manifest.observation_space, episode.observations, packed)
        return pa.table(
            {
                "eps_id": [_episode_id(episode)] * steps,
                "agent_id": pa.nulls(steps),
                "module_id": pa.nulls(steps),
                "obs": observations[:-1],
                "actions": _column(
                    self.manifest.action_space, episode.actions, "actions" in compressed
                ),
                "rewards": episode.rewards,
                "new_obs": observations[1:],
                "terminateds": episode.terminations,
                "truncateds": episode.truncations,
            }
        )

    def episodes(self, first: int = 0) -> Iterator[Episode]:
        space = self.manifest.observation_space
        for rows in itertools.islice(self._by_episode(None), first, None):
            observations = pa.chunked_array([*rows["obs"].chunks, *rows["new_obs"][-1:].chunks])
            yield Episode(
                _seed(rows["eps_id"][0].as_py()),
                _values(space, observations),
                _values(self.manifest.action_space, rows["actions"]),
                *(np.array(rows[name]) for name in ("rewards", "terminateds", "truncateds")),
            )

    def summaries(self) -> list[Summary]:
        return [
            Summary(
                _seed(rows["eps_id"][0].as_py()),
                len(rows),
                float(np.sum(rows["rewards"].to_numpy())),
            )
            for rows in self._by_episode(["eps_id", "rewards", "terminateds", "truncateds"])
        ]

    def _by_episode(self, columns: list[str] | None) -> Iterator[pa.Table]:
        """An episode may lie across files. Its last row has one of the two flags."""
        parts: list[pa.Table] = []
        for table in self._rows.tables(columns):
            start = 0
            for end in np.flatnonzero(
                table["terminateds"].to_numpy() | table["truncateds"].to_numpy()
            ):
                yield pa.concat_tables(
                    [*parts, table[start : end + 1]], promote_options="permissive"
                )
                parts, start = [], end + 1
            parts += [table[start:]] if start < len(table) else []


def _column(space: Space[Any], rows: Any, packed: bool = False) -> Any:
    """As in RLlib, only a bare array is packed. Scalars stay plain, and a nest is a struct."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        columns = {str(key): _column(part, rows[key]) for key, part in parts}
        return pa.StructArray.from_arrays(list(columns.values()), list(columns))
    if packed and rows.ndim > 1:
        return pa.array([packing.pack(row) for row in rows], pa.string())
    column = pa.array(rows.reshape(-1))
    for size in reversed(rows.shape[1:]):
        column = pa.FixedSizeListArray.from_arrays(column, size)
    return column


def _values(space: Space[Any], column: pa.ChunkedArray) -> Any:
    def read(leaf: Any) -> np.ndarray:
        part = column
        for key in next(paths):
            part = part.flatten()[part.type.get_field_index(str(key))]
        if isinstance(leaf, spaces.Text):
            return np.array(part.to_pylist(), object)
        if pa.types.is_string(part.type):
            return np.stack([packing.unpack(cell.as_py()) for cell in part])
        for _ in leaf.shape:
            part = pa.chunked_array([chunk.flatten() for chunk in part.chunks])
        return np.array(part).reshape(len(column), *leaf.shape)

    paths = (path for path, _ in nests.leaves(space))
    return nests.map_values(read, space)


class EpisodeStore(_ParquetStore):
    """A row is the state of RLlib's SingleAgentEpisode."""

    def _table(self, episode: Episode) -> pa.Table:
        def buffer(data: list[Any]) -> dict[str, Any]:
            return {"data": data, "lookback": 0, "finalized": False, "space": None}

        def rows(space: Space[Any], nest: Any, count: int) -> list[Any]:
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

    def _states(self, first: int) -> Iterator[dict[str, Any]]:
        cells = (cell for table in self._rows.tables() for cell in table["item"])
        return (packing.from_msgpack(cell.as_py()) for cell in itertools.islice(cells, first, None))

    def episodes(self, first: int = 0) -> Iterator[Episode]:
        for state in self._states(first):
            rewards = np.array(state["rewards"]["data"], float)
            last = np.arange(len(rewards)) == len(rewards) - 1
            yield Episode(
                _seed(state["id_"]),
                nests.stack(self.manifest.observation_space, state["observations"]["data"]),
                nests.stack(self.manifest.action_space, state["actions"]["data"]),
                rewards,
                last & state["is_terminated"],
                last & state["is_truncated"],
            )

    def summaries(self) -> list[Summary]:
        return [
            Summary(_seed(state["id_"]), state["t"], float(np.sum(state["rewards"]["data"])))
            for state in self._states(0)
        ]
