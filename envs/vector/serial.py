"""Copies in this process, one after another. Each worker of the other back ends holds one."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...wrappers import nests
from ..copies import Copy
from .errors import blame
from .pool import Answers, Pool, Promise, Request, Step


class SerialPool(Pool):
    backend = "serial"

    def __init__(
        self, build: Callable[[int, int], Copy], seeds: Sequence[int], first_id: int = 0
    ) -> None:
        self.seeds = list(seeds)
        self.copies: dict[int, Copy] = {}
        self._results: list[Step] = []
        try:
            for i, seed in enumerate(seeds, first_id):
                self.copies[i] = build(seed, i)
        except BaseException as error:
            if self.copies or first_id:
                blame(error, first_id + len(self.copies))
            self.close()
            raise
        self.traits = self.copies[first_id].traits()

    def run(self, request: Request) -> Step:
        step = Step.empty(self.traits.observation_space, request.ids)
        for row, i in enumerate(request.ids.tolist()):
            try:
                self._advance(i, request, step, row)
                self._observe(i, step, row)
            except Exception as error:
                step.errors[i] = error
        return step

    def _advance(self, i: int, request: Request, step: Step, row: int) -> None:
        source = self.copies[i].source
        if i in request.starts:
            source.reset(*request.starts[i])
        else:
            action = nests.take(self.traits.action_space, request.actions, row, dict)
            step.step_type[row], step.reward[row], step.discount[row] = source.advance(action)

    def _observe(self, i: int, step: Step, row: int) -> None:
        self._store(self.copies[i].observe(), step, row)
        step.infos[row] = nests.detached(self.copies[i].source.info())

    def _store(self, observation: Any, step: Step, row: int) -> None:
        def store(space: Any, rows: np.ndarray, value: Any) -> None:
            if rows.dtype == object:
                value = nests.detached(value)
            elif np.shape(value) != space.shape:
                raise ValueError(
                    f"The environment gave an observation of shape {np.shape(value)}, "
                    f"but its space says {space.shape}."
                )
            rows[row] = value

        nests.map_values(store, self.traits.observation_space, step.observation, observation)

    def send(self, request: Request) -> None:
        self._results.append(self.run(request))

    def poll(self, timeout: float | None) -> list[Step]:
        results, self._results = self._results, []
        return results

    def ask(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> Promise:
        answers: Answers = {}, {}
        for i, args in arguments.items():
            try:
                answers[0][i] = getattr(self.copies[i], method)(*args)
            except Exception as error:
                answers[1][i] = error
        return Promise(answers)

    def close(self) -> None:
        with contextlib.ExitStack() as stack:  # closes them all, even if one raises
            for copy in self.copies.values():
                stack.callback(copy.close)
            self.copies = {}
