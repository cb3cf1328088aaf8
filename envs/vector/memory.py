"""Refusing a pool that will not fit the machine, before it has filled it."""

import psutil

from ...configs.errors import refusal

_WORKER_BYTES = 50 * 2**20  # what an idle one does not share with the others
_NOISE = 32 * 2**20  # the allocator grows in steps, so less says nothing about a copy


def check_workers(workers: int) -> None:
    _check("num_workers", workers, workers * _WORKER_BYTES)


class Growth:
    """Estimates all copies' memory from how the process grows while they are built."""

    def __init__(self, copies: int) -> None:
        """Make it after the first copy, which brings the imports along."""
        self._copies, self._before, self._built = copies, _resident(), 0

    def count_one(self) -> None:
        self._built += 1
        if self._built.bit_count() == 1 and (grown := _resident() - self._before) > _NOISE:
            _check("num_envs", self._copies, grown // self._built * self._copies)


def _resident() -> int:
    return psutil.Process().memory_info().rss


def _check(field: str, value: int, needed: int) -> None:
    if needed > (total := psutil.virtual_memory().total):
        sizes = f"about {needed / 2**30:.0f} GiB of memory, and the machine has {total / 2**30:.0f}"
        raise refusal(field, value, f"they would take {sizes}. Use fewer.")
