"""The guard that lets one call at a time into an environment, and none after its close."""

import traceback
from threading import get_ident
from types import FrameType

from ...foreign.python import frame_at, frames_by_thread


class Gate:
    """Refuses a call while another is under way, or after the close.

    It uses no lock, since Ctrl-C at the wrong moment could leave one held for good.

    It notes who is inside instead. If that call is on no stack any more, the way is free.
    """

    def __init__(self) -> None:
        self.closed = False
        self._inside: dict[None, tuple[int, FrameType]] = {}

    def __enter__(self) -> None:
        if self.closed:
            raise RuntimeError("The environment is closed. Load a new one.")
        caller = get_ident(), frame_at(1)
        if (holder := self._inside.setdefault(None, caller)) is not caller:
            _refuse_if_running(*holder)
            self._inside[None] = caller

    def __exit__(self, *_: object) -> None:
        self._inside.clear()


def _refuse_if_running(thread: int, call: FrameType) -> None:
    if thread == get_ident():
        if any(frame is call for frame, _ in traceback.walk_stack(frame_at(3))):
            raise RuntimeError(
                f"The environment is in the middle of {call.f_code.co_name.strip('_')}(), which "
                "this call has interrupted, as a signal handler or a callback does. Set a flag "
                "there, and make the call after the step."
            )
    elif thread in frames_by_thread():
        raise RuntimeError(
            "Another thread is using this environment. Give each thread its own, or use num_envs."
        )
