"""Messages over a socket, one at a time in each direction.

`multiprocessing.Connection` does this too, but its reads cost a tenth of a small pool's step.
"""

import select
import socket

_HEADER = 8  # bytes that hold a message's size
_USUAL = 4096  # bytes; a message up to this size takes one system call


class Channel:
    def __init__(self, end: socket.socket) -> None:
        end.setblocking(True)  # whatever `socket.setdefaulttimeout` says
        self._socket, self.fileno, self.close = end, end.fileno, end.close
        self._poller = select.poll()
        self._poller.register(end, select.POLLIN)

    def send(self, message: bytes) -> None:
        self._socket.sendall(len(message).to_bytes(_HEADER) + message)

    def wait(self, timeout: float) -> bool:
        """Whether a message, or the end of the stream, comes within `timeout` seconds."""
        return bool(self._poller.poll(timeout * 1000))

    def receive(self) -> bytes:
        data = self._socket.recv(_USUAL)
        while (missing := _HEADER + int.from_bytes(data[:_HEADER]) - len(data)) > 0:
            rest = self._socket.recv(missing, socket.MSG_WAITALL)
            if not rest:
                raise EOFError
            data += rest
        return data[_HEADER:]
