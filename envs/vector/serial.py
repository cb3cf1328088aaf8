"""Copies in this process, one after another. Each worker of the other back ends holds one."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from ...wrappers import nests
from ..copies import Copy
from . import stepping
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
        copies = {i: self.copies[i] for i in request.ids.tolist()}
        space, action_space, *_ = self.traits
        errors: stepping.Errors = {}
        outcomes = stepping.advance(copies, action_space, request.actions, request.starts, errors)
        batch = nests.empty(space, len(copies))
        infos = nests.detached(stepping.observe(copies, space, batch, range(len(copies)), errors))
        return Step(request.ids, *stepping.columns(outcomes), batch, infos, errors)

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
