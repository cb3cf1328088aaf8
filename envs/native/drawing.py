"""Drawing one channel of all copies in one call, on the pool's threads, into the batch."""

import abc
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ..compiled.threads import Threads
from ..vector.copies import Copy


class Drawing(abc.ABC):
    """Draws a channel of all copies at once.

    A subclass has compiled code that takes a job for each copy.

    Attributes:
        jobs: Each has the fields `count`, which is 0 for nothing to do, and `undrawn`.
    """

    jobs: np.ndarray
    function: Any

    def __init__(
        self, copies: Sequence[Copy], channel: str, threads: Threads, planar: bool
    ) -> None:
        """Prepares a job for each copy. A `planar` batch lies in memory with its channels first."""
        self.copies = copies
        self._threads = threads
        self._planar = planar
        pixels: Any = copies[0].source
        self.kind = pixels.kinds[channel]
        self.size = pixels.size
        self._space = pixels.channels[channel]
        self._counts = np.zeros(len(copies), int)
        self._order = 0

    @abc.abstractmethod
    def _prepare(self, index: int) -> int:
        """Brings a copy's job up to date. Returns its count: 0 if the copy must draw by itself."""

    @abc.abstractmethod
    def _aim(self, ids: np.ndarray, addresses: np.ndarray, strides: tuple[int, ...]) -> None:
        """Says where these copies' images go. The strides are in values, for each axis."""

    def refresh(self, ids: Collection[int], by_themselves: np.ndarray) -> None:
        for index in ids:
            self._counts[index] = 0 if by_themselves[index] else self._prepare(index)

    def close(self) -> None:  # noqa: B027
        """Ends any threads of its own."""

    def draw(self, ids: np.ndarray) -> tuple[np.ndarray, list[int]]:
        """Draws the copies `ids`.

        Returns the batch, and the rows in it that the copies must draw themselves.
        """
        batch = np.empty((len(ids), *self._space.shape), self._space.dtype)
        if self._planar:
            batch = np.moveaxis(batch.reshape(len(ids), -1, *self.size), 1, -1)
        addresses = batch.ctypes.data + np.arange(len(ids)) * batch.strides[0]
        self._aim(ids, addresses, tuple(stride // batch.itemsize for stride in batch.strides))
        self.jobs["count"] = 0
        self.jobs["count"][ids] = self._counts[ids]
        self._order = self._order or self._threads.order(self.function, self.jobs)
        failed = list(self._threads.run(self._order) or ())
        undrawn = (self.jobs["undrawn"] != 0) | (self._counts == 0)
        undrawn[failed] = True
        return batch, undrawn[ids].nonzero()[0].tolist()
