"""Declaring a field of `EnvConfig`: its default, its rule, its flag and its help."""

import dataclasses
import enum
import json
from collections.abc import Callable, Mapping
from typing import Any, Literal, get_args

from . import parsers, rules

Layout = Literal["auto", "dict", "source", "joint"]
Quality = Literal["exact", "fast"]
Backend = Literal["auto", "serial", "process", "native", "ray"]
Autoreset = Literal["next_step", "same_step", "disabled"]
Arrays = Literal["numpy", "torch", "jax"]
Difficulty = Literal["easy", "medium", "hard"]
Wrapper = str | Mapping[str, Any] | Callable[..., Any]


class Matter(enum.Enum):
    """What a config field affects. It tells snapshots, datasets and runs which must match."""

    EPISODES = "what is simulated"
    VIEW = "only what is seen of the simulation"
    LEARNER = "only how its steps reach a learner"
    RUN = "which episodes are played, and beside which others"
    PLACE = "only where it runs"


def declare(
    default: object,
    rule: rules.Rule,
    parse: Callable[[str], Any],
    meaning: str,
    matter: Matter,
    per_task: bool = False,
    is_plain: bool = False,
) -> Any:
    """Returns a dataclass field for `EnvConfig`, with its rule, parser and help attached.

    Args:
        default: Its value if none is given.
        rule: Checks a value, and returns its plain form.
        parse: Reads a value from its flag's text.
        meaning: Its help, with values as Python has them.
        matter: What it decides.
        per_task: Whether each of a config's `tasks` may have its own.
        is_plain: Whether a script's own flag of its name can only mean the same.
    """
    about = {
        "rule": rule,
        "parse": parse,
        "meaning": meaning,
        "matter": matter,
        "per_task": per_task,
        "is_plain": is_plain,
    }
    if default == {}:
        return dataclasses.field(default_factory=dict, hash=False, metadata=about)
    hashable = parse not in (parsers.word_or_json, parsers.words)
    return dataclasses.field(default=default, hash=hashable, metadata=about)


def switch(meaning: str, matter: Matter, **about: bool) -> Any:
    """Declares a boolean that is off by default."""
    return declare(False, rules.boolean, bool, meaning, matter, **about)


def choice(choices: Any, meaning: str, matter: Matter, **about: bool) -> Any:
    """Declares a field whose value is one of a `Literal`'s words. The first is the default."""
    words = get_args(choices)
    meaning = f"{meaning}: {', '.join(map(json.dumps, words))}."
    return declare(words[0], rules.one_of(*words), str, meaning, matter, **about)


def count(
    default: int | None, low: int, high: int, meaning: str, matter: Matter, **about: bool
) -> Any:
    """Declares an integer, which may be None if its default is."""
    rule = rules.integer(low, high)
    rule = rules.optional(rule) if default is None else rule
    return declare(default, rule, parsers.integer, meaning, matter, **about)
