"""Refusing a bad action before any simulator sees it."""

import math
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ..protocol import nests


def checked(space: Space[Any], action: Any, rows: int | None, ignored: list[int]) -> Any:
    """A copy of the action with a leading axis of copies.

    `rows` is the number of copies that it holds, or None for one action with no such axis. The
    values in the `ignored` rows are not looked at. A float keeps its precision, so that the
    simulator gets the very number that the caller gave.
    """
    if type(space) in (spaces.Box, spaces.Discrete):  # the usual cases need no walk
        return _leaf(space, action, rows, ignored)
    _check_structure(space, action)
    return nests.map_values(
        lambda leaf, value: _leaf(leaf, value, rows, ignored), space, action, mapping=dict
    )


def quick_check(space: Space[Any]) -> Callable[[Any], Any] | None:
    """For the two usual spaces: `checked` of one action, with no leading axis in the result."""

    def slowly(action: Any) -> Any:
        return checked(space, action, None, [])[0]

    def choice(action: Any) -> Any:
        return (
            number(action)
            if type(action) in (int, number) and low <= action <= high
            else slowly(action)
        )

    def vector(action: Any) -> Any:
        usual = type(action) is np.ndarray and action.shape == shape and action.dtype.kind == "f"
        return action.copy() if usual and math.isfinite(sum(action.tolist())) else slowly(action)

    if type(space) is spaces.Discrete:
        number, (low, high) = np.dtype(space.dtype).type, map(int, nests.bounds(space))
        return choice
    shape = space.shape or ()
    return vector if nests.is_float(space) and len(shape) == 1 else None


def _check_structure(space: Space[Any], action: Any) -> None:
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


def _leaf(space: Any, action: Any, rows: int | None, ignored: list[int]) -> np.ndarray:
    if type(space) is not spaces.Box and not nests.is_array(space):
        return _objects(space, [action] if rows is None else action, rows or 1, ignored)
    try:
        array = np.array(action)
    except ValueError:
        raise _bad(action, "be a regular array of numbers") from None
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


def _objects(space: Space[Any], actions: Any, rows: int, ignored: list[int]) -> np.ndarray:
    if not isinstance(actions, list | tuple | np.ndarray) or len(actions) != rows:
        raise _bad(actions, f"have one value for each of {rows} copies")
    array = np.empty(rows, object)
    for row, action in enumerate(actions):
        action = action.item() if isinstance(action, np.ndarray) and not action.ndim else action
        array[row] = action.decode() if isinstance(action, bytes) else action  # TensorFlow's text
        if row not in ignored and not space.contains(array[row]):
            raise _bad(action, f"be within {space}")
    return array


def _bad(action: Any, need: str) -> ValueError:
    shown = np.array2string(action, threshold=20) if isinstance(action, np.ndarray) else None
    return ValueError(f"The action must {need}, but it is {shown or reprlib.repr(action)}.")
