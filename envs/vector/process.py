"""Workers as fresh interpreters on this machine.

A worker imports envpair and what the recipe needs, never the user's script. Its shared memory has
no name, so the system frees it with the last process, however that one ends.
"""

import contextlib
import fcntl
import json
import math
import mmap
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Iterator, Sequence

from ...configs import working_folder
from .. import patience
from .link import Link
from .messages import Messages
from .worker import Worker

_BOOTSTRAP = (
    "import json, sys; sys.path[:], folders = json.loads(sys.argv[1]); "
    f"from {__name__} import serve; serve(folders, *map(int, sys.argv[2:]))"
)
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # the workers fill the cores
_AWAKE_SECONDS = 0.002


class ProcessLink(Link):
    backend = "process"

    def __init__(self) -> None:
        with contextlib.ExitStack() as kept, contextlib.ExitStack() as passed_on:
            ours, theirs = socket.socketpair()
            kept.enter_context(ours)
            passed_on.enter_context(theirs)
            their_lifeline, lifeline = os.pipe()
            passed_on.callback(os.close, their_lifeline)
            kept.callback(os.close, lifeline)
            self.memory_fd = _nameless_file(kept)
            os.ftruncate(flag_fd := _nameless_file(passed_on), 1)
            self._excused = kept.enter_context(mmap.mmap(flag_fd, 1))
            self._messages = Messages(ours)
            fds = (theirs.fileno(), their_lifeline, self.memory_fd, flag_fd)
            setting = json.dumps([sys.path, working_folder.searched()], default=str)
            self._process = subprocess.Popen(
                # Without -P, a json.py in the working folder would be imported.
                [sys.executable, "-P", "-c", _BOOTSTRAP, setting, *map(str, fds)],
                stdin=subprocess.DEVNULL,
                env=_ONE_THREAD | dict(os.environ),
                pass_fds=fds,
                start_new_session=True,  # Ctrl-C is for the parent to handle
            )
            self._end = weakref.finalize(self, _end, os.getpid(), self._process, kept.pop_all())
            kill_when_closed(their_lifeline, self._process.pid)

    @property
    def is_excused(self) -> bool:
        return self._excused[0] > 0

    def send(self, message: bytes) -> None:
        try:  # noqa: SIM105  # `suppress` would be the slowest line of a step
            self._messages.send(message)
        except ConnectionError:
            pass

    def receive(self, token: bytes = b"") -> bytes:
        try:
            if self._process.returncode is None:
                return self._messages.skip_past(token) if token else self._messages.receive()
        except (EOFError, OSError):
            pass
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)
        code = self._process.returncode or 0
        raise EOFError(
            f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
        )

    def wait(self, timeout: float) -> bool:
        return self._messages.wait(timeout)

    @classmethod
    def ready(cls, links: Sequence["ProcessLink"], timeout: float) -> list["ProcessLink"]:
        by_fd = {link._messages.fileno(): link for link in links}
        poller = select.poll()
        for fd in by_fd:
            poller.register(fd, select.POLLIN)
        readable = [by_fd[fd] for fd, _ in poller.poll(timeout * 1000)]
        # A dead worker's socket stays open if a child that it forked lives on.
        return readable or [link for link in links if link._process.poll() is not None]

    def kill(self) -> None:
        self._end()


def _nameless_file(closing: contextlib.ExitStack) -> int:
    if not hasattr(os, "memfd_create"):
        in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        return closing.enter_context(tempfile.TemporaryFile(dir=in_memory)).fileno()
    closing.callback(os.close, fd := os.memfd_create("envpair"))
    return fd


def kill_when_closed(read_end: int, pid: int) -> None:
    """Makes the system kill a worker's process group when a pipe's other end closes.

    That happens when the parent dies. It needs no help from the worker, which may be stuck in a
    simulator's C code by then.
    """
    if not hasattr(fcntl, "F_SETSIG"):
        return
    fcntl.fcntl(read_end, fcntl.F_SETOWN, -pid)
    fcntl.fcntl(read_end, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(read_end, fcntl.F_SETFL, os.O_ASYNC)


def _end(parent: int, process: subprocess.Popen[bytes], files: contextlib.ExitStack) -> None:
    if os.getpid() == parent:  # a forked child must not take its parent's workers along
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    files.close()


def serve(folders: dict[str, str], *fds: int) -> None:
    """Runs a worker: answers the parent's messages until the connection closes."""
    working_folder.adopt(folders)
    for fd in fds:
        os.set_inheritable(fd, False)
    socket_fd, _, memory_fd, flag_fd = fds
    patience.report_to(mmap.mmap(flag_fd, 1))
    del sys.argv[1:]
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[attr-defined]
    messages = Messages(socket.socket(fileno=socket_fd))
    worker = Worker(memory_fd)
    with contextlib.suppress(EOFError, ConnectionError):
        for message in _incoming(messages):
            messages.send(worker.handle(message))


def _incoming(messages: Messages) -> Iterator[bytes]:
    """Yields the messages that arrive.

    While they follow each other closely, the worker stays awake between them.

    Waking a sleeping core takes longer than a step of a few copies. An awake worker gives way to
    any other process, and one long pause, such as a learner's update, sends it back to sleeping.
    """
    pause = math.inf
    while True:
        idle_since = time.perf_counter()
        awake_until = idle_since + (_AWAKE_SECONDS if pause < _AWAKE_SECONDS else 0)
        while not messages.wait(0) and time.perf_counter() < awake_until:
            os.sched_yield()
        message = messages.receive()
        pause = time.perf_counter() - idle_since
        yield message
