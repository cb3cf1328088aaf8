"""Checks of what the function in `Dataset.map` returns: its spaces, seed and flags must hold."""

import dataclasses
from typing import Any

import numpy as np

from ...protocol import AnySpace, Nest, nests
from .episode import Episode
from .manifest import Manifest

_COLUMNS = {"rewards": float, "discounts": float, "terminations": bool, "truncations": bool}


def checked(episode: object, original: Episode, manifest: Manifest) -> Episode:
    """Returns the episode in the types that the formats store. Raises ValueError if it is unfit.

    `original` is the episode as it is stored, which the function has not been given.
    """
    if not isinstance(episode, Episode):
        raise TypeError(f"map's function must give an Episode, not a {type(episode).__name__}.")
    steps = len(episode)
    if not steps:
        raise ValueError("map's function gave an episode of no steps. Use filter to drop one.")
    fields: dict[str, Any] = {
        name: _cast(name, _rows(name, getattr(episode, name), steps, ()), kind)
        for name, kind in _COLUMNS.items()
    }
    for name, space, count in (
        ("observations", manifest.observation_space, steps + 1),
        ("actions", manifest.action_space, steps),
    ):
        fields[name] = _nest(name, space, count, getattr(episode, name), getattr(original, name))
        if episode.seed == original.seed and not original.starts_with(name, fields[name]):
            fields["seed"] = None  # no reset leads to these steps
    ends = fields["terminations"] | fields["truncations"]
    if ends[:-1].any():
        raise ValueError(
            "map's function gave an episode that ends before its last step. Cut it there."
        )
    if not ends[-1]:
        fields["truncations"] = np.arange(steps) == steps - 1
        fields["complete"] = episode.complete and steps == len(original)
    fields["discounts"] = np.where(fields["terminations"], 0.0, fields["discounts"])
    fields["infos"] = {key: _rows(key, rows, steps + 1) for key, rows in episode.infos.items()}
    fields["extras"] = {key: _rows(key, rows, steps) for key, rows in episode.extras.items()}
    return dataclasses.replace(episode, **fields)


def _nest(name: str, space: AnySpace, count: int, values: Nest, originals: Nest) -> Nest:
    def leaf_rows(leaf: AnySpace, value: Nest, original: np.ndarray) -> np.ndarray:
        if not nests.is_array(leaf):
            return _rows(name, np.asarray(value, object), count, ())
        rows = _cast(name, _rows(name, value, count, leaf.shape), original.dtype)
        if _is_within(leaf, original) and not _is_within(leaf, rows):
            raise ValueError(f"map's function gave {name} outside the dataset's space, {leaf}.")
        return rows

    return nests.map_values(leaf_rows, space, values, originals)


def _is_within(leaf: AnySpace, rows: np.ndarray) -> bool:
    low, high = nests.bounds(leaf)
    rows = rows.astype(leaf.dtype, copy=False)
    return bool(np.all((low <= rows) & (rows <= high)))


def _rows(name: str, value: object, count: int, shape: Any = None) -> np.ndarray:
    array = np.asarray(value)
    wanted = (count, *(array.shape[1:] if shape is None else shape))
    if array.shape != wanted:
        raise ValueError(f"map's function gave {name} of the shape {array.shape}, not {wanted}.")
    return array


def _cast(name: str, array: np.ndarray, dtype: Any) -> np.ndarray:
    """Converts an array to `dtype`. Refuses any loss but a float's rounding to a shorter one."""
    with np.errstate(all="ignore"):
        cast = array.astype(dtype, copy=False)
    is_float = cast.dtype.kind == "f"
    if not (np.isfinite(cast) == np.isfinite(array) if is_float else cast == array).all():
        raise ValueError(
            f"map's function gave {name} that the dataset's type, {cast.dtype}, cannot hold. Keep "
            "that type, and convert each batch as you draw it."
        )
    return cast
