"""The code that runs inside a worker process or Ray actor: it serves messages for some copies."""

import pickle
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle

from ...configs.errors import Notice
from ...protocol import ABORTED, Nest, Outcome, nests
from ...protocol.steps import Errors
from . import wire
from .copies import Copy
from .errors import Portable
from .observations import Observations
from .serial import SerialPool


class _Lost:
    """Stands in, for one step, for a copy whose worker was lost. It truncates that episode."""

    def __init__(self, last_observation: Nest) -> None:
        self.source = self
        self._observation = last_observation

    def advance(self, action: Nest) -> Outcome:
        return ABORTED, 0.0, 1.0

    def observe(self) -> Nest:
        return self._observation

    def info(self) -> dict[str, Any]:
        return {"worker_restarted": True}


class Worker:
    def __init__(self, memory_fd: int | None = None) -> None:
        self._memory_fd = memory_fd
        self._action_shape: tuple[int, ...] = ()
        self._notices: list[str] = []
        show = warnings.showwarning

        def keep_ours(message: Any, category: type[Warning], *args: Any, **kwargs: Any) -> None:
            if category is Notice:
                self._notices.append(str(message))
            else:
                show(message, category, *args, **kwargs)

        warnings.showwarning = keep_ours

    def handle(self, message: bytes) -> bytes:
        """Answers a message.

        Each reply is a pickle of (error, result), or of (warnings for the parent, a reply).
        """
        reply = self._answer(message)
        if self._notices:
            reply = pickle.dumps((self._notices, reply))
            self._notices = []
        return reply

    def echo(self, token: bytes) -> bytes:
        return token

    def _answer(self, message: bytes) -> bytes:
        """Calls the public method that a message names."""
        try:
            if wire.is_bare(message):
                return self.run(self._ids, *wire.read_bare(message, self._ids, self._action_shape))
            method, args = pickle.loads(message)
            return getattr(self, method)(*args)
        except Exception as error:
            return cloudpickle.dumps((Portable(error), None))

    def start(
        self,
        build: Callable[[int, int], Copy],
        seeds: Sequence[int],
        first_id: int,
        neighbours: int,
        lost: dict[int, Any],
    ) -> bytes:
        """Builds the worker's copies.

        After a restart, `lost` has the last observation of each episode that was cut off.
        """
        self._pool = SerialPool(build, seeds, first_id, neighbours)
        self._lost = {i: _Lost(observation) for i, observation in lost.items()}
        traits = self._pool.traits
        self._ids = range(first_id, first_id + len(seeds))
        self._action_shape = traits.action_space.shape or ()
        self._observations = Observations(self._memory_fd, traits.observation_space, self._ids)
        return cloudpickle.dumps((None, traits))

    def run(self, ids: Sequence[int], actions: Nest, starts: dict[int, Any]) -> bytes:
        copies: dict[int, Any] = self._pool.copies
        if self._lost or len(ids) < len(copies):
            lost = {i: self._lost.pop(i) for i in ids if i in self._lost}
            stand_ins = {i: copy for i, copy in lost.items() if i not in starts}
            copies = {i: stand_ins.get(i) or copies[i] for i in ids}
        errors: Errors = {}
        space = self._pool.traits.observation_space
        is_all = len(ids) == len(self._ids)
        batch = self._observations.batch if is_all else nests.empty(space, len(ids))
        numbers, infos = self._pool.take_steps(copies, actions, starts, batch, errors)
        if not is_all:
            nests.put(space, self._observations.batch, self._observations.rows(ids), batch)
        return wire.run_reply(numbers, self._observations.unshared(ids), infos, errors)

    def ask(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> bytes:
        values, errors = self._pool.ask(method, arguments).answers()
        return cloudpickle.dumps((None, (values, wire.portable(errors))))

    def close(self) -> bytes:
        self._pool.close()
        return cloudpickle.dumps((None, None))
