"""Walking nested spaces and the values that they describe. Dicts and tuples nest as spaces do."""

import datetime
import math
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

Nest = Any  # arrays, or dicts and tuples of them, as a space describes
Spec = Any  # the same, of the array specs of dm_env or TF-Agents
AnySpace = Space[Any]
Path = tuple[str | int, ...]

_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
_NUMBERS = {bool, int, float, np.float32, np.float64}
# The type of object by which an array keeps a C library's memory alive.
_CAPSULE = type(vars(datetime)["datetime_CAPI"])


class Image(spaces.Box):
    """Marks an array of any type as an image: it can go channels first, and is never normalised."""


class Exact(spaces.Box):
    """Marks floats that are neither normalised nor made noisy, such as a camera's calibration."""


def is_array(space: Space[Any]) -> bool:
    """Whether a space's values are arrays of one shape. Text, Sequence, Graph and OneOf are not."""
    return isinstance(space, _ARRAYS)


def is_text(space: Space[Any]) -> bool:
    """Whether a space is Text, or any other space of strings, such as MiniGrid's missions."""
    return isinstance(space, spaces.Text) or (space.dtype is not None and space.dtype.kind == "U")


def is_float(space: Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and space.dtype is not None and space.dtype.kind == "f"


def is_image(space: Space[Any]) -> bool:
    if isinstance(space, Image):
        return True
    return isinstance(space, spaces.Box) and space.dtype == np.uint8 and len(space.shape) == 3


def dict_space(items: Any) -> spaces.Dict:
    """Returns a Dict in the order given, where Gymnasium would sort the keys."""
    return spaces.Dict(list(dict(items).items()))


def map_values(
    function: Callable[..., Any], space: Nest, *values: Nest, mapping: type = OrderedDict
) -> Nest:
    """Returns the nest of `function(leaf space, *leaf values)`."""
    if type(space) is spaces.Box:  # spares the usual leaf two slow checks on abstract classes
        return function(space, *values)
    parts = space.spaces if type(space) is spaces.Dict else space  # a plain dict is faster to walk
    if isinstance(parts, dict | Mapping):
        result = mapping()
        for key, part in parts.items():
            arguments = [value[key] for value in values] if values else ()
            result[key] = map_values(function, part, *arguments, mapping=mapping)
        return result
    if isinstance(space, spaces.Tuple | tuple):
        return tuple(
            map_values(function, *items, mapping=mapping)
            for items in zip(space, *values, strict=True)
        )
    return function(space, *values)


def map_space(function: Callable[[Any], Space[Any]], space: Space[Any]) -> Space[Any]:
    if isinstance(space, spaces.Dict):
        return dict_space((key, map_space(function, part)) for key, part in space.items())
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple([map_space(function, part) for part in space.spaces])
    return function(space)


def leaves(space: Nest, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yields each leaf, with the keys and indices that lead to it, in the nest's own order."""
    if isinstance(space, Mapping | spaces.Tuple | tuple):
        for key, part in space.items() if isinstance(space, Mapping) else enumerate(space):
            yield from leaves(part, (*path, key))
    else:
        yield path, space


def at(value: Nest, path: Path) -> Nest:
    for key in path:
        value = value[key]
    return value


def bytes_in(space: AnySpace) -> int:
    """Returns the size of the arrays in one value of a space."""
    arrays = [leaf for _, leaf in leaves(space) if is_array(leaf)]
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in arrays)


def empty(space: Space[Any], rows: int) -> Nest:
    """Returns a batch of `rows` zeros. A leaf with no fixed shape gets an array of objects."""
    if type(space) is spaces.Box:
        return np.zeros((rows, *space.shape), space.dtype)
    if type(space) is spaces.Dict:
        return OrderedDict([(key, empty(part, rows)) for key, part in space.spaces.items()])
    return map_values(
        lambda leaf: (
            np.zeros((rows, *leaf.shape), leaf.dtype) if is_array(leaf) else np.empty(rows, object)
        ),
        space,
    )


def take(space: Space[Any], batch: Nest, rows: Any, mapping: type = OrderedDict) -> Nest:
    if type(batch) is np.ndarray:
        return batch[rows]
    if type(space) is spaces.Dict:  # spares the usual nest the general walk
        taken = mapping()
        for key, part in space.spaces.items():
            taken[key] = take(part, batch[key], rows, mapping)
        return taken
    return map_values(lambda _, array: array[rows], space, batch, mapping=mapping)


def put(space: Space[Any], batch: Nest, rows: Any, values: Nest) -> None:
    if type(batch) is np.ndarray:
        batch[rows] = values
    else:
        map_values(lambda _, array, part: array.__setitem__(rows, part), space, batch, values)


def stack(space: Space[Any], values: Sequence[Any]) -> Nest:
    """Joins values into a batch, along a new leading axis."""
    return map_values(
        lambda leaf, *rows: np.array(rows, None if is_array(leaf) else object), space, *values
    )


def concatenate(space: Space[Any], batches: Sequence[Nest]) -> Nest:
    """Joins batches into a new one, along their leading axis."""
    if type(batches[0]) is np.ndarray:
        return np.concatenate(batches)
    return map_values(lambda _, *parts: np.concatenate(parts), space, *batches)


def bounds(space: Any) -> tuple[np.ndarray, np.ndarray]:
    """Returns the least and the greatest value of each entry of an array space."""
    if isinstance(space, spaces.Box):
        return space.low, space.high
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape, space.dtype), np.ones(space.shape, space.dtype)
    count = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return np.asarray(space.start, space.dtype), np.asarray(space.start + count - 1, space.dtype)


def rearranged(space: Any, rearrange: Callable[[np.ndarray], np.ndarray]) -> spaces.Box:
    """Returns the space of `rearrange(value)`, for a function that moves or repeats entries."""
    low, high = (np.array(rearrange(bound)) for bound in bounds(space))
    kind = Image if isinstance(space, Image) else spaces.Box
    if space.dtype == bool:
        return kind(0, 1, low.shape, space.dtype)
    return kind(low, high, dtype=space.dtype)


def as_float32(space: Space[Any]) -> Space[Any]:
    def narrowed(leaf: Any) -> Space[Any]:
        if not is_float(leaf) or leaf.dtype == np.float32:
            return leaf
        with np.errstate(over="ignore"):
            return spaces.Box(leaf.low.astype(np.float32), leaf.high.astype(np.float32))

    return map_space(narrowed, space)


def widener(space: Space[Any]) -> Callable[[Any], Any] | None:
    """Returns a function that maps the float32 bounds of `space` back to its exact ones.

    It returns None if float32 holds the bounds exactly.
    """

    def rounds(leaf: AnySpace) -> bool:
        narrow: Any = as_float32(leaf)
        return narrow is not leaf and not np.array_equal(bounds(narrow), bounds(leaf))

    inexact = {id(leaf): as_float32(leaf) for _, leaf in leaves(space) if rounds(leaf)}

    def widened(leaf: AnySpace, value: Nest) -> Nest:
        narrow: Any = inexact.get(id(leaf))
        if narrow is None:
            return value
        within = (narrow.low <= value) & (value <= narrow.high)
        inside = np.where(within, np.clip(np.asarray(value, leaf.dtype), *bounds(leaf)), value)
        return value if (inside == value).all() else inside

    return (lambda value: map_values(widened, space, value, mapping=dict)) if inexact else None


def unbounded(shape: tuple[int, ...]) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, shape, np.float32)


def is_plain(value: object) -> bool:
    """Whether a value holds only numbers and text, in arrays and containers."""
    if isinstance(value, dict):
        return all(map(is_plain, value.values()))
    if isinstance(value, list | tuple | deque | set | frozenset):
        return all(map(is_plain, value))
    if isinstance(value, np.ndarray):
        return value.dtype != object
    return value is None or isinstance(value, int | float | str | bytes | np.generic)


def is_same(value: Any, other: Any) -> bool:
    """Whether two values are one object, or plain data that is equal in its types too."""
    if value is other or type(value) is not type(other):
        return value is other
    if isinstance(value, dict):
        return value.keys() == other.keys() and all(is_same(value[k], other[k]) for k in value)
    if isinstance(value, list | tuple | deque):
        return len(value) == len(other) and all(map(is_same, value, other))
    if isinstance(value, np.ndarray | np.generic):
        is_alike = value.shape == other.shape and value.dtype == other.dtype
        return is_alike and value.tobytes() == other.tobytes()
    return is_plain(value) and value == other


def shape_of(value: object) -> tuple[int, ...] | None:
    """Returns the shape of a regular array of numbers, or of what could be one; otherwise None."""
    try:
        return np.asarray(value, float).shape if is_plain(value) and value is not None else None
    except (TypeError, ValueError):
        return None


def is_view(value: object) -> bool:
    """Whether a value is an array in the memory of a C library, as MuJoCo's arrays are."""
    while isinstance(value, np.ndarray):
        value = value.base
        if type(value) is _CAPSULE:
            return True
    return False


def detached(value: Any) -> Any:
    """Copies a value's containers and arrays, so that its owner can go on changing them."""
    if type(value) in (dict, OrderedDict):
        copy = value.copy()
        for key, item in value.items():
            if type(item) is np.ndarray:
                copy[key] = item.copy()
            elif type(item) not in _NUMBERS:
                copy[key] = detached(item)
        return copy
    if isinstance(value, np.ndarray | set | deque):
        return value.copy()
    return type(value)(map(detached, value)) if type(value) in (list, tuple) else value
