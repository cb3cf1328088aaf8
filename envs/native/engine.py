"""The memory that a compiled kernel reads and writes, and the threads that run it."""

from typing import Any

import numpy as np

from ...protocol import Source, nests
from ..compiled.structs import span
from . import compiler
from .kernels import Kernel

_INFO_ROOM = 10


class Engine:
    """Only MuJoCo's steps are long enough for threads. Other kernels run in one plain call."""

    def __init__(self, source: Source, kernel: Kernel, copies: int, threads: int) -> None:
        self.columns = kernel.infos
        ends = [
            own.place.stop if isinstance(own.place, slice) else own.place + 1
            for own in kernel.infos
        ]
        self.copies, self.orders = compiler.COPY.zeros(copies), np.zeros(copies, np.int32)
        self.actions = np.zeros((copies, *(source.action_space.shape or ())))
        self.states = nests.empty(source.channels["state"], copies)
        # A kernel writes all the infos that any of its ids has, so each gets room to spare.
        self.results = np.zeros((copies, compiler.INFO + (max(*ends, _INFO_ROOM) if ends else 0)))
        for i, copy in enumerate(self.copies):
            copy["action"], copy["state"] = span(self.actions[i : i + 1]), span(self.states[i])
            copy["results"], copy["info"] = (
                span(self.results[i]),
                span(self.results[i, compiler.INFO :]),
            )
        self._batches = compiler.BATCH.zeros(2)  # for one copy a call, and for all
        self._batches[:] = [
            (self.copies.ctypes.data, self.orders.ctypes.data, n) for n in (1, copies)
        ]
        self._one, self._all = (self._batches[i:].ctypes.data for i in range(2))
        function = compiler.compiled(kernel)[0]
        self._call, self._address = function.ctypes, function.address
        self._dtype: Any = None
        self.threads: Any = None
        if source.simulation is not None:
            from .threads import Threads

            self.threads = Threads(copies, threads)

    def take(self, rows: Any, actions: Any) -> None:
        self.actions[rows] = actions
        if actions.dtype is not self._dtype:
            self._dtype = actions.dtype
            self.copies["single"] = actions.dtype == np.float32

    def run(self, copy: int | None = None) -> int:
        """Carries out one copy's order, or all. Returns in how many MuJoCo raised an error."""
        if self.threads:
            return self.threads.apply(self._address, self._one, copy)
        self._call(None, None, copy or 0, self._all if copy is None else self._one)
        return 0

    def close(self) -> None:
        if self.threads:
            self.threads.close()
