"""Compiling a kernel, with the action repeat and the time limit around it, into one C function."""

import inspect
import types
from pathlib import Path
from typing import Any

import numpy as np
from numba import float32, float64, int32, int64, intp

from ...protocol import FIRST, LAST, MID
from ..compiled.cache import c_functions
from ..compiled.structs import Pointer, Span, Struct, at
from .kernels import Kernel

SKIP, RESET = 0, -1  # orders, beside a number of control steps
DIVERGED = -1  # in place of a step type
STEP_TYPE, REWARD, DISCOUNT, INFO = range(4)  # places in a copy's results; its infos come last

COPY = Struct(
    "Copy",
    action=Span(float64),
    state=Span(float32),
    results=Span(float64),
    info=Span(float64),
    inputs=intp,
    limit=int64,
    elapsed=int64,
    terminated=int32,  # a kernel sets it
    follows=int32,  # whether this control step comes straight after another, with no user between
    single=int32,  # whether the action came as float32
    is_compiled=int32,  # whether the last step or reset was a kernel's
    random=intp,  # the state of the environment's bit generator,
    next_double=intp,  # and its C function
    model=intp,
    data=intp,
    ctrl=Span(float64),
    warnings=Span(int32),  # counters alternate with other data
    substeps=int64,
    runge_kutta=int32,
)
BATCH = Struct("Batch", copies=Pointer(COPY), orders=Pointer(int32), span=int64)

# These three are filled in for each kernel.
INPUTS: Any = None
step: Any = None
reset: Any = None

_COMPILED: dict[Any, tuple[Any, Struct]] = {}


def _advance(_model: Any, _data: Any, first: int, argument: Any) -> None:
    batch = at(argument, BATCH)
    for i in range(first, first + batch.span):
        copy, order = batch.copies[i], batch.orders[i]
        if order == SKIP:
            continue
        task, kind, reward = at(copy.inputs, INPUTS), MID, 0.0
        copy.terminated, copy.is_compiled, warnings = 0, 1, 0
        for place in range(0, len(copy.warnings), 2):
            warnings += copy.warnings[place]
        if order == RESET:
            kind, copy.elapsed = FIRST, 0
            reset(copy, task)
        for done in range(order):
            copy.follows, copy.elapsed, raised = done > 0, copy.elapsed + 1, -warnings
            reward += step(copy, task)
            for place in range(0, len(copy.warnings), 2):
                raised += copy.warnings[place]
            if raised or copy.terminated or copy.elapsed >= copy.limit:
                kind = DIVERGED if raised else LAST
                break
        results = copy.results
        results[STEP_TYPE], results[REWARD], results[DISCOUNT] = kind, reward, not copy.terminated


def compiled(kernel: Kernel) -> tuple[Any, Struct]:
    """The C function, and the structure that holds a copy's inputs."""
    key = kernel.step, kernel.reset
    if key not in _COMPILED:
        source = Path(inspect.getfile(kernel.step))
        name = "_".join([source.parent.name, source.stem, *(own.__name__ for own in key)])
        kinds = {
            k: Span(float64) if isinstance(v, np.ndarray) else float64
            for k, v in kernel.inputs.items()
        }
        inputs = Struct(name, **kinds)
        # Numba cannot find a closure in its cache, so the kernel comes in through the globals.
        own = {"INPUTS": inputs, "step": kernel.step, "reset": kernel.reset}
        function = types.FunctionType(_advance.__code__, globals() | own, name)
        shared = [*source.parent.glob("__init__.py"), *source.parents[1].glob("*.py")]
        _COMPILED[key] = c_functions([function], [source, *shared])[0], inputs
    return _COMPILED[key]
