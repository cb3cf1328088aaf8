"""Writing a run's metrics as TensorBoard events."""

import contextlib
import functools
import os
import secrets
import time
from pathlib import Path
from typing import Any

from .metrics import Row


class Events:
    """Writes metrics as TensorBoard events, unbuffered. It opens the file at the first row."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute() / "tensorboard"
        self._writer: Any = None

    def add(self, row: Row, goes_back: bool = False) -> None:
        """Writes a row. If the run `goes_back`, TensorBoard drops what it has from this step on."""
        EventsWriter, Event, SessionLog = _tensorboardx()
        events = [Event(wall_time=time.time(), step=int(row["step"]))]
        for name, value in row.items():
            if name not in ("step", "seconds"):
                events[0].summary.value.add(tag=name, simple_value=value)
        if goes_back:
            start = SessionLog(status=SessionLog.START)
            events.insert(0, Event(step=int(row["step"]), session_log=start))
        try:
            if self._writer is None:
                self._folder.mkdir(exist_ok=True)
                self._writer = EventsWriter(
                    str(self._folder / "events"), f".{secrets.token_hex(4)}"
                )
            for event in events:
                self._writer.write_event(event)
            self._writer.flush()
        except OSError:  # the row is safe in metrics.csv, and the next one gets a new file
            self.close()

    def close(self) -> None:
        if self._writer is not None:
            with contextlib.suppress(OSError):
                self._writer.close()
        self._writer = None


@functools.cache
def _tensorboardx() -> tuple[Any, Any, Any]:
    """Imports tensorboardX, and takes back the environment variable that the import sets."""
    was_set = "CRC32C_SW_MODE" in os.environ
    from tensorboardX.event_file_writer import EventsWriter
    from tensorboardX.proto.event_pb2 import Event, SessionLog

    if not was_set:
        os.environ.pop("CRC32C_SW_MODE", None)
    return EventsWriter, Event, SessionLog
