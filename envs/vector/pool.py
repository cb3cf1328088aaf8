"""What every back end does: run requests on copies, and ask them questions."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space

from ...wrappers import nests
from ...wrappers.protocol import FIRST, LAST
from ..copies import Traits
from .infos import join as join_infos

Answers = tuple[dict[int, Any], dict[int, BaseException]]  # values and errors, by copy


class Start(NamedTuple):
    seed: int | None
    options: dict[str, Any] | None


class Request(NamedTuple):
    """A step for the copies `ids`, in rising order. Those in `starts` begin an episode instead."""

    ids: np.ndarray
    actions: Any  # a row for each of `ids`; may be None if all of them start
    starts: dict[int, Start]


class Step(NamedTuple):
    """A row for each of `ids`. The arrays are new, and the rows of failed copies mean nothing."""

    ids: np.ndarray
    step_type: np.ndarray  # int8
    reward: np.ndarray
    discount: np.ndarray  # the source's own: the config's factor would hide a termination's 0
    observation: Any
    infos: Any  # a list of dicts, or a table that reads like one
    errors: dict[int, BaseException]

    @classmethod
    def empty(cls, space: Space[Any], ids: np.ndarray) -> "Step":
        rows = len(ids)
        numbers = np.zeros(rows, np.int8), np.zeros(rows), np.ones(rows)
        return cls(ids, *numbers, nests.empty(space, rows), [{} for _ in range(rows)], {})

    def ends_an_episode(self) -> bool:
        return LAST in self.step_type.tobytes()  # a byte a copy, and far quicker than NumPy's any()

    def scaled_discount(self, factor: float) -> np.ndarray:
        return np.where(self.step_type == FIRST, 1.0, self.discount * factor)

    def take(self, space: Space[Any], rows: Any) -> "Step":
        ids, step_type, reward, discount = (array[rows] for array in self[:4])
        observation = nests.take(space, self.observation, rows)
        return Step(
            ids, step_type, reward, discount, observation, [self.infos[r] for r in rows], {}
        )

    @classmethod
    def join(cls, space: Space[Any], steps: Sequence["Step"]) -> "Step":
        """The rows of all the steps, by rising copy."""
        ids, step_type, reward, discount = (np.concatenate(c) for c in zip(*(s[:4] for s in steps)))
        observation = nests.map_values(
            lambda _, *parts: np.concatenate(parts), space, *(step.observation for step in steps)
        )
        infos = join_infos([step.infos for step in steps])
        errors = {i: error for step in steps for i, error in step.errors.items()}
        joined = cls(ids, step_type, reward, discount, observation, infos, errors)
        listed = ids.tolist()
        if listed == sorted(listed):
            return joined
        return joined.take(space, np.argsort(ids))._replace(errors=errors)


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

    @abc.abstractmethod
    def run(self, request: Request) -> Step:
        """Carries out a request, and waits for it."""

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
