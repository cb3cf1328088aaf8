"""The `randomize` field: what it may hold."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import rules
from .errors import refusal

LOOKS = ("colors", "textures", "lights", "camera")  # the keys that change only the picture

_STRENGTH = rules.number(0, 1)
_TEXTURES = rules.table({"strength": _STRENGTH, "path": rules.path})
_NUMBER = rules.number(-1e12, 1e12)


class Draw(NamedTuple):
    """One entry of `randomize`, with the defaults filled in."""

    low: Any  # a number, or one for each component
    high: Any
    operation: str = "scale"
    log: bool = False
    per: str = "element"
    raw: bool = False  # whether just the named field changes, with nothing moving along

    @classmethod
    def of(cls, value: object) -> "Draw":
        table = value if isinstance(value, Mapping) else {"range": value}
        low, high = table["range"] if isinstance(table["range"], tuple) else [table["range"]] * 2
        rest = {key: entry for key, entry in table.items() if key != "range"}
        if table.get("operation", "scale") != "scale" or np.ndim(low):
            rest.setdefault("per", "component")
        return cls(np.array(low), np.array(high), **rest)


def _bounds(field: str, value: Any) -> Any:
    """Checks a range: a number, or two bounds. Each may have a number for each component."""
    if not rules.is_list(value):
        return _NUMBER(field, value)
    has_components = any(map(rules.is_list, value))
    rule = rules.several(_NUMBER) if has_components else _NUMBER
    low, high = rules.several(rule, 2)(field, value)
    if np.shape(low) != np.shape(high) or np.any(np.greater(low, high)):
        raise refusal(field, value, "give the lower bound first, and both in one shape.")
    return low, high


_TABLE = rules.table(
    {
        "range": _bounds,
        "operation": rules.one_of("scale", "add", "set"),
        "log": rules.boolean,
        "per": rules.one_of("all", "element", "component"),
        "raw": rules.boolean,
    }
)


def check(field: str, value: object) -> dict[str, Any]:
    """Checks a value of the field `randomize`.

    TOML reads an unquoted key such as `opt.gravity` as a nested table, which is flattened again.
    """
    checked: dict[str, Any] = {}
    for key, item in rules.keywords(field, value).items():
        if key in LOOKS:
            rule = _TEXTURES if key == "textures" and isinstance(item, Mapping) else _STRENGTH
            checked[key] = rule(f"{field}.{key}", item)
        elif not isinstance(item, Mapping):
            checked[key] = _bounds(f"{field}.{key}", item)
        elif key == "opt":
            checked |= check(field, {f"opt.{name}": entry for name, entry in item.items()})
        else:
            checked[key] = _table(f"{field}.{key}", item)
    return checked


def _table(field: str, value: object) -> dict[str, Any]:
    table = _TABLE(field, value)
    if "range" not in table:
        raise refusal(field, value, 'give it a range, as in {"range": [0.8, 1.2]}.')
    draw = Draw.of(table)
    if draw.log and np.any(draw.low <= 0):
        raise refusal(field, value, "a logarithmic range must lie above 0.")
    return table


def physics_in(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in LOOKS}


def looks_in(table: Mapping[str, Any]) -> dict[str, float]:
    """Returns the strength of each look, such as "colors", that a `randomize` table has on."""
    entries = {key: table[key] for key in LOOKS if key in table}
    strengths = {
        k: v.get("strength", 1.0) if isinstance(v, Mapping) else v for k, v in entries.items()
    }
    return {key: strength for key, strength in strengths.items() if strength}
