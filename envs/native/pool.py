"""The threaded pool. Each phase of its step is for all copies: before, physics, after, draw."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ...configs.errors import say_once
from ...protocol import FIRST, Layer, Nest, Source, State, infos, nests
from ...protocol.steps import Request, Rows, Step
from ...wrappers.action_repeat import ActionRepeat
from ...wrappers.flatten import Flatten
from ...wrappers.pixels import Pixels
from ...wrappers.state_keys import StateKeys
from ...wrappers.time_limit import TimeLimit
from ...wrappers.video import Video
from ..compiled.threads import Threads
from ..core.recipe import Recipe
from ..vector import stepping
from ..vector.copies import Copy, closing_on_failure
from ..vector.pool import Arguments, Promise
from ..vector.serial import SerialPool
from .compiler import RESET, SKIP
from .drawing import Drawing
from .engine import Engine, Task
from .watch import Watch

# It passes over no other layer, except in what that layer's `acts_in` leaves out.
CARRIED_OUT = TimeLimit, ActionRepeat, StateKeys, Pixels
_ALL = slice(None)


class ThreadedPool(SerialPool):
    """Without an engine, the copies take their steps in Python, and the threads only draw."""

    backend = "native"

    def __init__(
        self,
        build: Callable[..., Copy],
        seeds: Sequence[int],
        recipe: Recipe,
        threads: int,
        compiles: bool,
    ) -> None:
        self._config, self._tasks, self._has_usual_orders = recipe.config, list[Task](), False
        self._threads: Any = None
        self._drawings: dict[str, Drawing] = {}

        def adopt(source: Source) -> Source:
            self._tasks.append(recipe.plan.engine(source))  # type: ignore[misc]
            return self._tasks[-1]

        super().__init__(functools.partial(build, adopt=adopt if compiles else None), seeds)
        with closing_on_failure(self):
            self._start(recipe, threads)

    def _start(self, recipe: Recipe, threads: int) -> None:
        copies, config, first = list(self.copies.values()), recipe.config, self.copies[0]
        is_light = bool(self._tasks) and not self._tasks[0].program().is_threaded
        self.num_workers = 1 if is_light else threads
        self._threads = Threads(
            len(copies), self.num_workers, _trap() if first.simulation else None
        )
        limits = [layer for copy in copies for layer in copy.layers if type(layer) is TimeLimit]
        self._engine = Engine(self._tasks, limits, self._threads) if self._tasks else None
        self._watch = Watch(self._tasks, has_mujoco=first.simulation is not None)

        # Masks of the copies that Python must reset, step and observe.
        self._resets, self._steps, self._observes = np.ones((3, len(copies)), bool)
        self._clones = np.zeros(len(copies), bool)  # and of those that `clone` can serve
        self._draws = recipe.draws
        self._stale = set(self.copies)  # those whose drawings may be out of date,
        self._lively: set[int] = set()  # and those whose drawings are so after every step
        self._review(self.copies)

        kind = (self._tasks and self._tasks[0].drawing) or None
        if kind is None and first.simulation and first.simulation.is_traced and recipe.draws:
            from .tracing import Tracing as kind
        drawn = [name for name in recipe.channels if name in getattr(first.source, "kinds", ())]
        self._drawings = {
            name: kind(copies, name, self._threads, config.channels_first) for name in drawn if kind
        }
        self._is_bare = (
            config.layout == "auto" and recipe.channels == ("state",) and not config.state_keys
        )
        self._state_keys = next((one for one in first.layers if type(one) is StateKeys), None)
        keyed = first.layers[0].channels.get("source")
        self._flatten = Flatten(keyed) if self._engine and keyed else None

    def ask(self, method: str, arguments: Arguments) -> Promise:
        self._release(arguments)
        try:
            return super().ask(method, arguments)
        finally:
            self._review(arguments)

    def run(self, request: Request) -> Step:
        ids, engine = request.ids, self._engine
        rows: Rows = _ALL if len(ids) == len(self.copies) else ids
        if engine is None:
            step = Step(
                ids, *stepping.columns([stepping.NO_STEP] * len(ids)), None, [{}] * len(ids), {}
            )
            return self._finish_in_python(request, step, np.arange(len(ids)))
        if self._watch.has_noticed():
            self._take_notice(engine)
        if self._is_plain and request.starts is None and rows is _ALL:
            if not self._has_usual_orders:
                engine.orders[:], self._has_usual_orders = self._config.action_repeat, True
            step = engine.run(ids, rows, request.actions, False)
        else:
            left = self._give_orders(engine, request, rows)
            step = engine.run(ids, rows, request.actions, request.starts is not None)
            if len(left) or not self._is_plain:
                return self._finish_in_python(request, step, left)
        if self._is_bare:
            step.observation = engine.states.copy() if rows is _ALL else engine.states.take(ids, 0)
        else:
            step.observation = self._observe(step)
        return step

    def clone(self, first: int, others: list[int], state: State) -> bool:
        if not (self._engine and self._clones[first] and self._clones[others].all()):
            return False
        if not self._tasks[first].clone_into([self._tasks[i] for i in others], state):
            return False
        self._engine.clone_clock(first, others)
        self._resets[others] = True
        return True

    def close(self) -> None:
        if self._threads:
            self._threads.close()
        for drawing in self._drawings.values():
            drawing.close()
        super().close()
        self._tasks, self._drawings, self._engine = [], {}, None

    def _give_orders(self, engine: Engine, request: Request, rows: Rows) -> np.ndarray:
        """Returns the request's rows that the kernel must leave to Python."""
        repeat, starts, self._has_usual_orders = self._config.action_repeat, request.starts, False
        orders: Any
        if starts is None:
            orders, left = repeat, self._steps[rows]
        elif request.actions is None:
            orders, left = RESET, self._resets[request.ids]
        else:
            orders = np.where(starts, RESET, repeat)
            left = np.where(starts, self._resets[rows], self._steps[rows])
        if request.given:
            left[request.ids.searchsorted(list(request.given))] = True
        if rows is not _ALL:
            engine.orders.fill(SKIP)
        engine.orders[rows], left = orders, left.nonzero()[0]
        if len(left):
            engine.orders[request.ids[left]] = SKIP
        return left

    def _finish_in_python(self, request: Request, step: Step, rows: np.ndarray) -> Step:
        """Takes these rows through their copies' layers, as the serial pool does."""
        ids, errors = request.ids[rows].tolist(), step.errors
        copies, space = {i: self.copies[i] for i in ids}, self.traits.action_space
        actions = None if request.actions is None else nests.take(space, request.actions, rows)
        self._release(ids)
        try:
            outcomes = stepping.advance(copies, space, actions, request.starts_by_copy(), errors)
            found = stepping.collect(copies, self._note, errors)
        finally:
            self._review(ids)
        if ids:
            step.step_type[rows], step.reward[rows], step.discount[rows] = zip(*outcomes)
            new = stepping.kept([info or {} for info in found])
            step.infos = (
                infos.with_rows(step.infos, rows, new, step.step_type == FIRST)
                if self._engine
                else new
            )
        step.observation = self._observe(step)
        return step

    def _note(self, index: int) -> dict[str, Any]:
        """Returns a copy's info, and puts its state beside those that the kernel has written."""
        if self._engine:
            task = self._tasks[index]
            stepping.store(
                task.channels["state"], self._engine.states, task.observe("state"), index
            )
        return self.copies[index].source.info()

    def _observe(self, step: Step) -> Nest:
        if self._drawings:
            for drawing in self._drawings.values():
                drawing.refresh(self._stale | self._lively, self._observes)
            self._stale = set()
        observe: Callable[[str], Nest] = functools.partial(self._channel, step)
        if self._state_keys and self._has_states:
            observe = functools.partial(self._state_keys.select, observe=observe, batched=True)
        return nests.map_values(
            _as_it_is, self.traits.observation_space, self.copies[0].layout.assemble(observe)
        )

    def _channel(self, step: Step, channel: str) -> Nest:
        if self._engine and self._has_states and channel in ("state", "source"):
            states = self._engine.states[step.ids]
            return self._flatten.undone(states) if self._flatten and channel == "source" else states
        space, ids = self.copies[0].source.channels[channel], step.ids.tolist()
        if channel in self._drawings:
            batch, rows = self._drawings[channel].draw(step.ids)
            self._stale.update([ids[row] for row in rows])
        else:
            batch, rows = nests.empty(space, len(ids)), list(range(len(ids)))
        places = {ids[row]: row for row in rows}

        def observe(i: int) -> None:
            stepping.store(space, batch, self.copies[i].source.observe(channel), places[i])

        self._release(places)
        stepping.collect(places, observe, step.errors)
        return batch

    def _take_notice(self, engine: Engine) -> None:
        """Of a change that a user has made between two calls."""
        self._release(
            ids := self.copies if engine.obstacle != self._watch.obstacle else self._watch.held
        )
        engine.obstacle = self._watch.obstacle
        self._review(list(ids))

    def _release(self, ids: Iterable[int]) -> None:
        for i in ids if self._tasks else ():
            self._tasks[i].release()

    def _review(self, ids: Iterable[int]) -> None:
        """After Python has used these copies: what must it do for them from now on?"""
        for i in ids:
            copy = self.copies[i]
            layers: list[Layer] = [one for one in copy.layers[1:] if type(one) not in CARRIED_OUT]  # type: ignore[misc]
            acts = {phase for layer in layers for phase in layer.acts_in}
            self._observes[i] = "observe" in acts
            self._stale.add(i)
            is_lively = copy.simulation is not None and copy.simulation.before_drawing is not None
            (self._lively.add if is_lively else self._lively.discard)(i)
            if self._engine:
                task = self._tasks[i]
                task.resume()
                obstacle = self._engine.obstacle or task.obstacle
                self._steps[i] = obstacle or "step" in acts
                restarts = task.can_restart and not (obstacle or copy.has_passing_edits)
                self._resets[i] = not restarts or "reset" in acts
                is_bare = not (acts or obstacle or self._draws or copy.has_passing_edits)
                self._clones[i] = is_bare and task.can_be_cloned
                if copy.is_held:
                    self._watch.follow(i)
                if self._steps[i]:
                    self._tell(obstacle, layers)
        self._has_states = self._engine is not None and not self._observes.any()
        self._is_plain = self._has_states and not self._steps.any()
        self._has_usual_orders = False

    def _tell(self, obstacle: str, layers: list[Layer]) -> None:
        watching = [one for one in layers if "step" in one.acts_in and type(one) is not Video]
        if obstacle or watching:  # a video's user expects to wait for its frames
            cause = obstacle or f"the layer {type(watching[0]).__name__} must see each step."
            say_once(self._config, f"A copy of {self._config.name} has left the fast path: {cause}")


def _as_it_is(_: object, value: Nest) -> Nest:
    return value


def _trap() -> tuple[int, ...]:
    from ...foreign import mujoco_versions

    return mujoco_versions.error_trap()
