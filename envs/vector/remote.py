"""A pool whose copies live in workers. Processes and Ray actors differ only in their `Link`."""

import contextlib
import functools
import itertools
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np

from ...configs import seeds as seeding
from ...configs.config import EnvConfig
from ...protocol import nests
from ...protocol.steps import Request, Step
from . import restarts, wire
from .copies import Copy
from .inheritance import WithInheritance
from .link import Link
from .observations import Observations
from .pool import Answers, Arguments, Pool, Promise
from .supervision import Job, Supervised

CLOSE_SECONDS = 3.0  # what workers get to close their copies before they are killed
_CHECK_SECONDS = 0.25  # between two looks at a silent worker

P = ParamSpec("P")
T = TypeVar("T")


def _exchange(
    method: Callable[Concatenate["RemotePool", P], T],
) -> Callable[Concatenate["RemotePool", P], T]:
    """Decorates a method that talks to the workers.

    If one such call is broken off, the next one first recovers.
    """

    @functools.wraps(method)
    def guarded(pool: "RemotePool", /, *args: P.args, **kwargs: P.kwargs) -> T:
        if os.getpid() != pool.owner or not pool.is_whole:
            pool.make_ready()
        pool.is_whole = False
        result = method(pool, *args, **kwargs)
        pool.is_whole = True
        return result

    return guarded


class RemotePool(Pool):
    is_remote = True

    def __init__(
        self,
        build: Callable[..., Copy],
        seeds: Sequence[int],
        config: EnvConfig,
        link: type[Link],
        workers: int,
        patches: Sequence[Callable[[], str | None]],
    ) -> None:
        """Starts the workers.

        Each of `patches` returns the name of any patch to a library here, which workers would lack.
        """
        self._patches = patches
        self.backend = link.backend
        self.seeds = list(seeds)
        self.num_workers = workers
        self._build = WithInheritance(build)
        self._link = link
        self.owner = os.getpid()
        self.is_whole = True
        self._memory = restarts.Memory() if config.restart_workers else None
        self._workers: list[Supervised] = []
        self._observations: dict[Supervised, Observations] = {}
        self._sent: list[Job] = []
        try:
            edges = [len(seeds) * worker // workers for worker in range(workers + 1)]
            for low, high in itertools.pairwise(edges):
                self._workers.append(Supervised(range(low, high), link, config))
            jobs = [worker.submit(self._start(worker, lost={})) for worker in self._workers]
            while not all(job.done for job in jobs):
                self._pump(math.inf)
                for error in filter(None, (job.error for job in jobs)):
                    raise error
        except BaseException:
            self.close()
            raise
        for worker in self._workers if self._memory else ():
            worker.after_loss = self._restart

    def make_ready(self) -> None:
        if os.getpid() != self.owner:
            raise RuntimeError(
                "This process is a fork of the one that owns the pool's workers. Load a pool of "
                "its own."
            )
        if not self.is_whole:
            lost = RuntimeError("It was lost to an interruption. Try again.")
            for job in self._sent:
                job.fail(lost)
            for worker in self._workers:
                worker.recover(lost)

    @_exchange
    def run(self, request: Request) -> Step:
        jobs = self._split(request)
        for worker in self._workers:  # the quick way, while every worker answers promptly
            if not (worker.jobs and worker.link.wait(_CHECK_SECONDS)):
                break
            worker.receive()
        self._wait(jobs, None)
        return self._step_of(jobs, request.ids)

    def has_sent(self) -> bool:
        return bool(self._sent)

    @_exchange
    def send(self, request: Request) -> None:
        self._sent += self._split(request)

    @_exchange
    def poll(self, timeout: float | None) -> list[Step]:
        had_news = any(job.done for job in self._sent)
        longest = math.inf if timeout is None else timeout
        self._pump(0.0 if had_news else longest)
        done = [job for job in self._sent if job.done]
        self._sent = [job for job in self._sent if not job.done]
        return [self._step_of([job], np.array(job.ids)) for job in done]

    def ask(self, method: str, arguments: Arguments) -> Promise:
        jobs = []
        extra = []
        for worker in self._workers:
            if share := {i: arguments[i] for i in worker.ids if i in arguments}:
                jobs.append((worker, Job.of("ask", list(share), method, share)))
                if self._memory and method in ("call", "set_attr", "set_state"):
                    extra.append((worker, self._memory.ask_for_logs(list(share))))
        submitted = self._submit(jobs + extra)
        return _RemotePromise(functools.partial(self._await, submitted), submitted[: len(jobs)])

    def close(self) -> None:
        if os.getpid() != self.owner:  # the workers are the parent's
            return
        with contextlib.ExitStack() as stack:
            stack.callback(self._workers.clear)
            for worker in self._workers:
                worker.after_loss = None
                stack.callback(worker.link.kill)
            idle = [worker for worker in self._workers if not worker.is_starting]
            closing = [(supervised, Job.of("close", [])) for supervised in idle]
            self._await(self._submit(closing), CLOSE_SECONDS)

    @_exchange
    def _submit(self, jobs: list[tuple[Supervised, Job]]) -> list[Job]:
        return [worker.submit(job) for worker, job in jobs]

    @_exchange
    def _await(self, jobs: Sequence[Job], timeout: float | None) -> bool:
        return self._wait(jobs, timeout)

    def _wait(self, jobs: Sequence[Job], timeout: float | None) -> bool:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        for job in jobs:
            while not job.done:
                self._pump(max(deadline - time.monotonic(), 0.0))
                if not job.done and time.monotonic() >= deadline:
                    return False
        return True

    def _pump(self, timeout: float) -> None:
        """Takes in the replies that come within `timeout`, and looks for dead and hung workers."""
        if busy := [worker for worker in self._workers if worker.jobs]:
            ready = self._link.ready(
                [supervised.link for supervised in busy], min(timeout, _CHECK_SECONDS)
            )
            for worker in busy:
                if worker.link in ready:
                    worker.receive()
                else:
                    worker.check_patience()

    def _start(self, worker: Supervised, lost: dict[int, object]) -> Job:
        def started(job: Job) -> None:
            self.traits = job.result
            space = self.traits.observation_space
            self._observations[worker] = Observations(worker.link.memory_fd, space, worker.ids)

        seeds = [self.seeds[i] for i in worker.ids]
        others = len(self.seeds) - len(seeds) if self._link.is_local else 0
        job = Job.of("start", worker.ids, self._build, seeds, worker.ids.start, others, lost)
        job.then = started
        return job

    def _restart(self, worker: Supervised) -> list[Job]:
        assert self._memory
        for i in worker.ids:
            self.seeds[i] = next(seeding.derive(self.seeds[i], seeding.Stream.RESTARTS))
        lost = self._memory.last_observations(self.traits.observation_space, worker.ids)
        return [self._start(worker, lost), *self._memory.edits_again(worker.ids)]

    def _split(self, request: Request) -> list[Job]:
        """Sends each worker its part of a request."""
        for patch in self._patches:
            if name := patch():
                raise RuntimeError(
                    f"{name} has been replaced since the load, and the workers have the original. "
                    "Patch it before the load, which keeps the copies in this process."
                )
        if wire.can_go_bare(request, len(self.seeds)):
            jobs = [
                (worker, Job("run", worker.ids, wire.bare(request, worker.ids)))
                for worker in self._workers
            ]
        else:
            jobs = list(self._pickled_parts(request))
        for worker, job in jobs:
            job.then = functools.partial(self._read, worker)
        return [worker.submit(job) for worker, job in jobs]

    def _pickled_parts(self, request: Request) -> Iterator[tuple[Supervised, Job]]:
        """Yields a job for each worker that has some of a request's copies."""
        starts = request.starts_by_copy()
        for worker in self._workers:
            rows = slice(*request.ids.searchsorted([worker.ids.start, worker.ids.stop]))
            if ids := request.ids[rows].tolist():
                actions = request.actions
                if actions is not None:
                    actions = nests.take(self.traits.action_space, actions, rows)
                its_starts = {i: starts[i] for i in ids if i in starts}
                yield worker, Job.of("run", ids, ids, actions, its_starts)

    def _read(self, worker: Supervised, job: Job) -> None:
        job.result = wire.read_part(job.result, job.ids, self._observations[worker])
        if self._memory:
            its_share = self._step_of([job], np.array(job.ids))
            self._memory.keep_step(its_share)

    def _step_of(self, jobs: list[Job], ids: np.ndarray) -> Step:
        space = self.traits.observation_space
        parts = [
            wire.failed_part(space, job.ids, job.error) if job.error else job.result for job in jobs
        ]
        return wire.join_parts(space, ids, parts)


class _RemotePromise(Promise):
    def __init__(self, wait: Callable[[float | None], bool], jobs: list[Job]) -> None:
        self._wait = wait
        self._jobs = jobs

    def wait(self, timeout: float | None) -> bool:
        return self._wait(timeout)

    def answers(self) -> Answers:
        answers: Answers = {}, {}
        for job in self._jobs:
            values, errors = ({}, dict.fromkeys(job.ids, job.error)) if job.error else job.result
            answers[0].update(values)
            answers[1].update(errors)
        return answers
