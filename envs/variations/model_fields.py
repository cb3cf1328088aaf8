"""Which numbers of a MuJoCo model a key such as "geom_friction/floor" stands for."""

import re
from typing import Any

import mujoco
import numpy as np
from mujoco import batch

from ...configs.errors import ConfigError, refusal, suggestion, unknown

_KINDS = {"jnt": "joint", "dof": "joint", "cam": "camera", "mat": "material", "eq": "equality"}
_KINDS |= {
    own: own for own in ("body", "geom", "site", "actuator", "tendon", "light", "pair", "sensor")
}
# Why a field cannot be scaled on a compiled model, by the pattern of its name.
_FIXED = {
    r"(mesh|hfield|skin|flex\w*|bvh|oct)_.*|geom_(pos|quat)|body_i(pos|quat)": (
        "MuJoCo builds its collision structures from it when it compiles the model."
    ),
    r".*_(quat|axis|dir)": "it must keep a length of 1.",
    r".*(invweight0|_M0|_acc0|_length0|_pos0|_poscom0|_mat0|_dir0)|body_(subtreemass|margin)"
    r"|geom_(rbound|aabb)|dof_length": "MuJoCo derives it from other fields. Scale those.",
    r"opt\.timestep": "it decides the length of a control step, which is fixed at load.",
}
_POSITIVE = r"body_(mass|inertia)|(geom|site)_size|cam_fovy|opt\.impratio"
_NOT_NEGATIVE = r".*(friction|frictionloss|damping|armature|stiffness|margin|density|viscosity)"
_PRIMITIVES = range(mujoco.mjtGeom.mjGEOM_SPHERE.value, mujoco.mjtGeom.mjGEOM_BOX.value + 1)


def read(model: mujoco.MjModel, field: str) -> np.ndarray:
    """A copy, with a row for each element. An option is one element."""
    if field.startswith("opt."):
        return np.array([getattr(model.opt, field.removeprefix("opt."))])
    return np.array(getattr(model, field))


def write(model: mujoco.MjModel, field: str, rows: np.ndarray) -> None:
    if field.startswith("opt."):
        setattr(model.opt, field.removeprefix("opt."), rows[0])
        return
    if field == "geom_size":
        _resize_bounds(model, rows)
    getattr(model, field)[:] = rows


def _resize_bounds(model: mujoco.MjModel, sizes: np.ndarray) -> None:
    """A body's tree of boxes cannot follow, so collisions go without those trees."""
    before = model.geom_size[:, 0]
    ratio = np.divide(sizes[:, 0], before, out=np.ones(len(before)), where=before > 0)
    model.geom_rbound *= ratio
    model.geom_aabb *= ratio[:, None]
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE.value


def locate(model: mujoco.MjModel, key: str, factor: Any) -> tuple[str, np.ndarray]:
    """The field and its rows. Raises ConfigError if they cannot take the factor."""
    field, _, element = key.partition("/")
    reason = next((why for pattern, why in _FIXED.items() if re.fullmatch(pattern, field)), None)
    if reason and (hasattr(model, field) or field in batch.MODEL_FIELDS):
        raise refusal(f"randomize.{key}", factor, f"it cannot change: {reason}")
    if field not in batch.MODEL_FIELDS:
        raise ConfigError(
            f"Unknown randomize field {field!r}.{suggestion(field, batch.MODEL_FIELDS)} "
            "Use a float field of MuJoCo's model, such as body_mass or opt.gravity."
        )
    values, lowest = read(model, field), np.min(factor)
    if values.dtype.kind != "f":
        raise refusal(f"randomize.{key}", factor, "only floats can be scaled, and it holds none.")
    if re.fullmatch(_POSITIVE, field) and lowest <= 0:
        raise refusal(
            f"randomize.{key}", factor, "it must not be negative or 0. Use factors above 0."
        )
    if re.fullmatch(_NOT_NEGATIVE, field) and lowest < 0:
        raise refusal(f"randomize.{key}", factor, "it must not be negative. Use factors from 0.")
    rows = _rows_of(model, field, element) if element else np.arange(len(values))
    if field == "geom_size":
        rows = rows[np.isin(model.geom_type[rows], _PRIMITIVES)]  # a mesh has a size of its own
    if not values[rows].any():
        allowed = "the model has nothing there that a factor would change."
        raise refusal(f"randomize.{key}", factor, allowed)
    return field, rows


def _rows_of(model: mujoco.MjModel, field: str, element: str) -> np.ndarray:
    prefix = field.partition("_")[0]
    if prefix not in _KINDS:
        raise ConfigError(f"randomize: {field} has no named elements. Leave /{element} out.")
    kind = mujoco.mju_str2Type(_KINDS[prefix])
    owners = model.dof_jntid if prefix == "dof" else np.arange(len(getattr(model, field)))
    names = [mujoco.mj_id2name(model, kind, owner) for owner in owners]
    if element not in names:
        raise unknown(f"randomize {_KINDS[prefix]}", element, dict.fromkeys(filter(None, names)))
    return np.flatnonzero([name == element for name in names])
