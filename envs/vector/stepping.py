"""The two halves of a step of several copies, for the serial pool and for workers.

A simulator's step empties the processor's caches, so any line here costs several times what it
would in a tight loop. That is why all copies advance before any is observed, and why their
observations are stacked in one call.
"""

import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ...protocol import FIRST, AnySpace, Nest, Outcome, nests
from ...protocol.infos import Info, Infos, numbers_of, table
from ...protocol.steps import Errors

NO_STEP = FIRST, 0.0, 1.0
_SMALL_BATCH = 2**16  # bytes, up to which a second copy costs less than a call for each row


def advance(
    copies: Mapping[int, Any],
    space: AnySpace,
    actions: Nest,
    starts: Mapping[int, Any],
    errors: Errors,
) -> list[Outcome]:
    """Steps each copy with its row of `actions`, or resets it. What one raises goes to `errors`."""
    if type(actions) is not np.ndarray:
        actions = [
            None if i in starts else nests.take(space, actions, row, dict)
            for row, i in enumerate(copies)
        ]
    outcomes = []
    for (i, copy), action in zip(copies.items(), actions):
        outcome = NO_STEP
        try:
            if i in starts:
                copy.reset(*starts[i])
            else:
                outcome = copy.source.advance(action)
        except Exception as error:
            errors[i] = error
        outcomes.append(outcome)
    return outcomes


def observe(copies: Mapping[int, Any], errors: Errors) -> tuple[list[Nest], list[Info]]:
    """Returns the copies' observations and infos, as they give them."""
    observations = []
    infos = []
    for i, copy in copies.items():
        observation = None
        info = {}
        try:
            if i not in errors:
                observation = copy.observe()
                info = copy.info()
        except Exception as error:
            errors[i] = error
        observations.append(observation)
        infos.append(info)
    return observations, infos


def store_all(
    space: AnySpace, batch: Nest, ids: Iterable[int], observations: Sequence[Nest], errors: Errors
) -> None:
    """Copies the observations of the copies `ids` into a batch. A misfit goes to `errors`."""
    try:
        _store_alike(space, batch, observations)
    except Exception:  # so each is tried alone, and the copy with the misfit gets the blame
        for row, i in enumerate(ids):
            try:
                if i not in errors:
                    store(space, batch, observations[row], row)
            except Exception as error:
                errors[i] = error


def _store_alike(space: Any, batch: Nest, observations: Sequence[Nest]) -> None:
    """Copies all the observations into a batch, with one call for each small array."""
    if type(space) is spaces.Dict:
        for key, part in space.spaces.items():
            _store_alike(part, batch[key], [observation[key] for observation in observations])
        return
    if type(batch) is np.ndarray and batch.nbytes < _SMALL_BATCH and not batch.dtype.hasobject:
        stacked = np.array(observations)
        are_floats = stacked.dtype.kind == batch.dtype.kind == "f"
        if stacked.shape == batch.shape and (are_floats or stacked.dtype == batch.dtype):
            batch[...] = stacked
            return
    for row, observation in enumerate(observations):
        store(space, batch, observation, row)


def conformer(space: Any) -> Callable[[Nest], Nest]:
    """Returns a function that copies one observation into the form of a batch's row.

    That function raises ValueError if the observation does not fit the space. If the observation
    is a dict, its copy is a plain one, which is quicker to make than an OrderedDict.
    """

    def array(value: Nest) -> Nest:
        if type(value) is np.ndarray and value.dtype is dtype and value.shape == shape:
            return value.copy()
        return _through_a_batch(space, value)

    def mapping(observation: Nest) -> Nest:
        copy = {}
        for key, part, its_dtype, its_shape in parts:
            value = observation[key]
            if type(value) is np.ndarray and value.dtype is its_dtype and value.shape == its_shape:
                copy[key] = value.copy()
            else:
                copy[key] = _through_a_batch(part, value)
        return copy

    if type(space) is spaces.Dict:
        parts = [(key, part, part.dtype, part.shape) for key, part in space.items()]
        return mapping
    shape = space.shape
    dtype = space.dtype
    return array


def _through_a_batch(space: AnySpace, observation: Nest) -> Nest:
    batch = nests.empty(space, 1)
    store(space, batch, observation, 0)
    return nests.take(space, batch, (0, ...))


def collect(ids: Iterable[int], function: Callable[[int], Any], errors: Errors) -> list[Any]:
    """Returns `function(i)` for each copy. One that fails gets None, and an entry in `errors`."""
    results = []
    for i in ids:
        try:
            results.append(None if i in errors else function(i))
        except Exception as error:
            errors[i] = error
            results.append(None)
    return results


def kept(infos: Infos) -> Infos:
    """Returns copies of the infos, which the simulators' later steps cannot change."""
    if len(infos) == 1:
        return [nests.detached(infos[0]) if infos[0] else {}]
    numbers = numbers_of(infos)
    return nests.detached(list(infos)) if numbers is None else table(*numbers, len(infos))


def columns(
    step_type: Sequence[int], reward: Sequence[float], discount: Sequence[float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the numbers of several copies' steps as a `Step` has them."""
    return np.array(step_type, np.int8), np.array(reward, float), np.array(discount, float)


def store(space: AnySpace, batch: Nest, observation: Nest, row: int) -> None:
    """Copies one observation into a row of a batch. Raises ValueError if it does not fit."""
    if type(batch) is not np.ndarray:
        parts: Any = space.spaces  # type: ignore[attr-defined]
        for key in range(len(batch)) if type(batch) is tuple else batch:
            store(parts[key], batch[key], observation[key], row)
        if type(batch) is tuple and len(observation) != len(batch):
            raise ValueError(f"The environment gave {len(observation)} parts, for {space}.")
    elif (
        type(observation) is np.ndarray
        and observation.shape == batch.shape[1:]
        and (observation.dtype == batch.dtype or batch.dtype.kind == "f")
    ):
        batch[row] = observation
    elif batch.dtype == object:
        batch[row] = nests.detached(observation)
    elif np.shape(observation) == space.shape:
        with np.errstate(invalid="ignore"):
            batch[row] = np.asarray(observation).astype(batch.dtype)
        if batch.dtype.kind != "f" and (batch[row] != observation).any():
            raise ValueError(
                f"The environment gave the observation {reprlib.repr(observation)}, which its "
                f"space's dtype, {batch.dtype}, cannot hold. Mend the values or the space."
            )
    else:
        raise ValueError(
            f"The environment gave an observation of shape {np.shape(observation)}, "
            f"but its space says {space.shape}."
        )
