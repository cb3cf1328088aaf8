"""What differs between MuJoCo's releases, from 3.3.0 on. Each is found out, not looked up."""

import contextlib
import copy
import functools
import re
from collections.abc import Iterator

import mujoco
import numpy as np
from mujoco.introspect import ast_nodes, structs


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
    """After the block, brings what MuJoCo derives from the model's fields up to date.

    With `by_hand`, the geoms' bounds are resized as they must be on the older releases.
    """
    before = {name: getattr(model, name).copy() for name in (*_SHAPES, "body_pos")}
    kept = {name: copy.copy(getattr(model.stat, name)) for name in _STATISTICS}
    yield
    moved = {name: (getattr(model, name) != old).any(axis=1) for name, old in before.items()}
    if by_hand or (not _bounds_follow() and any(moved[name].any() for name in _SHAPES)):
        _follow_by_hand(model, before["geom_size"], moved)
    if moved["body_pos"][model.body_weldid == 0].any():
        model.opt.disableflags |= _NO_MIDPHASE  # its trees of boxes take static bodies as fixed
    mujoco.mj_setConst(model, scratch)
    for name, value in kept.items():
        setattr(model.stat, name, value)


def _follow_by_hand(model: mujoco.MjModel, sizes: np.ndarray, moved: dict[str, np.ndarray]) -> None:
    """A body's tree of boxes cannot follow, so collisions go without those trees."""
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
