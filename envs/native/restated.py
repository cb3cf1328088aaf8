"""A task of dm_control or Gymnasium, whose steps a kernel restates."""

import ctypes
import functools
import importlib
import zlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import float64

from ...foreign import dm_control
from ...protocol import State, nests
from ..compiled.structs import Span, Struct, span
from ..vector.edits import ABSENT, Edits
from . import compiler, fits
from .engine import Engine, Program, Task
from .kernels import Kernel, Unfit, no_reset
from .lending import Loan

if TYPE_CHECKING:  # a classic-control task must not import MuJoCo
    from mujoco import MjData, MjModel

_FIRST_FATAL_WARNING = {True: 0, False: 3}  # for dm_control any, and for Gymnasium from BADQPOS on


class RestatedTask(Task):
    """A task that a kernel steps in the place of the library's own code.

    The kernel reads MuJoCo's model and data in place, and gets the task's numbers anew when a user
    sets them. After any other change to the task, the library's own code takes the steps.
    """

    _random: np.random.BitGenerator | None = None  # kept alive while the kernel points at it
    _simulator: "tuple[MjModel, MjData]"
    _places: tuple[int, int, int, int]
    _cloner: Callable[..., bool] | None = None
    _owed: State | None = None  # after a clone: the state that Python's side has yet to be given
    _loan: Loan | None = None
    can_be_cloned = True

    def __init__(self, source: Any, kernel: str) -> None:
        super().__init__(source)
        self._bind = importlib.import_module(f".kernels.{kernel}", __package__).bind

    def program(self) -> Program:
        kernel = self._bind(self._task())
        function = compiler.compiled(kernel.step, kernel.reset, _inputs_of(kernel))
        return Program(function, kernel.infos, self.source.simulation is not None)

    def attach(self, engine: Engine, index: int) -> None:
        super().attach(engine, index)
        self._kernel = self._bind(self._task())
        self._point_at_simulator(self._kernel)

    def clone_into(self, others: Sequence["RestatedTask"], state: State) -> bool:
        """Copies what the kernel reads of this task into the `others`.

        They get the rest of `state` only when Python next needs them.
        """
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
            state = self._owed
            self._owed = None
            if simulation := self.source.simulation:
                from .. import mujoco

                state = state | {"physics": mujoco.save(simulation)}
                simulation.note_change()
            self.source.set_state(state)
        if self._loan:
            self._loan.end()
            self._loan = None
            self.write_back()
            self._engine.with_users.add(self._index)
        elif self._index not in self._engine.with_users:
            self.write_back()

    def write_back(self) -> None:
        if self._kernel.mirror and self.copy["is_compiled"] and not self.obstacle:
            self._kernel.mirror.write()

    def borrow(self) -> None:
        if not self.obstacle:
            self._loan = Loan(self.source.simulators(), on_touch=self.release)
            self._engine.with_users.discard(self._index)

    def resume(self, edits: Edits) -> None:
        if edits.may_have_any:
            self._review(edits)
        if edits.is_held and self._kernel.mirror:
            self._engine.with_users.add(self._index)
        task = self._task()
        mirror = self._kernel.mirror
        if mirror and not self.obstacle and getattr(task, "state", None) is not None:
            try:
                mirror.read()
            except (ValueError, TypeError):
                self.obstacle = "its state is not of the kind that the kernel takes."
        self._random = bits = self._bits_for_reset(edits)
        self.can_restart = bits is not None
        if bits is not None:
            self.copy["random"] = bits.ctypes.state_address
            self.copy["next_double"] = ctypes.cast(bits.ctypes.next_double, ctypes.c_void_p).value

    def _bits_for_reset(self, edits: Edits) -> np.random.BitGenerator | None:
        """Returns the generator for the kernel's next reset, or None if Python must reset."""
        if self._kernel.reset is no_reset:
            return None
        task = self._task()
        if hasattr(task, "physics"):  # the suite's kernels reset only the model as it is shipped
            return None if edits.may_have_any else dm_control.bit_generator(task)
        return None if self.source.awaits_seed else task.np_random.bit_generator

    def close(self) -> None:
        if self._loan:
            self.release()
        super().close()

    def _review(self, edits: Edits) -> None:
        self.can_be_cloned = not edits.is_held
        self.obstacle = ""
        task = self._task()
        mirror = self._kernel.mirror
        for owner, name, value, original in edits.changed_attributes():
            if mirror and name in ("state", *mirror.attributes):
                continue
            before = getattr(type(owner), name, None) if original is ABSENT else original
            if before is None or nests.is_same(value, before):  # such as a window for its frames
                continue
            self.can_be_cloned = False
            is_read_anew = owner is task and not hasattr(task, "physics") and _is_numbers(before)
            if not (is_read_anew and fits(name, value, before)):
                self.obstacle = (
                    f"its {name!r} has been changed, and the kernel restates the original."
                )
                return
        try:
            self._point_at_simulator(self._bind(task))
        except (Unfit, ArithmeticError, LookupError) as error:
            self.obstacle = f"the kernel cannot take its settings ({error})."

    def _point_at_simulator(self, kernel: Kernel) -> None:
        """Gives the kernel the addresses of the simulator's memory, and keeps that memory alive."""
        if (
            _inputs_of(kernel) is not _inputs_of(self._kernel)
            or kernel.step is not self._kernel.step
        ):
            raise Unfit("they are of another kind than before")
        copy = self.copy
        task = self._task()
        inputs = _inputs_of(kernel).zeros()
        inputs[0] = tuple(
            span(v) if isinstance(v, np.ndarray) else v for v in kernel.inputs.values()
        )
        self._kernel = kernel
        self._inputs = inputs
        copy["inputs"] = inputs.ctypes.data
        if self.source.simulation is None:
            return
        from ...foreign.mujoco import address
        from ..compiled import mujoco as c
        from .cloning import places_of

        self._simulator = model, data = self.source.simulation.present()
        self._places = places_of(model, data)
        is_suite = hasattr(task, "physics")
        options = c.address(model.opt, "gravity")
        counters = data.warning.number[_FIRST_FATAL_WARNING[is_suite] :]
        copy["model"] = address(model)
        copy["data"] = address(data)
        copy["ctrl"] = span(data.ctrl)
        copy["warnings"] = counters.ctypes.data, 2 * len(counters) - 1
        copy["substeps"] = dm_control.setting(task, "n_sub_steps") if is_suite else task.frame_skip
        for name in ("timestep", "integrator"):
            copy[name] = options + c.struct("mjOption").offset(name)

    def _task(self) -> Any:
        return getattr(self.source.env, "unwrapped", self.source.env)


def _inputs_of(kernel: Kernel) -> Struct:
    return _struct(tuple((key, isinstance(v, np.ndarray)) for key, v in kernel.inputs.items()))


@functools.cache
def _struct(fields: tuple[tuple[str, bool], ...]) -> Struct:
    """Returns a structure with these fields.

    Numba tells types apart by their names, so the name has the layout.
    """
    name = f"Inputs{zlib.crc32(repr(fields).encode())}"
    return Struct(name, **{key: Span(float64) if is_array else float64 for key, is_array in fields})


def _is_numbers(value: object) -> bool:
    return not isinstance(value, bool | np.bool_) and nests.shape_of(value) is not None
