"""The two halves of a step of several copies, for the serial pool and for workers.

A simulator's step empties the processor's caches, so any line here costs several times what it
would in a tight loop. That is why all copies advance before any is observed, and why a bare array
takes no walk through its space.
"""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ...protocol import FIRST, AnySpace, Nest, Outcome, nests
from ...protocol.infos import Infos, numbers_of, table
from ...protocol.steps import Errors

NO_STEP = FIRST, 0.0, 1.0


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


def observe(
    copies: Mapping[int, Any], space: AnySpace, batch: Nest, rows: Iterable[int], errors: Errors
) -> list[dict[str, Any]]:
    """Copies the observations into `rows` of `batch`. Returns the infos, which it does not copy."""
    infos = []
    for (i, copy), row in zip(copies.items(), rows):
        info = {}
        try:
            if i not in errors:
                store(space, batch, copy.observe(), row)
                info = copy.info()
        except Exception as error:
            errors[i] = error
        infos.append(info)
    return infos


def collect(ids: Iterable[int], function: Callable[[int], Any], errors: Errors) -> list[Any]:
    """Returns what `function` gives for each copy, or None for a copy that has failed, or fails
    now.
    """
    results = []
    for i in ids:
        try:
            results.append(None if i in errors else function(i))
        except Exception as error:
            errors[i] = error
            results.append(None)
    return results


def kept(infos: list[dict[str, Any]]) -> Infos:
    """Returns copies of the infos, which the simulators' later steps cannot change."""
    if len(infos) == 1:
        return [nests.detached(infos[0]) if infos[0] else {}]
    numbers = numbers_of(infos)
    return nests.detached(infos) if numbers is None else table(*numbers, len(infos))


def columns(outcomes: list[Outcome]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    step_type, reward, discount = zip(*outcomes)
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
