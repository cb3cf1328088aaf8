"""The memory of the global random streams, as their `get_state` costs several times a step.

Only plain numbers are exposed, and no pointer.
"""

import ctypes
import random
import struct

import numpy as np

_MARK = 0.123456789
_SPARE = struct.Struct("i d")  # whether there is one, and its value


def _memory(owner: object, kind: type) -> memoryview:
    return memoryview((ctypes.c_char * kind.__basicsize__).from_address(id(owner))).cast("B")


def twister_of(stream: random.Random) -> memoryview:
    """The state of its Mersenne Twister. The caller keeps the stream alive."""
    return _memory(stream, random.Random.__mro__[1])[object.__basicsize__ :]


def _spare_normal() -> memoryview:
    marked = np.random.RandomState(0)
    marked.set_state((*marked.get_state()[:3], 1, _MARK))  # type: ignore[index]
    place = bytes(_memory(marked, type(marked))).index(struct.pack("d", _MARK)) + 8
    return _memory(np.random.mtrand._rand, type(marked))[place - _SPARE.size : place]


PYTHON_STREAM: random.Random = random._inst
# NumPy draws normals in pairs. This keeps the second, and a new bit generator would clear it.
SPARE_NORMAL = _spare_normal()
