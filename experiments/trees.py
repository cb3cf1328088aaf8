"""Nests of numbers, text and arrays as .npz files, which load without running any code."""

import collections
import io
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from .. import storage
from ..foreign.python import loaded_class
from ..foreign.torch import layer_versions, set_layer_versions

_SEQUENCES = {"list": list, "tuple": tuple, "set": set, "deque": collections.deque}
_TABLES = {"Counter": collections.Counter, "OrderedDict": collections.OrderedDict, "dict": dict}


def to_bytes(tree: object) -> bytes:
    """Returns a nest as the bytes of an .npz file.

    Raises TypeError for a value that could not be loaded again.
    """
    arrays: list[np.ndarray] = []
    outline = json.dumps(_outline(tree, arrays)).encode()
    np.savez(buffer := io.BytesIO(), *arrays, outline=np.frombuffer(outline, np.uint8))
    return buffer.getvalue()


def read(path: Path) -> Any:
    with storage.reading(path), np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as file:
        return _tree(json.loads(file["outline"].tobytes()), file)


def _outline(value: Any, arrays: list[np.ndarray]) -> Any:
    """Describes a value for JSON. A container or an array becomes a list, headed by its kind."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays.append(np.asarray(value))
        return ["array" if isinstance(value, np.ndarray) else "number", len(arrays) - 1]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes):
        return ["bytes", _outline(np.frombuffer(value, np.uint8), arrays)]
    if isinstance(value, loaded_class("torch", "Tensor")):
        flat = value.detach().cpu().contiguous().reshape(-1)
        content = flat.view(sys.modules["torch"].uint8).numpy()  # NumPy has no bfloat16
        return ["tensor", _outline(content, arrays), str(value.dtype), list(value.shape)]
    for name, kind in _TABLES.items():
        if isinstance(value, kind):
            versions = layer_versions(value)
            return [name, _outline(list(value.items()), arrays), _outline(versions, arrays)]
    for name, kind in _SEQUENCES.items():
        if isinstance(value, kind):
            return [name, [_outline(item, arrays) for item in value]]
    raise TypeError(f"a {type(value).__name__} cannot be saved as data")


def _tree(outline: Any, arrays: Any) -> Any:
    if not isinstance(outline, list):
        return outline
    kind, content, *rest = outline
    if kind in ("array", "number"):
        array = arrays[f"arr_{content}"]
        return array if kind == "array" else array[()]
    if kind in _SEQUENCES:
        return _SEQUENCES[kind](_tree(item, arrays) for item in content)
    content = _tree(content, arrays)
    if kind == "bytes":
        return content.tobytes()
    if kind == "tensor":
        import torch

        dtype = getattr(torch, rest[0].removeprefix("torch."))
        flat = (
            torch.from_numpy(content).view(dtype) if content.size else torch.empty(0, dtype=dtype)
        )
        return flat.reshape(rest[1])
    table = _TABLES[kind](dict(content))
    if rest[0] is not None:
        set_layer_versions(table, _tree(rest[0], arrays))
    return table
