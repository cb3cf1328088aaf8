"""Rules for single values. A rule returns the value in its plain form or raises ConfigError."""

import enum
import functools
import math
import numbers
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import names as naming
from .errors import refusal, suggestion, unknown

Rule = Callable[[str, Any], Any]

MAX_IMAGE_SIDE = 4096


def is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def is_list(value: object) -> bool:
    """Whether a value is a sequence other than text, such as a list of OmegaConf's."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def integer(low: int, high: int) -> Rule:
    def check(field: str, value: Any) -> int:
        whole = is_integer(value) or (type(value) is float and value.is_integer())  # such as 1e6
        if not (whole and low <= value <= high):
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
    def check(field: str, value: object) -> str:
        value = value.name.lower() if isinstance(value, enum.Enum) else value  # such as Gymnasium's
        if not (isinstance(value, str) and value in choices):
            allowed = f"use one of {', '.join(map(repr, choices))}.{suggestion(value, choices)}"
            raise refusal(field, value, allowed)
        return value

    return check


def optional(rule: Rule) -> Rule:
    return lambda field, value: None if value is None else rule(field, value)


def several(rule: Rule, count: int | None = None) -> Rule:
    """Returns the rule for a list whose items meet `rule`: `count` of them, or at least one."""

    def check(field: str, value: object) -> tuple[Any, ...]:
        items = value.tolist() if isinstance(value, np.ndarray) else value
        if not (is_list(items) and items and count in (None, len(items))):
            raise refusal(field, value, f"use a list of {count or 'one or more'} values.")
        return tuple(rule(field, item) for item in items)

    return check


def boolean(field: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refusal(field, value, "use true or false.")
    return bool(value)


def text(field: str, value: object) -> str:
    if not (isinstance(value, str) and value.strip() and len(value) <= 4096):
        raise refusal(field, value, "use text of 1 to 4096 characters.")
    return value


def path(field: str, value: object) -> str:
    return text(field, os.fspath(value) if isinstance(value, os.PathLike) else value)


def names(field: str, value: object) -> tuple[str, ...]:
    listed = several(text)(field, [value] if isinstance(value, str) else value)
    if len(set(listed)) < len(listed):
        raise refusal(field, value, "name each one once.")
    return listed


def size(field: str, value: object) -> int | tuple[int, int]:
    side = integer(1, MAX_IMAGE_SIDE)
    rule = several(side, 2) if is_list(value) else side
    return rule(field, value)


def height_width(size: int | Sequence[int]) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def camera(field: str, value: object) -> int | str:
    """Checks a camera's name or index. -1 is MuJoCo's free camera."""
    return text(field, value) if isinstance(value, str) else integer(-1, 9999)(field, value)


def cameras(field: str, value: object) -> int | str | tuple[int | str, ...]:
    return (several(camera) if is_list(value) else camera)(field, value)


def switch_or(rule: Rule) -> Rule:
    """Returns the rule for a value that is True or False, or else meets `rule`."""

    def check(field: str, value: Any) -> Any:
        if isinstance(value, bool | np.bool_):
            return boolean(field, value)
        return rule(field, value)

    return check


def each_value(rule: Rule) -> Rule:
    """Returns the rule for a dict with any text keys, whose values each meet `rule`."""
    return lambda field, value: {
        key: rule(f"{field}.{key}", item) for key, item in keywords(field, value).items()
    }


def counts(field: str, value: object) -> int | dict[str, int]:
    count = integer(1, 128)
    return (each_value(count) if isinstance(value, Mapping) and value else count)(field, value)


def delay(field: str, value: object) -> int | tuple[int, int]:
    steps = integer(0, 1000)
    checked = (several(steps, 2) if is_list(value) else steps)(field, value)
    if is_list(checked) and checked[0] > checked[1]:
        raise refusal(field, value, "give the lower bound first.")
    return checked


def deviations(field: str, value: object) -> float | dict[str, float]:
    deviation = number(0, 1e12)
    return (each_value(deviation) if isinstance(value, Mapping) else deviation)(field, value)


def device(field: str, value: object) -> str:
    name = str(value) if type(value).__module__ == "torch" else value
    if not (isinstance(name, str) and re.fullmatch(r"cpu|cuda(:\d{1,3})?", name)):
        raise refusal(field, value, "use 'cpu', 'cuda', or one card, such as 'cuda:1'.")
    return name


def reward_bound(field: str, value: object) -> str | float:
    return (one_of("sign") if isinstance(value, str) else number(1e-12, 1e30))(field, value)


def wrappers(field: str, value: Any) -> tuple[Any, ...]:
    listed = value if is_list(value) else [value]
    return tuple(_wrapper(field, item) for item in listed)


def _wrapper(field: str, value: object) -> Any:
    if isinstance(value, functools.partial) and not value.args:
        value = {"name": value.func, "kwargs": value.keywords}
    if isinstance(value, Mapping) and "name" in value:
        return table({"name": _function, "kwargs": keywords})(field, value)
    return _function(field, value)


def _function(field: str, value: object) -> Any:
    if callable(value):
        return naming.of(value) or value
    if not (isinstance(value, str) and (":" in value or value == naming.FACTORY)):
        allowed = 'use "module:Class", {"name": "module:Class", "kwargs": {...}} or a callable.'
        raise refusal(field, value, allowed)
    return value


def keywords(field: str, value: object) -> dict[str, Any]:
    if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
        raise refusal(field, value, "use a dict with text keys.")
    return {key: _detached(item) for key, item in value.items()}


def _detached(value: Any) -> Any:
    """Copies a value's containers, so that the caller's later edits cannot reach a config."""
    is_foreign = type(value).__module__.startswith(("omegaconf", "ml_collections"))
    if type(value) is dict or (is_foreign and hasattr(value, "items")):
        return {key: _detached(item) for key, item in value.items()}
    if type(value) is list or (is_foreign and is_list(value)):
        return [_detached(item) for item in value]
    return value


def table(rules: Mapping[str, Rule]) -> Rule:
    """Returns the rule for a dict that has some of the keys of `rules`, and no others."""

    def check(field: str, value: object) -> dict[str, Any]:
        checked = {}
        for key, item in keywords(field, value).items():
            if key not in rules:
                raise unknown(f"{field} key", key, rules)
            checked[key] = rules[key](f"{field}.{key}", item)
        return checked

    return check
