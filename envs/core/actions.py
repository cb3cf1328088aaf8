"""The checks that refuse a bad action before any simulator sees it."""

import functools
import math
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ...protocol import AnySpace, Nest, nests

_FEW = 64  # up to so many numbers, Python goes through them faster than NumPy


def checker(space: AnySpace, batched: bool) -> Callable[[Nest, int, np.ndarray | None], Nest]:
    """Returns a function `check(action, rows, ignored)`, which refuses a bad action.

    That function returns a copy of the action, with a leading axis of `rows` copies. It does not
    look at the rows in the mask `ignored`. A float keeps its precision, so that the simulator gets
    the very number that the caller gave.
    """
    shape = space.shape or ()
    dtype = space.dtype

    def thoroughly(action: Nest, rows: int, ignored: np.ndarray | None) -> Nest:
        _check_structure(space, action)
        skipped = [] if ignored is None else np.flatnonzero(ignored).tolist()
        return nests.map_values(
            lambda leaf, value: _leaf(leaf, value, rows if batched else None, skipped),
            space,
            action,
            mapping=dict,
        )

    def floats(action: Nest, rows: int, ignored: np.ndarray | None) -> Nest:
        if type(action) is np.ndarray and action.dtype.kind == "f":
            array = action.copy() if batched else action[None].copy()
            if array.shape == (rows, *shape):
                few = array.size <= _FEW
                if math.isfinite(sum(array.ravel().tolist()) if few else np.vdot(array, array)):
                    return array
        return thoroughly(action, rows, ignored)

    @functools.lru_cache(_FEW)
    def row_of(choice: int) -> np.ndarray:
        row = np.array([choice], dtype)
        row.flags.writeable = False
        return row

    def one_choice(action: Nest, rows: int, ignored: np.ndarray | None) -> Nest:
        if type(action) in integers and low <= (choice := int(action)) <= high:
            return row_of(choice)
        return thoroughly(action, rows, ignored)

    def choices(action: Nest, rows: int, ignored: np.ndarray | None) -> Nest:
        is_plain = (
            type(action) is np.ndarray and action.dtype == np.int64 and action.shape == (rows,)
        )
        if is_plain and low == 0:
            unsigned = action.view(np.uint64)  # in which a negative number is huge
            if (max(unsigned.tolist()) if rows <= _FEW else np.maximum.reduce(unsigned)) <= high:
                return action.astype(dtype)
        return thoroughly(action, rows, ignored)

    if type(space) is spaces.Discrete:
        integers = (int, np.int64, np.int32)
        low, high = map(int, nests.bounds(space))
        return choices if batched else one_choice
    return floats if nests.is_float(space) else thoroughly


def _check_structure(space: Space[Any], action: Nest) -> None:
    if isinstance(space, spaces.Dict):
        if not isinstance(action, Mapping) or action.keys() != space.keys():
            raise _bad(action, f"be a dict with the keys {list(space)}")
        for key, part in space.items():
            _check_structure(part, action[key])
    elif isinstance(space, spaces.Tuple):
        if not isinstance(action, tuple | list | np.ndarray) or len(action) != len(space):
            raise _bad(action, f"be a tuple of {len(space)} parts")
        for part, value in zip(space.spaces, action):
            _check_structure(part, value)


def _leaf(space: Any, action: Nest, rows: int | None, ignored: list[int]) -> np.ndarray:
    if type(space) is not spaces.Box and not nests.is_array(space):
        return _objects(space, [action] if rows is None else action, rows or 1, ignored)
    try:
        array = np.array(action)
    except (ValueError, TypeError, RuntimeError) as error:
        need = "be a regular array of numbers"
        if not isinstance(error, ValueError):  # a tensor that NumPy cannot read
            need += ", or a tensor on an environment that was loaded with `arrays`"
        raise _bad(action, need) from None
    shape = space.shape if rows is None else (rows, *space.shape)
    kind = array.dtype.kind
    if kind not in "fiub":
        raise _bad(action, "hold only numbers")
    if array.shape != shape:
        raise _bad(action, f"have the shape {shape}, not {array.shape}")
    if rows is None:
        array = array[None]
    elif ignored:
        array[ignored] = 0
    if kind == "f" and np.count_nonzero(np.isfinite(array)) != array.size:
        raise _bad(action, "be finite, with no NaN or infinity")
    if space.dtype.kind == "f":
        return array if kind == "f" else array.astype(space.dtype)
    is_choice = type(space) is spaces.Discrete and kind == "i"
    if is_choice and space.start <= array.min() and array.max() < space.start + space.n:
        return array.astype(space.dtype, copy=False)
    low, high = nests.bounds(space)
    wrong = (array < low) | (array > high)
    if kind == "f":
        wrong |= array != np.floor(array)
    if ignored:
        wrong[ignored] = False
    if np.count_nonzero(wrong):
        raise _bad(action, f"be integers within {space}")
    return array.astype(space.dtype, copy=False)


def _objects(space: Space[Any], actions: Nest, rows: int, ignored: list[int]) -> np.ndarray:
    if not isinstance(actions, list | tuple | np.ndarray) or len(actions) != rows:
        raise _bad(actions, f"have one value for each of {rows} copies")
    array = np.empty(rows, object)
    for row, action in enumerate(actions):
        action = action.item() if isinstance(action, np.ndarray) and not action.ndim else action
        array[row] = action.decode() if isinstance(action, bytes) else action  # TensorFlow's text
        if row not in ignored and not space.contains(array[row]):
            raise _bad(action, f"be within {space}")
    return array


def _bad(action: Nest, need: str) -> ValueError:
    shown = np.array2string(action, threshold=20) if isinstance(action, np.ndarray) else None
    return ValueError(f"The action must {need}, but it is {shown or reprlib.repr(action)}.")
