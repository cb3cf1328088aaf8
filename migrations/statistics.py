"""Normalisation statistics of earlier releases: those with goals, and those in pickles.

A file of format 1 needs no change. It has no statistics of rewards, and is still written where
rewards are not scaled.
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
    """Receives the attributes of an object whose class an old pickle names, but which is gone."""


def in_pickle(stored: dict[str, Any]) -> tuple[dict[Any, tuple[Any, ...]], Any, int] | None:
    """Returns an old pickle's moments by path, those of its returns, and its count.

    For a newer pickle, it returns None.
    """
    if "_rewards" not in stored:
        return None
    old = vars(stored["_statistics"])
    moments = {path: (old["count"], old["mean"][path], old["var"][path]) for path in old["mean"]}
    return moments, stored["_rewards"] and stored["_rewards"].moments, old["count"]
