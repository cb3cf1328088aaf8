"""Seeding a dm_env. Its interface has no call for that, so this goes by what people do."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from ....foreign import chains

Seeder = Callable[[int], Any]

_GLOBAL = np.random.rand.__self__  # type: ignore[attr-defined]  # the user's, to be left alone
_STREAMS = np.random.RandomState, np.random.Generator, random.Random


def by_convention(env: object) -> Seeder | None:
    """Through dm_control's random state, or a method `seed`."""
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
    """Through the random streams among its attributes, which a constructor has seeded."""
    found = {
        id(value): value
        for layer in reversed(chains.chain(env))
        for value in getattr(layer, "__dict__", {}).values()
        if isinstance(value, _STREAMS) and value is not _GLOBAL
    }

    def seed_all(seed: int) -> None:
        for place, stream in enumerate(found.values()):
            derived = (
                int(np.random.SeedSequence([seed, place]).generate_state(1)[0]) if place else seed
            )
            if isinstance(stream, np.random.Generator):
                stream.bit_generator.state = type(stream.bit_generator)(derived).state
            else:
                stream.seed(derived)

    return seed_all if found else None


def keeps_a_seed(env: object) -> bool:
    return any(
        name.strip("_") == "seed" and isinstance(value, int | np.integer)
        for layer in chains.chain(env)
        for name, value in getattr(layer, "__dict__", {}).items()
    )
