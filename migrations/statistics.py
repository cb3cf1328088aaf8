"""Normalisation statistics that have goals in them, and those in pickles of format 1.

A file of format 1 needs no change: it has none for rewards, and is still written where there are
none.
"""

from typing import Any

GOALS = frozenset({"achieved_goal", "desired_goal"})  # the keys of a goal environment


def without_goals(arrays: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """Returns a file's arrays, without those for goals that are no longer `wanted`."""
    return {
        key: array
        for key, array in arrays.items()
        if key in wanted or not any(f'"{goal}"' in key for goal in GOALS)
    }


class OldObject:
    """Takes the attributes of a class that such a pickle names, and that is gone."""


def in_pickle(stored: dict[str, Any]) -> tuple[dict[Any, tuple[Any, ...]], Any, int] | None:
    """The moments by path, those of the returns, and the count; or None for a newer pickle."""
    if "_rewards" not in stored:
        return None
    old = vars(stored["_statistics"])
    moments = {path: (old["count"], old["mean"][path], old["var"][path]) for path in old["mean"]}
    return moments, stored["_rewards"] and stored["_rewards"].moments, old["count"]
