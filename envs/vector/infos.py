"""The infos of many copies as one table. Most hold a few numbers under the same keys."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Infos = Sequence[dict[str, Any]]
Header = tuple[tuple[str, str, bool], ...]  # each key, its dtype, and whether NumPy's own scalar


@dataclass
class Table(Infos):
    """Infos that become dicts only when somebody looks."""

    header: Header
    data: bytes

    @classmethod
    def of(cls, infos: Infos) -> "Table | None":
        """None unless all the infos hold the same keys and kinds of plain number."""
        if isinstance(infos, Table):
            return infos
        keys, rows = list(infos[0]), [tuple(info.values()) for info in infos]
        kinds = [type(value) for row in rows for value in row]
        header = _header(tuple(keys), tuple(kinds[: len(keys)]))
        if not header or kinds != kinds[: len(keys)] * len(rows):
            return None
        if [key for info in infos for key in info] != keys * len(rows):
            return None
        return cls(header, np.array(rows, _record(header)).tobytes())

    def columns(self) -> dict[str, np.ndarray]:
        records = np.frombuffer(self.data, _record(self.header))
        return {key: records[f"f{i}"].copy() for i, (key, _, _) in enumerate(self.header)}

    @functools.cached_property
    def _dicts(self) -> list[dict[str, Any]]:
        columns = self.columns()
        values = [columns[key] if numpy else columns[key].tolist() for key, _, numpy in self.header]
        return [dict(zip(columns, row)) for row in zip(*values)]

    def __len__(self) -> int:
        return len(self.data) // _record(self.header).itemsize

    def __getitem__(self, row: Any) -> Any:
        return self._dicts[row]


def join(parts: Sequence[Infos]) -> Infos:
    tables = [part for part in parts if type(part) is Table]
    if len(tables) == len(parts) and len({table.header for table in tables}) == 1:
        return Table(tables[0].header, b"".join([table.data for table in tables]))
    return [info for part in parts for info in part]


@functools.lru_cache
def _header(keys: tuple[str, ...], kinds: tuple[type, ...]) -> Header | None:
    """A Python int has no column: it may be of any size."""
    numpy = [issubclass(kind, np.generic) and np.dtype(kind).kind in "biuf" for kind in kinds]
    if not all(own or kind in (float, bool) for own, kind in zip(numpy, kinds)):
        return None
    return tuple(zip(keys, (np.dtype(kind).char for kind in kinds), numpy))


@functools.lru_cache
def _record(header: Header) -> np.dtype[Any]:
    return np.dtype([("", dtype) for _, dtype, _ in header])
