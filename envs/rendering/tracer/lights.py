"""OpenGL's fixed-function lighting of a point, in MuJoCo's passes.

Pass 0 has the glow and the lights that cast no shadow. Each other light is a pass of its own.
"""

from ....foreign.mujoco_versions import DIRECTIONAL
from ...compiled import inline, jit
from ...compiled.lanes import Vector, floats, maximum, minimum, set_lanes, sqrt, vector, where
from ...compiled.vectors import dot, normalized, power, spread
from .scene import kind_of_light
from .structures import Eye, Geom, Shape, World

_FAINT = 7.0  # a highlight below e to the minus this is left out
_GLOW_IN_THE_DARK = 0.3  # OpenGL's, in a scene with no light


@jit
def pass_count(world: World, eye: Eye, shape: Shape) -> int:
    """Returns a shape's number of passes: just 1 if it is reflected or transparent."""
    if eye.mirrored or shape.transparent:
        return 1
    return 1 + world.light_count - world.unshadowed


@jit
def pass_colour(
    world: World, eye: Eye, shape: Shape, number: int, point: Vector, normal: Vector
) -> Vector:
    """Returns what one pass adds to a point's colour, unless the point lies in its shadow."""
    geom = shape.geom
    colour = spread(geom.rgba)
    if eye.mirrored:
        colour *= world.shapes[world.mirror].geom.reflectance
    if number:
        first = world.unshadowed + number - 1
        end = first + 1
        total = vector(0.0, 0.0, 0.0)
    else:
        first = 0
        end = world.light_count + 1 - pass_count(world, eye, shape)
        total = colour * (geom.emission + (0.0 if world.light_count else _GLOW_IN_THE_DARK))
    to_eye = normalized(eye.position - point)
    for i in range(first, end):
        total += _light(world, i, geom, colour, point, normal, to_eye)
    return minimum(total, 1.0)


@inline
def _light(
    world: World, i: int, geom: Geom, colour: Vector, point: Vector, normal: Vector, to_eye: Vector
) -> Vector:
    light = world.scene.lights[world.lights[i]]
    to_light = -spread(light.dir)
    strength = floats(1.0)
    if kind_of_light(light) != DIRECTIONAL:
        offset = spread(light.pos) - point
        distance = sqrt(dot(offset, offset))
        axis = to_light
        to_light = offset * (1.0 / distance)
        fading = light.attenuation[1] + light.attenuation[2] * distance
        strength = 1.0 / (light.attenuation[0] + fading * distance)
        if light.cutoff < 180:
            cosine = dot(axis, to_light)
            inside = cosine >= world.spot_cosines[i]
            if not set_lanes(inside):
                return vector(0.0, 0.0, 0.0)
            strength = where(inside, strength * power(cosine, light.exponent), 0.0)
    facing = dot(normal, to_light)
    result = colour * (spread(light.ambient) + spread(light.diffuse) * maximum(facing, 0.0))
    if geom.specular > 0 and light.specular[0] + light.specular[1] + light.specular[2] > 0:
        halfway = to_light + to_eye
        exponent = 128 * geom.shininess
        along = dot(normal, halfway)
        squared = dot(halfway, halfway) * dot(normal, normal)
        if set_lanes(exponent * (squared - along * along) < 2 * _FAINT * squared):
            highlight = geom.specular * power(minimum(along / sqrt(squared), 1.0), exponent)
            result += spread(light.specular) * where(facing > 0.0, highlight, 0.0)
    return result * strength
