"""A thread that does all the work of the GL contexts it owns.

A GL context belongs to one thread, while TensorFlow steps an environment from many.
"""

import contextvars
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class RenderThread:
    """The thread that makes all GL calls. It starts at the first one."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="envpair-render", daemon=True)
        self._starting = threading.Lock()
        self._pid: int | None = None

    @property
    def running(self) -> bool:
        return self._pid == os.getpid()

    def call(self, function: Callable[..., T], *args: object, **kwargs: object) -> T:
        if threading.current_thread() is self._thread:
            return function(*args, **kwargs)
        with self._starting:
            if self._pid is None:
                self._thread.start()
                self._pid = os.getpid()
        if not self.running:
            raise RuntimeError(
                "This process was forked after its parent had rendered, and OpenGL does not "
                "survive a fork. Use multiprocessing's 'spawn' method, or envpair's num_envs."
            )
        context = contextvars.copy_context()  # which says whose random streams a draw is from
        return self.post(context.run, function, *args, **kwargs).result()

    def post(self, function: Callable[..., T], *args: object, **kwargs: object) -> Future[T]:
        """Queues a call and does not wait. Safe in a finalizer, which may run at any moment."""
        future: Future[T] = Future()
        self._jobs.put((future, function, args, kwargs))
        return future

    def stop(self) -> None:
        self._jobs.put(None)

    def _serve(self) -> None:
        while self._run(self._jobs.get()):
            pass

    @staticmethod
    def _run(job: Any) -> bool:
        """Runs one job.

        It is a function of its own, so that an idle thread keeps no finished job alive.
        """
        if job is None:
            return False
        future, function, args, kwargs = job
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)
        return True
