"""How a worker tells its pool that it is silent for a good reason, as while it compiles."""

import contextlib
from collections.abc import Iterator
from typing import Any

_FLAGS: list[Any] = []  # in a worker, one byte that it shares with its parent


def report_to(flag: Any) -> None:
    _FLAGS[:] = [flag]


@contextlib.contextmanager
def excused() -> Iterator[None]:
    """Keeps the time in the block from counting against `worker_timeout`."""
    for flag in _FLAGS:
        flag[0] += 1
    try:
        yield
    finally:
        for flag in _FLAGS:
            flag[0] -= 1
