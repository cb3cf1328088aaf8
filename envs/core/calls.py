"""Calling a method on a pool's copies, with or without waiting for the answers."""

from typing import Any

from ..vector.errors import first_error
from ..vector.pool import Arguments, Pool, Promise
from .gate import Gate

_MAY_EDIT = ("call", "reach", "get_attr", "set_attr", "set_state")


class Calls:
    """Calls a `method` of `Copy` on a pool's copies.

    The answers come in the order of the copies in `arguments`.

    Attributes:
        reached: The copies that a user may have edited since a recorder last read their logs.
    """

    def __init__(self, pool: Pool, gate: Gate, batched: bool) -> None:
        self._pool = pool
        self._gate = gate
        self._batched = batched
        self.pending: tuple[Promise, list[int]] | None = None
        self.reached: set[int] = set()

    def each(self, method: str, *args: object) -> tuple[Any, ...]:
        return self.ask(method, dict.fromkeys(range(len(self._pool.seeds)), args))

    def ask(self, method: str, arguments: Arguments) -> tuple[Any, ...]:
        with self._gate:
            return self.ask_inside(method, arguments)

    def ask_inside(self, method: str, arguments: Arguments) -> tuple[Any, ...]:
        """Calls a method on the copies, for a caller that is already inside the gate."""
        return self._answers(self._send(method, arguments), list(arguments))

    def restore(self, ids: list[int], states: list[Any], may_clone: bool) -> None:
        """Gives the copies `ids` these states, for a caller that has passed the gate.

        If all get the same state, the pool may clone it instead.
        """
        first, *others = ids
        if others and all(state is states[0] for state in states):
            self.ask_inside("set_state", {first: (states[0],)})
            if may_clone and self._pool.clone(first, others, states[0]):
                return
            ids = others
            states = states[1:]
        self.ask_inside("set_state", {i: (state,) for i, state in zip(ids, states)})

    def start(self, method: str, arguments: Arguments) -> None:
        with self._gate:
            self.pending = self._send(method, arguments), list(arguments)

    def wait(self, timeout: float | None) -> tuple[Any, ...]:
        with self._gate:
            if self.pending is None:
                raise RuntimeError("call_wait() has nothing to wait for. Call call_async() first.")
            pending = self.pending
            self.pending = None
            if not pending[0].wait(timeout):
                self.pending = pending
                raise TimeoutError(
                    f"The call is still running after {timeout} s; wait for it again."
                )
            return self._answers(*pending)

    def check_idle(self) -> None:
        if self.pending is not None:
            raise RuntimeError("A call is pending. Call call_wait() first.")

    def _send(self, method: str, arguments: Arguments) -> Promise:
        self.check_idle()
        if method in _MAY_EDIT:
            self.reached.update(arguments)
        return self._pool.ask(method, arguments)

    def _answers(self, promise: Promise, ids: list[int]) -> tuple[Any, ...]:
        promise.wait(None)
        values, errors = promise.answers()
        if errors:
            raise first_error(errors, self._batched)
        return tuple(values[i] for i in ids)
