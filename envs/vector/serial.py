"""Copies in this process, one after another. Each worker of the other back ends holds one."""

import contextlib
from collections.abc import Callable, Sequence

from ...protocol import nests
from ...protocol.steps import Errors, Request, Step
from . import memory, stepping
from .copies import Copy
from .errors import blame
from .pool import Answers, Arguments, Pool, Promise


class SerialPool(Pool):
    backend = "serial"

    def __init__(
        self,
        build: Callable[[int, int], Copy],
        seeds: Sequence[int],
        first_id: int = 0,
        neighbours: int = 0,
    ) -> None:
        """Builds the copies.

        `neighbours` is the number of copies that other workers build on this machine.
        """
        self.seeds = list(seeds)
        self.copies: dict[int, Copy] = {}
        self._results: list[Step] = []
        growth = memory.Growth(len(seeds) + neighbours)
        try:
            for i, seed in enumerate(seeds, first_id):
                self.copies[i] = build(seed, i)
                if len(seeds) + neighbours > 1:
                    self.copies[i].warm_up()
                    growth.count_one()
        except BaseException as error:
            if self.copies or first_id:
                blame(error, first_id + len(self.copies))
            self.close()
            raise
        self.traits = self.copies[first_id].traits()

    def run(self, request: Request) -> Step:
        errors: Errors
        ids = request.ids
        copies = self.copies
        errors = {}
        if len(ids) < len(copies):
            copies = {i: copies[i] for i in ids.tolist()}
        space = self.traits.observation_space
        starts = request.starts_by_copy()
        outcomes = stepping.advance(
            copies, self.traits.action_space, request.actions, starts, errors
        )
        batch = nests.empty(space, len(ids))
        infos = stepping.observe(copies, space, batch, range(len(ids)), errors)
        return Step(ids, *stepping.columns(outcomes), batch, stepping.kept(infos), errors)

    def has_sent(self) -> bool:
        return bool(self._results)

    def send(self, request: Request) -> None:
        self._results.append(self.run(request))

    def poll(self, timeout: float | None) -> list[Step]:
        results = self._results
        self._results = []
        return results

    def ask(self, method: str, arguments: Arguments) -> Promise:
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
