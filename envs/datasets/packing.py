"""RLlib's two ways to pack arrays. Its own readers unpickle anything; these run no code."""

import base64
import io
import pickle
from typing import Any

import lz4.frame
import msgpack
import msgpack_numpy
import numpy as np

_REFUSAL = "The dataset holds a pickled {}, which envpair does not load: it could run code."


def pack(value: object) -> str:
    """Packs an array, text, or a nest of them, as RLlib does in a compressed column."""
    compressed = lz4.frame.compress(pickle.dumps(value, protocol=4))
    return base64.b64encode(compressed).decode("ascii")


def unpack(text: str) -> Any:
    pickled = lz4.frame.decompress(base64.b64decode(text))
    return _arrays(_ArrayUnpickler(io.BytesIO(pickled)).load())


def _arrays(unpickled: Any) -> Any:
    if isinstance(unpickled, dict):
        return {key: _arrays(value) for key, value in unpickled.items()}
    if isinstance(unpickled, tuple):
        return tuple(map(_arrays, unpickled))
    if not isinstance(unpickled, _Array | str):
        raise ValueError(_REFUSAL.format(type(unpickled).__name__))
    return unpickled if isinstance(unpickled, str) else unpickled.array


class _Dtype:
    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "biuf":
            raise ValueError(_REFUSAL.format(f"array of {self.dtype}"))

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, fortran, data = state
        self.array = np.frombuffer(data, kind.dtype).reshape(shape, order="F" if fortran else "C")


class _ArrayUnpickler(pickle.Unpickler):
    """Unpickles arrays safely.

    Stand-ins take the place of NumPy's classes, so the file's bytes only ever become numbers.
    """

    def find_class(self, module: str, name: str) -> Any:
        stand_in = {"_reconstruct": _Array, "ndarray": _Array, "dtype": _Dtype}.get(name)
        if module.partition(".")[0] != "numpy" or stand_in is None:
            raise ValueError(_REFUSAL.format(f"{module}.{name}"))
        return stand_in


def to_msgpack(state: dict[str, Any]) -> bytes:
    return msgpack.packb(state, default=msgpack_numpy.encode)


def from_msgpack(data: bytes) -> dict[str, Any]:
    def decode(fields: dict[Any, Any]) -> Any:
        if b"nd" in fields and (fields.get(b"kind") or np.dtype(fields[b"type"]).hasobject):
            raise ValueError(_REFUSAL.format("array of objects"))
        return msgpack_numpy.decode(fields)

    return msgpack.unpackb(data, object_hook=decode, strict_map_key=False)
