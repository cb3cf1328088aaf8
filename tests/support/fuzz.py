"""Generated scenes and poses for the tracer: python tests/support/fuzz.py SEED COUNT

Set NUMBA_BOUNDSCHECK=1. A crash is the failure, so run it in a process of its own.
"""

import contextlib
import sys

import mujoco
import numpy as np

from envpair.envs.rendering.look import Look
from envpair.envs.rendering.renderer import Undrawable
from envpair.envs.rendering.tracer import Tracer

ODD = [np.nan, np.inf, -np.inf, 0.0, 1e30, -1e-30]
KINDS = ["sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh", "hfield", "plane"]


def words(numbers):
    return " ".join(map(str, np.ravel(numbers)))


def ring(sides):
    around, tube = np.meshgrid(*[np.arange(sides) * 2 * np.pi / sides] * 2, indexing="ij")
    out = 0.4 + 0.1 * np.cos(tube)
    vertices = np.stack([out * np.cos(around), out * np.sin(around), 0.1 * np.sin(tube)], -1)
    a = np.arange(sides**2).reshape(sides, sides)
    b, c, d = np.roll(a, -1, 0), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 1)
    return f'vertex="{words(vertices)}" face="{words(np.stack([a, b, c, a, c, d], -1))}"'


def scene(random):
    def place():
        return words(random.choice([0, 0, 0.5, -1, 2], 3))

    geoms = []
    for kind in random.choice(KINDS, random.integers(1, 7)):
        asset = {"mesh": 'mesh="ring"', "hfield": 'hfield="hill"'}.get(kind)
        size = asset or f'size="{words(10.0 ** random.uniform(-2, 0.5, 3))}"'
        look = random.choice(['material="flat"', 'material="cube"', 'rgba="1 0 0 .5"', ""])
        turn = words(random.choice([0, 0, 90, 33], 3))
        geoms.append(
            f'<geom type="{kind}" {size} pos="{place()}" euler="{turn}" {look} '
            'contype="0" conaffinity="0"/>'
        )
    lights = [
        f'<light pos="{place()}" dir="{random.choice(["0 1 0", "1 1 0", "0 0 -1"])}" '
        f'directional="{random.choice(["true", "false"])}"/>'
        for _ in range(random.integers(3))
    ]
    return f"""<mujoco><asset>
      <texture type="skybox" builtin="gradient" width="8" height="8"/>
      <texture name="flat" type="2d" builtin="checker" width="{random.integers(1, 9)}" height="5"/>
      <texture name="cube" type="cube" builtin="checker" width="{random.integers(1, 9)}"/>
      <material name="flat" texture="flat" reflectance=".3"/><material name="cube" texture="cube"/>
      <mesh name="ring" {ring(random.integers(3, 14))} inertia="shell"/>
      <hfield name="hill" nrow="2" ncol="3" size="1 1 .3 .1" elevation="0 1 0 .5 0 1"/></asset>
      <worldbody><camera pos="{place()}" euler="{words(random.choice([0, 60, 90], 3))}"/>
      {"".join(lights + geoms)}</worldbody></mujoco>"""


def scenes(seed, count):
    """Returns how many scenes it has drawn, each in four kinds and with broken poses too."""
    random, drawn = np.random.default_rng(seed), 0
    for _ in range(count):
        model = mujoco.MjModel.from_xml_string(scene(random))
        data, tracer = mujoco.MjData(model), Tracer(model, Look(), model)
        mujoco.mj_forward(model, data)
        arrays = data.geom_xmat, data.geom_xpos, data.cam_xmat, data.cam_xpos, data.light_xdir
        arrays += data.light_xpos, model.geom_size, model.cam_fovy
        arrays = [array for array in arrays if array.size]
        size = tuple(random.choice([1, 3, 17, 64], 2).tolist())
        for kind in ("pixels", "pixels", "gray", "depth", "segmentation", "pixels", "pixels"):
            with contextlib.suppress(Undrawable, mujoco.FatalError):
                assert tracer.draw(data, size, 0, kind).shape[:2] == size
            broken = arrays[random.integers(len(arrays))]
            broken.flat[random.integers(broken.size)] = random.choice(ODD)
        drawn += 1
    return drawn


def stale_frames(seed, count):
    """Moves one geom at a time in generated scenes, and draws each pose with two tracers.

    Returns how many frames of a tracer that has drawn the poses before differ from a new tracer's.
    """
    random = np.random.default_rng(seed)
    differing = 0
    for _ in range(count):
        model = mujoco.MjModel.from_xml_string(stage(random))
        data = mujoco.MjData(model)
        used = Tracer(model, Look(), model)
        for _ in range(8):
            geom = random.integers(1, model.ngeom)
            model.geom_pos[geom] += random.normal(0, 0.1, 3)
            model.geom_rgba[geom, random.integers(4)] = random.choice([0.3, 1])
            mujoco.mj_forward(model, data)
            frames = [
                tracer.draw(data, (61, 83), 0, "pixels")
                for tracer in (used, Tracer(model, Look(), model))
            ]
            differing += not np.array_equal(*frames)
    return differing


def stage(random):
    """Returns a scene of small shapes above a mirror, which a camera and some lights look at."""
    geoms = ['<geom type="plane" size="2 2 .3" material="flat"/>']
    for kind in random.choice(KINDS[:6], 6):
        size = f'size="{words(random.uniform(0.03, 0.25, 3))}"'
        geoms.append(
            f'<geom type="{kind}" pos="{words(random.uniform((-1, -1, -0.1), 1))}" '
            f'euler="{words(random.uniform(0, 90, 3))}" contype="0" conaffinity="0" '
            + ('mesh="ring"/>' if kind == "mesh" else f"{size}/>")
        )
    lights = [
        f'<light pos="{words(random.uniform((-1, -1, 1), (1, 1, 4)))}" '
        f'dir="{words(random.normal(0, 0.4, 2))} -1" '
        f'directional="{random.choice(["true", "false"])}"/>'
        for _ in range(random.integers(3))
    ]
    return f"""<mujoco><visual><quality shadowsize="512"/></visual><asset>
      <texture type="skybox" builtin="gradient" width="8" height="8"/>
      <texture name="flat" type="2d" builtin="checker" width="8" height="8"/>
      <material name="flat" texture="flat" reflectance=".3"/>
      <mesh name="ring" {ring(8)} inertia="shell"/></asset>
      <worldbody><camera pos="0 -4 2" euler="65 0 0"/>{"".join(lights + geoms)}</worldbody>
      </mujoco>"""


if __name__ == "__main__":
    print(scenes(*map(int, sys.argv[1:])))
