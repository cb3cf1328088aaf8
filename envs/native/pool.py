"""The pool that advances all copies, through a whole action repeat, in one native call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...configs.config import distraction_of
from ..copies import Copy, Recipe
from ..rendering import backend
from ..universes import distractions
from ..universes.dm_control import SuiteSource, domain_and_task
from ..vector import stepping
from ..vector.pool import Promise, Request, Step
from ..vector.serial import SerialPool
from . import CHANGE_THEIR_MODEL
from .compiler import DIVERGED
from .task import CompiledTask, Engine


class NativePool(SerialPool):
    """A copy with a layer that watches each control step, such as a running video, takes the
    serial pool's path instead. Its numbers are the same: that path ends in the same kernel.
    """

    backend = "native"

    def __init__(self, recipe: Recipe, seeds: Sequence[int], threads: int) -> None:
        config = recipe.config
        backend.claim_device(config.render_device)
        domain, _ = domain_and_task(config)
        distract = None if distraction_of(config) is None else distractions.plan(config, domain)
        first = SuiteSource(config, seeds[0])
        shared = distract is None and domain not in CHANGE_THEIR_MODEL
        self.num_workers = threads
        self._engine = Engine(first, len(seeds), threads, config.action_repeat)
        self._tasks: list[CompiledTask] = []

        def build(seed: int, i: int) -> Copy:
            source = first if i == 0 else first.twin(seed) if shared else SuiteSource(config, seed)
            task = CompiledTask(source, domain, recipe.time_limit(source), self._engine, i)
            self._tasks.append(task)
            return recipe.stack(distract(task, seed) if distract else task)

        super().__init__(build, seeds)
        self._bare_state = config.layout == "auto" and tuple(recipe.channels) == ("state",)
        self._ones = np.ones(len(seeds))
        self._may_watch = set(self.copies) if distract else set()  # the rest need no asking

    def ask(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> Promise:
        if method not in ("render", "get_state", "set_state"):
            self._may_watch.update(arguments)
        return super().ask(method, arguments)

    def run(self, request: Request) -> Step:
        apart = set(request.starts)
        for i in self._may_watch:
            if any(layer.watches_steps for layer in self.copies[i].layers):
                apart.add(i)
        if apart or not self._bare_state or len(request.ids) < len(self._tasks):
            return self._run_mixed(request, apart)
        engine = self._engine
        engine.actions[:] = request.actions
        failures = engine.run(None)
        step_type = engine.step_types.astype(np.int8)
        failed = failures or DIVERGED % 256 in step_type.tobytes()
        return Step(
            request.ids,
            step_type,
            engine.rewards.copy(),
            self._ones.copy(),
            engine.states.copy(),
            [{} for _ in self._tasks],
            self._errors(request.ids) if failed else {},
        )

    def _run_mixed(self, request: Request, apart: set[int]) -> Step:
        engine, listed = self._engine, request.ids.tolist()
        space, action_space, *_ = self.traits
        step = Step.empty(space, request.ids)
        rows = [row for row, i in enumerate(listed) if i not in apart]
        if rows:
            ids = request.ids[rows]
            engine.actions[ids] = request.actions[rows]
            if engine.run(ids) or DIVERGED in engine.step_types[ids]:
                step.errors.update(self._errors(ids))
            step.step_type[rows], step.reward[rows] = engine.step_types[ids], engine.rewards[ids]
            if self._bare_state:
                step.observation[rows] = engine.states[ids]
        if rows := [row for row, i in enumerate(listed) if i in apart]:
            copies = {listed[row]: self.copies[listed[row]] for row in rows}
            actions = None if request.actions is None else request.actions[rows]
            outcomes = stepping.advance(copies, action_space, actions, request.starts, step.errors)
            step.step_type[rows], step.reward[rows], step.discount[rows] = zip(*outcomes)
        rows = rows if self._bare_state else list(range(len(listed)))
        copies = {listed[row]: self.copies[listed[row]] for row in rows}
        stepping.observe(copies, space, step.observation, rows, step.errors)  # it has no infos
        return step

    def _errors(self, ids: np.ndarray) -> dict[int, BaseException]:
        errors: dict[int, BaseException] = {}
        for i in ids.tolist():
            try:
                self._tasks[i].check()
            except Exception as error:
                errors[i] = error
        return errors

    def close(self) -> None:
        super().close()
        self._engine.threads.close()
        self._tasks = []
