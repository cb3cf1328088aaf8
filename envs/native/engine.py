"""The memory that a compiled kernel reads and writes, and the threads that run it."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...protocol import FIRST, Layer, Nest, Options, Outcome, State, infos, nests
from ...protocol.steps import Errors, Rows, Step, Transition
from ...wrappers.time_limit import TimeLimit
from ..compiled.cache import CFunction
from ..compiled.structs import span
from ..compiled.threads import Threads
from ..vector.edits import Edits
from . import compiler
from .compiler import DIVERGED
from .drawing import Drawing
from .kernels import AS_ACTION, WEAK_SCALARS

_INFO_ROOM = 10  # a kernel writes all the infos that any of its ids has
_NO_LIMIT = 2**62


class Program(NamedTuple):
    """The compiled code and the layout that the copies of a task share."""

    function: CFunction
    columns: tuple[infos.Column, ...]
    is_threaded: bool  # whether a step is long enough for threads


class Task(Layer):
    """The layer that ties a simulator to its row in the engine's arrays.

    Python may use the copy only between `release` and `resume`.

    Attributes:
        obstacle: Why the kernel cannot step this copy now.
        can_restart: Whether the kernel can start its next episode.
        drawing: The kind of `Drawing` for its images, unless that is the tracer's.
    """

    source: Any
    acts_in = ()
    obstacle = ""
    can_restart = False
    can_be_cloned = False
    drawing: type[Drawing] | None = None

    @abc.abstractmethod
    def program(self) -> Program: ...

    def attach(self, engine: "Engine", index: int) -> None:
        self._engine = engine
        self._index = index
        self.copy = engine.copies[index]

    def release(self) -> None:
        """Brings the simulator's Python side up to date with the kernel's steps."""

    def resume(self, edits: Edits) -> None:
        """Brings the kernel up to date with what Python has done."""

    def write_back(self) -> None:
        """Copies the state that the kernel keeps to itself into the simulator."""

    def borrow(self) -> None:
        """Lends a simulator that the user holds to the kernel, just before a step.

        It is called only for the tasks in `Engine.with_users`.
        """

    def clone_into(self, others: Sequence[Any], state: State) -> bool:
        """Copies this task's state, which was just restored from `state`, into the `others`.

        All must be tasks that `can_be_cloned`. Returns whether it has done so.
        """
        return False

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        self.copy["is_compiled"] = False
        self.source.reset(seed, options)

    def advance(self, action: Nest) -> Outcome:
        """Takes one control step with the kernel, for a layer that must see each, as a video."""
        if self.obstacle or self._engine.obstacle:
            self.copy["is_compiled"] = False
            return self.source.advance(action)
        outcome = self._engine.step_once(self._index, action)
        self.write_back()
        return outcome

    def observe(self, channel: str) -> Nest:
        if channel == "state" and self.copy["is_compiled"]:
            return self._engine.states[self._index]
        return self.source.observe(channel)

    def info(self) -> dict[str, Any]:
        return self._engine.info(self._index) if self.copy["is_compiled"] else self.source.info()

    def set_state(self, state: State) -> None:
        self.copy["is_compiled"] = False
        self.source.set_state(state)


class Engine:
    """Runs a kernel for many copies, each of which has a row in its arrays.

    Attributes:
        orders: For each copy, `SKIP`, `RESET` or a number of control steps.
        obstacle: Why it cannot step any copy now.
        with_users: The copies whose state a user has in hand, and may have changed.
    """

    def __init__(
        self, tasks: Sequence[Task], limits: Sequence[TimeLimit], threads: Threads
    ) -> None:
        count = len(tasks)
        program = tasks[0].program()
        first = tasks[0]
        self._tasks = tasks
        self._program = program
        self.threads = threads
        self.obstacle = ""
        self.with_users: set[int] = set()
        places = [column.place for column in program.columns]
        ends = [place.stop if isinstance(place, slice) else place + 1 for place in places]
        self.copies = compiler.COPY.zeros(count)
        self.orders = np.zeros(count, np.int32)
        self.states = nests.empty(first.channels["state"], count)
        self._first_state = self.states[0]
        self._actions = np.zeros((count, *(first.action_space.shape or ())))
        self._infos = np.zeros((count, max(*ends, _INFO_ROOM) if ends else 0))
        self._elapsed = np.zeros(count, np.int64)
        self._step_type = np.zeros(count, np.int8)
        self._reward = np.zeros(count)
        self._discount = np.zeros(count)
        self._lay_out(limits)
        self._no_infos = infos.Table((), self._infos)
        self._take_dtype(np.dtype(float))
        for index, task in enumerate(tasks):
            task.attach(self, index)

    def _lay_out(self, limits: Sequence[TimeLimit]) -> None:
        copies = self.copies
        rows = np.arange(len(self.copies))
        for name, array in {
            "action": self._actions,
            "state": self.states,
            "info": self._infos,
        }.items():
            copies[name] = span(array[:1])
            copies[name][:, 0] += rows * array.strides[0]
        copies["state_bytes"] = copies["state"][:, 0]
        copies["limit"] = limits[0].max_episode_steps or _NO_LIMIT
        for index, limit in enumerate(limits):
            limit.clock = self._elapsed[index : index + 1].data
        self._once = np.ones(len(copies), np.int32)
        arrays = copies, self._elapsed, self._step_type, self._reward, self._discount
        shared = [array.ctypes.data for array in arrays]
        self._batches = batches = compiler.BATCH.zeros(2)
        batches[0] = *shared, self.orders.ctypes.data, 1 if self._program.is_threaded else len(rows)
        batches[1] = *shared, self._once.ctypes.data, 1
        self._all = self.threads.order(self._program.function, batches, self._program.is_threaded)
        self._one = self.threads.order(self._program.function, batches[1:], for_all=False)

    def run(self, ids: np.ndarray, rows: Rows, actions: np.ndarray | None, resets: bool) -> Step:
        """Steps or resets each copy, as `orders` says.

        The step that it returns has no observations, and its skipped rows mean nothing.
        """
        if actions is not None:
            self._actions[rows] = actions
            if actions.dtype is not self._dtype:
                self._take_dtype(actions.dtype)
        messages = self.threads.run(self._all)
        if rows is ids:
            kinds = self._step_type[ids]
            reward = self._reward[ids]
            discount = self._discount[ids]
        else:
            kinds = self._step_type.copy()
            reward = self._reward.copy()
            discount = self._discount.copy()
        table = self._no_infos
        if self._columns:
            table = infos.Table(
                self._columns, self._infos[rows].copy(), kinds == FIRST if resets else None
            )
        elif rows is ids:
            table = infos.Table((), self._infos[: len(ids)])
        if messages or DIVERGED in kinds.tobytes():
            return Step(ids, kinds, reward, discount, None, table, self._errors(messages or {}))
        return Step(ids, kinds, reward, discount, None, table, {})

    def step_alone(self, actions: np.ndarray) -> Transition:
        """Steps the engine's only copy, with the only row of `actions`."""
        self._actions[...] = actions
        if actions.dtype is not self._dtype:
            self._take_dtype(actions.dtype)
        messages = self.threads.run(self._all)
        step_type = self._step_type.item()
        if messages or step_type == DIVERGED:
            raise self._errors(messages or {})[0]
        info = infos.from_row(self._columns, self._infos[0]) if self._columns else {}
        return step_type, self._reward.item(), self._discount.item(), self._first_state.copy(), info

    def step_once(self, index: int, action: Nest) -> Outcome:
        """Takes one control step of one copy. That copy's own `TimeLimit` counts the step."""
        self._actions[index] = action
        elapsed = self._elapsed[index]
        if np.asarray(action).dtype is not self._dtype:
            self._take_dtype(np.asarray(action).dtype)
        messages = self.threads.run(self._one, index)
        self._elapsed[index] = elapsed
        if error := self._errors(messages or {}).get(index):
            raise error
        return self._step_type.item(index), self._reward.item(index), self._discount.item(index)

    def clone_clock(self, first: int, others: list[int]) -> None:
        self._elapsed[others] = self._elapsed[first]
        self._step_type[others] = FIRST

    def info(self, index: int) -> dict[str, Any]:
        return infos.Table(self._columns, self._infos, self._step_type == FIRST)[index]

    def _take_dtype(self, dtype: np.dtype[Any]) -> None:
        self._dtype = dtype
        is_single = dtype == np.float32
        self.copies["single"] = is_single
        kind = np.float32 if is_single and WEAK_SCALARS else np.float64
        self._columns = tuple(
            column._replace(kind=kind) if column.kind is AS_ACTION else column
            for column in self._program.columns
        )

    def _errors(self, messages: dict[int, str]) -> Errors:
        errors: Errors = {}
        for index in np.flatnonzero(self._step_type == DIVERGED).tolist():
            errors[index] = self._tasks[index].source.diverged()
            self._step_type[index] = FIRST
        for index, message in messages.items():
            import mujoco

            errors[index] = mujoco.FatalError(message)
        return errors
