"""Errors from a pool's copies and workers."""

import traceback
from typing import Any

import cloudpickle


class WorkerError(RuntimeError):
    """A pool's worker died or hung. The message names the copies that it ran."""


def blame(error: BaseException, copy: int) -> BaseException:
    """Adds a copy's number to an error, as `env_id` and in its message."""
    if not hasattr(error, "env_id"):
        error.env_id = copy  # type: ignore[attr-defined]
        plain = len(error.args) == 1 and str(error) == error.args[0]
        if plain and not isinstance(error, WorkerError):
            error.args = (f"{error.args[0]} (in copy {copy})",)
        if not isinstance(error, WorkerError) and f"copy {copy}" not in str(error):
            error.add_note(f"Raised in copy {copy}.")
    return error


class Portable:
    """Carries an error through a pickle, whatever its constructor takes, with its traceback."""

    def __init__(self, error: BaseException) -> None:
        self._error = error

    def __reduce__(self) -> tuple[Any, ...]:
        error = self._error
        note = "In the worker:\n" + "".join(traceback.format_exception(error)).rstrip()
        try:
            if str(cloudpickle.loads(cloudpickle.dumps(error))) == str(error):
                return _noted, (error, note)
        except Exception:  # its constructor takes other arguments than `args`, or it holds a lock
            pass
        return _rebuilt, (type(error), str(error), note)


def _noted(error: BaseException, note: str) -> BaseException:
    error.add_note(note)
    return error


def _rebuilt(kind: type[BaseException], message: str, note: str) -> BaseException:
    error = kind.__new__(kind)
    error.args = (message,)
    return _noted(error, note)


def first_error(errors: dict[int, BaseException], batched: bool) -> BaseException:
    first = min(errors)
    return blame(errors[first], first) if batched else errors[first]
