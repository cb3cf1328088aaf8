"""The steps that `send` has started, and that `recv` has yet to return."""

import time
from collections.abc import Callable

import numpy as np

from ...configs import rules
from ...protocol.steps import Request, Step
from ..vector.errors import first_error
from ..vector.pool import Pool


class Pending:
    """The steps that have been sent, and not yet received.

    `finish` takes a pool's step through the stages, and leaves out the copies that failed.
    """

    def __init__(self, pool: Pool, finish: Callable[[Step], list[Step]]) -> None:
        self._pool = pool
        self._finish = finish
        self.ids: set[int] = set()
        self._ready: list[Step] = []

    def send(self, request: Request) -> None:
        self._pool.send(request)
        self.ids.update(request.ids.tolist())

    def wait(self, min_envs: int | None, timeout: float | None) -> None:
        if not self.ids:
            raise RuntimeError("recv() has nothing to wait for. Call send() first.")
        wanted = len(self.ids)
        if min_envs is not None:
            up_to_all = rules.integer(1, wanted)
            wanted = up_to_all("min_envs", min_envs)
        deadline = None if timeout is None else time.monotonic() + timeout
        self._collect(0.0)
        while (ready := sum(len(step.ids) for step in self._ready)) < wanted:
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                raise TimeoutError(f"Only {ready} of {wanted} copies were ready in {timeout} s.")
            self._collect(left)

    def take(self) -> list[Step]:
        ready = self._ready
        self._ready = []
        self.ids.difference_update(*(step.ids.tolist() for step in ready))
        return ready

    def discard(self) -> None:
        """Waits for the steps under way and drops their results, as a reset of all copies must."""
        self.ids = set()
        self._ready = []
        while self._pool.has_sent():
            for step in self._pool.poll(None):
                self._finish(step)

    def check_idle(self, ids: np.ndarray) -> None:
        if busy := sorted(self.ids.intersection(ids.tolist())):
            raise RuntimeError(f"The copies {busy} have a step pending. Call recv() first.")

    def _collect(self, timeout: float | None) -> None:
        if not self._pool.has_sent() and sum(len(s.ids) for s in self._ready) < len(self.ids):
            raise RuntimeError("A step was lost to an interruption. Call reset().")
        errors: dict[int, BaseException] = {}
        for step in self._pool.poll(timeout):
            errors |= step.errors
            self._ready += self._finish(step)
        if errors:
            self.ids.difference_update(errors)
            raise first_error(errors, batched=True)
