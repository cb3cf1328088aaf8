"""The global random streams of NumPy and of `random`: noticing a draw, and exchanging their state.

Neither library has a call for that, so this reaches into their memory.
"""

import ctypes
import functools
import random
import struct
import threading
import types
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

_NUMPY: np.random.RandomState = np.random.mtrand._rand
_PYTHON: random.Random = random._inst
_SPARE = struct.Struct("i d")  # whether NumPy has a normal left over from a pair, and its value
_POINTER = struct.Struct("P")
_UNLOCKED = ("seed", "get_state", "set_state")  # NumPy's calls that do not take its lock
_BARE = random.random, random.getrandbits  # written in C, so that only their lookup shows


def _memory(owner: object, kind: type) -> memoryview:
    memory = (ctypes.c_char * kind.__basicsize__).from_address(id(owner))
    return memoryview(memory).cast("B")


def _twister_of(stream: random.Random) -> memoryview:
    return _memory(stream, random.Random.__mro__[1])[object.__basicsize__ :]


def _find_in_numpy() -> tuple[memoryview, ctypes.c_void_p]:
    """Finds the memory in which the global RandomState keeps its spare normal and its lock.

    It searches another RandomState, whose values it has marked, for their offsets.
    """
    bits = np.random.MT19937(0)
    marked = np.random.RandomState(bits)
    marked.set_state((*marked.get_state()[:3], 1, 0.123456789))  # type: ignore[index]
    layout = bytes(_memory(marked, type(marked)))
    spare_end = layout.index(struct.pack("d", 0.123456789)) + 8
    spare = _memory(_NUMPY, type(marked))[spare_end - _SPARE.size : spare_end]
    lock_offset = layout.index(_POINTER.pack(id(bits.lock)))
    return spare, ctypes.c_void_p.from_address(id(_NUMPY) + lock_offset)


_SPARE_NORMAL, _NUMPY_LOCK = _find_in_numpy()
_TWISTER = _twister_of(_PYTHON)


class Contents(NamedTuple):
    """All that decides what the two global streams give next."""

    bits: np.random.BitGenerator
    spare_normal: bytes
    twister: bytes
    spare_gauss: float | None

    @classmethod
    def of(cls, bits: Any, spare_normal: bytes | None, python: random.Random) -> "Contents":
        spare_normal = spare_normal or bytes(_SPARE.size)
        return cls(bits, spare_normal, _twister_of(python).tobytes(), vars(python)["gauss_next"])

    def python_state(self) -> Any:
        stream = random.Random(0)
        _twister_of(stream)[:] = self.twister
        vars(stream)["gauss_next"] = self.spare_gauss
        return stream.getstate()


class Alarm:
    """Calls `notify` just before each use of a global stream, on the thread that uses it.

    It stands in for the lock that NumPy takes at each draw, and watches the names in `random`.
    The functions stay the same objects, and give the same numbers.
    """

    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify = notify
        self._lock = threading.RLock()
        self.address = id(self)
        self.slot = _NUMPY_LOCK  # it holds that address until somebody sets a bit generator
        # NumPy takes a generator's lock from this attribute, and checks the class's name.
        self.generator = type("MT19937", (np.random.MT19937,), {"lock": self})
        self._watch_names(random, random.__all__)
        self._watch_names(np.random, _UNLOCKED)
        for method in _BARE:  # the other methods of `random` draw through these two
            vars(_PYTHON)[method.__name__] = functools.partial(self._call, method)
        self.rearm()

    def rearm(self) -> None:
        """Replaces NumPy's present lock with this alarm. The old lock is never freed."""
        if self.slot.value != id(self):
            with ctypes.cast(self.slot.value or 0, ctypes.py_object).value:
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
                self.slot.value = id(self)

    def read(self) -> Contents:
        return Contents.of(np.random.get_bit_generator(), _SPARE_NORMAL.tobytes(), _PYTHON)

    def write(self, contents: Contents) -> None:
        """Replaces the global streams' state.

        It waits for any draw under way: NumPy makes those without the GIL.
        """
        with self._lock:
            np.random.set_bit_generator(contents.bits)
            self.rearm()
            _SPARE_NORMAL[:] = contents.spare_normal
        _TWISTER[:] = contents.twister
        vars(_PYTHON)["gauss_next"] = contents.spare_gauss

    def after_fork(self) -> None:
        self._lock = threading.RLock()

    @property
    def __enter__(self) -> Callable[[], bool]:
        # Newer NumPy takes the lock to exchange a generator too, so `write` comes here itself.
        if not self._lock._is_owned():  # type: ignore[attr-defined]
            self._notify()
        return self._lock.__enter__  # its own C methods, between which no Ctrl-C can fall

    @property
    def __exit__(self) -> Callable[..., None]:
        return self._lock.__exit__

    def _call(self, method: Callable[..., Any], *args: object) -> Any:
        self._notify()
        return method(*args)

    def _watch_names(self, module: types.ModuleType, names: Iterable[str]) -> None:
        namespace = vars(module)

        def watched(name: str) -> property:
            def look_up(_: object) -> Any:
                self._notify()
                return namespace[name]

            return property(
                look_up,
                lambda _, value: namespace.__setitem__(name, value),
                lambda _: namespace.__delitem__(name),
            )

        functions = [name for name in names if not isinstance(namespace[name], type)]
        properties = {name: watched(name) for name in functions}
        module.__class__ = type("module", (type(module),), properties)


def route_entropy(supply: Callable[[int], int | None]) -> None:
    """Makes NumPy seed an unseeded generator from `supply`, unless that returns None."""
    module: Any = np.random.bit_generator
    from_the_system = module.randbits

    def randbits(count: int) -> int:
        bits = supply(count)
        return from_the_system(count) if bits is None else bits

    module.randbits = randbits


def draws_unnoticed(namespace: dict[str, Any]) -> bool:
    """Whether a module has run `from random import random`, whose calls no `Alarm` can see."""
    return any(value is function for value in list(namespace.values()) for function in _BARE)
