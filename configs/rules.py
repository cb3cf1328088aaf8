"""Rules for single values. A rule returns the value in its plain form or raises ConfigError."""

import math
import numbers
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .errors import refusal, suggestion, unknown

Rule = Callable[[str, Any], Any]

MAX_IMAGE_SIDE = 4096


def is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def integer(low: int, high: int) -> Rule:
    def check(field: str, value: Any) -> int:
        if not (is_integer(value) and low <= value <= high):
            raise refusal(field, value, f"use an integer from {low} to {high}.")
        return int(value)

    return check


def number(low: float, high: float) -> Rule:
    def check(field: str, value: Any) -> float:
        real = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if not (real and low <= value <= high and math.isfinite(value)):
            raise refusal(field, value, f"use a number from {low:g} to {high:g}.")
        return float(value)

    return check


def one_of(*choices: str) -> Rule:
    def check(field: str, value: Any) -> str:
        if not (isinstance(value, str) and value in choices):
            allowed = f"use one of {', '.join(map(repr, choices))}.{suggestion(value, choices)}"
            raise refusal(field, value, allowed)
        return value

    return check


def optional(rule: Rule) -> Rule:
    return lambda field, value: None if value is None else rule(field, value)


def several(rule: Rule, count: int | None = None) -> Rule:
    """A list whose items each meet `rule`: `count` of them, or at least one."""

    def check(field: str, value: Any) -> tuple[Any, ...]:
        items = value.tolist() if isinstance(value, np.ndarray) else value
        if not (isinstance(items, list | tuple) and items and count in (None, len(items))):
            raise refusal(field, value, f"use a list of {count or 'one or more'} values.")
        return tuple(rule(field, item) for item in items)

    return check


def boolean(field: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refusal(field, value, "use true or false.")
    return bool(value)


def text(field: str, value: Any) -> str:
    if not (isinstance(value, str) and value.strip() and len(value) <= 4096):
        raise refusal(field, value, "use text of 1 to 4096 characters.")
    return value


def path(field: str, value: Any) -> str:
    return text(field, os.fspath(value) if isinstance(value, os.PathLike) else value)


def names(field: str, value: Any) -> tuple[str, ...]:
    listed = several(text)(field, [value] if isinstance(value, str) else value)
    if len(set(listed)) < len(listed):
        raise refusal(field, value, "name each one once.")
    return listed


def size(field: str, value: Any) -> int | tuple[int, int]:
    side = integer(1, MAX_IMAGE_SIDE)
    rule = several(side, 2) if isinstance(value, list | tuple | np.ndarray) else side
    return rule(field, value)


def height_width(size: int | tuple[int, int]) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else size


def camera(field: str, value: Any) -> int | str:
    """A camera's name or index; -1 is MuJoCo's free camera."""
    return text(field, value) if isinstance(value, str) else integer(-1, 9999)(field, value)


def keywords(field: str, value: Any) -> dict[str, Any]:
    if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
        raise refusal(field, value, "use a dict with text keys.")
    return {key: _detached(item) for key, item in value.items()}


def _detached(value: Any) -> Any:
    """Copies containers, so that the caller's later edits miss a config. Objects are shared."""
    if type(value) is dict:
        return {key: _detached(item) for key, item in value.items()}
    return [_detached(item) for item in value] if type(value) is list else value


def table(rules: Mapping[str, Rule]) -> Rule:
    """A dict that has some of the keys of `rules`, and no others."""

    def check(field: str, value: Any) -> dict[str, Any]:
        checked = {}
        for key, item in keywords(field, value).items():
            if key not in rules:
                raise unknown(f"{field} key", key, rules)
            checked[key] = rules[key](f"{field}.{key}", item)
        return checked

    return check
