"""Noticing that a model's textures, meshes, terrain or visual settings have been changed."""

import zlib
from typing import Any, NamedTuple

import mujoco

from .renderer import texture_faces

_QUALITY = ("shadowsize", "offsamples", "numslices", "numstacks", "numquads")
_DISTANCES = ("haze", "shadowclip", "shadowscale")
_PLANE = mujoco.mjtGeom.mjGEOM_PLANE.value


class Signature(NamedTuple):
    """A fingerprint of the parts of a model that a renderer reads just once."""

    settings: Any  # a change to these takes a new renderer
    terrain: bytes
    textures: list[int]
    meshes: int

    @classmethod
    def of(cls, model: mujoco.MjModel, like: "Signature | None" = None) -> "Signature":
        """Returns a model's signature.

        Reading its textures and meshes takes milliseconds, so with `like`, they are taken from
        that.
        """
        baked = model.geom_size[model.geom_type == _PLANE], model.mat_texid, model.mat_texrepeat
        settings = (
            [getattr(model.vis.quality, name) for name in _QUALITY],
            [getattr(model.vis.map, name) for name in _DISTANCES],
            [array.tobytes() for array in baked],
            model.stat.extent,
        )
        terrain = model.hfield_data.tobytes() + model.hfield_size.tobytes()
        if like is not None:
            return cls(settings, terrain, like.textures, like.meshes)
        meshes = zlib.crc32(model.mesh_normal, zlib.crc32(model.mesh_vert)) if model.nmesh else 0
        return cls(settings, terrain, checksums(model), meshes)


def checksums(model: mujoco.MjModel) -> list[int]:
    return [zlib.crc32(texture_faces(model, index).data) for index in range(model.ntex)]
