"""How a step travels to and from a worker. Pickling small arrays costs more than the physics."""

import pickle
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import Space

from ...wrappers import nests
from ...wrappers.protocol import Outcome
from . import stepping
from .errors import Portable
from .infos import Infos, Table
from .infos import join as join_infos
from .observations import Observations
from .pool import Step

Part = tuple[list[Outcome], Any, Infos, stepping.Errors]  # one worker's share of a step


def dumps(message: Any, plain: bool = False) -> bytes:
    """`plain` promises built-in types only, which spares the cost of setting up cloudpickle."""
    return pickle.dumps(message) if plain else cloudpickle.dumps(message)


def run_message(ids: list[int], actions: Any, starts: dict[int, Any]) -> bytes:
    numeric = type(actions) is np.ndarray and not actions.dtype.hasobject
    if numeric:
        actions = [actions.shape, actions.dtype.str, bytearray(actions.tobytes())]
    return dumps(("run", (ids, actions, starts)), plain=numeric and not starts)


def unpack_actions(packed: Any) -> Any:
    """No nest of actions is a list."""
    return np.ndarray(*packed) if type(packed) is list else packed


def portable(errors: stepping.Errors) -> dict[int, Portable]:
    return {i: Portable(error) for i, error in errors.items()}


def run_reply(
    outcomes: list[Outcome], unshared: Any, infos: Infos, errors: stepping.Errors
) -> bytes:
    table = Table.of(infos)
    sent = infos if table is None else (table.keys, table.kinds, table.values)
    plain = unshared is None and not errors and (table is not None or not any(infos))
    return dumps((None, (outcomes, unshared, sent, portable(errors))), plain)


def read_part(result: Any, ids: list[int], observations: Observations) -> Part:
    outcomes, unshared, infos, errors = result
    infos = Table(*infos) if type(infos) is tuple else infos
    return outcomes, observations.read(ids, unshared), infos, errors


def failed_part(space: Space[Any], ids: list[int], error: BaseException) -> Part:
    outcomes = [stepping.NO_STEP] * len(ids)
    return outcomes, nests.empty(space, len(ids)), [{} for _ in ids], dict.fromkeys(ids, error)


def join_parts(space: Space[Any], ids: np.ndarray, parts: list[Part]) -> Step:
    outcomes: list[Outcome] = []
    errors: stepping.Errors = {}
    for own_outcomes, _, _, own_errors in parts:
        outcomes += own_outcomes
        errors |= own_errors
    _, batches, infos, _ = zip(*parts)
    observation = nests.map_values(lambda _, *rows: np.concatenate(rows), space, *batches)
    return Step(ids, *stepping.columns(outcomes), observation, join_infos(infos), errors)
