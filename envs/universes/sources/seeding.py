"""Seeding a dm_env, whose interface has no call for that, in the ways that are common."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ....foreign import chains
from ... import generators

Seeder = Callable[[int], Any]


def by_convention(env: object) -> Seeder | None:
    """Returns a function that seeds a dm_env by dm_control's random state or a method `seed`."""
    layers = chains.chain(env)
    for layer in layers:
        task = getattr(layer, "task", None)
        stream = getattr(task, "random", getattr(layer, "random_state", None))
        if isinstance(stream, np.random.RandomState):
            return stream.seed
    for layer in layers:  # TF-Agents' own methods only pass the call on, or raise
        method = getattr(layer, "seed", None)
        if callable(method) and not chains.is_tf_agents_default(method):
            return method
    return None


def by_streams(env: object) -> Seeder | None:
    """Returns a function that seeds the generators that a dm_env holds, if it holds any."""
    layers = chains.chain(env)[::-1]
    is_a_spaces = ("_np_random" in place.path[2:] for place in generators.find(layers))
    return None if all(is_a_spaces) else functools.partial(generators.seed_all, layers)


def keeps_a_seed(env: object) -> bool:
    return any(
        name.strip("_") == "seed" and isinstance(value, int | np.integer)
        for layer in chains.chain(env)
        for name, value in getattr(layer, "__dict__", {}).items()
    )
