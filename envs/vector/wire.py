"""How a step travels to and from a worker. Pickling small arrays costs more than the physics."""

import pickle
from collections.abc import Sequence
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import Space

from ...protocol import Nest, Outcome, nests
from ...protocol.infos import Infos, numbers_of, table
from ...protocol.infos import join as join_infos
from ...protocol.steps import Errors, Request, Step
from . import stepping
from .errors import Portable
from .observations import Observations

Part = tuple[list[Outcome], Any, Infos, Errors]  # one worker's share of a step

_DTYPES = tuple(map(np.dtype, (np.float32, np.float64, np.int32, np.int64)))
_TAGS = {dtype: bytes([place]) for place, dtype in enumerate(_DTYPES)}


def bare_tag(request: Request, copies: int) -> bytes | None:
    """Returns the byte that marks a request as just an array of actions for all copies, if it is
    one.

    Such a request goes as that byte and the array's bytes.
    """
    actions = request.actions
    is_bare = type(actions) is np.ndarray and len(request.ids) == copies and request.starts is None
    return _TAGS.get(actions.dtype) if is_bare else None


def bare_actions(message: bytes, shape: tuple[int, ...]) -> np.ndarray | None:
    """Returns the actions in a message that `bare_tag` has marked, or None if the message is a
    pickle.
    """
    if message[0] >= len(_DTYPES):
        return None
    return np.ndarray(shape, _DTYPES[message[0]], bytearray(message[1:]))


def portable(errors: Errors) -> dict[int, Portable]:
    return {i: Portable(error) for i, error in errors.items()}


def run_reply(outcomes: list[Outcome], unshared: Nest, infos: Infos, errors: Errors) -> bytes:
    sent = numbers_of(infos) or infos
    plain = unshared is None and not errors and (sent is not infos or nests.is_plain(infos))
    dumps = pickle.dumps if plain else cloudpickle.dumps  # built-in types spare its set-up cost
    return dumps((None, (outcomes, unshared, sent, portable(errors))))


def read_part(result: Any, ids: Sequence[int], observations: Observations) -> Part:
    outcomes, unshared, infos, errors = result
    infos = table(infos[0], infos[1], infos[2], len(ids)) if type(infos) is tuple else infos
    return outcomes, observations.read(ids, unshared), infos, errors


def failed_part(space: Space[Any], ids: Sequence[int], error: BaseException) -> Part:
    outcomes = [stepping.NO_STEP] * len(ids)
    return outcomes, nests.empty(space, len(ids)), [{} for _ in ids], dict.fromkeys(ids, error)


def join_parts(space: Space[Any], ids: np.ndarray, parts: list[Part]) -> Step:
    outcomes: list[Outcome] = []
    errors: Errors = {}
    for part in parts:
        outcomes += part[0]
        errors |= part[3]
    _, batches, infos, _ = zip(*parts)
    observation = nests.map_values(lambda _, *rows: np.concatenate(rows), space, *batches)
    return Step(ids, *stepping.columns(outcomes), observation, join_infos(infos), errors)
