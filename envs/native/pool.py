"""The pool that advances all copies, through a whole action repeat, in one native call."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...configs.config import IMAGES, EnvConfig
from ...configs.errors import say_once
from ...protocol import FIRST, Source, infos, nests
from ...protocol.steps import Row, Step
from ..copies import Copy
from ..universes import Plan
from ..vector import stepping
from ..vector.pool import PLAIN_START, Promise, Request
from ..vector.serial import SerialPool
from .compiler import DISCOUNT, DIVERGED, INFO, RESET, REWARD, SKIP, STEP_TYPE
from .engine import Engine
from .originals import Watch
from .task import CompiledTask


class NativePool(SerialPool):
    """A copy with a layer that watches each control step, such as a running video, takes the
    serial pool's path instead. Its numbers are the same: that path ends in the same kernel.
    """

    backend = "native"
    _engine: Engine

    def __init__(
        self,
        build: Callable[..., Copy],
        seeds: Sequence[int],
        config: EnvConfig,
        plan: Plan,
        channels: Sequence[str],
        threads: int,
    ) -> None:
        bind = importlib.import_module(f".kernels.{plan.kernel}", __package__).bind
        self._config, self._library = config, Watch(list(plan.restated))
        self._tasks: list[CompiledTask] = []

        def compiled(source: Any, steps: int | None, _: EnvConfig) -> Source:
            if not self._tasks:
                own = bind(getattr(source.env, "unwrapped", source.env))
                self._engine = Engine(source, own, len(seeds), threads)
            self._tasks.append(CompiledTask(source, steps, bind, self._engine, len(self._tasks)))
            return self._tasks[-1]

        super().__init__(lambda seed, index: build(seed, index, compiled), seeds)
        first = self.copies[0].source
        self.num_workers, self._repeat = (
            threads if self._engine.threads else 1,
            config.action_repeat,
        )
        self._may_watch = (
            set(self.copies) if first.watches_steps else set()
        )  # the rest need no asking
        self._restarts = not first.watches_resets
        self._in_batches = config.layout in ("auto", "dict") and not config.state_keys
        self._bare_state = (
            self._in_batches and config.layout == "auto" and tuple(channels) == ("state",)
        )
        self._drawings: dict[str, Any] = {}
        if config.render_quality == "fast" and first.simulation and set(channels) & set(IMAGES):
            from .drawing import Drawing

            drawn = [channel for channel in channels if channel in IMAGES]
            self._drawings = {own: Drawing(self.copies, own, self._engine.threads) for own in drawn}

    def ask(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> Promise:
        try:
            return super().ask(method, arguments)
        finally:
            for i in arguments:
                if self._tasks[i].is_lent or self.copies[i].source.watches_steps:
                    self._may_watch.add(i)

    def run_one(self, action: Any) -> Row:
        if patch := self._library.new_patch():
            self._stand_aside(patch)
        if self._may_watch and self.copies[0].source.watches_steps:
            return super().run_one(action)
        step_type, reward, discount, info = self._tasks[0].run(action, self._repeat)
        if self._bare_state:
            return step_type, reward, discount, self._engine.states[0].copy(), info
        observation = stepping.own(self.traits.observation_space, self.copies[0].observe())
        return step_type, reward, discount, observation, info

    def run(self, request: Request) -> Step:
        if patch := self._library.new_patch():
            self._stand_aside(patch)
        engine, (ids, actions, _) = self._engine, request
        rows: Any = slice(None) if len(ids) == len(self._tasks) else ids
        apart = self._give_orders(request, rows)
        if actions is not None:
            engine.take(rows, actions)
        failed = len(apart) < len(ids) and engine.run()
        results = engine.results[rows].copy()
        step_type = results[:, STEP_TYPE].astype(np.int8)
        resets = step_type == FIRST if request.starts and engine.columns else None
        table = infos.Table(engine.columns, results[:, INFO:], resets)
        step = Step(
            ids, step_type, results[:, REWARD].copy(), results[:, DISCOUNT], None, table, {}
        )
        if failed or DIVERGED % 256 in step_type.tobytes():
            self._check([i for i in ids.tolist() if i not in apart], step.errors)
        if apart:
            step = self._run_in_python(request, sorted(apart), step)
        observation = engine.states[rows].copy() if self._bare_state else self._observe(step)
        return Step(*step[:4], observation, *step[5:])

    def _stand_aside(self, patch: str) -> None:
        say_once(
            self._config,
            f"{patch} has been replaced, so the library's own, slower code runs from now on.",
        )
        for task in self._tasks:
            task.stand_aside()
        self._may_watch.update(self.copies)

    def _give_orders(self, request: Request, rows: Any) -> set[int]:
        """Returns the copies that the kernel must leave to their layers."""
        orders, apart = self._engine.orders, set()
        if rows is request.ids:
            orders[:] = SKIP
        orders[rows] = self._repeat
        for i, start in request.starts.items():
            if start is PLAIN_START and self._restarts and self._tasks[i].can_restart:
                orders[i] = RESET
            else:
                apart.add(i)
        for i in self._may_watch:
            if orders[i] != SKIP and self.copies[i].source.watches_steps:
                apart.add(i)
        for i in apart:
            orders[i] = SKIP
        return apart

    def _run_in_python(self, request: Request, ids: list[int], step: Step) -> Step:
        rows, copies = request.ids.searchsorted(ids), {i: self.copies[i] for i in ids}
        actions = None if request.actions is None else request.actions[rows]
        outcomes = stepping.advance(
            copies, self.traits.action_space, actions, request.starts, step.errors
        )
        self._may_watch.update(i for i in ids if self._tasks[i].is_lent)  # by a reset's options
        step.step_type[rows], step.reward[rows], step.discount[rows] = zip(*outcomes)
        own = [{} if i in step.errors else nests.detached(copies[i].source.info()) for i in ids]
        return step._replace(infos=infos.with_rows(step.infos, rows, own, step.step_type == FIRST))

    def _observe(self, step: Step) -> Any:
        listed, space = step.ids.tolist(), self.traits.observation_space
        if not self._in_batches:
            batch, copies = nests.empty(space, len(listed)), {i: self.copies[i] for i in listed}
            stepping.observe(copies, space, batch, range(len(listed)), step.errors)
            return batch

        def observe(channel: str) -> np.ndarray:
            if channel == "state":
                return self._engine.states[step.ids]
            batch = nests.empty(self.copies[0].source.channels[channel], len(listed))
            drawing = self._drawings.get(channel)
            for row in drawing.draw(batch, listed) if drawing else range(len(listed)):
                try:
                    batch[row] = self.copies[listed[row]].source.observe(channel)
                except Exception as error:
                    step.errors.setdefault(listed[row], error)
            return batch

        return nests.map_values(lambda _, own: own, space, self.copies[0].layout.assemble(observe))

    def _check(self, ids: list[int], errors: stepping.Errors) -> None:
        for i in ids:
            try:
                self._tasks[i].check()
            except Exception as error:
                errors[i] = error

    def close(self) -> None:
        super().close()
        if hasattr(self, "_engine"):
            self._engine.close()
        self._tasks, self._drawings = [], {}
