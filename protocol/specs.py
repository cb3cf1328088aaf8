"""Translating between Gymnasium's spaces and the specs of dm_env and TF-Agents."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from dm_env import specs
from gymnasium import Space, spaces

from ..foreign.python import loaded_class
from . import nests
from .nests import AnySpace, Nest, Spec


def to_space(spec: Spec) -> Space[Any]:
    """Returns the space for a nest of specs, whether dm_env's or TF-Agents'."""
    if isinstance(spec, Space):
        return spec
    if isinstance(spec, Mapping):
        return nests.dict_space((key, to_space(part)) for key, part in spec.items())
    if isinstance(spec, list | tuple):
        return spaces.Tuple([to_space(part) for part in spec])
    if not is_spec(spec):
        raise TypeError(
            f"An environment's spec must be a nest of array specs, not a {type(spec).__name__}. "
            "On a mock, set observation_spec.return_value and action_spec.return_value."
        )
    shape = tuple(spec.shape)
    dtype = np.dtype(getattr(spec.dtype, "as_numpy_dtype", spec.dtype))
    if dtype.kind in "OSU":
        return spaces.Text(2**20, min_length=0)
    if dtype.kind == "b":
        return spaces.Box(0, 1, shape, dtype.type)
    if not hasattr(spec, "minimum"):
        low, high = _widest(dtype)
    elif dtype.kind in "iu" and not shape:
        count = int(spec.maximum) - int(spec.minimum) + 1
        if count <= np.iinfo(dtype).max:
            return _discrete(count, int(spec.minimum), dtype)
        low = spec.minimum
        high = spec.maximum
    else:
        low = spec.minimum
        high = spec.maximum
    return spaces.Box(np.full(shape, low, dtype), np.full(shape, high, dtype), dtype=dtype.type)


def _discrete(count: int, start: int, dtype: np.dtype[Any]) -> Space[Any]:
    space: Any = spaces.Discrete(count)  # which takes no dtype in Gymnasium 1.1
    space.dtype = dtype
    space.n = dtype.type(count)
    space.start = dtype.type(start)
    return space


def is_spec(spec: Spec) -> bool:
    """Whether this is a real spec, and not what a bare mock gives."""
    if isinstance(spec, Space | Mapping | list | tuple):
        return True
    dtype = getattr(spec, "dtype", None)
    return isinstance(dtype, (np.dtype, type, *loaded_class("tensorflow", "DType")))


def space_of(value: object) -> Space[Any]:
    """Returns the widest space that holds values like this one."""
    if isinstance(value, Mapping):
        return nests.dict_space((key, space_of(part)) for key, part in value.items())
    if not nests.is_plain(value) or value is None:
        raise TypeError(
            f"The observation must be numbers, not a {type(value).__name__}. On a mock, set "
            "reset.return_value to a time step, such as time_step.restart(observation)."
        )
    array = np.asarray(value)
    is_python_float = array.dtype.kind == "f" and not isinstance(value, np.ndarray | np.generic)
    return to_space(specs.Array(array.shape, np.float32 if is_python_float else array.dtype))


def to_spec(space: Space[Any], name: str) -> Spec:
    """Returns the nest of dm_env specs for a space."""

    def convert(leaf: AnySpace) -> specs.Array:
        if nests.is_text(leaf):
            return specs.StringArray((), name=name)
        if not nests.is_array(leaf):
            return specs.Array((), object, name)
        if isinstance(leaf, spaces.Discrete) and leaf.start == 0:
            return specs.DiscreteArray(leaf.n.item(), leaf.dtype, name)
        low, high = map(_collapsed, nests.bounds(leaf))
        if leaf.dtype == bool or (np.isneginf(low).all() and np.isposinf(high).all()):
            return specs.Array(leaf.shape, leaf.dtype, name)
        return specs.BoundedArray(leaf.shape, leaf.dtype, low, high, name)

    return nests.map_values(convert, space)


def shaped_like(spec: Spec, value: Nest) -> Nest:
    """Returns `value` in the containers of `spec`, which may be lists or named tuples."""
    if isinstance(spec, Mapping):
        return {key: shaped_like(part, value[key]) for key, part in spec.items()}
    if isinstance(spec, list | tuple):
        parts = map(shaped_like, spec, value)
        return type(spec)(*parts) if hasattr(spec, "_fields") else type(spec)(parts)
    return np.array(value)


def _widest(dtype: np.dtype[Any]) -> tuple[float, float]:
    return (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _collapsed(bound: np.ndarray) -> np.ndarray:
    """Returns a bound as one number if all its entries are equal, as specs usually have it."""
    return bound.flat[0] if bound.size and (bound == bound.flat[0]).all() else bound
