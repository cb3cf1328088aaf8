"""What all MuJoCo sources share: warnings, divergence and snapshots."""

import contextlib
import ctypes
import logging
import mmap
import operator
from collections.abc import Iterator

import mujoco
import numpy as np

from ..foreign import dm_control
from ..foreign import mujoco_versions as versions
from ..foreign.mujoco import address
from ..protocol import State
from .rendering.simulation import Simulation

_LOG = logging.getLogger("envpair.mujoco")
_LOG.addHandler(logging.NullHandler())

_MODEL_FIELDS = {
    name: operator.attrgetter(name) for name in sorted({*versions.MODEL_FIELDS, "hfield_data"})
}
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
    """Returns the message for a simulation whose warning counters have risen."""
    raised = ", ".join(name for name, count in zip(_WARNINGS, data.warning.number) if count)
    return f"The simulation diverged ({raised}). The next step starts a new episode."


class DivergenceCheck:
    """Notices a diverged simulation, which MuJoCo silently takes back to the start pose."""

    def __init__(self) -> None:
        self._data: mujoco.MjData | None = None

    def __call__(self, data: mujoco.MjData) -> None:
        if data is not self._data:
            fatal = data.warning.number[mujoco.mjtWarning.mjWARN_BADQPOS.value :]
            self._data = data
            self._counters = memoryview(fatal)
        if any(self._counters):
            raise RuntimeError(divergence(data))


def drop_textures(model: mujoco.MjModel) -> None:
    """Gives the memory of a model's textures, which is nearly all of it, back to the system."""
    start = model.tex_data.ctypes.data
    first = -(-start // mmap.PAGESIZE)
    end = (start + model.tex_data.nbytes) // mmap.PAGESIZE
    if hasattr(mmap, "MADV_DONTNEED") and end > first:
        pages = (
            ctypes.c_void_p(first * mmap.PAGESIZE),
            ctypes.c_size_t((end - first) * mmap.PAGESIZE),
        )
        ctypes.CDLL(None).madvise(*pages, mmap.MADV_DONTNEED)


def model_fields(model: mujoco.MjModel) -> dict[str, np.ndarray]:
    """Returns all that a task or a user may change in a model.

    The arrays are views where they can be.
    """
    return {name: array for name in _MODEL_FIELDS if (array := _field(model, name)).size}


def write_model(model: mujoco.MjModel, fields: dict[str, np.ndarray]) -> None:
    """Writes fields into a model. It skips those whose shape has changed, as after a rebuild."""
    for name, value in fields.items():
        if name in _MODEL_FIELDS and _field(model, name).shape == np.shape(value):
            owner = model.opt if name.startswith("opt.") else model
            setattr(owner, name.removeprefix("opt."), value if np.ndim(value) else value.item())


def save(simulation: Simulation) -> State:
    model, data = simulation.present()
    return {
        "model": {name: array.copy() for name, array in model_fields(model).items()},
        "data": {name: array.copy() for name, array in data_arrays(data).items()},
        "time": data.time,
        "textures": simulation.repainted_textures(),
    }


def changed_fields(model: mujoco.MjModel, saved: State) -> list[str]:
    """Returns the model's fields that `restore` would change."""
    return [
        name
        for name, value in saved["model"].items()
        if name in _MODEL_FIELDS and _field(model, name).tobytes() != value.tobytes()
    ]


class DataBackup:
    """Keeps a simulation's data from changing, so that `mj_forward` can run with no effect."""

    _spare: mujoco.MjData | None = None

    @contextlib.contextmanager
    def unchanged(self, data: mujoco.MjData) -> Iterator[None]:
        """Restores the data after the block."""
        if self._spare is None or self._spare.model is not data.model:
            self._spare = mujoco.MjData(data.model)
        _copy_data(self._spare, data)
        try:
            yield
        finally:
            _copy_data(data, self._spare)


def _copy_data(target: mujoco.MjData, source: mujoco.MjData) -> None:
    """Calls `mj_copyData`, which the bindings of MuJoCo 3.3.0 lack."""
    pointers = (ctypes.c_void_p(address(part)) for part in (target, source.model, source))
    versions.LIBRARY.mj_copyData(*pointers)


def restore(simulation: Simulation, saved: State) -> None:
    """Restores a simulation from a snapshot.

    From a snapshot of another MuJoCo release, it takes the fields whose shapes are the same.
    """
    model, data = simulation.present()
    if data.qpos.shape != np.shape(saved["data"].get("qpos", ())):
        raise ValueError("The snapshot is of a model with other joints than this one has now.")
    write_model(model, {name: saved["model"][name] for name in changed_fields(model, saved)})
    simulation.repaint(saved.get("textures", {}))

    known = versions.DATA_FIELDS
    pairs = [(getattr(data, name), array) for name, array in saved["data"].items() if name in known]
    pairs = [pair for pair in pairs if getattr(pair[0], "shape", None) == pair[1].shape]

    def write() -> None:
        data.time = saved["time"]
        for place, array in pairs:
            place[...] = array

    # Contacts have no fixed place and must be computed. That also refreshes the derived fields,
    # which Gymnasium's tasks read one step stale, so those are written once more.
    mujoco.mj_resetData(model, data)
    write()
    mujoco.mj_forward(model, data)
    write()


def model_arrays(model: mujoco.MjModel) -> list[np.ndarray]:
    """Returns the model's arrays that a snapshot has, without the options."""
    arrays = (_field(model, name) for name in _MODEL_FIELDS if "." not in name)
    return [array for array in arrays if array.ndim and array.size]


def data_arrays(data: mujoco.MjData) -> dict[str, np.ndarray]:
    """Returns the data's arrays that a snapshot has."""
    arrays = {name: getattr(data, name) for name in sorted(versions.DATA_FIELDS)}
    return {
        name: array
        for name, array in arrays.items()
        if isinstance(array, np.ndarray) and array.size
    }


def _field(model: mujoco.MjModel, name: str) -> np.ndarray:
    return np.asarray(_MODEL_FIELDS[name](model))
