"""Finding the random generators that a simulator and its wrappers hold, to seed or restore them."""

import random
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from ..foreign.gymnasium import give_a_generator

_KINDS = np.random.RandomState, np.random.Generator, np.random.BitGenerator, random.Random
_GLOBAL = np.random.rand.__self__, random.randint.__self__  # type: ignore[attr-defined]
_HOLD_NONE = {type(None), bool, int, float, str, np.ndarray}
_CODE = types.ModuleType, types.FunctionType, types.MethodType
_DEEPEST = 4  # as in gym-aloha's `_env._task._random`
_LARGEST = 64  # a longer list or dict is data, and is not searched


class Place(NamedTuple):
    """Where a generator lies: the attributes, keys and indices that lead to it from an owner."""

    path: tuple[object, ...]
    holder: Any  # the dict or the list that has it under the path's last part
    generator: Any


def find(owners: Sequence[object]) -> Iterator[Place]:
    """Yields the generators in the owners, and then those in what they hold, such as spaces."""
    seen = set(map(id, owners))
    level: list[tuple[tuple[object, ...], Any]] = [
        ((i,), _contents(owner)) for i, owner in enumerate(owners)
    ]
    for _ in range(_DEEPEST):
        deeper = []
        for path, holder in level:
            for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
                if type(value) in _HOLD_NONE:
                    continue
                if isinstance(value, _KINDS):
                    if not any(value is stream for stream in _GLOBAL):
                        yield Place((*path, key), holder, value)
                elif id(value) not in seen and (contents := _contents(value)):
                    seen.add(id(value))
                    deeper.append(((*path, key), contents))
        level = deeper


def _contents(item: object) -> Any:
    if isinstance(item, (dict, list, tuple)):
        return item if len(item) <= _LARGEST else ()
    attributes = getattr(item, "__dict__", None)
    if not isinstance(attributes, dict) or isinstance(item, _CODE):  # a class has no true dict
        return ()
    if isinstance(item, gymnasium.Space):
        give_a_generator(item)
    return attributes


def seed_all(owners: Sequence[object], seed: int, but: object = None) -> bool:
    """Seeds each generator in the owners: the first with `seed`, the others with derived seeds.

    The generator `but` is left alone, and counts as the first. Returns whether any was seeded.
    """
    by_id = {id(place.generator): place.generator for place in find(owners)}
    by_id.pop(id(but), None)
    for number, generator in enumerate(by_id.values(), but is not None):
        derived = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
        reseed(generator, derived if number else seed)
    return bool(by_id)


def reseed(generator: Any, seed: int) -> None:
    """Seeds a generator in place, as others may hold it too."""
    bits = getattr(generator, "bit_generator", generator)
    if isinstance(bits, np.random.BitGenerator):
        bits.state = type(bits)(seed).state
    else:
        generator.seed(seed)


def remember(owners: Callable[[], Sequence[object]]) -> Callable[[], None]:
    """Returns a function that puts the generators of `owners()` back as they are now."""
    saved = {place.path: (place.generator, state_of(place.generator)) for place in find(owners())}

    def recall() -> None:
        for place in list(find(owners())):
            if place.path in saved:
                generator, state = saved[place.path]
                if not isinstance(place.holder, tuple):
                    place.holder[place.path[-1]] = generator
                set_state(place.holder[place.path[-1]], state)

    return recall


def state_of(generator: Any) -> Any:
    """Returns the state of any of NumPy's or Python's generators, for `set_state`."""
    if isinstance(generator, random.SystemRandom):
        return None
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return getattr(generator, "bit_generator", generator).state


def set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, random.SystemRandom):
        return
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        getattr(generator, "bit_generator", generator).state = state
