"""Copies in this process, one after another. Each worker of the other back ends holds one."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...protocol import Nest, nests
from ...protocol.infos import Infos
from ...protocol.steps import Errors, Request, Start, Step, Transition
from . import memory, stepping
from .copies import Copy
from .direct import Direct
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

    @functools.cached_property
    def _conformed(self) -> Callable[[Nest], Nest]:
        return stepping.conformer(self.traits.observation_space)

    @functools.cached_property
    def _direct(self) -> Direct | None:
        return Direct(self.copies) if all(map(Direct.suits, self.copies.values())) else None

    def run(self, request: Request) -> Step:
        errors: Errors = {}
        ids = request.ids
        copies = self.copies
        if len(ids) < len(copies):
            copies = {i: copies[i] for i in ids.tolist()}
        batch = nests.empty(self.traits.observation_space, len(ids))
        starts = request.starts_by_copy()
        numbers, infos = self.take_steps(copies, request.actions, starts, batch, errors)
        return Step(ids, *stepping.columns(*numbers), batch, stepping.kept(infos), errors)

    def take_steps(
        self,
        copies: Mapping[int, Any],
        actions: Nest,
        starts: Mapping[int, Start],
        batch: Nest,
        errors: Errors,
    ) -> tuple[list[Any], Infos]:
        """Steps each of `copies` with its row of `actions`, or resets it if it is in `starts`.

        The observations go into `batch`, and what a copy raises goes to `errors`.

        Returns:
            A list of the step types, the rewards and the discounts; and the infos, which a later
            step may change.
        """
        traits = self.traits
        observations: Sequence[Nest]
        infos: Infos
        is_numbers = type(actions) is np.ndarray and not actions.dtype.hasobject
        if self._direct and is_numbers and copies is self.copies:
            *numbers, observations, infos = zip(*self._direct.run(actions, starts, errors))
        else:
            outcomes = stepping.advance(copies, traits.action_space, actions, starts, errors)
            numbers = list(zip(*outcomes))
            observations, infos = stepping.observe(copies, errors)
        stepping.store_all(traits.observation_space, batch, copies, observations, errors)
        return numbers, infos

    def step_alone(self, actions: Nest) -> Transition:
        if self._direct and type(actions) is np.ndarray and not actions.dtype.hasobject:
            step_type, reward, discount, observation, info = self._direct.step_alone(actions[0])
        else:
            copy = self.copies[0]
            outcome = copy.source.advance(nests.take(self.traits.action_space, actions, 0, dict))
            step_type = int(outcome[0])
            reward = float(outcome[1])
            discount = float(outcome[2])
            observation = copy.observe()
            info = copy.info()
        observation = self._conformed(observation)
        return step_type, reward, discount, observation, nests.detached(info) if info else {}

    def reset_alone(self) -> Transition:
        copy = self.copies[0]
        copy.reset(None, None)
        return *stepping.NO_STEP, self._conformed(copy.observe()), nests.detached(copy.info() or {})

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
            self._direct = None
