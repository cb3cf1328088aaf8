"""Reading MuJoCo's scene into shapes, lights and eyes, once for each frame."""

import math
from typing import Any

import mujoco
from numba import float32, int32

from ....foreign import mujoco_versions as versions
from ....foreign.mujoco_versions import DIRECTIONAL, SPOT
from ...compiled import jit
from ...compiled.lanes import (
    lane,
    maximum,
    minimum,
    vector,
    where,
)
from ...compiled.structs import address_of, at
from ...compiled.vectors import cross, dot, first_lane, normalized, rotated, spread, write
from .meshes import fit
from .overlays import update_scene
from .projection import eye_count, project
from .structures import (
    BOX,
    CAPSULE,
    CYLINDER,
    ELLIPSOID,
    FACETS,
    HFIELD,
    HULL,
    MAX_LIGHTS,
    MESH,
    PLANE,
    SDF,
    SKIN,
    SPHERE,
    TEXTURE,
    TEXTURE_ALPHA,
    WIDE_SPOT,
    Eye,
    Geom,
    Shape,
    View,
    World,
)

_DECOR = mujoco.mjtCatBit.mjCAT_DECOR.value
_PLANE_CELLS = mujoco.mjMAXPLANEGRID
_OPAQUE = 0.995  # the least alpha

texturing = jit(versions.texturing)
casts_shadow = jit(versions.casts_shadow)
kind_of_light = jit(versions.kind_of_light)


@jit
def prepare(world: World, view: View) -> None:
    """Makes MuJoCo's scene for a view, and fills in the world's part for this frame."""
    scene = world.scene
    world.undrawable = 0
    update_scene(world, view)
    _read_camera(world.eyes, scene.camera, view)
    _read_lights(world)
    world.floor = world.mirror = world.horizon = -1
    last_flat = at(0, TEXTURE)
    for i in range(scene.ngeom):
        geom = scene.geoms[i]
        shape = world.shapes[i]
        world.undrawable = world.undrawable or _obstacle(world, geom)
        if world.undrawable:
            return
        _read_geom(world, geom, shape)
        if shape.transparent and address_of(shape.texture) and shape.texture.has_alpha:
            world.undrawable = TEXTURE_ALPHA
        is_mapped = shape.kind == MESH and address_of(shape.triangles.texcoords) != 0
        if is_mapped and address_of(shape.texture) and shape.texture.is_cube:
            # OpenGL shows no cube there, but whichever flat texture it has last used, if any.
            shape.texture = last_flat
        elif address_of(shape.texture) and not shape.texture.is_cube:
            last_flat = shape.texture
        reflects = geom.type in (PLANE, BOX) and geom.reflectance > 0 and not shape.transparent
        if reflects and world.mirror < 0:
            world.mirror = i
        if geom.type == PLANE and world.floor < 0:
            world.floor = i
        if geom.type == PLANE and geom.size[0] == geom.size[1] == 0 and world.horizon < 0:
            world.horizon = i
    _sort(world)
    _list_casters(world)
    if world.mirror >= 0 and not _reflect(world.eyes, world.shapes[world.mirror], world.eyes[1]):
        world.mirror = -1
    for i in range(scene.ngeom):
        for side in range(eye_count(world)):
            project(world.eyes[side], world.shapes[i], view)


@jit
def _obstacle(world: World, geom: Geom) -> int:
    """Returns the code of the reason why the tracer cannot draw a geom, or 0."""
    if geom.type > SDF and geom.type != SKIN:
        return geom.type
    if geom.type in (HFIELD, MESH, SDF) and geom.dataid < 0:
        return geom.type
    if geom.type in (MESH, SDF) and geom.dataid % 2:
        return HULL
    return FACETS if world.faceted and SPHERE <= geom.type <= CYLINDER else 0


@jit
def _read_camera(eye: Eye, stereo: Any, view: View) -> None:
    """Reads the scene's camera into `eye`.

    MuJoCo describes a left and a right eye, and draws from between them.
    """
    left = stereo[0]
    other = stereo[1]
    eye.position = 0.5 * (spread(left.pos) + spread(other.pos))
    eye.forward = normalized(spread(left.forward))
    eye.right = normalized(cross(eye.forward, spread(left.up)))
    eye.up = cross(eye.right, eye.forward)
    eye.near = left.frustum_near
    eye.far = left.frustum_far
    eye.orthographic = left.orthographic
    eye.mirrored = False
    height = left.frustum_top - left.frustum_bottom
    half_width = left.frustum_width or 0.5 * height * view.width / view.height
    scale = 1.0 if left.orthographic else 1 / left.frustum_near
    eye.left = (0.5 * (left.frustum_center + other.frustum_center) - half_width) * scale
    eye.bottom = left.frustum_bottom * scale
    eye.pixel_width = 2 * half_width / view.width * scale
    eye.pixel_height = height / view.height * scale


@jit
def _reflect(eye: Eye, mirror: Shape, image: Any) -> bool:
    """Makes `image` the eye's image in the mirror. Returns whether the eye sees the mirror."""
    normal = rotated(mirror.geom.mat, vector(0.0, 0.0, 1.0))
    height = dot(eye.position - spread(mirror.geom.pos), normal) - mirror.half[2]
    image.position = eye.position - 2.0 * height * normal
    image.forward = eye.forward - 2.0 * dot(eye.forward, normal) * normal
    image.right = eye.right - 2.0 * dot(eye.right, normal) * normal
    image.up = eye.up - 2.0 * dot(eye.up, normal) * normal
    image.left = eye.left
    image.bottom = eye.bottom
    image.near = eye.near
    image.far = eye.far
    image.pixel_width = eye.pixel_width
    image.pixel_height = eye.pixel_height
    image.orthographic = eye.orthographic
    image.mirrored = True
    return lane(height, 0) >= 0


@jit
def _read_lights(world: World) -> None:
    """Reads the scene's lights. OpenGL has no point or image lights, and at most eight others."""
    count = 0
    for shadowing in range(2):
        world.unshadowed = count
        usable = 0
        for i in range(world.scene.nlight):
            light = world.scene.lights[i]
            if kind_of_light(light) not in (SPOT, DIRECTIONAL) or usable == MAX_LIGHTS:
                continue
            if kind_of_light(light) == SPOT and light.cutoff > 90:
                world.undrawable = WIDE_SPOT
            usable += 1
            if (light.castshadow != 0 and world.shadows != 0) == shadowing:
                _add_light(world, count, i)
                count += 1
    world.light_count = count


@jit
def _add_light(world: World, place: int, index: int) -> None:
    """Puts the scene's light `index` at a place in the world's tables of lights."""
    light = world.scene.lights[index]
    axis = normalized(spread(light.dir))
    write(light.dir, axis)
    world.lights[place] = index
    world.spot_cosines[place] = math.cos(math.radians(light.cutoff))
    mapped_angle = min(light.cutoff * world.shadow_scale, 80.0)
    world.shadow_slopes[place] = math.tan(math.radians(mapped_angle))
    side = cross(axis, vector(1.0, 0.0, 0.0))
    fallback = cross(axis, vector(0.0, 1.0, 0.0))
    side = normalized(where(dot(side, side) > 0.01, side, fallback))
    for i, value in enumerate(first_lane(side) + first_lane(cross(axis, side))):
        world.shadow_axes[6 * place + i] = value


@jit
def _read_geom(world: World, geom: Geom, shape: Shape) -> None:
    shape.geom = geom
    shape.kind = ELLIPSOID if geom.type == SPHERE else geom.type
    texture = int32(-1)
    across = float32(0)
    along = float32(0)
    uniform = False
    if geom.matid >= 0:
        texture, across, along, uniform = texturing(geom, world.materials)
    shape.texture = world.textures[texture] if texture >= 0 else at(0, TEXTURE)
    shape.repeats[0] = across
    shape.repeats[1] = along
    shape.uniform = uniform
    centre = vector(0.0, 0.0, 0.0)
    half = spread(geom.size)
    if geom.type == PLANE:
        half = vector(_plane_side(world, shape, 0), _plane_side(world, shape, 1), 0.0)
    elif geom.type == CAPSULE:
        half = vector(half.x, half.y, half.z + half.x)
    elif geom.type in (HFIELD, MESH, SDF, SKIN):
        shape.kind = MESH
        shape.triangles = _triangles_of(world, geom)
        low = spread(shape.triangles.low)
        high = spread(shape.triangles.high)
        centre = 0.5 * (high + low)
        half = 0.5 * (high - low)
    write(shape.centre, centre)
    write(shape.half, half)
    write(shape.middle, spread(geom.pos) + rotated(geom.mat, centre))
    shape.radius = math.sqrt(lane(dot(half, half), 0))
    if shape.kind in (CAPSULE, ELLIPSOID):
        shape.radius = max(shape.half[0], shape.half[1], shape.half[2])
    offset = world.eyes.position - spread(geom.pos)
    upwards = rotated(geom.mat, vector(0.0, 0.0, 1.0))
    height = lane(dot(offset, upwards), 0)
    behind = geom.type == PLANE and height < 0
    shape.alpha = geom.rgba[3] * (0.3 if behind else 1.0)
    shape.transparent = geom.rgba[3] < _OPAQUE or behind
    shape.distance = math.sqrt(lane(dot(offset, offset), 0)) - (geom.modelrbound or shape.radius)
    if geom.type == PLANE:
        shape.distance = 1e10


@jit
def _plane_side(world: World, shape: Shape, axis: int) -> float:
    """Returns half a plane's side, and stores the side of the cells that OpenGL draws it in."""
    geom = shape.geom
    far = world.eyes.far
    if geom.size[axis] > 0:
        shape.cell[axis] = 2 * max(geom.size[2], geom.size[axis] / (_PLANE_CELLS - 2))
        return geom.size[axis]
    repeats = shape.repeats[axis]
    margin = 2 / repeats if repeats > 0 else 2.1 * far / (_PLANE_CELLS - 2)
    shape.cell[axis] = (2.1 * far + 2 * margin) / _PLANE_CELLS
    return shape.cell[axis] * _PLANE_CELLS / 2


@jit
def _triangles_of(world: World, geom: Geom) -> Any:
    if geom.type == HFIELD:
        return world.height_fields[geom.dataid]
    if geom.type != SKIN:
        return world.meshes[geom.dataid // 2]  # the odd numbers are convex hulls
    for i in range(9):  # a skin's vertices are in the world's frame
        geom.pos[i % 3] = 0.0
        geom.mat[i] = i % 4 == 0
    fit(world.skins[geom.objid])
    return world.skins[geom.objid]


@jit
def _sort(world: World) -> None:
    """Puts the opaque shapes into `world.order`, and then the transparent ones, nearest first."""
    shapes = world.shapes
    order = world.order
    count = 0
    for transparent in range(2):
        world.opaque = count
        for i in range(world.scene.ngeom):
            if shapes[i].transparent == transparent:
                place = count
                count += 1
                while (
                    transparent
                    and place > world.opaque
                    and shapes[order[place - 1]].distance > shapes[i].distance
                ):
                    order[place] = order[place - 1]
                    place -= 1
                order[place] = i


@jit
def _list_casters(world: World) -> None:
    """Lists the shapes that cast shadows, and finds a sphere around those that are no planes."""
    low = vector(1e18, 1e18, 1e18)
    high = vector(-1e18, -1e18, -1e18)
    count = 0
    for planes in (True, False):
        world.plane_casters = count
        for i in range(world.scene.ngeom):
            shape = world.shapes[i]
            casts = casts_shadow(shape.geom) and shape.geom.category != _DECOR
            if casts and (shape.kind == PLANE) == planes:
                world.casters[count] = i
                count += 1
                if not planes:
                    low = minimum(spread(shape.middle) - shape.radius, low)
                    high = maximum(spread(shape.middle) + shape.radius, high)
    world.caster_count = count
    write(world.caster_middle, 0.5 * (low + high))
    world.caster_radius = 0.5 * math.sqrt(lane(dot(high - low, high - low), 0))
