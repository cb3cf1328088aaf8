"""Compiling a kernel, with the action repeat and the time limit around it, into one C function."""

import functools
import inspect
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import float32, float64, int8, int32, int64, intp, uint8

from ...protocol import FIRST, LAST, MID
from ..compiled.cache import c_functions
from ..compiled.structs import Pointer, Span, Struct, at

# A copy's order is a number of control steps, or one of these.
SKIP = 0
RESET = -1
DIVERGED = 127  # in place of a step type

COPY = Struct(
    "Copy",
    action=Span(float64),
    state=Span(float32),
    state_bytes=Pointer(uint8),  # the same memory, for a state of bytes
    info=Span(float64),
    inputs=intp,
    limit=int64,
    terminated=int32,  # a kernel sets it,
    ending=int32,  # or this step type, for any other end of an episode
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
    timestep=Pointer(float64),
    integrator=Pointer(int32),
)
BATCH = Struct(
    "Batch",
    copies=Pointer(COPY),
    elapsed=Pointer(int64),
    step_type=Pointer(int8),
    reward=Pointer(float64),
    discount=Pointer(float64),
    orders=Pointer(int32),
    span=int64,  # the copies that one call goes through
)

# These three are filled in for each kernel.
INPUTS: Any = None
step: Any = None
reset: Any = None


def _advance(argument: Any, first: int) -> None:
    batch = at(argument, BATCH)
    for i in range(first, first + batch.span):
        copy = batch.copies[i]
        order = batch.orders[i]
        if order == SKIP:
            continue
        task = at(copy.inputs, INPUTS)
        kind = MID
        reward = 0.0
        copy.terminated = 0
        copy.ending = 0
        copy.is_compiled = 1
        warnings = 0
        for place in range(0, len(copy.warnings), 2):
            warnings += copy.warnings[place]
        if order == RESET:
            kind = FIRST
            batch.elapsed[i] = 0
            reset(copy, task)
        for done in range(order):
            copy.follows = done > 0
            batch.elapsed[i] += 1
            raised = -warnings
            reward += step(copy, task)
            for place in range(0, len(copy.warnings), 2):
                raised += copy.warnings[place]
            if raised or copy.terminated or copy.ending or batch.elapsed[i] >= copy.limit:
                kind = DIVERGED if raised else max(copy.ending, LAST)
                break
        batch.step_type[i] = kind
        batch.reward[i] = reward
        batch.discount[i] = not copy.terminated


@functools.cache
def compiled(
    step: Callable[..., float],
    reset: Callable[..., None],
    inputs: Struct,
    others: tuple[Path, ...] = (),
) -> Any:
    """Returns a kernel as a C function, which takes a `BATCH` and a copy's number.

    `others` is further code that it calls.
    """
    source = Path(inspect.getfile(step))
    name = "_".join([source.parent.name, source.stem, step.__name__, reset.__name__])
    # Numba takes a function's globals as constants, so the kernel comes in through them.
    filled = {"INPUTS": inputs, "step": step, "reset": reset}
    function = types.FunctionType(_advance.__code__, globals() | filled, name)
    shared = [*source.parent.glob("__init__.py"), *Path(__file__).parent.glob("kernels/*.py")]
    return c_functions([function], [source, Path(__file__), *shared, *others], str(inputs.dtype))[0]
