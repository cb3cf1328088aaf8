"""Running a compiled function once for each copy, on several threads.

The caller works too. A thread that finds nothing to do stays awake for a moment, as waking it takes
longer than a small step. A fatal error inside MuJoCo ends just its copy's call, not the process.
"""

import ctypes
import functools
import os
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np
from numba import int32, int64, intc, intp, uint8

from . import jit
from .cache import CFunction, c_functions
from .structs import Array, Pointer, Struct, address_of, at, local
from .system import (
    C_LIBRARY,
    atomic_add,
    atomic_load,
    atomic_swap,
    call,
    linked,
    long_jump,
    set_jump,
    variable,
)

_AWAKE_TURNS = 1000  # each gives way to any other thread; together about half a millisecond
_MESSAGE = 256  # bytes
_OPAQUE = Array(int64, 16)
_COUNTER = Array(int64, 8)  # a counter has a cache line to itself

# How MuJoCo reports an error: the setter of a thread's own handler, and what that is given.
TRAP = Struct("Trap", set_handler=intp, usual_handler=intp, text_offset=int64, error_level=int64)
_SHARED = Struct(
    "Shared",
    left=_COUNTER,  # the calls that nobody has taken yet
    done=_COUNTER,
    stopped=_COUNTER,
    busy=_OPAQUE,  # a mutex that the caller holds
    asleep=_OPAQUE,  # and one for the condition
    wake=_OPAQUE,
    function=intp,
    argument=intp,
    first=int64,
    failed=_COUNTER,
    messages=Pointer(uint8),
    handler=intp,
    trap=TRAP,
)
_CALL = Struct("Call", jump=Array(int64, 64), shared=Pointer(_SHARED), copy=int64)
_ORDER = Struct("Order", shared=Pointer(_SHARED), function=intp, argument=intp, count=int64)
_REFUSED = -1

_KEY = ctypes.c_ulong()  # under which each thread keeps its present call
C_LIBRARY.pthread_key_create(ctypes.byref(_KEY), None)
_key = variable("thread_key", ctypes.addressof(_KEY))
_lock, _unlock, _wake_all = (
    linked(C_LIBRARY, f"pthread_{name}", intc, intp)
    for name in ("mutex_lock", "mutex_unlock", "cond_broadcast")
)
_sleep = linked(C_LIBRARY, "pthread_cond_wait", intc, intp, intp)
_keep_call = linked(C_LIBRARY, "pthread_setspecific", intc, intp, intp)
_kept_call = linked(C_LIBRARY, "pthread_getspecific", intp, intp)
_give_way = linked(C_LIBRARY, "sched_yield", intc)


def run_all(argument: Any, first: int) -> None:
    order = at(argument, _ORDER)
    shared = order.shared
    _lock(address_of(shared.busy))
    shared.failed[0] = _REFUSED
    if not atomic_load(shared.stopped):
        shared.function = order.function
        shared.argument = order.argument
        shared.first = first
        shared.failed[0] = shared.done[0] = 0
        if order.count == 1:
            _work_on(shared, first)
        else:
            atomic_swap(shared.left, order.count)
            _notify(shared)
            _work(shared)
            while atomic_load(shared.done) < order.count:
                _give_way()
    _unlock(address_of(shared.busy))


def serve(argument: Any, _: int) -> None:
    shared = at(argument, _SHARED)
    idle = 0
    while not atomic_load(shared.stopped):
        if atomic_load(shared.left) > 0:
            _work(shared)
            idle = 0
        elif idle < _AWAKE_TURNS:
            _give_way()
            idle += 1
        else:
            _lock(address_of(shared.asleep))
            if atomic_load(shared.left) <= 0 and not atomic_load(shared.stopped):
                _sleep(address_of(shared.wake), address_of(shared.asleep))
            _unlock(address_of(shared.asleep))
            idle = 0


def stop(argument: Any, _: int) -> None:
    """Ends the threads, once any run that is under way has finished."""
    shared = at(argument, _SHARED)
    _lock(address_of(shared.busy))
    atomic_swap(shared.stopped, 1)
    _notify(shared)
    _unlock(address_of(shared.busy))


def on_message(message: Any, _: int) -> None:
    """Handles a message from MuJoCo. An error ends the present copy's call, by a jump."""
    present = at(present_call(), _CALL)
    shared = present.shared
    trap = present.shared.trap
    if trap.usual_handler and at(message, int32)[0] != trap.error_level:
        call(call(trap.usual_handler, 0, 0), address_of(message), 0)
        return
    text = at(address_of(message) + trap.text_offset, uint8)
    for i in range(_MESSAGE - 1):
        shared.messages[present.copy * _MESSAGE + i] = text[i]
        if not text[i]:
            break
    atomic_add(shared.failed, 1)
    long_jump(address_of(present.jump), 1)


@jit
def present_call() -> int:
    """Returns the address of this thread's call into MuJoCo, or 0 outside such a call."""
    return _kept_call(at(_key(), intp)[0])


@jit
def _notify(shared: Any) -> None:
    _lock(address_of(shared.asleep))
    _wake_all(address_of(shared.wake))
    _unlock(address_of(shared.asleep))


@jit
def _work(shared: Any) -> None:
    left = atomic_add(shared.left, -1)
    while left > 0:
        _work_on(shared, shared.first + left - 1)
        atomic_add(shared.done, 1)
        left = atomic_add(shared.left, -1)


@jit
def _work_on(shared: Any, copy: int) -> None:
    if not shared.trap.set_handler:
        call(shared.function, shared.argument, copy)
        return
    present = local(_CALL)
    present.shared = shared
    present.copy = copy
    _keep_call(at(_key(), intp)[0], address_of(present))
    call(shared.trap.set_handler, shared.handler, 0)
    if not set_jump(address_of(present.jump)):
        call(shared.function, shared.argument, copy)
    call(present.shared.trap.set_handler, 0, 0)
    _keep_call(at(_key(), intp)[0], 0)


class _Compiled(NamedTuple):
    run_all: CFunction
    serve: CFunction
    stop: CFunction
    on_message: CFunction


@functools.cache
def _compiled() -> _Compiled:
    return _Compiled(*c_functions([run_all, serve, stop, on_message], []))


class Threads:
    def __init__(self, copies: int, count: int, trap: tuple[int, ...] | None = None) -> None:
        """Starts `count` threads, the caller included.

        `trap` is a `TRAP`, for functions that call MuJoCo.
        """
        self.count = count
        self._copies = copies
        self._shared = shared = _SHARED.zeros()
        self._messages = np.zeros(copies, f"S{_MESSAGE}")
        shared["messages"] = self._messages.ctypes.data
        shared["trap"] = trap or 0
        shared["handler"] = _compiled().on_message.address
        for name, kind in (("busy", "mutex"), ("asleep", "mutex"), ("wake", "cond")):
            getattr(C_LIBRARY, f"pthread_{kind}_init")(ctypes.c_void_p(shared[name].ctypes.data), 0)
        self._failed = shared["failed"][0].data
        self._run_all = _compiled().run_all.ctypes
        self._orders: list[np.ndarray] = []
        self._owner = os.getpid() if count > 1 else None
        helpers = [
            threading.Thread(target=_serve, args=(shared,), name="envpair-step", daemon=True)
            for _ in range(count - 1)
        ]
        self.close = weakref.finalize(self, _stop, shared, helpers, os.getpid())
        for helper in helpers:
            helper.start()

    def order(self, function: CFunction, argument: np.ndarray, for_all: bool = True) -> int:
        """Returns a handle with which `run` calls `function`: for each copy, or for just one."""
        count = self._copies if for_all else 1
        order = self._shared.ctypes.data, function.address, argument.ctypes.data, count
        self._orders.append(np.array([order], _ORDER.dtype))
        return self._orders[-1].ctypes.data

    def refuse_fork(self) -> None:
        if self._owner and self._owner != os.getpid():
            raise RuntimeError(
                "The native engine's threads do not survive a fork. Load the pool anew."
            )

    def run(self, order: int, copy: int = 0) -> dict[int, str] | None:
        """Calls the function of a handle from `order`, and waits for it.

        Returns MuJoCo's message for each copy in which it has met a fatal error.
        """
        if self._owner:
            self.refuse_fork()
        self._run_all(order, copy)
        if not self._failed[0]:
            return None
        if self._failed[0] == _REFUSED:
            if threading.current_thread().daemon:
                threading.Event().wait()  # it is about to end with the process
            raise RuntimeError("The native engine has stopped, as Python is exiting.")
        messages = {i: text.decode() for i, text in enumerate(self._messages.tolist()) if text}
        self._messages[:] = b""
        return messages


def _serve(shared: np.ndarray) -> None:
    _compiled().serve.ctypes(shared.ctypes.data, 0)


def _stop(shared: np.ndarray, helpers: list[threading.Thread], owner: int) -> None:
    if owner == os.getpid():  # a forked child would wait for threads that it does not have
        _compiled().stop.ctypes(shared.ctypes.data, 0)
        for helper in filter(threading.Thread.is_alive, helpers):
            helper.join()
