"""One worker of a pool: its queue of jobs, and what happens when it dies or hangs."""

import collections
import math
import pickle
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle

from ...configs.config import EnvConfig
from ...configs.errors import say_once
from .errors import WorkerError
from .link import Link

START_SECONDS = 60.0  # what a worker may take to start, beyond `worker_timeout`


@dataclass(eq=False)
class Job:
    """A call of one of `Worker`'s methods, for the copies `ids`."""

    method: str
    ids: Sequence[int]
    message: bytes
    then: Callable[["Job"], None] | None = None  # is called with its result, before the next job
    token: bytes = b""  # if the reply is just this, and comes after any number of stale ones
    retried: bool = False
    done: bool = False
    result: Any = None
    error: BaseException | None = None

    @classmethod
    def of(cls, method: str, ids: Sequence[int], *args: object) -> "Job":
        return cls(method, ids, cloudpickle.dumps((method, args)))

    def fail(self, error: BaseException) -> None:
        self.done = True
        self.error = error


class Supervised:
    """One worker of a pool with its jobs. After a loss, a restart gives it a new process.

    Attributes:
        jobs: The worker has the first. It gets one at a time, so a send never waits for it.
        after_loss: Gives the jobs that start a new worker. Without it, a loss is final.
    """

    def __init__(self, ids: range, link: type[Link], config: EnvConfig) -> None:
        self.ids = ids
        self._kind = link
        self._config = config
        self.link = link()
        self.jobs: collections.deque[Job] = collections.deque()
        self.after_loss: Callable[[Supervised], list[Job]] | None = None
        self._busy_since = 0.0
        self._fault: str | None = None

    def __str__(self) -> str:
        if len(self.ids) > 8:
            return f"The worker of copy {self.ids[0]} to copy {self.ids[-1]}"
        return f"The worker of {', '.join(f'copy {i}' for i in self.ids)}"

    @property
    def is_starting(self) -> bool:
        return any(job.method == "start" for job in self.jobs)

    def submit(self, job: Job) -> Job:
        if self._fault:
            job.fail(WorkerError(self._fault))
        else:
            self.jobs.append(job)
            if len(self.jobs) == 1:
                self._hand_over()
        return job

    def receive(self) -> None:
        """Takes in the reply to the first job."""
        try:
            reply = self.link.receive(self.jobs[0].token)
        except EOFError as cause:
            self._lose(f"died ({cause})")
            return
        job = self.jobs.popleft()
        job.done = True
        try:
            job.error, job.result = (None, None) if job.token else self._opened(reply)
        except Exception as error:  # such as a class that only the worker can import
            job.error = error
        if job.error and job.method == "start":
            self._give_up(f"{self} could not start: {job.error}")
        elif job.then and not job.error:
            job.then(job)
        if self.jobs:
            self._hand_over()

    def check_patience(self) -> None:
        timeout = self._config.worker_timeout or math.inf
        if self.link.is_excused:
            self._busy_since = time.monotonic()
        elif time.monotonic() - self._busy_since > timeout + START_SECONDS * self.is_starting:
            self._lose(f"hung: it was silent for worker_timeout={timeout:g} s")

    def recover(self, lost: BaseException) -> None:
        """Fails the jobs under way, and skips the worker's stale replies.

        It is called after an interruption, when nobody knows what had been sent or read.
        """
        if self.is_starting:
            self._give_up(f"{self} was interrupted at its restart.")
        while self.jobs:
            self.jobs.popleft().fail(lost)
        echo = Job.of("echo", [], token := secrets.token_bytes(16))
        echo.token = token
        self.submit(echo)

    def _hand_over(self) -> None:
        self._busy_since = time.monotonic()
        self.link.send(self.jobs[0].message)

    def _opened(self, reply: bytes) -> tuple[BaseException | None, object]:
        first, second = pickle.loads(reply)
        if type(first) is not list:
            return first, second
        for text in first:
            say_once(self._config, text)
        return pickle.loads(second)

    def _lose(self, how: str) -> None:
        # A worker that is lost again at the very same job would be lost for ever.
        if self.after_loss is None or self.jobs[0].retried or self.is_starting:
            advice = "" if self.after_loss else " Load a new pool, or use restart_workers=True."
            self._give_up(f"{self} {how}.{advice}")
            return
        self.link.kill()
        waiting = self.jobs
        self.jobs = collections.deque()
        self.link = self._kind()
        for job in (*self.after_loss(self), *(job for job in waiting if job.method == "run")):
            job.retried = True
            self.submit(job)
        for job in waiting:
            if job.method != "run":
                job.fail(WorkerError(f"{self} {how}. A new one has taken over."))

    def _give_up(self, fault: str) -> None:
        self._fault = fault
        self.link.kill()
        while self.jobs:
            self.jobs.popleft().fail(WorkerError(fault))
