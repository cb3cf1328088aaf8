"""How a step travels from a worker. Pickling many small arrays would cost more than the physics."""

import math
import mmap
import os
from typing import Any

import numpy as np
from gymnasium import Space

from ...wrappers import nests
from .errors import Portable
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


def pack(step: Step, memory: SharedObservations | None) -> tuple[Any, ...]:
    numbers = step.step_type.tolist(), step.reward.tolist(), step.discount.tolist()
    observation = memory.write(step.observation) if memory else step.observation
    errors = {i: Portable(error) for i, error in step.errors.items()}
    return *numbers, observation, _pack_infos(step.infos), errors


def unpack(packed: tuple[Any, ...], ids: np.ndarray, memory: SharedObservations | None) -> Step:
    step_type, reward, discount, observation, infos, errors = packed
    return Step(
        ids,
        np.array(step_type, np.int8),
        np.array(reward),
        np.array(discount),
        memory.read(observation, len(ids)) if memory else observation,
        _unpack_infos(infos),
        errors,
    )


def number_columns(infos: list[dict[str, Any]]) -> dict[str, np.ndarray] | None:
    """An array for each key, if all the infos hold the same keys and kinds of plain number."""
    keys, kinds = list(infos[0]), list(map(type, infos[0].values()))
    if not keys or not all(kind in (float, bool) or issubclass(kind, np.number) for kind in kinds):
        return None
    if any(list(info) != keys or list(map(type, info.values())) != kinds for info in infos):
        return None
    return {key: np.array([info[key] for info in infos], kind) for key, kind in zip(keys, kinds)}


def _pack_infos(infos: list[dict[str, Any]]) -> Any:
    columns = number_columns(infos)
    if columns is None:
        return infos
    return {
        key: (array.tobytes(), array.dtype.char, isinstance(infos[0][key], np.generic))
        for key, array in columns.items()
    }


def _unpack_infos(packed: Any) -> list[dict[str, Any]]:
    if isinstance(packed, list):
        return packed
    columns = [
        np.frombuffer(data, dtype) if numpy else np.frombuffer(data, dtype).tolist()
        for data, dtype, numpy in packed.values()
    ]
    return [dict(zip(packed, row)) for row in zip(*columns)]
