"""Letting one thread at a time into an environment, until it is closed."""

from threading import get_ident


class Gate:
    """No lock, since Ctrl-C at the wrong moment could leave one held for good."""

    def __init__(self) -> None:
        self.closed = False
        self._inside: dict[None, int] = {}

    def __enter__(self) -> None:
        if self.closed:
            raise RuntimeError("The environment is closed. Load a new one.")
        thread = get_ident()
        if self._inside.setdefault(None, thread) != thread:
            raise RuntimeError(
                "Another thread is using this environment. Give each thread its own, or use "
                "num_envs."
            )

    def __exit__(self, *_: object) -> None:
        self._inside.clear()
