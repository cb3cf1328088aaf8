"""The far end of a process or a Ray actor: some copies, driven by pickled messages."""

import pickle
from collections.abc import Sequence
from typing import Any

import cloudpickle
import numpy as np

from ...wrappers.protocol import LAST
from ..copies import Recipe, Traits
from . import wire
from .errors import Portable
from .pool import Request, Step
from .serial import SerialPool


class _Successor(SerialPool):
    """Copies that take over from lost ones. Each first ends the lost episode, as a truncation."""

    lost: dict[int, Any]  # the last observation of each lost episode

    def _advance(self, i: int, request: Request, step: Step, row: int) -> None:
        if i in request.starts:
            self.lost.pop(i, None)
        if i in self.lost:
            step.step_type[row] = LAST
        else:
            super()._advance(i, request, step, row)

    def _observe(self, i: int, step: Step, row: int) -> None:
        if i in self.lost:
            self._store(self.lost.pop(i), step, row)
            step.infos[row] = {"worker_restarted": True}
        else:
            super()._observe(i, step, row)


class Worker:
    def __init__(self, memory_fd: int | None = None) -> None:
        self._memory_fd = memory_fd
        self._memory: wire.SharedObservations | None = None

    def handle(self, message: bytes) -> bytes:
        """Calls one of the methods below. The reply is (error, result)."""
        try:
            method, args = pickle.loads(message)
            return cloudpickle.dumps((None, getattr(self, method)(*args)))
        except Exception as error:
            return cloudpickle.dumps((Portable(error), None))

    def start(
        self, recipe: Recipe, seeds: Sequence[int], first_id: int, lost: dict[int, Any]
    ) -> Traits:
        self._pool = _Successor(recipe.build, seeds, first_id)
        self._pool.lost = lost
        traits = self._pool.traits
        if self._memory_fd is not None:
            space = traits.observation_space
            self._memory = wire.SharedObservations(self._memory_fd, space, len(seeds))
        return traits

    def run(self, ids: list[int], actions: Any, starts: dict[int, Any]) -> tuple[Any, ...]:
        step = self._pool.run(Request(np.array(ids), wire.unpack_actions(actions), starts))
        return wire.pack(step, self._memory)

    def ask(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> tuple[Any, ...]:
        values, errors = self._pool.ask(method, arguments).answers()
        return values, {i: Portable(error) for i, error in errors.items()}

    def close(self) -> None:
        self._pool.close()
