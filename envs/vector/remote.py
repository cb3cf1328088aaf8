"""A pool whose copies live in workers. Processes and Ray actors differ only in their `Link`."""

import bisect
import collections
import contextlib
import itertools
import math
import os
import pickle
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import numpy as np

from ...configs import seeds as seeding
from ...configs.config import EnvConfig
from ...configs.errors import say_once
from ...protocol import nests
from ...protocol.steps import Step
from ..copies import Copy
from . import wire
from .errors import WorkerError
from .link import Link
from .observations import Observations
from .pool import Answers, Pool, Promise, Request

START_SECONDS = 60.0  # what a worker may take to start, beyond `worker_timeout`
CLOSE_SECONDS = 3.0  # what workers get to close their copies before they are killed
_CHECK_SECONDS = 0.25  # between two looks at a silent worker


@dataclass(eq=False)
class _Job:
    method: str
    ids: Sequence[int]
    message: bytes
    token: bytes = b""  # if the reply is just this, and comes after any number of stale ones
    asks: str = ""  # the method of `Copy`, for an "ask"
    retried: bool = False
    done: bool = False
    result: Any = None
    error: BaseException | None = None


@dataclass(eq=False)
class _Slot:
    """The place of one worker, which a restart fills anew."""

    ids: range
    link: Link
    jobs: collections.deque[_Job] = field(default_factory=collections.deque)
    busy_since: float = 0.0
    observations: Observations = field(init=False)  # once it has started
    fault: str | None = None


class RemotePool(Pool):
    is_remote = True

    def __init__(
        self,
        build: Callable[..., Copy],
        seeds: Sequence[int],
        config: EnvConfig,
        link: type[Link],
        workers: int,
    ) -> None:
        self.backend, self.seeds, self.num_workers = link.backend, list(seeds), workers
        self._build, self._config, self._link = build, config, link
        self._owner = os.getpid()
        self._midway = False  # still set at the next call if Ctrl-C has broken one off
        self._timeout = config.worker_timeout or math.inf
        self._restarts = False
        self._slots: list[_Slot] = []
        self._sent: list[_Job] = []
        # For restarts: each copy's last step, what `set_attr` has set, and what calls did.
        self._last: dict[int, tuple[Step, int]] = {}
        self._assigned: dict[str, dict[int, tuple[Any, ...]]] = collections.defaultdict(dict)
        self._edits: dict[int, Any] = {}
        try:
            edges = [len(seeds) * worker // workers for worker in range(workers + 1)]
            for low, high in itertools.pairwise(edges):
                self._slots.append(_Slot(range(low, high), link()))
            jobs = [self._start(slot, lost={}) for slot in self._slots]
            while not all(job.done for job in jobs):
                self._pump(math.inf)
                for job in jobs:
                    if job.error:
                        raise job.error
        except BaseException:
            self.close()
            raise
        self._restarts = config.restart_workers

    def check_owner(self) -> None:
        if os.getpid() != self._owner:
            raise RuntimeError(
                "This process is a fork of the one that owns the pool's workers. Load a pool of "
                "its own."
            )

    def run(self, request: Request) -> Step:
        self._begin()
        jobs = self._split(request)
        for slot in self._slots:  # the quick way, while every worker answers promptly
            if not (slot.jobs and slot.link.wait(_CHECK_SECONDS)):
                break
            self._receive(slot)
        self._wait(jobs, None)
        self._midway = False
        return self._step_of(jobs, request.ids)

    def has_sent(self) -> bool:
        return bool(self._sent)

    def send(self, request: Request) -> None:
        self._begin()
        self._sent += self._split(request)
        self._midway = False

    def poll(self, timeout: float | None) -> list[Step]:
        self._begin()
        had_news = any(job.done for job in self._sent)
        self._pump(0.0 if had_news else math.inf if timeout is None else timeout)
        done = [job for job in self._sent if job.done]
        self._sent = [job for job in self._sent if not job.done]
        self._midway = False
        return [self._step_of([job], np.array(job.ids)) for job in done]

    def ask(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> Promise:
        shares = [
            (slot, {i: arguments[i] for i in slot.ids if i in arguments}) for slot in self._slots
        ]
        jobs = [(slot, _job("ask", list(share), method, share)) for slot, share in shares if share]
        if method == "set_attr" and self._restarts:
            for i, args in arguments.items():
                self._assigned[args[0]][i] = args
        self._begin()
        submitted = [self._submit(slot, job) for slot, job in jobs]
        if method in ("call", "set_attr") and self._restarts:
            for slot, job in jobs:
                found = _job("ask", list(job.ids), "edits", dict.fromkeys(job.ids, ()))
                submitted.insert(0, self._submit(slot, found))  # the later answers replace its own
        self._midway = False
        return _RemotePromise(self, submitted)

    def wait(self, jobs: Sequence[_Job], timeout: float | None) -> bool:
        self._begin()
        done = self._wait(jobs, timeout)
        self._midway = False
        return done

    def _begin(self) -> None:
        self.check_owner()
        if self._midway:
            self._recover()
        self._midway = True

    def _recover(self) -> None:
        """Nobody knows what an interrupted call had sent or read, so all under way is given up."""
        for job in (*self._sent, *(job for slot in self._slots for job in slot.jobs)):
            job.done, job.error = True, RuntimeError("It was lost to an interruption. Try again.")
        for slot in self._slots:
            if any(job.method == "start" for job in slot.jobs):
                self._fail(slot, f"{_worker_of(slot)} was interrupted at its restart.")
            slot.jobs.clear()
            echo = _job("echo", [], token := secrets.token_bytes(16))
            echo.token = token
            self._submit(slot, echo)

    def _wait(self, jobs: Sequence[_Job], timeout: float | None) -> bool:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        for job in jobs:
            while not job.done:
                self._pump(max(deadline - time.monotonic(), 0.0))
                if not job.done and time.monotonic() >= deadline:
                    return False
        return True

    def close(self) -> None:
        self._restarts = False
        try:
            idle = [slot for slot in self._slots if not any(j.method == "start" for j in slot.jobs)]
            if self._midway:
                self._recover()
            self._wait([self._submit(slot, _job("close", [])) for slot in idle], CLOSE_SECONDS)
        finally:
            slots, self._slots = self._slots, []
            with contextlib.ExitStack() as stack:
                for slot in slots:
                    stack.callback(slot.link.kill)

    def _start(self, slot: _Slot, lost: dict[int, Any]) -> _Job:
        seeds = [self.seeds[i] for i in slot.ids]
        others = len(self.seeds) - len(seeds) if self._link.is_local else 0
        job = _job("start", list(slot.ids), self._build, seeds, slot.ids.start, others, lost)
        return self._submit(slot, job)

    def _split(self, request: Request) -> list[_Job]:
        """Sends each worker its part of a request."""
        space, (ids, actions, starts) = self.traits.action_space, request
        if tag := wire.bare_tag(request, len(self.seeds)):
            sent = []
            for slot in self._slots:
                message = tag + actions[slot.ids.start : slot.ids.stop].tobytes()
                sent.append(self._submit(slot, _Job("run", slot.ids, message)))
            return sent
        jobs, listed, low = [], ids.tolist(), 0
        for slot in self._slots:
            high = bisect.bisect_left(listed, slot.ids.stop, low)
            if part := listed[low:high]:
                own = None if actions is None else nests.take(space, actions, slice(low, high))
                begun = {i: tuple(starts[i]) for i in part if i in starts} if starts else {}
                jobs.append((slot, _job("run", part, part, own, begun)))
            low = high
        return [self._submit(slot, job) for slot, job in jobs]

    def _step_of(self, jobs: list[_Job], ids: np.ndarray) -> Step:
        space = self.traits.observation_space
        parts = [
            wire.failed_part(space, job.ids, job.error) if job.error else job.result for job in jobs
        ]
        return wire.join_parts(space, ids, parts)

    def _submit(self, slot: _Slot, job: _Job) -> _Job:
        """Queues a job. A worker gets one at a time, so a send never waits for a busy one."""
        if slot.fault:
            job.done, job.error = True, WorkerError(slot.fault)
        else:
            slot.jobs.append(job)
            if len(slot.jobs) == 1:
                self._hand_over(slot)
        return job

    def _hand_over(self, slot: _Slot) -> None:
        slot.busy_since = time.monotonic()
        slot.link.send(slot.jobs[0].message)

    def _pump(self, timeout: float) -> None:
        """Takes in the replies that come within `timeout`, and looks for dead and hung workers."""
        busy = [slot for slot in self._slots if slot.jobs]
        if not busy:
            return
        ready = self._link.ready([slot.link for slot in busy], min(timeout, _CHECK_SECONDS))
        for slot in busy:
            if slot.link in ready:
                self._receive(slot)
            elif time.monotonic() - slot.busy_since > self._patience(slot.jobs[0]):
                self._lose(slot, f"hung: it was silent for worker_timeout={self._timeout:g} s")

    def _receive(self, slot: _Slot) -> None:
        try:
            reply = slot.link.receive(slot.jobs[0].token)
        except EOFError as cause:
            self._lose(slot, f"died ({cause})")
        else:
            self._settle(slot, reply)

    def _patience(self, job: _Job) -> float:
        return self._timeout + (START_SECONDS if job.method == "start" else 0.0)

    def _settle(self, slot: _Slot, reply: bytes) -> None:
        job = slot.jobs.popleft()
        job.done = True
        try:
            job.error, job.result = (None, None) if job.token else self._opened(reply)
        except Exception as error:  # such as a class that only the worker can import
            job.error = error
        if job.method == "start" and job.error:
            self._fail(slot, f"{_worker_of(slot)} could not start: {job.error}")
        elif job.method == "start":
            self.traits = job.result
            space = self.traits.observation_space
            slot.observations = Observations(slot.link.memory_fd, space, slot.ids)
        elif job.asks == "edits" and not job.error:
            self._edits |= job.result[0]
        elif job.method == "run" and not job.error:
            job.result = wire.read_part(job.result, job.ids, slot.observations)
            if self._restarts:
                step = self._step_of([job], np.array(job.ids))
                self._last.update((i, (step, row)) for row, i in enumerate(job.ids))
        if slot.jobs:
            self._hand_over(slot)

    def _opened(self, reply: bytes) -> Any:
        first, second = pickle.loads(reply)
        if type(first) is not list:
            return first, second
        for text in first:
            say_once(self._config, text)
        return pickle.loads(second)

    def _lose(self, slot: _Slot, how: str) -> None:
        message = f"{_worker_of(slot)} {how}."
        # A worker that is lost again at the very same job would be lost for ever.
        if not self._restarts or slot.jobs[0].retried or slot.jobs[0].method == "start":
            advice = "" if self._restarts else " Load a new pool, or use restart_workers=True."
            self._fail(slot, message + advice)
            return
        slot.link.kill()
        jobs, slot.jobs, slot.link = slot.jobs, collections.deque(), self._link()
        space, lost = self.traits.observation_space, {}
        for i in slot.ids:
            self.seeds[i] = next(seeding.derive(self.seeds[i], seeding.Stream.RESTARTS))
            if i in self._last:
                step, row = self._last[i]
                lost[i] = nests.take(space, step.observation, row)
        self._start(slot, lost)
        edits = {i: (changes,) for i, changes in self._edits.items() if changes}
        again = [*(("set_attr", each) for each in self._assigned.values()), ("redo", edits)]
        for method, arguments in again:
            share = {i: args for i, args in arguments.items() if i in slot.ids}
            self._submit(slot, _job("ask", list(share), method, share)).retried = True
        for job in jobs:
            if job.method == "run":
                job.retried = True
                self._submit(slot, job)
            else:
                job.done, job.error = True, WorkerError(f"{message} A new one has taken over.")

    def _fail(self, slot: _Slot, fault: str) -> None:
        slot.fault = fault
        slot.link.kill()
        while slot.jobs:
            job = slot.jobs.popleft()
            job.done, job.error = True, WorkerError(fault)


class _RemotePromise(Promise):
    def __init__(self, pool: RemotePool, jobs: list[_Job]) -> None:
        self._pool, self._jobs = pool, jobs

    def wait(self, timeout: float | None) -> bool:
        return self._pool.wait(self._jobs, timeout)

    def answers(self) -> Answers:
        values: dict[int, Any] = {}
        errors: dict[int, BaseException] = {}
        for job in self._jobs:
            if job.error:
                errors |= dict.fromkeys(job.ids, job.error)
            else:
                values |= job.result[0]
                errors |= job.result[1]
        return values, errors


def _job(method: str, ids: list[int], *args: Any) -> _Job:
    message = cloudpickle.dumps((method, args))
    return _Job(method, ids, message, asks=args[0] if method == "ask" else "")


def _worker_of(slot: _Slot) -> str:
    if len(slot.ids) > 8:
        return f"The worker of copy {slot.ids[0]} to copy {slot.ids[-1]}"
    return f"The worker of {', '.join(f'copy {i}' for i in slot.ids)}"
