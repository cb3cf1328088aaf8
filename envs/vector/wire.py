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
from ...protocol.infos import Info, InfoNumbers, Infos, numbers_of, table
from ...protocol.infos import join as join_infos
from ...protocol.steps import PLAIN_START, Errors, Request, Start, Step
from . import stepping
from .errors import Portable
from .observations import Observations


class Part(NamedTuple):
    """One worker's share of a step.

    Attributes:
        step_types: A byte for each copy.
        rewards: The bytes of a float64 for each copy.
        discounts: Likewise.
        infos: As `numbers_of` gives them, if it does; or else a list.
    """

    step_types: bytes
    rewards: bytes
    discounts: bytes
    observations: Nest
    infos: InfoNumbers | list[Info]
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
    sent_errors = portable(errors) if errors else errors
    return dumps((None, (*_packed(*numbers), unshared, info_numbers or list(infos), sent_errors)))


def _packed(
    step_types: Sequence[int], rewards: Sequence[float], discounts: Sequence[float]
) -> tuple[bytes, bytes, bytes]:
    step_type, reward, discount = stepping.columns(step_types, rewards, discounts)
    return step_type.tobytes(), reward.tobytes(), discount.tobytes()


def read_part(result: Any, ids: Sequence[int], observations: Observations) -> Part:
    """Returns what `run_reply` has sent for the copies `ids`."""
    step_types, rewards, discounts, unshared, infos, errors = result
    return Part(step_types, rewards, discounts, observations.read(ids, unshared), infos, errors)


def failed_part(space: Space[Any], ids: Sequence[int], error: BaseException) -> Part:
    """Returns the part of a worker that has failed as a whole."""
    numbers = _packed(*zip(*[stepping.NO_STEP] * len(ids)))
    infos: list[Info] = [{} for _ in ids]
    return Part(*numbers, nests.empty(space, len(ids)), infos, dict.fromkeys(ids, error))


def join_parts(space: Space[Any], ids: np.ndarray, parts: list[Part]) -> Step:
    """Returns the step of the copies `ids`, in new arrays."""
    step_types, rewards, discounts, batches, _, errors = zip(*parts)
    join = bytearray().join
    return Step(
        ids,
        np.frombuffer(join(step_types), np.int8),
        np.frombuffer(join(rewards)),
        np.frombuffer(join(discounts)),
        nests.concatenate(space, batches),
        _joined_infos(parts, len(ids)),
        {i: error for part in errors for i, error in part.items()} if any(errors) else {},
    )


def _joined_infos(parts: list[Part], copies: int) -> Infos:
    """Returns the parts' infos: as one table, if all have the same plain numbers."""
    first: Any = parts[0].infos
    values: list[float] = []
    for part in parts:
        if type(part.infos) is not tuple or part.infos[:2] != first[:2]:
            return join_infos(list(map(_infos_in, parts)))
        values += part.infos[2]
    keys, kinds, _ = first
    return table(keys, kinds, values, copies)


def _infos_in(part: Part) -> Infos:
    return part.infos if isinstance(part.infos, list) else table(*part.infos, len(part.step_types))
