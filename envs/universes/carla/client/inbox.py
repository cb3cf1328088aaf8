"""Sensor data, which arrives late and on another thread."""

import threading
from typing import Any


class Inbox:
    """Keeps the newest frame that a sensor has sent."""

    def __init__(self) -> None:
        self._frame = -1
        self._data = b""
        self._arrival = threading.Condition()

    def put(self, data: Any) -> None:
        with self._arrival:
            if data.frame > self._frame:
                self._frame = data.frame
                self._data = bytes(getattr(data, "raw_data", b""))
                self._arrival.notify_all()

    def wait_for(self, frame: int, timeout: float) -> bytes | None:
        with self._arrival:
            has_arrived = self._arrival.wait_for(lambda: self._frame == frame, timeout)
            return self._data if has_arrived else None
