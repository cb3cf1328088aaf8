"""Which numbers of a MuJoCo model a key such as "geom_friction/floor" stands for."""

import re
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from ...configs.errors import ConfigError, refusal, suggestion, unknown
from ...configs.randomize import Draw
from ...foreign import mujoco_versions as versions
from . import contacts

_KINDS = {"jnt": "joint", "dof": "joint", "cam": "camera", "mat": "material", "eq": "equality"}
_KINDS |= {
    kind: kind for kind in ("body", "geom", "site", "actuator", "tendon", "light", "pair", "sensor")
}
_UNUSED = "MuJoCo's physics and its OpenGL renderer do not use it."
# Why a field cannot change on a compiled model, by the pattern of its name.
_FIXED = {
    r"(mesh|hfield|skin|flex\w*|bvh|oct)_.*": (
        "MuJoCo builds its collision structures from it when it compiles the model."
    ),
    r".*_(i?quat|axis|dir)": "it must keep a length of 1.",
    r".*(invweight0|_M0|_acc0|_length0|_pos0|_poscom0|_mat0|_dir0)|body_(subtreemass|margin)"
    r"|geom_(rbound|aabb)|dof_length": "MuJoCo derives it from other fields. Scale those.",
    r"opt\.timestep": "it decides the length of a control step, which is fixed at load.",
    r"sensor_noise": "MuJoCo adds no noise to its sensors. Use observation_noise.",
    r"cam_ipd|mat_(metallic|roughness)|light_(intensity|range|bulbradius)": _UNUSED,
}
_POSITIVE = r"body_(mass|inertia)|(geom|site)_size|cam_fovy|opt\.impratio"
_NOT_NEGATIVE = r".*(friction|frictionloss|damping|armature|stiffness|margin|density|viscosity)"
_PRIMITIVES = range(mujoco.mjtGeom.mjGEOM_SPHERE.value, mujoco.mjtGeom.mjGEOM_BOX.value + 1)
_UNCOLOURED = 0.5, 0.5, 0.5, 1.0  # an element with this colour shows its material's
COLOURED = ("geom", "site", "tendon")


def shows_material(model: mujoco.MjModel, kind: str, colours: np.ndarray) -> np.ndarray:
    return (getattr(model, f"{kind}_matid") >= 0) & (colours == _UNCOLOURED).all(axis=1)


def _used_materials(model: mujoco.MjModel, own_colour: bool) -> np.ndarray:
    used = [model.skin_matid, model.flex_matid]
    for kind in COLOURED:
        shown = shows_material(model, kind, getattr(model, f"{kind}_rgba")) | (not own_colour)
        used.append(getattr(model, f"{kind}_matid")[shown])
    return np.isin(np.arange(model.nmat), np.concatenate(used))


def _each_geom(has: Callable[[mujoco.MjModel, int], np.ndarray]) -> Callable[[Any], Any]:
    return lambda model: [has(model, geom).any() for geom in range(model.ngeom)]


def _rubs(model: mujoco.MjModel, geom: int) -> np.ndarray:
    in_pairs = model.pair_dim[contacts.pairs_of(model, geom)] > 1
    return np.append(contacts.rubbing(model, geom), in_pairs)


_OVERRIDE = mujoco.mjtEnableBit.mjENBL_OVERRIDE.value
_NO_GRAVITY = mujoco.mjtDisableBit.mjDSBL_GRAVITY.value
_MAGNETOMETER = mujoco.mjtSensor.mjSENS_MAGNETOMETER.value
_SLIDER_CRANK = mujoco.mjtTrn.mjTRN_SLIDERCRANK.value
# For the fields that MuJoCo reads only at times: for which elements it does, and when.
_READ_WHERE: dict[str, tuple[Callable[[Any], Any], str]] = {
    r"body_(mass|inertia|ipos|gravcomp)": (lambda m: m.body_weldid > 0, "a body that can move"),
    r"geom_friction": (_each_geom(_rubs), "a geom that can have a contact with friction"),
    r"geom_(sol\w+|margin|gap|adhesion|surfacevel)": (
        _each_geom(contacts.partners),
        "a geom that can have a contact",
    ),
    r"geom_size": (lambda m: np.isin(m.geom_type, _PRIMITIVES), "a geom that is no plane or mesh"),
    r"pair_.*|opt\.impratio": (contacts.are_on, "a model whose contacts are on"),
    r"jnt_(range|solref|solimp|margin)": (lambda m: m.jnt_limited, "a limited joint"),
    r"jnt_actfrcrange": (lambda m: m.jnt_actfrclimited, "a joint whose force is limited"),
    r"dof_sol(ref|imp)": (lambda m: m.dof_frictionloss > 0, "a joint with friction loss"),
    r"tendon_(range|margin|sol\w+_lim)": (lambda m: m.tendon_limited, "a limited tendon"),
    r"tendon_sol\w+_fri": (lambda m: m.tendon_frictionloss > 0, "a tendon with friction loss"),
    r"tendon_lengthspring": (lambda m: m.tendon_stiffness > 0, "a tendon with a stiffness"),
    r"qpos_spring": (lambda m: m.jnt_stiffness.any(), "a joint with a stiffness"),
    r"actuator_ctrlrange": (lambda m: m.actuator_ctrllimited, "a limited control"),
    r"actuator_forcerange": (lambda m: m.actuator_forcelimited, "a limited force"),
    r"actuator_actrange": (lambda m: m.actuator_actlimited, "a limited activation"),
    r"actuator_dynprm": (lambda m: m.actuator_dyntype > 0, "an actuator with dynamics"),
    r"actuator_biasprm": (lambda m: m.actuator_biastype > 0, "an actuator with a bias"),
    r"actuator_cranklength": (lambda m: m.actuator_trntype == _SLIDER_CRANK, "a slider-crank"),
    r"opt\.o_.*": (lambda m: m.opt.enableflags & _OVERRIDE, "a model with the flag override"),
    r"opt\.gravity": (
        lambda m: not m.opt.disableflags & _NO_GRAVITY,
        "a model whose gravity is on",
    ),
    r"opt\.wind": (
        lambda m: m.opt.density or m.opt.viscosity,
        "a medium with density or viscosity",
    ),
    r"opt\.magnetic": (lambda m: _MAGNETOMETER in m.sensor_type, "a model with a magnetometer"),
    r"mat_rgba": (lambda m: _used_materials(m, True), "a material whose colour shows on a geom"),
    r"mat_.*": (lambda m: _used_materials(m, False), "a material that is in use"),
    r"light_.*": (lambda m: m.light_active, "an active light"),
}


def read(model: mujoco.MjModel, field: str) -> np.ndarray:
    """Returns a copy of a field, with a row for each element. An option is one element."""
    if field.startswith("opt."):
        return np.array([getattr(model.opt, field.removeprefix("opt."))])
    return np.array(getattr(model, field))


def write(model: mujoco.MjModel, field: str, rows: np.ndarray) -> None:
    if field.startswith("opt."):
        setattr(model.opt, field.removeprefix("opt."), rows[0])
    else:
        getattr(model, field)[:] = rows


def locate(model: mujoco.MjModel, key: str, value: object) -> tuple[str, np.ndarray]:
    """Returns a key's field and its rows.

    Raises ConfigError if the value cannot take effect there.
    """
    field, _, element = key.partition("/")
    draw = Draw.of(value)

    def refuse(reason: str) -> ConfigError:
        return refusal(f"randomize.{key}", value, reason)

    reason = next((why for pattern, why in _FIXED.items() if re.fullmatch(pattern, field)), None)
    is_known = field in versions.MODEL_FIELDS
    if reason and (is_known or hasattr(model, field)) and not (draw.raw and is_known):
        raise refuse(f"it cannot change: {reason}")
    if not is_known:
        raise ConfigError(
            f"Unknown randomize field {field!r}.{suggestion(field, versions.MODEL_FIELDS)} "
            "Use a float field of MuJoCo's model, such as body_mass or opt.gravity."
        )
    values = read(model, field)
    if values.dtype.kind != "f":
        raise refuse("only floats can be scaled, and it holds none.")
    rows = _rows_of(model, field, element) if element else np.arange(len(values))
    if field == "geom_size":
        rows = rows[np.isin(model.geom_type[rows], _PRIMITIVES)]  # a mesh has a size of its own
    if field in ("body_ipos", "jnt_pos"):
        _check_not_simple(model, rows if field == "body_ipos" else model.jnt_bodyid[rows], refuse)
    components = components_of(field, values, draw)
    if draw.low.ndim and (draw.per != "component" or draw.low.shape != components):
        raise refuse(f"give one range, or with per='component' bounds of the shape {components}.")
    live = rows if draw.raw else _live(model, field, rows, refuse)
    if not len(live) or (draw.operation == "scale" and not values[live].any()):
        raise refuse(
            "the model has nothing there that a factor would change. To shift a value from 0, use "
            '{"range": [low, high], "operation": "add"}.'
        )
    present = values[live]
    if field.endswith("_size"):
        present = present[present > 0]
    lowest = np.min(draw.low) + (present.min() if draw.operation == "add" and present.size else 0)
    if re.fullmatch(_POSITIVE, field) and lowest <= 0:
        raise refuse("it must not be negative or 0. Use a range that keeps it above 0.")
    if re.fullmatch(_NOT_NEGATIVE, field) and lowest < 0:
        raise refuse("it must not be negative. Use a range that keeps it from 0 up.")
    return field, rows


def _check_not_simple(
    model: mujoco.MjModel, bodies: np.ndarray, refuse: Callable[[str], ConfigError]
) -> None:
    """Refuses to move the centre or the pivot of a body that MuJoCo has compiled as "simple".

    Such a body's mass matrix is stored as a diagonal, which would no longer be right.
    """
    turning = model.jnt_bodyid[model.jnt_type != mujoco.mjtJoint.mjJNT_SLIDE.value]
    for body in np.intersect1d(bodies, turning):
        if model.body_simple[body]:
            raise refuse(
                f"MuJoCo has compiled the body {model.body(body).name!r} to turn about its centre "
                "of mass, with no room for another. Name other bodies, or give it an <inertial> "
                "with a small offset in the model's XML."
            )


def components_of(field: str, values: np.ndarray, draw: Draw) -> tuple[int, ...]:
    """Returns the shape of what changes in one element. A tint leaves the alpha alone."""
    return (3,) if field.endswith("_rgba") and not draw.raw else values.shape[1:]


def _live(
    model: mujoco.MjModel, field: str, rows: np.ndarray, refuse: Callable[[str], ConfigError]
) -> np.ndarray:
    """Returns those of a field's rows that have any effect in MuJoCo."""
    for pattern, (where, case) in _READ_WHERE.items():
        if re.fullmatch(pattern, field):
            is_read = np.broadcast_to(np.array(where(model), bool), len(read(model, field)))
            if not is_read[rows].any():
                raise refuse(
                    f"it would have no effect here, as MuJoCo reads it only for {case}. Name such "
                    "an element, or leave the key out."
                )
            return rows[is_read[rows]]
    return rows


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
