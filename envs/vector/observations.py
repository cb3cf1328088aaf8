"""A worker's observations, which it passes to its parent through shared memory if it can."""

import math
import mmap
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space

from ...protocol import Nest, nests

_ALIGNMENT = 64


class Observations:
    """The observations of one worker's copies. A row stays until its copy's next step.

    Given a file, the arrays lie in it, and both processes map it. All else goes by message.
    """

    def __init__(self, fd: int | None, space: Space[Any], ids: range) -> None:
        self._space = space
        self._ids = ids
        self._sharing = fd is not None
        self._all_shared = all(self._is_shared(leaf) for _, leaf in nests.leaves(space))
        self.batch = nests.empty(space, len(ids)) if fd is None else self._mapped(fd)

    def rows(self, ids: Sequence[int]) -> Sequence[int]:
        whole = len(ids) == len(self._ids)
        return range(len(ids)) if whole else [i - self._ids.start for i in ids]

    def unshared(self, ids: Sequence[int]) -> Nest:
        """Returns the parts of these copies' observations that are not in shared memory."""
        if self._all_shared:
            return None
        return nests.map_values(
            lambda leaf, array: None if self._is_shared(leaf) else array[self.rows(ids)],
            self._space,
            self.batch,
        )

    def read(self, ids: Sequence[int], unshared: Nest) -> Nest:
        """Returns these copies' observations, perhaps as views that their next step will change."""
        if self._all_shared:
            whole = len(ids) == len(self._ids)
            return self.batch if whole else nests.take(self._space, self.batch, self.rows(ids))
        return nests.map_values(
            lambda _, array, sent: array[self.rows(ids)] if sent is None else sent,
            self._space,
            self.batch,
            unshared,
        )

    def _is_shared(self, leaf: Space[Any]) -> bool:
        return self._sharing and nests.is_array(leaf)

    def _mapped(self, fd: int) -> Nest:
        def size(leaf: Any) -> int:
            row = math.prod(leaf.shape) * leaf.dtype.itemsize if nests.is_array(leaf) else 0
            return (len(self._ids) * row // _ALIGNMENT + 1) * _ALIGNMENT

        total = sum(size(leaf) for _, leaf in nests.leaves(self._space))
        os.ftruncate(fd, total)
        if hasattr(os, "posix_fallocate"):  # a full /dev/shm is then an error, and no SIGBUS
            os.posix_fallocate(fd, 0, total)
        memory = mmap.mmap(fd, total)
        offset = 0

        def view(leaf: Any) -> np.ndarray:
            nonlocal offset
            start = offset
            offset += size(leaf)
            if not nests.is_array(leaf):
                return nests.empty(leaf, len(self._ids))
            return np.ndarray((len(self._ids), *leaf.shape), leaf.dtype, memory, start)

        return nests.map_values(view, self._space)
