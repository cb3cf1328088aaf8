"""One copy of the native engine: a suite task and its time limit, in compiled code."""

import importlib
from typing import Any

import mujoco
import numpy as np

from ...wrappers import nests
from ...wrappers.protocol import LAST, Layer, Outcome, State
from ..universes.dm_control import PhysicsError, SuiteSource
from ..universes.mujoco import divergence
from . import compiler
from .threads import Threads

# Attributes that dm_control's own resets and rendering change.
_BOOKKEEPING = frozenset({"_timeout_progress", "_contexts", "_step_count", "_reset_next_step"})
_NO_LIMIT = 2**62


class Engine:
    """The memory that the compiled function reads and writes, and the threads that run it."""

    def __init__(self, source: SuiteSource, copies: int, threads: int, repeat: int) -> None:
        self.rows = np.zeros(copies, compiler.ROW)
        self.rows["repeat"] = repeat
        self.actions = np.zeros((copies, source.env.physics.model.nu))
        self.states = nests.empty(source.channels["state"], copies)
        self.rewards, self.step_types = self.rows["reward"], self.rows["step_type"]
        self.threads = Threads(copies, threads)
        self.function = 0
        self._rows_address = self.rows.ctypes.data

    def run(self, ids: np.ndarray | None) -> int:
        """Advances the copies `ids`, or all. Returns in how many MuJoCo raised an error."""
        return self.threads.apply(self.function, self._rows_address, ids)


class CompiledTask(Layer):
    """The kernel restates dm_control's task, so it steps aside once a user changes that task.

    Changes to the model and the data need no such care: the kernel reads both in place.
    """

    source: SuiteSource

    def __init__(
        self, source: SuiteSource, domain: str, limit: int | None, engine: Engine, index: int
    ) -> None:
        super().__init__(source)
        self._kernels = importlib.import_module(f".kernels.{domain}", __package__)
        self._engine, self._index, self._ids = engine, index, np.array([index])
        self._row = engine.rows[index]
        self._row["limit"] = limit or _NO_LIMIT
        self._pristine: list[dict[str, Any]] | None = None  # set once a user has the simulator
        self._bind()

    @property
    def watches_steps(self) -> bool:  # type: ignore[override]
        if self._pristine is None:
            return False
        self._read_integrator()
        return not all(map(_same, self._attributes(), self._pristine))

    def simulators(self) -> list[Any]:
        if self._pristine is None:
            self.source.own_model()
            self._bind()
            self._pristine = [dict(attributes) for attributes in self._attributes()]
        return self.source.simulators()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._row["elapsed"] = 0
        self.source.reset(seed, options)

    def advance(self, action: Any) -> Outcome:
        if self.watches_steps:
            step_type, reward, discount = self.source.advance(action)
            self._row["elapsed"] += 1
            over = self._row["elapsed"] >= self._row["limit"]
            return LAST if over else step_type, reward, discount
        self._engine.actions[self._index] = action
        self._run(steps=1)
        return int(self._row["step_type"]), float(self._row["reward"]), 1.0

    def observe(self, channel: str) -> Any:
        if channel != "state" or self.watches_steps:
            return self.source.observe(channel)
        self._run(steps=0)
        return self._engine.states[self._index]

    def check(self) -> None:
        """Raises if this copy's last native call failed."""
        if message := self._engine.threads.error(self._index):
            raise mujoco.FatalError(message)
        if self._row["step_type"] == compiler.DIVERGED:
            raise PhysicsError(divergence(self._data))

    def get_state(self) -> State:
        return self.source.get_state() | {"elapsed": int(self._row["elapsed"])}

    def set_state(self, state: State) -> None:
        self.source.set_state(state)
        self._row["elapsed"] = state["elapsed"]
        if not self.watches_steps:
            self._bind()

    def _run(self, steps: int) -> None:
        repeat, self._row["repeat"] = self._row["repeat"], steps
        try:
            self._engine.run(self._ids)
        finally:
            self._row["repeat"] = repeat
        self.check()

    def _bind(self) -> None:
        """Points this copy's row at its simulator. What the row points to is kept alive here."""
        env, row, engine = self.source.env, self._row, self._engine
        self._model, self._data = env.physics.model.ptr, env.physics.data.ptr
        kernel, *inputs = self._kernels.bind(
            env.physics.named.model, env.physics.named.data, env.task
        )
        self._inputs = [_flat_view(value) for value in inputs]
        engine.function = compiler.compiled(kernel).address
        action, state = engine.actions[self._index], engine.states[self._index]
        row["model"], row["data"] = self._model._address, self._data._address
        row["warnings"] = self._data.warning.number.ctypes.data
        row["ctrl"] = self._data.ctrl.ctypes.data
        row["action"], row["action_size"] = action.ctypes.data, len(action)
        row["state"], row["state_size"] = state.ctypes.data, len(state)
        row["substeps"] = env._n_sub_steps
        for place, view in enumerate(self._inputs):
            row["inputs"][place], row["input_sizes"][place] = view.ctypes.data, len(view)
        self._read_integrator()

    def _read_integrator(self) -> None:
        self._row["runge_kutta"] = (
            self._model.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4.value
        )

    def _attributes(self) -> list[dict[str, Any]]:
        env = self.source.env
        return [vars(env), vars(env.task), vars(env.physics)]


def _same(now: dict[str, Any], before: dict[str, Any]) -> bool:
    return all(
        before.get(key, before) is value for key, value in now.items() if key not in _BOOKKEEPING
    )


def _flat_view(value: Any) -> np.ndarray:
    """A constant becomes an array. An array must be MuJoCo's own memory, or it would go stale."""
    if not isinstance(value, np.ndarray):
        return np.array([value], float)
    assert value.dtype == float and value.flags.c_contiguous and not value.flags.owndata
    return value.reshape(-1)
