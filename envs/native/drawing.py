"""Drawing one channel of all copies in one call, on the pool's threads, into the batch."""

import abc
import functools
from collections.abc import Collection, Sequence
from typing import cast

import numpy as np
from gymnasium import spaces

from ...wrappers.pixels import Pixels
from ..compiled.cache import CFunction
from ..compiled.threads import Threads
from ..vector.copies import Copy


class Drawing(abc.ABC):
    """Draws a channel of all copies at once.

    A subclass has compiled code that takes a job for each copy.

    Attributes:
        jobs: Each has the fields `count`, which is 0 for nothing to do, and `undrawn`.
        batch_address: Its one item is the address of the batch that is being drawn.
        has_moving_looks: Whether `refresh` has work after every step, even for no `ids`.
    """

    jobs: np.ndarray
    function: CFunction

    def __init__(
        self, copies: Sequence[Copy], channel: str, threads: Threads, planar: bool
    ) -> None:
        """Prepares a job for each copy. A `planar` batch lies in memory with its channels first."""
        self.copies = copies
        self._threads = threads
        self._planar = planar
        pixels = cast(Pixels, copies[0].source)
        self.kind = pixels.kinds[channel]
        self.size = pixels.size
        self._space = cast(spaces.Box, pixels.channels[channel])
        self._counts = np.zeros(len(copies), int)
        self.batch_address = np.zeros(1, np.intp)
        self._assigned: bytes | None = None  # the ids that the jobs are set up for
        self._has_idle_jobs = False
        self.has_moving_looks = False

    @abc.abstractmethod
    def _prepare(self, index: int) -> int:
        """Brings a copy's job up to date, and returns its number of images.

        That is 0 if the copy must draw by itself.
        """

    @abc.abstractmethod
    def _aim(self, ids: np.ndarray, offsets: np.ndarray, strides: tuple[int, ...]) -> None:
        """Says where in a batch these copies' images go.

        The offsets are in bytes. The strides are in values, for each axis.
        """

    def refresh(self, ids: Collection[int], by_themselves: np.ndarray) -> None:
        """Brings the jobs up to date, after Python has used the copies `ids`.

        A copy in the mask `by_themselves` gets no job, as its own layers must draw it.
        """
        for index in ids:
            self._assigned = None
            self._counts[index] = 0 if by_themselves[index] else self._prepare(index)

    def close(self) -> None:  # noqa: B027
        """Ends any threads that this drawing has started."""

    def draw(self, ids: np.ndarray) -> tuple[np.ndarray, list[int]]:
        """Draws the copies `ids`.

        Returns the batch, and the rows in it that the copies must draw themselves.
        """
        batch = np.empty((len(ids), *self._space.shape), self._space.dtype)
        self.batch_address[0] = batch.ctypes.data
        if self._planar:
            batch = batch.reshape(len(ids), -1, *self.size).transpose(0, 2, 3, 1)
        if ids.tobytes() != self._assigned:
            self._assign(ids, batch)
        errors = self._threads.run(self._order)
        if not (errors or self._has_idle_jobs or self._undrawn.tobytes().strip(b"\0")):
            return batch, []
        undrawn = (self._undrawn != 0) | (self._counts == 0)
        undrawn[list(errors or ())] = True
        return batch, undrawn[ids].nonzero()[0].tolist()

    def _assign(self, ids: np.ndarray, batch: np.ndarray) -> None:
        """Sets the jobs up to draw the copies `ids` into the rows of batches shaped like this."""
        offsets = np.arange(len(ids)) * batch.strides[0]
        self._aim(ids, offsets, tuple(stride // batch.itemsize for stride in batch.strides))
        self.jobs["count"] = 0
        self.jobs["count"][ids] = self._counts[ids]
        self._has_idle_jobs = not self._counts[ids].all()
        self._assigned = ids.tobytes()

    @functools.cached_property
    def _order(self) -> int:
        return self._threads.order(self.function, self.jobs)

    @functools.cached_property
    def _undrawn(self) -> np.ndarray:
        return self.jobs["undrawn"]
