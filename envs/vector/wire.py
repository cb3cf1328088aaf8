"""The packed form in which a step travels to and from a worker.

Pickling small arrays would cost more than the physics.
"""

import itertools
import pickle
from collections.abc import Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from gymnasium import Space

from ...protocol import Nest, nests
from ...protocol.infos import Infos, numbers_of, table
from ...protocol.infos import join as join_infos
from ...protocol.steps import PLAIN_START, Errors, Request, Start, Step
from . import stepping
from .errors import Portable
from .observations import Observations


class Part(NamedTuple):
    """One worker's share of a step.

    Attributes:
        numbers: Three rows of floats: the step types, the rewards and the discounts.
    """

    numbers: np.ndarray
    observations: Nest
    infos: Infos
    errors: Errors


_DTYPES = tuple(map(np.dtype, (np.float32, np.float64, np.int32, np.int64)))
_TAGS = {dtype: bytes([place]) for place, dtype in enumerate(_DTYPES)}


def can_go_bare(request: Request, copies: int) -> bool:
    """Whether a request is for all copies, with one array of actions and no seeds or options."""
    actions = request.actions
    is_array = type(actions) is np.ndarray and actions.dtype in _TAGS
    return is_array and len(request.ids) == copies and not request.given


def bare(request: Request, ids: range) -> bytes:
    """Returns the part of a request for the copies `ids`, as a message that needs no pickle.

    It has a byte for the actions' type, a byte for each copy that says whether it starts an
    episode, and then the actions.
    """
    rows = slice(ids.start, ids.stop)
    starts = bytes(len(ids)) if request.starts is None else request.starts[rows].tobytes()
    return _TAGS[request.actions.dtype] + starts + request.actions[rows].tobytes()


def is_bare(message: bytes) -> bool:
    return message[0] < len(_DTYPES)  # a pickle starts with 128


def read_bare(
    message: bytes, ids: range, action_shape: tuple[int, ...]
) -> tuple[np.ndarray, dict[int, Start]]:
    """Returns the actions in a message that `bare` has made, and the copies that start anew."""
    edge = 1 + len(ids)
    starts = dict.fromkeys(itertools.compress(ids, message[1:edge]), PLAIN_START)
    actions = np.frombuffer(bytearray(message[edge:]), _DTYPES[message[0]])
    return actions.reshape(len(ids), *action_shape), starts


def portable(errors: Errors) -> dict[int, Portable]:
    return {i: Portable(error) for i, error in errors.items()}


def run_reply(numbers: list[Any], unshared: Nest, infos: Infos, errors: Errors) -> bytes:
    """Returns a worker's reply to a step. `numbers` has the step types, rewards and discounts."""
    info_numbers = numbers_of(infos)
    is_plain = unshared is None and not errors and (info_numbers or nests.is_plain(infos))
    dumps = pickle.dumps if is_plain else cloudpickle.dumps  # built-in types spare its set-up cost
    packed = np.array(numbers, float).tobytes()
    return dumps((None, (packed, unshared, info_numbers or list(infos), portable(errors))))


def read_part(result: Any, ids: Sequence[int], observations: Observations) -> Part:
    """Returns what `run_reply` has sent for the copies `ids`."""
    packed, unshared, infos, errors = result
    if type(infos) is tuple:  # as `numbers_of` gives them
        keys, kinds, values = infos
        infos = table(keys, kinds, values, len(ids))
    numbers = np.frombuffer(packed).reshape(3, len(ids))
    return Part(numbers, observations.read(ids, unshared), infos, errors)


def failed_part(space: Space[Any], ids: Sequence[int], error: BaseException) -> Part:
    """Returns the part of a worker that has failed as a whole."""
    numbers = np.transpose([stepping.NO_STEP] * len(ids))
    return Part(numbers, nests.empty(space, len(ids)), [{} for _ in ids], dict.fromkeys(ids, error))


def join_parts(space: Space[Any], ids: np.ndarray, parts: list[Part]) -> Step:
    """Returns the step of the copies `ids`, in new arrays."""
    numbers, batches, infos, errors = zip(*parts)
    step_type, reward, discount = np.concatenate(numbers, axis=1)
    observation = nests.map_values(lambda _, *rows: np.concatenate(rows), space, *batches)
    all_errors = {i: error for part in errors for i, error in part.items()}
    return Step(
        ids, step_type.astype(np.int8), reward, discount, observation, join_infos(infos), all_errors
    )
