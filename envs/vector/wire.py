"""How a step travels from a worker. Pickling many small arrays would cost more than the physics."""

import math
import mmap
import os
from typing import Any

import numpy as np
from gymnasium import Space

from ...wrappers import nests
from .errors import Portable
from .infos import Table
from .pool import Step

_ALIGNMENT = 64


class SharedObservations:
    """One worker's observations, in a nameless file that both processes map."""

    def __init__(self, fd: int, space: Space[Any], rows: int) -> None:
        def size(leaf: Any) -> int:
            used = rows * math.prod(leaf.shape) * leaf.dtype.itemsize if nests.is_array(leaf) else 0
            return (used // _ALIGNMENT + 1) * _ALIGNMENT

        total = sum(size(leaf) for _, leaf in nests.leaves(space))
        os.ftruncate(fd, total)
        memory, offset = mmap.mmap(fd, total), 0

        def view(leaf: Any) -> np.ndarray | None:
            nonlocal offset
            start, offset = offset, offset + size(leaf)
            if not nests.is_array(leaf):
                return None
            return np.ndarray((rows, *leaf.shape), leaf.dtype, memory, start)

        self._space = space
        self._views = nests.map_values(view, space)

    def write(self, observation: Any) -> Any:
        """Stores the arrays, and returns what must still go by message."""

        def store(_: Any, view: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
            if view is None:
                return rows
            view[: len(rows)] = rows
            return None

        return nests.map_values(store, self._space, self._views, observation)

    def read(self, rest: Any, rows: int) -> Any:
        return nests.map_values(
            lambda _, view, sent: sent if view is None else view[:rows].copy(),
            self._space,
            self._views,
            rest,
        )


def pack_actions(actions: Any) -> Any:
    if type(actions) is not np.ndarray or actions.dtype.hasobject:
        return actions
    return [actions.shape, actions.dtype.str, bytearray(actions.tobytes())]


def unpack_actions(packed: Any) -> Any:
    """No nest of actions is a list."""
    return np.ndarray(*packed) if type(packed) is list else packed


def pack(step: Step, memory: SharedObservations | None) -> tuple[Any, ...]:
    numbers = step.step_type.tolist(), step.reward.tolist(), step.discount.tolist()
    observation = memory.write(step.observation) if memory else step.observation
    table = Table.of(step.infos)
    infos = step.infos if table is None else (table.header, table.data)
    return *numbers, observation, infos, {i: Portable(error) for i, error in step.errors.items()}


def unpack(packed: tuple[Any, ...], ids: np.ndarray, memory: SharedObservations | None) -> Step:
    step_type, reward, discount, observation, infos, errors = packed
    return Step(
        ids,
        np.array(step_type, np.int8),
        np.array(reward),
        np.array(discount),
        memory.read(observation, len(ids)) if memory else observation,
        Table(*infos) if type(infos) is tuple else infos,
        errors,
    )
