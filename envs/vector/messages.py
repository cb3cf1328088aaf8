"""Messages over a socket.

`multiprocessing.Connection` does this too, but its reads cost a tenth of a small pool's step.
"""

import select
import socket
from concurrent.futures import ThreadPoolExecutor

_HEADER = 8  # bytes that hold a message's size
_USUAL = 2**15  # bytes; a message up to this size takes one system call


class Messages:
    def __init__(self, end: socket.socket) -> None:
        end.setblocking(True)  # whatever `socket.setdefaulttimeout` says
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 8 * _USUAL)
        self._socket = end
        self.fileno = end.fileno
        self.close = end.close
        self._poller = select.poll()
        self._poller.register(end, select.POLLIN)
        self._unread = b""
        self._writer = ThreadPoolExecutor(1)
        self._writing = False

    def send(self, message: bytes) -> None:
        """Sends a message. Ctrl-C never leaves half of one, as a long one goes through a thread."""
        data = len(message).to_bytes(_HEADER) + message
        if len(data) <= _USUAL and not self._writing:
            self._socket.sendall(data)
            return
        self._writing = True
        self._writer.submit(self._socket.sendall, data).result()
        self._writing = False

    def wait(self, timeout: float) -> bool:
        """Whether a message, or the end of the stream, comes within `timeout` seconds."""
        return bool(self._unread or self._poller.poll(timeout * 1000))

    def receive(self) -> bytes:
        data = self._unread or self._socket.recv(_USUAL)
        while (end := _HEADER + int.from_bytes(data[:_HEADER])) > len(data):
            data += self._more(end - len(data) if len(data) >= _HEADER else 1, socket.MSG_WAITALL)
        self._unread = data[end:]
        return data[_HEADER:end]

    def skip_past(self, token: bytes) -> bytes:
        """Finds the start of a message again, after a `receive` that was interrupted."""
        self._unread = data = b""
        while not data.endswith(token):
            data = data[-len(token) :] + self._more(_USUAL)
        return token

    def _more(self, count: int, flags: int = 0) -> bytes:
        if data := self._socket.recv(count, flags):
            return data
        raise EOFError
