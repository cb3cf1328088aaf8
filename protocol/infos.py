"""The infos of many copies: as one table where they agree, and in Gymnasium's batched form."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import nests

Info = dict[str, Any]
Infos = Sequence[Info]
InfoNumbers = tuple[tuple[str, ...], tuple[type, ...], list[float]]  # keys, types and all values

_KINDS = {float, np.float64, np.float32, bool, np.bool_, int}  # those that a float can hold
_LARGEST_EXACT = 2**53  # of the integers that a float holds without rounding


class Column(NamedTuple):
    key: str
    kind: Any  # the type of its values, or `np.array`
    place: int | slice  # in a row's values; a slice for an array
    at_reset: bool = True


@dataclass(slots=True)
class Table(Infos):
    """Infos that are kept as a table of numbers. A row becomes a dict when it is read."""

    columns: tuple[Column, ...]
    values: np.ndarray  # a row of floats for each copy
    resets: np.ndarray | None = None  # the rows that have only the columns `at_reset`

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: Any) -> Any:
        if not self.columns and row < len(self.values):
            return {}
        is_reset = self.resets is not None and self.resets[row]
        return from_row(self.columns, self.values[row], is_reset)


def from_row(columns: tuple[Column, ...], row: np.ndarray, is_reset: bool = False) -> Info:
    """Returns the info that one row of a table stands for."""
    values = row.tolist()
    return {
        key: kind(values[place])
        for key, kind, place, at_reset in columns
        if at_reset or not is_reset
    }


@dataclass(slots=True)
class Extended(Infos):
    """Infos of which the rows in `mask` have one more entry: a dict of numbers."""

    usual: Infos
    key: str
    mask: np.ndarray
    columns: dict[str, np.ndarray]  # each 0 outside the mask

    def __len__(self) -> int:
        return len(self.mask)

    def __getitem__(self, row: Any) -> Any:
        if not self.mask[row]:
            return self.usual[row]
        return self.usual[row] | {
            self.key: {k: column.item(row) for k, column in self.columns.items()}
        }


def numbers_of(infos: Infos) -> InfoNumbers | None:
    """Returns the keys, their types and all values, if the infos have the same plain numbers.

    Otherwise it returns None.
    """
    if not any(infos):
        return (), (), []
    keys = tuple(infos[0])
    values = [value for info in infos for value in info.values()]
    kinds = tuple(map(type, values))
    first = kinds[: len(keys)]
    same = kinds == first * len(infos) and tuple(itertools.chain(*infos)) == keys * len(infos)
    if not (same and _KINDS.issuperset(first)):
        return None
    for place, kind in enumerate(first):
        if kind is int and max(map(abs, values[place :: len(keys)])) > _LARGEST_EXACT:
            return None
    return keys, first, list(map(float, values))


def table(keys: tuple[str, ...], kinds: tuple[type, ...], values: list[float], rows: int) -> Table:
    return Table(_columns(keys, kinds), np.array(values).reshape(rows, len(keys)))


@functools.lru_cache
def _columns(keys: tuple[str, ...], kinds: tuple[type, ...]) -> tuple[Column, ...]:
    return tuple(map(Column, keys, kinds, itertools.count()))


def take(infos: Infos, rows: np.ndarray) -> Infos:
    if type(infos) is Table:
        resets = None if infos.resets is None else infos.resets[rows]
        return Table(infos.columns, infos.values[rows], resets)
    return [infos[row] for row in rows.tolist()]


def with_rows(infos: Infos, rows: np.ndarray, new: Infos, resets: np.ndarray) -> Infos:
    """Returns the infos with some `rows` replaced by `new` ones.

    A table stays a table if the new infos have the same keys. `resets` is a mask of all the rows
    that start an episode.
    """
    if type(infos) is Extended and infos.mask.tobytes() == resets.tobytes():
        infos = infos.usual
    if type(infos) is Table and type(new) is Table and new.columns == infos.columns:
        if not infos.columns:
            return infos
        values = infos.values.copy()
        values[rows] = new.values
        return Table(infos.columns, values, resets)
    if type(infos) is Table and _fill(
        infos.columns, values := infos.values.copy(), rows, new, resets
    ):
        return Table(infos.columns, values, resets)
    replaced = dict(zip(rows.tolist(), new))
    return [replaced[row] if row in replaced else infos[row] for row in range(len(infos))]


def _fill(
    columns: tuple[Column, ...],
    values: np.ndarray,
    rows: np.ndarray,
    new: Infos,
    resets: np.ndarray,
) -> bool:
    for row, info in zip(rows.tolist(), new):
        present = [column for column in columns if column.at_reset or not resets[row]]
        if list(info) != [column.key for column in present]:
            return False
        for key, _, place, _ in present:
            if nests.shape_of(info[key]) != values[row, place].shape:
                return False
            values[row, place] = info[key]
    return True


def join(parts: Sequence[Infos]) -> Infos:
    tables = [part for part in parts if type(part) is Table and part.resets is None]
    if len(tables) < len(parts) or any(table.columns != tables[0].columns for table in tables):
        return [info for part in parts for info in part]
    return Table(tables[0].columns, np.concatenate([table.values for table in tables]))


def merged(infos: Infos, only: np.ndarray | None = None) -> Info:
    """Returns a batch of infos in Gymnasium's form: an array for each key, and a mask `_key`.

    With the mask `only`, the other rows count as empty.
    """
    result: Info = {}
    if type(infos) is Extended:
        entry: Info = {}
        for key, column in infos.columns.items():
            entry[key] = column
            entry[f"_{key}"] = infos.mask.copy()
        return merged(infos.usual, only) | {infos.key: entry, f"_{infos.key}": infos.mask.copy()}
    if type(infos) is Table:
        for key, kind, place, at_reset in infos.columns:
            column = infos.values[:, place].astype(float if kind is np.array else kind)
            mask = np.ones(len(column), bool) if only is None else only.copy()
            if not (at_reset or infos.resets is None):
                mask &= ~infos.resets
            if only is not None or infos.resets is not None:
                column[~mask] = 0
                if not mask.any():
                    continue
            result[key] = column
            result[f"_{key}"] = mask
        return result
    if only is not None:
        infos = [infos[row] if wanted else {} for row, wanted in enumerate(only.tolist())]
    for key in dict.fromkeys(itertools.chain(*infos)):
        mask = np.array([key in info for info in infos])
        result[key] = _column([i[key] for i in infos if key in i], mask)
        result[f"_{key}"] = mask
    return result


def _column(values: list[Any], mask: np.ndarray) -> Any:
    """Returns an array of the values that loses nothing of any of them.

    Gymnasium would cast them all to the first one's type.
    """
    if all(isinstance(value, dict) for value in values):
        remaining = iter(values)
        return merged([next(remaining) if has else {} for has in mask.tolist()])
    if all(isinstance(value, int | float | np.number | np.bool_ | np.ndarray) for value in values):
        shapes = {np.shape(value) for value in values}
        stacked = np.array(values) if len(shapes) == 1 else None
        if stacked is not None and (stacked.dtype.kind != "f" or not any(map(_is_huge, values))):
            column = np.zeros((len(mask), *stacked.shape[1:]), stacked.dtype)
            column[mask] = stacked
            return column
    return objects(values, mask)


def _is_huge(value: object) -> bool:
    """Whether a value is an integer that a float would round."""
    return isinstance(value, int | np.integer) and abs(int(value)) > _LARGEST_EXACT


def objects(values: Iterable[object], mask: np.ndarray) -> np.ndarray:
    """Returns an array of objects, with `values` where the mask is true and None elsewhere."""
    column = np.empty(len(mask), object)
    column[mask.nonzero()] = np.fromiter(values, object)
    return column
