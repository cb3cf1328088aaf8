"""Refusing a pool that will not fit the machine, before it has filled it."""

from pathlib import Path

import psutil

from ...configs.errors import refusal

_WORKER_BYTES = 50 * 2**20  # what an idle one does not share with the others
_NOISE = 32 * 2**20  # the allocator grows in steps, so less says nothing about a copy
_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# The folder and the file of a control group's limit, by its controller. Version 2 names none.
_LIMITS = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


def check_workers(workers: int) -> None:
    _check("num_workers", workers, workers * _WORKER_BYTES)


def total() -> int:
    """Returns the bytes of memory that this process may use: the machine's or its container's."""
    files = []
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for controller in _LIMITS.keys() & controllers.split(","):
            mount, name = _LIMITS[controller]
            files += [_CGROUPS / mount / folder / name for folder in (group, *group.parents)]
    limits = [file.read_text().strip() for file in files if file.exists()]
    return min([psutil.virtual_memory().total, *map(int, filter(str.isdecimal, limits))])


class Growth:
    """Estimates the memory of all copies, from how the process grows while it builds them.

    It keeps watching to the last copy, since a process that has freed memory does not grow at
    first. It takes the slower of the last two rates of growth, so that one jump, such as an import,
    refuses nothing.
    """

    def __init__(self, copies: int) -> None:
        self._copies = copies
        self._built = 0
        self._start = _resident(), 0  # of this stretch: bytes, and copies
        self._last_size = 0  # of a copy, by the stretch before

    def count_one(self) -> None:
        self._built += 1
        resident = _resident()
        grown = resident - self._start[0]
        if grown > _NOISE:
            size = grown // (self._built - self._start[1])
            to_come = min(size, self._last_size) * (self._copies - self._built)
            _check("num_envs", self._copies, resident + to_come)
            self._last_size = size
        if not 0 <= grown <= _NOISE:
            self._start = resident, self._built


def _resident() -> int:
    return psutil.Process().memory_info().rss


def _check(field: str, value: int, needed: int) -> None:
    if needed > (present := total()):
        sizes = f"{needed / 2**30:.3g} GiB of memory, and the machine has {present / 2**30:.3g}"
        raise refusal(field, value, f"that would take about {sizes}. Use fewer.")
