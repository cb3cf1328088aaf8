"""Which geoms can touch, and how one geom's friction is made to reach its contacts."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import mujoco
import numpy as np

# What a contact takes from its two geoms.
PARAMETERS = ("geom_condim", "geom_friction", "geom_solref", "geom_solimp")
FIELDS = (*PARAMETERS, "geom_priority")

_MIXING = ("fricmix", "solmix")  # the options for that, where MuJoCo has them
_TWO_BALLS = """<mujoco><size memory="64K"/><worldbody><geom size="1"/>
<body pos="0 0 1"><freejoint/><geom size="1"/></body></worldbody></mujoco>"""


class Way(NamedTuple):
    """How to change the friction of one geom's contacts, which take the larger of two frictions.

    Attributes:
        along: The other geoms whose friction changes by the same draw.
        like: If set, the geom gets the highest priority instead, so that its own friction counts.
            All its contacts then have the settings of its contact with this geom.
    """

    along: np.ndarray
    like: int | None = None


def are_on(model: mujoco.MjModel) -> bool:
    off = mujoco.mjtDisableBit.mjDSBL_CONTACT.value | mujoco.mjtDisableBit.mjDSBL_CONSTRAINT.value
    return not model.opt.disableflags & off


def partners(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """Returns a mask of the geoms that MuJoCo's filters let `geom` touch."""
    fits = model.geom_contype[geom] & model.geom_conaffinity
    fits |= model.geom_contype & model.geom_conaffinity[geom]
    welds = model.body_weldid[model.geom_bodyid]
    parents = model.body_weldid[model.body_parentid[welds]]
    is_parent_or_child = (parents == welds[geom]) | (welds == parents[geom])
    related = is_parent_or_child & (welds * welds[geom] > 0)  # the world is related to none
    related &= not model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_FILTERPARENT.value
    return (fits != 0) & (welds != welds[geom]) & ~related & are_on(model)


def rubbing(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """Returns a mask of the geoms whose contacts with `geom` have friction."""
    ours = model.geom_priority[geom]
    dimensions = model.geom_condim
    mixed = np.maximum(dimensions, dimensions[geom])
    mixed = np.where(model.geom_priority > ours, dimensions, mixed)
    mixed = np.where(model.geom_priority < ours, dimensions[geom], mixed)
    has_friction = mixed > 1  # a contact of one dimension only pushes along its normal
    return partners(model, geom) & has_friction


def pairs_of(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """Returns the explicit pairs that `geom` is in, which have a friction of their own."""
    return np.flatnonzero(((model.pair_geom1 == geom) | (model.pair_geom2 == geom)) & are_on(model))


def way_for(model: mujoco.MjModel, geom: int) -> Way:
    """Chooses how a geom's friction is to reach its contacts.

    A contact takes the larger friction of its two geoms, so changing one alone may do nothing. This
    picks a way that leaves all other contacts as they are, if there is one. Otherwise it picks one
    that is exact for the contacts with the ground.
    """
    rivals = np.flatnonzero(
        rubbing(model, geom) & (model.geom_priority >= model.geom_priority[geom])
    )
    if all(rubbing(model, rival).sum() == 1 for rival in rivals):
        return Way(rivals)
    fields = {name: getattr(model, name) for name in FIELDS}
    everyone = np.flatnonzero(partners(model, geom))
    contacts = {repr(contact_of(model, fields, geom, partner)) for partner in everyone}
    is_static = model.body_weldid[model.geom_bodyid] == 0
    if len(contacts) > 1 and is_static[geom]:
        return Way(rivals)
    return Way(rivals[:0], like=max(rivals.tolist(), key=lambda rival: is_static[rival]))


def contact_of(
    model: mujoco.MjModel, fields: Mapping[str, np.ndarray], geom: int, partner: int
) -> dict[str, list[float]]:
    """Returns the parameters of a contact between two geoms, as a geom would hold them."""
    of_both = {name: fields[name][[geom, partner]] for name in FIELDS}
    if hasattr(model, "geom_solmix"):
        of_both["geom_solmix"] = model.geom_solmix[[geom, partner]]
    balls, data = _two_balls()
    for name, values in of_both.items():
        getattr(balls, name)[:] = values
    for name in filter(functools.partial(hasattr, model.opt), _MIXING):
        setattr(balls.opt, name, getattr(model.opt, name))
    mujoco.mj_fwdPosition(balls, data)
    contact = data.contact[0]
    parameters = contact.dim, contact.friction[[0, 2, 3]], contact.solref, contact.solimp
    return {name: np.array(value).tolist() for name, value in zip(PARAMETERS, parameters)}


def _two_balls() -> tuple[mujoco.MjModel, mujoco.MjData]:
    """Returns a model of two touching balls, to ask MuJoCo how it mixes contact parameters.

    Its rule for that differs between versions.
    """
    model = mujoco.MjModel.from_xml_string(_TWO_BALLS)
    return model, mujoco.MjData(model)
