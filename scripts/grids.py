"""A sweep's --grid: the values to try for hyperparameters and config fields."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

from ..configs.config import FIELDS
from ..configs.flags import field_value


def points(axes: Sequence[str]) -> list[dict[str, Any]]:
    """Returns each combination of the values of some axes, such as "learning_rate=1e-3,3e-4"."""
    grid: dict[str, list[Any]] = {}
    for axis in axes:
        name, _, listed = axis.partition("=")
        name = name.strip().replace("-", "_")
        if not (name.isidentifier() and listed.strip()) or name in (*grid, "seed", "name"):
            raise ValueError(
                f"--grid {axis} is not allowed: give NAME=VALUE,VALUE once for each name, and use "
                "--seeds and --env for those."
            )
        values = _values(listed)
        grid[name] = [field_value(name, value) for value in values] if name in FIELDS else values
    return [dict(zip(grid, values)) for values in itertools.product(*grid.values())]


def _values(listed: str) -> list[Any]:
    """Parses an axis's values. Each is JSON, which may have commas of its own, or a bare word."""
    try:
        return json.loads(f"[{listed}]")
    except ValueError:
        return [_value(word.strip()) for word in listed.split(",") if word.strip()]


def _value(word: str) -> Any:
    if word in ("True", "False", "None"):
        return {"True": True, "False": False, "None": None}[word]
    for parse in (int, float):
        try:
            return parse(word)
        except ValueError:
            continue
    return word
