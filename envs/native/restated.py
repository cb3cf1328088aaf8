"""A task of dm_control or Gymnasium, whose steps a kernel restates."""

import ctypes
import functools
import importlib
import pickle
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import float64

from ...foreign import chains, dm_control
from ...protocol import State, nests
from ..compiled.structs import Span, Struct, span
from . import compiler, fits
from .engine import Engine, Program, Task
from .kernels import Kernel, Unfit, no_reset

Attributes = dict[str, Any]

_FIRST_FATAL_WARNING = {True: 0, False: 3}  # for dm_control any, and for Gymnasium from BADQPOS on


class RestatedTask(Task):
    """The kernel reads MuJoCo's model and data in place, and is given the task's numbers anew when
    a user sets them. After any other change to the task, the library's own code takes the steps.
    """

    _random: Any = None
    _simulator: Any
    _places: tuple[int, int, int, int]
    _cloner: Callable[..., bool] | None = None
    _owed: State | None = None  # after a clone: the state that Python's side has yet to be given
    can_be_cloned = True

    def __init__(self, source: Any, kernel: str, restated: Sequence[str]) -> None:
        super().__init__(source)
        self._bind = importlib.import_module(f".kernels.{kernel}", __package__).bind
        self.restated, self._is_held = restated, False
        self._may_have_changed = False  # once a user has reached it

    def program(self) -> Program:
        kernel = self._bind(self._task())
        function = compiler.compiled(kernel.step, kernel.reset, _inputs_of(kernel))
        return Program(function, kernel.infos, self.source.simulation is not None)

    def attach(self, engine: Engine, index: int) -> None:
        super().attach(engine, index)
        self._env, self._as_built = self.source.env, self._attributes()
        self._kernel = self._bind(self._task())
        self._point_at_simulator(self._kernel)

    def expose(self) -> None:
        self._may_have_changed = True
        self._follow_new_env()

    def hold(self) -> None:
        self._is_held = True

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.expose()

    def clone_into(self, others: Sequence["RestatedTask"], state: State) -> bool:
        """It copies just what the kernel reads. The rest waits until Python needs it."""
        if self.source.simulation is None:
            inputs = self._kernel.inputs
            names = [name for name, value in inputs.items() if isinstance(value, np.ndarray)]
            for other in others if state["env"].get("state") is not None else ():
                for name in names:
                    other._kernel.inputs[name][:] = inputs[name]
                other.copy["is_compiled"] = True
        else:
            from .cloning import Cloner

            model, data = self._simulator
            self._cloner = self._cloner or Cloner(model, data, self._engine.threads)
            if not self._cloner(self._places, [other._places for other in others]):
                return False
        for other in others:
            other._owed = state
        return True

    def release(self) -> None:
        if self._owed is not None:
            state, self._owed = self._owed, None
            if simulation := self.source.simulation:
                from ..universes import mujoco

                state = state | {"physics": mujoco.save(simulation)}
                simulation.note_change()
            self.source.set_state(state)
        if self._kernel.mirror and self.copy["is_compiled"] and not self.obstacle:
            self._kernel.mirror.write()

    def resume(self) -> None:
        if self._may_have_changed:
            self._review()
        task, mirror = self._task(), self._kernel.mirror
        if mirror and not self.obstacle and getattr(task, "state", None) is not None:
            try:
                mirror.read()
            except (ValueError, TypeError):
                self.obstacle = "its state is not of the kind that the kernel takes."
        self.can_restart = self._kernel.reset is not no_reset and not self.source.awaits_seed
        if self.can_restart and task.np_random.bit_generator is not self._random:
            self._random = task.np_random.bit_generator
            calls = self._random.ctypes
            self.copy["random"] = calls.state_address
            self.copy["next_double"] = ctypes.cast(calls.next_double, ctypes.c_void_p).value

    def watched(self) -> list[Attributes]:
        physics = getattr(self.source.env, "physics", None)
        return [vars(owner) for owner in (*self.source.simulators(), physics) if owner is not None]

    def _review(self) -> None:
        self.can_be_cloned = not self._is_held  # and `_first_change` finds no change at all
        self.obstacle = self._first_change()
        if self._kernel.mirror and self._is_held:
            self.obstacle = "you hold its environment, whose state a kernel would keep to itself."
        if not self.obstacle:
            try:
                self._point_at_simulator(self._bind(self._task()))
            except (Unfit, ArithmeticError, LookupError) as error:
                self.obstacle = f"the kernel cannot take its settings ({error})."

    def _first_change(self) -> str:
        """Of those that the kernel cannot follow."""
        task, mirror = self._task(), self._kernel.mirror
        moving = chains.BOOKKEEPING.union(("state", *mirror.attributes) if mirror else ())
        owners = *self.source.simulators(), getattr(task, "physics", None)
        for owner, now, before in zip(owners, self.watched(), self._as_built):
            for name, value in now.items():
                usual = before.get(name, getattr(type(owner), name, None))
                if value is usual or usual is None or name in moving:
                    continue
                if _is_equal(value, usual):  # as after a restore
                    continue
                self.can_be_cloned = False
                is_read_anew = owner is task and not hasattr(task, "physics") and _is_numbers(usual)
                if not (is_read_anew and fits(name, value, usual)):
                    return f"its {name!r} has been changed, and the kernel restates the original."
        return ""

    def _follow_new_env(self) -> None:
        """A twin that gets a model of its own gets new objects, with the settings of the old."""
        if self.source.env is not self._env:
            pairs = zip(self._attributes(), self._as_built)
            self._env = self.source.env
            self._as_built = [
                now | {name: value for name, value in before.items() if nests.is_plain(value)}
                for now, before in pairs
            ]

    def _point_at_simulator(self, kernel: Kernel) -> None:
        """What it points to is kept alive here."""
        if (
            _inputs_of(kernel) is not _inputs_of(self._kernel)
            or kernel.step is not self._kernel.step
        ):
            raise Unfit("they are of another kind than before")
        copy, task, inputs = self.copy, self._task(), _inputs_of(kernel).zeros()
        inputs[0] = tuple(
            span(v) if isinstance(v, np.ndarray) else v for v in kernel.inputs.values()
        )
        self._kernel, self._inputs, self._random = kernel, inputs, None
        copy["inputs"] = inputs.ctypes.data
        if self.source.simulation is None:
            return
        from ...foreign.mujoco import address
        from ..compiled import mujoco as c
        from .cloning import places_of

        self._simulator = model, data = self.source.simulation.present()
        self._places = places_of(model, data)
        is_suite, options = hasattr(task, "physics"), c.address(model.opt, "gravity")
        counters = data.warning.number[_FIRST_FATAL_WARNING[is_suite] :]
        copy["model"], copy["data"], copy["ctrl"] = address(model), address(data), span(data.ctrl)
        copy["warnings"] = counters.ctypes.data, 2 * len(counters) - 1
        copy["substeps"] = dm_control.setting(task, "n_sub_steps") if is_suite else task.frame_skip
        for name in ("timestep", "integrator"):
            copy[name] = options + c.struct("mjOption").offset(name)

    def _attributes(self) -> list[Attributes]:
        return list(map(dict, self.watched()))

    def _task(self) -> Any:
        return getattr(self.source.env, "unwrapped", self.source.env)


def _inputs_of(kernel: Kernel) -> Struct:
    return _struct(tuple((key, isinstance(v, np.ndarray)) for key, v in kernel.inputs.items()))


@functools.cache
def _struct(fields: tuple[tuple[str, bool], ...]) -> Struct:
    """Numba tells types apart by their names, so the name has the layout."""
    name = f"Inputs{zlib.crc32(repr(fields).encode())}"
    return Struct(name, **{key: Span(float64) if is_array else float64 for key, is_array in fields})


def _is_numbers(value: object) -> bool:
    return not isinstance(value, bool | np.bool_) and nests.shape_of(value) is not None


def _is_equal(value: object, usual: object) -> bool:
    """In its types too, as a float32 computes otherwise than a float."""
    return nests.is_plain([value, usual]) and pickle.dumps(value) == pickle.dumps(usual)
