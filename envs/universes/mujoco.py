"""What all MuJoCo sources share: warnings, divergence and snapshots."""

import ctypes
import logging
import mmap
import operator
import sys
from collections.abc import Sequence

import mujoco
import numpy as np

from ...foreign import dm_control
from ...foreign import mujoco_versions as versions
from ...foreign.mujoco import address
from ...protocol import State
from ..rendering.simulation import Simulation

Places = tuple[int, int, int]  # the addresses of a model, of its `qpos0`, and of a data

_LOG = logging.getLogger("envpair.mujoco")
_LOG.addHandler(logging.NullHandler())

_MODEL_FIELDS = sorted({*versions.MODEL_FIELDS, "hfield_data"})
_DATA_FIELDS = sorted(versions.DATA_FIELDS)
_copy_data = ctypes.CFUNCTYPE(*[ctypes.c_void_p] * 4)(("mj_copyData", versions.LIBRARY))
_WARNINGS = list(mujoco.mjtWarning.__members__)


def log_warnings() -> None:
    """Sends MuJoCo's warnings to `logging`, and not to a MUJOCO_LOG.TXT in the working folder."""
    handler = mujoco.get_mju_user_warning()
    if handler is None or handler is dm_control.warning_handler():  # a user's own handler stays
        mujoco.set_mju_user_warning(_log)


def _log(message: str) -> None:
    # The stock models use deprecated attributes, about which a user can do nothing.
    _LOG.log(logging.INFO if "deprecated" in message else logging.WARNING, message)


def divergence(data: mujoco.MjData) -> str:
    """The message for a simulation whose warning counters have risen."""
    raised = ", ".join(name for name, count in zip(_WARNINGS, data.warning.number) if count)
    return f"The simulation diverged ({raised}). The next step starts a new episode."


class DivergenceCheck:
    """MuJoCo answers a NaN or a huge value by silently going back to the start pose."""

    def __init__(self) -> None:
        self._data: mujoco.MjData | None = None

    def __call__(self, data: mujoco.MjData) -> None:
        if data is not self._data:
            fatal = data.warning.number[mujoco.mjtWarning.mjWARN_BADQPOS.value :]
            self._data, self._counters = data, memoryview(fatal)
        if any(self._counters):
            raise RuntimeError(divergence(data))


def drop_textures(model: mujoco.MjModel) -> None:
    """Gives the memory of a model's textures, which is nearly all of it, back to the system."""
    start = model.tex_data.ctypes.data
    first, end = -(-start // mmap.PAGESIZE), (start + model.tex_data.nbytes) // mmap.PAGESIZE
    if sys.platform == "linux" and end > first:
        pages = (
            ctypes.c_void_p(first * mmap.PAGESIZE),
            ctypes.c_size_t((end - first) * mmap.PAGESIZE),
        )
        ctypes.CDLL(None).madvise(*pages, mmap.MADV_DONTNEED)


def read_model(model: mujoco.MjModel) -> dict[str, np.ndarray]:
    return {name: v.copy() for name in _MODEL_FIELDS if (v := _field(model, name)).size}


def write_model(model: mujoco.MjModel, fields: dict[str, np.ndarray]) -> None:
    """Leaves out the fields that do not fit, as those of a model that has been rebuilt."""
    for name, value in fields.items():
        if name in _MODEL_FIELDS and _field(model, name).shape == np.shape(value):
            owner = model.opt if name.startswith("opt.") else model
            setattr(owner, name.removeprefix("opt."), value if np.ndim(value) else value.item())


def save(simulation: Simulation) -> State:
    model, data = simulation.present()
    arrays = {name: getattr(data, name) for name in _DATA_FIELDS}
    return {
        "model": read_model(model),
        "data": {
            name: array.copy()
            for name, array in arrays.items()
            if isinstance(array, np.ndarray) and array.size
        },
        "time": data.time,
        "textures": simulation.repainted_textures(),
    }


def changed_fields(model: mujoco.MjModel, saved: State) -> list[str]:
    """The model's fields that `restore` would change."""
    return [
        name
        for name, value in saved["model"].items()
        if name in _MODEL_FIELDS and _field(model, name).tobytes() != value.tobytes()
    ]


def restore(simulation: Simulation, saved: State) -> None:
    """Of a snapshot from another MuJoCo, it takes the fields that this one has in that shape."""
    model, data = simulation.present()
    if data.qpos.shape != np.shape(saved["data"].get("qpos", ())):
        raise ValueError("The snapshot is of a model with other joints than this one has now.")
    write_model(model, {name: saved["model"][name] for name in changed_fields(model, saved)})
    simulation.repaint(saved.get("textures", {}))

    def write() -> None:
        data.time = saved["time"]
        for name, array in saved["data"].items():
            if name in _DATA_FIELDS and np.shape(getattr(data, name)) == array.shape:
                getattr(data, name)[...] = array

    # Contacts have no fixed place and must be computed. That also refreshes the derived fields,
    # which Gymnasium's tasks read one step stale, so those are written once more.
    mujoco.mj_resetData(model, data)
    write()
    mujoco.mj_forward(model, data)
    write()


class Cloner:
    """Copies a data, and what a snapshot has of its model, into others of the same build."""

    def __init__(self, model: mujoco.MjModel) -> None:
        from ..compiled import mujoco as c

        start = c.address(model.opt, "gravity") - address(model)
        self._options = start, c.struct("mjOption").dtype.itemsize
        arrays = [_field(model, name) for name in _MODEL_FIELDS if "." not in name]
        base, self._spans = model.qpos0.ctypes.data, list[tuple[int, int]]()  # in its one buffer
        for start, size in sorted(
            (a.ctypes.data - base, a.nbytes) for a in arrays if a.ndim and a.size
        ):
            if self._spans and start - sum(self._spans[-1]) < mmap.PAGESIZE:
                first = self._spans.pop()[0]
                start, size = first, start + size - first
            self._spans.append((start, size))

    def __call__(self, original: Places, others: Sequence[Places]) -> bool:
        """Refuses others that share a model, unless that is the original's."""
        model, buffer, data = original
        separate = [other[0] for other in others if other[0] != model]
        if len(set(separate)) < len(separate):
            return False
        start, size = self._options
        for other_model, other_buffer, other_data in others:
            if other_model != model:
                ctypes.memmove(other_model + start, model + start, size)
                for offset, length in self._spans:
                    ctypes.memmove(other_buffer + offset, buffer + offset, length)
            _copy_data(other_data, other_model, data)
        return True


def _field(model: mujoco.MjModel, name: str) -> np.ndarray:
    return np.asarray(operator.attrgetter(name)(model))
