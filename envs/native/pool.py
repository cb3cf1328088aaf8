"""The threaded pool, which runs each phase of a step for all copies before the next phase.

The phases are: the orders, the physics, any work in Python, and the drawing.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...configs.config import EnvConfig
from ...protocol import FIRST, Nest, Source, State, infos, nests
from ...protocol.steps import Request, Rows, Step, Transition
from ...wrappers.time_limit import TimeLimit
from ..compiled.copying import ThreadedCopier
from ..compiled.threads import Threads
from ..vector import stepping
from ..vector.copies import Copy, closing_on_failure
from ..vector.pool import Arguments, Promise
from ..vector.serial import SerialPool
from .engine import Engine, Task
from .library import Library
from .observer import Observer
from .statuses import OBSERVES, RESETS, RESTORES, STEPS, Statuses

_ALL = slice(None)
_ONLY_COPY = np.zeros(1, int)
_IT_STARTS = np.ones(1, bool)


class ThreadedPool(SerialPool):
    """A pool that steps its copies with a kernel, and draws them, on its own threads.

    `adopt` makes a `Task` of a source. Without it, Python takes the steps and the threads only
    draw.
    """

    backend = "native"
    _threads: Threads
    _observer: Observer

    def __init__(
        self,
        build: Callable[..., Copy],
        seeds: Sequence[int],
        config: EnvConfig,
        channels: Sequence[str],
        adopt: Callable[[Source], Task] | None,
        library: Library,
        threads: int,
    ) -> None:
        super().__init__(functools.partial(build, adopt=adopt), seeds)
        copies = list(self.copies.values())
        layers = [layer for copy in copies for layer in copy.layers]
        tasks = [layer for layer in layers if isinstance(layer, Task)]
        limits = [layer for layer in layers if type(layer) is TimeLimit]
        with closing_on_failure(self):
            is_light = bool(tasks) and not tasks[0].program().is_threaded
            self.num_workers = 1 if is_light else threads
            trap = _prepare_mujoco() if copies[0].simulation else None
            self._library = library
            self._threads = Threads(len(copies), self.num_workers, trap)
            self._engine = engine = Engine(tasks, limits, self._threads) if tasks else None
            self._statuses = Statuses(copies, tasks, engine, config)
            self._observer = Observer(
                copies, channels, config, engine, self._statuses, self._threads
            )

    def ask(self, method: str, arguments: Arguments) -> Promise:
        self._statuses.release(arguments)
        try:
            return super().ask(method, arguments)
        finally:
            self._statuses.review(arguments)

    def run(self, request: Request) -> Step:
        ids = request.ids
        engine = self._engine
        if engine is None:
            numbers = stepping.columns(*zip(*[stepping.NO_STEP] * len(ids)))
            step = Step(ids, *numbers, None, [{}] * len(ids), {})
            self._step_in_python(request, step, np.arange(len(ids)))
            step.observation = self._observer.observe(step)
            return step
        rows: Rows = _ALL if len(ids) == len(self.copies) else ids
        self._statuses.notice_changes(self._library.patch())
        left = self._statuses.give_orders(request, rows)
        step = engine.run(ids, rows, request.actions, request.starts is not None)
        if left is not None:
            self._step_in_python(request, step, left)
        if self._observer.is_bare and not self._statuses.in_any & OBSERVES:
            step.observation = engine.states.copy() if rows is _ALL else engine.states.take(ids, 0)
        else:
            step.observation = self._observer.observe(step)
        return step

    def step_alone(self, actions: Nest) -> Transition:
        engine = self._engine
        statuses = self._statuses
        if engine and self._observer.is_bare:
            statuses.notice_changes(self._library.patch())
            if not statuses.in_any & (STEPS | OBSERVES):
                statuses.order_steps()
                return engine.step_alone(actions)
        return self._run_alone(Request(_ONLY_COPY, actions, None, {}))

    def reset_alone(self) -> Transition:
        return self._run_alone(Request(_ONLY_COPY, None, _IT_STARTS, {}))

    def _run_alone(self, request: Request) -> Transition:
        step = self.run(request)
        if step.errors:
            raise step.errors[0]
        return step.transition(self.traits.observation_space)

    def copier(self) -> ThreadedCopier:
        return ThreadedCopier(self._threads, len(self.copies))

    def clone(self, first: int, others: list[int], state: State) -> bool:
        tasks = self._statuses.tasks
        if self._engine is None or (self._statuses.of[[first, *others]] & RESTORES).any():
            return False
        if not tasks[first].clone_into([tasks[i] for i in others], state):
            return False
        self._engine.clone_clock(first, others)
        self._statuses.of[others] |= RESETS  # as their random streams have yet to be restored
        return True

    def close(self) -> None:
        for name in ("_threads", "_observer"):  # which a failed start may have left unset
            if part := getattr(self, name, None):
                part.close()
        super().close()
        for name in ("_engine", "_statuses", "_observer"):  # which hold the simulators
            vars(self)[name] = None

    def _step_in_python(self, request: Request, step: Step, rows: np.ndarray) -> None:
        """Takes these rows through their copies' layers, as the serial pool does."""
        ids = request.ids[rows].tolist()
        copies = {i: self.copies[i] for i in ids}
        space = self.traits.action_space
        actions = None if request.actions is None else nests.take(space, request.actions, rows)
        starts = request.starts_by_copy()
        self._statuses.release(ids)
        try:
            outcomes = stepping.advance(copies, space, actions, starts, step.errors)
            finished_infos = stepping.collect(copies, self._finish, step.errors)
        finally:
            self._statuses.review(ids)
        step.step_type[rows], step.reward[rows], step.discount[rows] = zip(*outcomes)
        new = stepping.kept([info or {} for info in finished_infos])
        if self._engine:
            new = infos.with_rows(step.infos, rows, new, step.step_type == FIRST)
        step.infos = new

    def _finish(self, i: int) -> dict[str, Any]:
        """Puts a copy's state beside those that the kernel has written, and returns its info."""
        if self._engine:
            task = self._statuses.tasks[i]
            stepping.store(task.channels["state"], self._engine.states, task.observe("state"), i)
        return self.copies[i].source.info()


def _prepare_mujoco() -> tuple[int, ...]:
    """Prepares MuJoCo for calls from compiled code. Returns the `TRAP` that catches its errors."""
    from ...foreign import mujoco_versions
    from ..compiled import timers

    timers.stop_in_kernels()
    return mujoco_versions.error_trap()
