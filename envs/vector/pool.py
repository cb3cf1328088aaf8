"""The interface of every back end: a pool steps its copies, and calls their methods."""

import abc
from typing import Any

from ...protocol import Nest, State
from ...protocol.copying import WITH_NUMPY, Copier
from ...protocol.steps import Errors, Request, Step, Transition
from .copies import Traits

Answers = tuple[dict[int, Any], Errors]  # values and errors, by copy
Arguments = dict[int, tuple[Any, ...]]  # by copy


class Promise:
    """The result of `Pool.ask`.

    This base class holds answers that are ready. A subclass may wait for them.
    """

    def __init__(self, answers: Answers) -> None:
        self._answers = answers

    def wait(self, timeout: float | None) -> bool:
        """Whether all the answers came within `timeout` seconds."""
        return True

    def answers(self) -> Answers:
        return self._answers


class Pool(abc.ABC):
    backend: str
    traits: Traits
    seeds: list[int]
    num_workers: int = 1
    is_remote = False  # whether what a copy gives is a copy, made on the way here

    @abc.abstractmethod
    def run(self, request: Request) -> Step:
        """Carries out a request, and waits for it."""

    def copier(self) -> Copier:
        """Returns the quickest way to copy and stack this pool's batches."""
        return WITH_NUMPY

    def step_alone(self, actions: Nest) -> Transition:
        """Steps the only copy with the only row of `actions`, and raises what that copy raises.

        An unbatched environment always runs in this process, so only such pools have it.
        """
        raise NotImplementedError

    def reset_alone(self) -> Transition:
        """Resets the only copy, with no seed and no options, as `step_alone` steps it."""
        raise NotImplementedError

    @abc.abstractmethod
    def has_sent(self) -> bool:
        """Whether `poll` has anything more to give."""

    @abc.abstractmethod
    def send(self, request: Request) -> None:
        """Starts a request whose results `poll` will give."""

    @abc.abstractmethod
    def poll(self, timeout: float | None) -> list[Step]:
        """Returns the results that have come in.

        With none yet, it waits up to `timeout` seconds.
        """

    @abc.abstractmethod
    def ask(self, method: str, arguments: Arguments) -> Promise:
        """Calls a method of `Copy` on the copies in `arguments`."""

    def clone(self, first: int, others: list[int], state: State) -> bool:
        """Copies the state of copy `first` into the `others`, if this pool has a quick way.

        `first` has just been restored from `state`. Returns whether the others have been too.
        """
        return False

    @abc.abstractmethod
    def close(self) -> None: ...
