"""One copy of the native engine: a task and its time limit, in compiled code."""

import contextlib
import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...foreign import chains, dm_control
from ...foreign.mujoco import address
from ...protocol import FIRST, Camera, Outcome, Size, Source, State, infos
from ...wrappers.time_limit import TimeLimit
from ..compiled.structs import span
from . import compiler
from .engine import Engine
from .kernels import Kernel, no_reset

_NO_LIMIT = 2**62
_UNWATCHED = chains.BOOKKEEPING
_RUNGE_KUTTA = 1  # mjINT_RK4
_FIRST_FATAL_WARNING = {True: 0, False: 3}  # for dm_control any, and for Gymnasium from BADQPOS on


class CompiledTask(TimeLimit):
    """The kernel restates the task, so it steps aside once a user changes that task.

    Changes to MuJoCo's model and data need no such care: the kernel reads both in place.
    """

    source: Any

    def __init__(
        self,
        source: Source,
        steps: int | None,
        bind: Callable[[Any], Kernel],
        engine: Engine,
        index: int,
    ) -> None:
        self._bind_kernel, self._engine, self._index = bind, engine, index
        self._copy, self._results = engine.copies[index], engine.results[index]
        super().__init__(source, steps)
        self._copy["limit"] = steps or _NO_LIMIT
        self._pristine: list[dict[str, Any]] | None = None  # set once a user has the simulator
        self._stands_aside = False
        self.can_restart = False  # whether the kernel can start the next episode
        self._bind()

    @property
    def elapsed(self) -> int:
        return int(self._copy["elapsed"])

    @elapsed.setter
    def elapsed(self, steps: int) -> None:
        self._copy["elapsed"] = steps

    @property
    def watches_steps(self) -> bool:  # type: ignore[override]
        if self._pristine is None or self._stands_aside:
            return self._stands_aside
        if self._options() != self._bound_options:
            self._bind()
        return not all(map(_same, self._attributes(), self._pristine))

    @property
    def is_lent(self) -> bool:
        return self._pristine is not None

    def lend(self) -> None:
        if self._pristine is None:
            self._write_back()
            self.source.lend()
            self._stands_aside |= self._kernel.mirror is not None  # its state may change unseen
            self.can_restart = False
            self._bind()
            self._pristine = [dict(attributes) for attributes in self._attributes()]

    def stand_aside(self) -> None:
        self.lend()
        self._stands_aside = True

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        with self._in_python():
            super().reset(seed, options)
        self._take_over()

    def advance(self, action: Any) -> Outcome:
        if not self.watches_steps:
            return self.run(action, 1)[:3]
        with self._in_python():
            outcome = super().advance(action)
        self._engine.states[self._index] = self.source.observe("state")
        return outcome

    def run(self, action: Any, order: int) -> tuple[int, float, float, dict[str, Any]]:
        """Takes `order` control steps in compiled code. Returns their outcome, and the info."""
        engine, index = self._engine, self._index
        engine.take(index, action)
        engine.orders[index] = order
        failed = engine.run(index)
        step_type, reward, discount, *info = self._results.tolist()
        if failed or step_type == compiler.DIVERGED:
            self.check()
        return (
            int(step_type),
            reward,
            discount,
            infos.as_dict(engine.columns, info, False) if info else {},
        )

    def check(self) -> None:
        """Raises if this copy's last native call failed."""
        if message := self._engine.threads.error(self._index):
            import mujoco

            raise mujoco.FatalError(message)
        if self._results[compiler.STEP_TYPE] == compiler.DIVERGED:
            raise self.source.diverged()

    def observe(self, channel: str) -> Any:
        return (
            self._engine.states[self._index] if channel == "state" else self.source.observe(channel)
        )

    def info(self) -> dict[str, Any]:
        if not self._copy["is_compiled"]:
            return self.source.info()
        step_type, _, _, *values = self._results.tolist()
        return infos.as_dict(self._engine.columns, values, step_type == FIRST)

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        self._write_back()
        return self.source.render(size, camera)

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        self._write_back()
        return self.source.view(kind, size, camera)

    def simulators(self) -> list[Any]:
        self._write_back()
        return self.source.simulators()

    def get_state(self) -> State:
        self._write_back()
        return super().get_state()

    def set_state(self, state: State) -> None:
        settings = self._settings()
        with self._in_python():
            super().set_state(state)
        self._stands_aside |= self._settings() != settings  # a user had changed the saved task
        self._bind()
        self.can_restart = False
        if getattr(self._task(), "state", None) is not None:  # else there has been no reset yet
            self._read_mirror()

    @contextlib.contextmanager
    def _in_python(self) -> Iterator[None]:
        """What the environment's own code changes is no change by the user."""
        self._write_back()
        untouched = self._pristine is not None and not self.watches_steps
        self._copy["is_compiled"] = False
        yield
        if untouched:
            self._pristine = [dict(attributes) for attributes in self._attributes()]

    def _take_over(self) -> None:
        """After a reset in Python, which may have made a new generator."""
        self._engine.states[self._index] = self.source.observe("state")
        self._read_mirror()
        if self._kernel.reset is not no_reset and self._pristine is None and not self._stands_aside:
            self._random = self._task().np_random.bit_generator
            calls = self._random.ctypes
            self._copy["random"] = calls.state_address
            self._copy["next_double"] = ctypes.cast(calls.next_double, ctypes.c_void_p).value
            self.can_restart = True

    def _read_mirror(self) -> None:
        if self._kernel.mirror:
            self._kernel.mirror.read()

    def _write_back(self) -> None:
        if self._kernel.mirror and self._copy["is_compiled"] and not self._stands_aside:
            self._kernel.mirror.write()

    def _bind(self) -> None:
        """Points this copy at its simulator. What it points to is kept alive here."""
        copy, task = self._copy, self._task()
        self._kernel = kernel = self._bind_kernel(task)
        self._inputs = compiler.compiled(kernel)[1].zeros()
        for name, value in kernel.inputs.items():
            self._inputs[name] = span(value) if isinstance(value, np.ndarray) else value
        copy["inputs"] = self._inputs.ctypes.data
        if self.simulation is not None:
            self._model, self._data = model, data = self.simulation.present()
            is_suite, counters = hasattr(task, "physics"), data.warning.number
            first = _FIRST_FATAL_WARNING[is_suite]
            copy["model"], copy["data"], copy["ctrl"] = (
                address(model),
                address(data),
                span(data.ctrl),
            )
            copy["warnings"] = counters[first:].ctypes.data, 2 * len(counters[first:]) - 1
            copy["substeps"] = (
                dm_control.setting(task, "n_sub_steps") if is_suite else task.frame_skip
            )
            copy["runge_kutta"] = model.opt.integrator == _RUNGE_KUTTA
        self._bound_options = self._options()

    def _task(self) -> Any:
        return getattr(self.source.env, "unwrapped", self.source.env)

    def _options(self) -> Any:
        """Those of the model that a kernel has taken as constants."""
        return self.simulation and (int(self._model.opt.integrator), self._model.opt.timestep)

    def _attributes(self) -> list[dict[str, Any]]:
        physics = getattr(self.source.env, "physics", None)
        return [vars(owner) for owner in (*self.source.simulators(), physics) if owner is not None]

    def _settings(self) -> dict[Any, Any]:
        moving = _UNWATCHED.union(self._kernel.mirror.attributes if self._kernel.mirror else ())
        return {
            (place, key): value
            for place, attributes in enumerate(self._attributes())
            for key, value in attributes.items()
            if np.isscalar(value) and key not in moving
        }


def _same(now: dict[str, Any], before: dict[str, Any]) -> bool:
    return all(
        before.get(key, before) is value
        for key, value in now.items()
        if key not in _UNWATCHED and type(value) is not chains.Preceded
    )
