"""Copies in this process, one after another. Each worker of the other back ends holds one."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from ...protocol import nests
from ...protocol.steps import Row, Step
from ..copies import Copy
from . import memory, stepping
from .errors import blame
from .pool import Answers, Pool, Promise, Request


class SerialPool(Pool):
    backend = "serial"

    def __init__(
        self,
        build: Callable[[int, int], Copy],
        seeds: Sequence[int],
        first_id: int = 0,
        neighbours: int = 0,
    ) -> None:
        """`neighbours` is the number of copies that other workers build on this machine."""
        self.seeds = list(seeds)
        self.copies: dict[int, Copy] = {}
        self._results: list[Step] = []
        try:
            self.copies[first_id] = build(seeds[0], first_id)
            growth = memory.Growth(len(seeds) + neighbours)
            for i, seed in enumerate(seeds[1:], first_id + 1):
                self.copies[i] = build(seed, i)
                growth.count_one()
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
        infos = stepping.observe(copies, space, batch, range(len(copies)), errors)
        return Step(request.ids, *stepping.columns(outcomes), batch, stepping.kept(infos), errors)

    def run_one(self, action: Any) -> Row:
        copy = self.copies[0]
        step_type, reward, discount = copy.source.advance(action)
        observation = stepping.own(self.traits.observation_space, copy.observe())
        info = copy.source.info()
        return step_type, reward, discount, observation, nests.detached(info) if info else {}

    def has_sent(self) -> bool:
        return bool(self._results)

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
