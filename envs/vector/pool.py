"""What every back end does: run requests on copies, and ask them questions."""

import abc
from typing import Any, NamedTuple

import numpy as np

from ...protocol.steps import Row, Step
from ..copies import Traits

Answers = tuple[dict[int, Any], dict[int, BaseException]]  # values and errors, by copy


class Start(NamedTuple):
    seed: int | None
    options: dict[str, Any] | None


PLAIN_START = Start(None, None)


class Request(NamedTuple):
    """A step for the copies `ids`, in rising order. Those in `starts` begin an episode instead."""

    ids: np.ndarray
    actions: Any  # a row for each of `ids`; may be None if all of them start
    starts: dict[int, Start]


class Promise:
    """The answers to `Pool.ask`. This one has them already."""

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

    def run_one(self, action: Any) -> Row:
        """A step of the only copy. Only a pool in this process has just one."""
        raise NotImplementedError

    def check_owner(self) -> None:  # noqa: B027
        """Raises if this process must leave the copies alone."""

    @abc.abstractmethod
    def has_sent(self) -> bool:
        """Whether `poll` has anything more to give."""

    @abc.abstractmethod
    def send(self, request: Request) -> None:
        """Starts a request whose results `poll` will give."""

    @abc.abstractmethod
    def poll(self, timeout: float | None) -> list[Step]:
        """The results that have come in. With none yet, it waits up to `timeout` seconds."""

    @abc.abstractmethod
    def ask(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> Promise:
        """Calls a method of `Copy` on the copies in `arguments`."""

    @abc.abstractmethod
    def close(self) -> None: ...
