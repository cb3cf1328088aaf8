"""Differences between MuJoCo's releases from 3.3.0 on, each found by a probe."""

import contextlib
import copy
import ctypes
import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from mujoco.introspect import ast_nodes, structs

_FOLDER = Path(mujoco.__file__).parent
LIBRARY = ctypes.CDLL(
    str(next(path for name in ("libmujoco.*", "mujoco.dll") for path in _FOLDER.glob(name)))
)


def _members(struct: str, is_array: bool) -> list[str]:
    fields = structs.STRUCTS[struct].fields
    return [f.name for f in fields if isinstance(f.type, ast_nodes.PointerType) == is_array]


_ASSETS = r"(mesh|tex|skin|oct|hfield|buffer|text_|names$|paths|bvh_(?!aabb)|qpos0_)"
# What a task or a user may change in a model. Its assets are too large, and left out.
MODEL_FIELDS = frozenset(
    [name for name in _members("mjModel", True) if not re.match(_ASSETS, name)]
    + [f"opt.{name}" for name in _members("mjOption", False)]
)

_IN_ARENA = r"(contact|efc|island|map_|dof_island|tree_island|tendon_efc|iefc|ifrc|iacc|iM|iLD|efm)"
_ADDRESSES = r"(buffer|arena|plugin$|plugin_data|threadpool)"
# The arrays of an mjData that have a fixed place and size.
DATA_FIELDS = frozenset(
    {name for name in _members("mjData", True) if not re.match(f"{_IN_ARENA}|{_ADDRESSES}", name)}
    | {"energy", "solver_fwdinv", "solver_niter", "solver_nnz"}
)

_STATISTICS = ("extent", "center", "meansize")  # they set the cameras' ranges, and must stay
_SHAPES = ("geom_size", "geom_pos", "body_ipos")
_NO_MIDPHASE = mujoco.mjtDisableBit.mjDSBL_MIDPHASE.value


@contextlib.contextmanager
def editing(model: mujoco.MjModel, scratch: mujoco.MjData, by_hand: bool = False) -> Iterator[None]:
    """Recomputes what MuJoCo derives from the model's fields, after the block has edited them.

    With `by_hand`, it resizes the geoms' bounds itself, as it must on older releases.
    """
    before = {name: getattr(model, name).copy() for name in (*_SHAPES, "body_pos")}
    kept = {name: copy.copy(getattr(model.stat, name)) for name in _STATISTICS}
    yield
    moved = {name: (getattr(model, name) != old).any(axis=1) for name, old in before.items()}
    if by_hand or (not _bounds_follow() and any(moved[name].any() for name in _SHAPES)):
        _follow_by_hand(model, before["geom_size"], moved)
    if moved["body_pos"][model.body_weldid == 0].any():
        model.opt.disableflags |= _NO_MIDPHASE  # its trees of boxes take static bodies as fixed
    _set_constants(model, scratch)
    for name, value in kept.items():
        setattr(model.stat, name, value)


def _set_constants(model: mujoco.MjModel, scratch: mujoco.MjData) -> None:
    """Calls `mj_setConst`, even for a "simple" body whose centre has moved, which it refuses.

    A simple body that only slides still has a diagonal mass matrix, so its mark is hidden for the
    call.
    """
    simple = model.body_simple.copy()
    moved = (simple > 0) & model.body_ipos.any(axis=1)
    model.body_simple[moved] = 0
    model.body_sameframe[moved] = 0
    mujoco.mj_setConst(model, scratch)


def _follow_by_hand(model: mujoco.MjModel, sizes: np.ndarray, moved: dict[str, np.ndarray]) -> None:
    """Updates the geoms' bounds, on the older releases of MuJoCo that do not.

    A body's tree of bounding boxes cannot be updated, so collisions then go without those trees.
    """
    ratio = np.divide(model.geom_size, sizes, out=np.zeros(sizes.shape), where=sizes > 0).max(
        axis=1
    )
    ratio = np.where(moved["geom_size"], ratio, 1.0)
    model.geom_rbound *= ratio
    model.geom_aabb *= ratio[:, None]
    model.opt.disableflags |= _NO_MIDPHASE
    model.geom_sameframe[moved["geom_pos"] | moved["body_ipos"][model.geom_bodyid]] = 0
    model.site_sameframe[moved["body_ipos"][model.site_bodyid]] = 0
    model.body_sameframe[moved["body_ipos"]] = 0


@functools.cache
def _bounds_follow() -> bool:
    model = mujoco.MjModel.from_xml_string(
        "<mujoco><worldbody><geom size='1'/></worldbody></mujoco>"
    )
    model.geom_size[0, 0] = 2
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model.geom_rbound[0] == 2


def error_trap() -> tuple[int, int, int, int]:
    """Returns the `threads.TRAP` with which one thread can catch MuJoCo's errors."""

    def address(name: str) -> int:
        return ctypes.cast(getattr(LIBRARY, name), ctypes.c_void_p).value or 0

    if hasattr(LIBRARY, "_mjPRIVATE_setTlsLogHandler"):  # for all messages: level, topic and text
        handlers = map(address, ("_mjPRIVATE_setTlsLogHandler", "_mjPRIVATE_getGlobalLogHandler"))
        return *handlers, 8, mujoco.mjtLogLevel.mjLOG_ERROR.value
    return address("_mjPRIVATE__set_tls_error_fn"), 0, 0, 0


# What the tracer reads of a scene. It compiles the functions.

_GEOM, _LIGHT = (set(_members(name, False)) for name in ("mjvGeom", "mjvLight"))
_ROLES = mujoco.mjtTextureRole.mjNTEXROLE.value
_RGB = mujoco.mjtTextureRole.mjTEXROLE_RGB.value
SPOT, DIRECTIONAL = 0, 1  # the kinds of light that OpenGL has

if "texid" in _GEOM:

    def texturing(geom: Any, materials: Any) -> Any:
        """Returns a geom's texture, its two repeats, and whether they count in metres."""
        return geom.texid, geom.texrepeat[0], geom.texrepeat[1], geom.texuniform != 0

else:

    def texturing(geom: Any, materials: Any) -> Any:
        i = geom.matid
        repeats = materials.texrepeat[2 * i], materials.texrepeat[2 * i + 1]
        return (
            materials.texid[_ROLES * i + _RGB],
            repeats[0],
            repeats[1],
            materials.texuniform[i] != 0,
        )


casts_shadow: Any = (lambda geom: geom.castshadow != 0) if "castshadow" in _GEOM else lambda _: True
kind_of_light: Any = (lambda x: x.type) if "type" in _LIGHT else lambda x: x.directional


def has_odd_lens(model: mujoco.MjModel, camera: int) -> bool:
    fisheye = getattr(getattr(mujoco, "mjtProjection", None), "mjPROJ_FISHEYE", None)
    if fisheye is not None and model.cam_projection[camera] == fisheye.value:
        return True
    return hasattr(model, "cam_distortion") and bool(model.cam_distortion[camera].any())


def is_srgb(model: mujoco.MjModel, texture: int) -> bool:
    if not hasattr(model, "tex_colorspace"):
        return False
    return model.tex_colorspace[texture] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB.value


def context_chooser() -> Any:
    """Returns the module that `mujoco.Renderer` gets its GL context from, if it is loaded."""
    homes = "mujoco.rendering.classic.gl_context", "mujoco.gl_context"
    return next(filter(None, map(sys.modules.get, homes)), None)
