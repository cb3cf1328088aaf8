"""The infos of many copies: as one table where they agree, and in Gymnasium's batched form."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Infos = Sequence[dict[str, Any]]

_KINDS = {float, np.float64, np.float32, bool, np.bool_, int}  # those that a float can hold


class Column(NamedTuple):
    key: str
    kind: Any
    place: int | slice  # in a row's values; a slice for an array
    at_reset: bool = True


@dataclass
class Table(Infos):
    """Infos that become dicts only when somebody looks."""

    columns: tuple[Column, ...]
    values: np.ndarray  # a row of floats for each copy
    resets: np.ndarray | None = None  # the rows that have only the columns `at_reset`

    @functools.cached_property
    def _dicts(self) -> list[dict[str, Any]]:
        resets = itertools.repeat(False) if self.resets is None else self.resets.tolist()
        return [as_dict(self.columns, *row) for row in zip(self.values.tolist(), resets)]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: Any) -> Any:
        return self._dicts[row]


def as_dict(columns: tuple[Column, ...], row: list[float], reset: bool) -> dict[str, Any]:
    return {key: kind(row[place]) for key, kind, place, always in columns if always or not reset}


def numbers_of(infos: Infos) -> tuple[tuple[str, ...], tuple[type, ...], list[float]] | None:
    """The keys, their types and all values, if every info holds the same kinds of plain number."""
    keys, values = tuple(infos[0]), [value for info in infos for value in info.values()]
    kinds = tuple(map(type, values))
    own = kinds[: len(keys)]
    same = kinds == own * len(infos) and tuple(itertools.chain(*infos)) == keys * len(infos)
    if not (same and _KINDS.issuperset(own)) or (int in own and any(map(_is_huge, values))):
        return None
    return keys, own, list(map(float, values))


def table(keys: tuple[str, ...], kinds: tuple[type, ...], values: list[float], rows: int) -> Table:
    return Table(_columns(keys, kinds), np.array(values).reshape(rows, len(keys)))


@functools.lru_cache
def _columns(keys: tuple[str, ...], kinds: tuple[type, ...]) -> tuple[Column, ...]:
    return tuple(map(Column, keys, kinds, itertools.count()))


def with_rows(own: Table, rows: np.ndarray, infos: Infos, resets: np.ndarray) -> Infos:
    """The table with these rows replaced. It stays one if they have just its keys."""
    values = own.values
    for row, info in zip(rows.tolist(), infos):
        columns = [column for column in own.columns if column.at_reset or not resets[row]]
        if list(info) != [column.key for column in columns]:
            replaced = dict(zip(rows.tolist(), infos))
            return [replaced.get(place, usual) for place, usual in enumerate(own)]
        for key, _, place, _ in columns:
            values[row, place] = info[key]
    return Table(own.columns, values, resets)


def join(parts: Sequence[Infos]) -> Infos:
    tables = [part for part in parts if type(part) is Table and part.resets is None]
    if len(tables) < len(parts) or any(own.columns != tables[0].columns for own in tables):
        return [info for part in parts for info in part]
    return Table(tables[0].columns, np.concatenate([own.values for own in tables]))


def merged(infos: Infos) -> dict[str, Any]:
    """Gymnasium's form of a batch of infos: an array for each key, and its mask under `_key`."""
    result: dict[str, Any] = {}
    if type(infos) is Table:
        for key, kind, place, at_reset in infos.columns:
            column = infos.values[:, place].astype(float if kind is np.array else kind)
            mask = np.ones(len(column), bool)
            if not (at_reset or infos.resets is None):
                mask, column[infos.resets] = ~infos.resets, 0
                if not mask.any():
                    continue
            result[key], result[f"_{key}"] = column, mask
        return result
    for key in dict.fromkeys(itertools.chain(*infos)):
        mask = np.array([key in info for info in infos])
        result[key], result[f"_{key}"] = _column([i[key] for i in infos if key in i], mask), mask
    return result


def _column(values: list[Any], mask: np.ndarray) -> Any:
    """An array that holds each value whole. Gymnasium casts them all to the first one's type."""
    if all(isinstance(value, dict) for value in values):
        given = iter(values)
        return merged([next(given) if has else {} for has in mask.tolist()])
    if all(isinstance(value, int | float | np.number | np.bool_ | np.ndarray) for value in values):
        stacked = np.array(values) if len({np.shape(value) for value in values}) == 1 else None
        if stacked is not None and (stacked.dtype.kind != "f" or not any(map(_is_huge, values))):
            column = np.zeros((len(mask), *stacked.shape[1:]), stacked.dtype)
            column[mask] = stacked
            return column
    return objects(values, mask)


def _is_huge(value: Any) -> bool:
    """Whether a float would round it."""
    return isinstance(value, int | np.integer) and abs(int(value)) > 2**53


def objects(values: Sequence[Any], mask: np.ndarray) -> np.ndarray:
    """`values` where the mask is true, and None elsewhere."""
    column = np.full(len(mask), None, object)
    for row, value in zip(np.flatnonzero(mask), values):
        column[row] = value
    return column
