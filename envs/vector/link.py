"""What a pool needs of a worker, whether that is a process or a Ray actor."""

import abc
from collections.abc import Sequence
from typing import Any


class Link(abc.ABC):
    """The connection to one worker, which answers messages in order."""

    backend: str
    memory_fd: int | None = None
    is_local = True  # whether all workers share this machine's memory

    @property
    def is_excused(self) -> bool:
        """Whether the worker has said that it is busy with work that may take long."""
        return False

    @abc.abstractmethod
    def send(self, message: bytes) -> None:
        """Sends a message. It never raises for a dead worker: `receive` finds that out."""

    @abc.abstractmethod
    def receive(self, token: bytes = b"") -> bytes:
        """Returns the next reply. Given a `token`, it skips replies until one ends with that.

        Raises EOFError, with the cause, if the worker is dead.
        """

    def wait(self, timeout: float) -> bool:
        """Waits up to `timeout` seconds for a reply. Returns whether `receive` has one now."""
        return bool(self.ready([self], timeout))

    @classmethod
    @abc.abstractmethod
    def ready(cls, links: Sequence[Any], timeout: float) -> list[Any]:
        """Returns the links on which `receive` would not block."""

    @abc.abstractmethod
    def kill(self) -> None: ...
