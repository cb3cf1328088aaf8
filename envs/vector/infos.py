"""The infos of many copies as one table. Most hold a few floats under the same keys."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Infos = Sequence[dict[str, Any]]

_KINDS = (float, np.float64, np.float32, bool, np.bool_)  # those that a float holds exactly


@dataclass
class Table(Infos):
    """Infos that become dicts only when somebody looks."""

    keys: tuple[str, ...]
    kinds: tuple[int, ...]  # each key's type, as its place in _KINDS
    values: list[float]  # row after row

    @classmethod
    def of(cls, infos: Infos) -> "Table | None":
        """None unless all the infos hold the same keys and kinds of plain number."""
        if type(infos) is Table:
            return infos
        keys, values = tuple(infos[0]), [value for info in infos for value in info.values()]
        types = tuple(map(type, values))
        kinds = _kinds(types[: len(keys)])
        same = types == types[: len(keys)] * len(infos)
        if not (kinds and same and tuple(itertools.chain(*infos)) == keys * len(infos)):
            return None
        return cls(keys, kinds, list(map(float, values)))

    def columns(self) -> dict[str, np.ndarray]:
        return {
            key: np.array(self.values[place :: len(self.keys)], _KINDS[kind])
            for place, (key, kind) in enumerate(zip(self.keys, self.kinds))
        }

    @functools.cached_property
    def _dicts(self) -> list[dict[str, Any]]:
        values = iter(self.values)
        return [
            {key: _KINDS[kind](next(values)) for key, kind in zip(self.keys, self.kinds)}
            for _ in range(len(self))
        ]

    def __len__(self) -> int:
        return len(self.values) // len(self.keys)

    def __getitem__(self, row: Any) -> Any:
        return self._dicts[row]


def join(parts: Sequence[Infos]) -> Infos:
    tables = [part for part in parts if type(part) is Table]
    if len(tables) < len(parts) or len({(table.keys, table.kinds) for table in tables}) > 1:
        return [info for part in parts for info in part]
    return Table(tables[0].keys, tables[0].kinds, [*itertools.chain(*(t.values for t in tables))])


@functools.lru_cache
def _kinds(types: tuple[type, ...]) -> tuple[int, ...]:
    """Empty if one of the types has no column."""
    return tuple(map(_KINDS.index, types)) if set(types) <= set(_KINDS) else ()
