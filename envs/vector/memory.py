"""Refusing a pool that will not fit the machine, before it has filled it."""

from pathlib import Path

import psutil

from ...configs.errors import refusal

_WORKER_BYTES = 50 * 2**20  # what an idle one does not share with the others
_NOISE = 32 * 2**20  # the allocator grows in steps, so less says nothing about a copy
_SAMPLES = 33  # copies, by when one of over a MiB shows
_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")  # of a container's control group


def check_workers(workers: int) -> None:
    _check("num_workers", workers, workers * _WORKER_BYTES)


def total() -> int:
    """The bytes of the machine, or of the container or the job that this process runs in."""
    root, groups = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
    files = [root / name for name in _LIMITS]
    for line in groups.read_text().splitlines() if groups.exists() else ():
        group = Path(line.partition("::/")[2] or ".")
        files += [root / folder / _LIMITS[0] for folder in (group, *group.parents)]
    limits = [file.read_text().strip() for file in files if file.exists()]
    return min([psutil.virtual_memory().total, *map(int, filter(str.isdecimal, limits))])


class Growth:
    """Estimates all copies' memory from how the process grows while the first are built."""

    def __init__(self, copies: int) -> None:
        self._copies, self._before, self._built = copies, 0, 0

    def wants_a_sample(self) -> bool:
        return self._built < _SAMPLES

    def count_one(self) -> None:
        """The first copy brings the imports along, and does not count."""
        if not self._built:
            self._before = _resident()
        elif self._built.bit_count() == 1 and (grown := _resident() - self._before) > _NOISE:
            _check("num_envs", self._copies, grown // self._built * self._copies)
        self._built += 1


def _resident() -> int:
    return psutil.Process().memory_info().rss


def _check(field: str, value: int, needed: int) -> None:
    if needed > (present := total()):
        sizes = (
            f"about {needed / 2**30:.0f} GiB of memory, and the machine has {present / 2**30:.0f}"
        )
        raise refusal(field, value, f"they would take {sizes}. Use fewer.")
