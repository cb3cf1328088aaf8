"""Moving the camera about its usual place, always aimed at the agent."""

import math
from typing import Any

import mujoco
import numpy as np

from ...rendering.look import FREE_CAMERA
from ...rendering.simulation import Simulation
from . import walks
from .walks import cartesian, spherical

_AGENT = 1  # the body whose subtree is the agent
_LEVEL = (0.0, -1.0, 0.0)  # where a mounted camera is thought to stand, for the sake of its angles


class DriftingCamera:
    """A camera that takes a random walk.

    The pose is (azimuth, polar angle, radius, roll), about the world's origin for a fixed camera
    and about the agent for one that follows it. The polar angle is signed, so that a camera
    straight overhead can lean either way. A camera that is mounted on a body only turns.
    """

    def __init__(self, simulation: Simulation, values: dict[str, Any], index: int) -> None:
        self._simulation = simulation
        self._values = values
        self._index = index
        model = simulation.model
        is_fixed = (
            index == FREE_CAMERA or model.cam_mode[index] == mujoco.mjtCamLight.mjCAMLIGHT_FIXED
        )
        self._follows = not is_fixed
        self._is_mounted = (
            is_fixed and index != FREE_CAMERA and model.body_weldid[model.cam_bodyid[index]] != 0
        )
        self._is_upright = values["limit_to_upper_quadrant"] or self._is_mounted
        self._walk = walk = walks.CAMERA.zeros()
        walk["is_mounted"] = self._is_mounted
        walk["is_upright"] = self._is_upright
        walk["roll_push"] = values["roll_std"]
        walk["fastest_roll"] = values["max_roll_vel"]
        if index != FREE_CAMERA:
            self._move = simulation.look.moves_of(model.ncam)[index]
            walk["move"] = self._move.ctypes.data
        self._address = walk.ctypes.data
        self._noise = walks.Noise(walk)
        self._walked: object = None
        self.state: dict[str, Any] = {}

    def reset(self, random: np.random.Generator) -> None:
        model_pose = self._usual()
        values = self._values
        azimuth, _, radius = model_pose["centre"]
        centre = np.array([*model_pose["centre"], 0.0])
        angles = values["horizontal_delta"], values["vertical_delta"]
        low = centre - (*angles, radius * values["max_zoom_in"], values["roll_delta"])
        high = centre + (*angles, radius * values["max_zoom_out"], values["roll_delta"])  # noqa: RUF005
        if values["limit_to_upper_quadrant"] and not self._is_mounted:
            # The published limit is the side y < 0. A camera that starts elsewhere keeps its side.
            side = -math.pi / 2 if abs(azimuth + math.pi / 2) < math.pi / 4 else azimuth
            limits = (side - math.pi / 2, 0.0), (side + math.pi / 2, max(math.pi / 2, centre[1]))
            low[:2] = np.clip(low[:2], *limits)
            high[:2] = np.clip(high[:2], *limits)
        pose = random.uniform(low, high)
        direction = random.standard_normal(3)
        velocity = direction / np.linalg.norm(direction) * random.uniform(0, values["max_vel"])
        self.state = {
            "low": low.tolist(),
            "high": high.tolist(),
            "scale": radius / 4,
            "usual": model_pose,
            "pose": pose.tolist(),
            "velocity": velocity.tolist(),
            "roll_speed": random.uniform(-values["max_roll_vel"], values["max_roll_vel"]),
        }
        self.step(random, 1)

    def step(self, random: np.random.Generator, steps: int) -> None:
        self._follow_state()
        self._noise.draw(random, 4 * steps)
        walks.compiled().step_camera(self._address, steps)

    def show(self) -> None:
        self._follow_state()
        if self._index != FREE_CAMERA:
            walks.compiled().show_camera(self._address, 0)
            return
        x, y, z = cartesian(*self.state["pose"][:3])  # it has no roll
        camera = self._simulation.look.camera(FREE_CAMERA)
        camera.lookat = self.state["usual"]["origin"]
        camera.distance = math.hypot(x, y, z)
        camera.azimuth = math.degrees(math.atan2(-y, -x))
        camera.elevation = math.degrees(math.atan2(-z, math.hypot(x, y)))

    def _follow_state(self) -> None:
        """Copies a new `state`, from a reset or a restore, into the compiled walk.

        The state's moving parts then become views of the walk's memory.
        """
        if self._walked is self.state:
            return
        self._walked = self.state
        state = self.state
        walk = self._walk
        if "usual" not in state:  # a snapshot of format 1
            state["usual"] = self._usual()
        for name, value in (state | state["usual"]).items():
            if name in walks.CAMERA.fields:
                walk[name] = np.ravel(value)
        walk["push"] = self._values["vel_std"] * state["scale"]
        walk["fastest"] = self._values["max_vel"] * state["scale"]
        state |= {name: walk[name][0, ...] for name in ("pose", "velocity", "roll_speed")}

    def _usual(self) -> dict[str, Any]:
        """Returns the camera's place and aim as the model has them, from the pose's origin."""
        if self._index == FREE_CAMERA:
            camera = self._simulation.look.usual_free_camera
            angles = math.radians(camera.azimuth), math.radians(90 - camera.elevation)
            centre = spherical(*(-value for value in cartesian(*angles, camera.distance)))
            return {"centre": centre, "target": (0.0, 0.0, 0.0), "origin": camera.lookat.copy()}
        if self._is_mounted:
            centre = spherical(*_LEVEL)
            frame = self._aimed(0, 1, 0)
            target = np.zeros(3)
        else:
            data = self._simulation.data
            position = data.cam_xpos[self._index]
            agent = data.subtree_com[_AGENT]
            frame = data.cam_xmat[self._index].reshape(3, 3).copy()
            centre = spherical(*(position - agent * self._follows).tolist())
            target = cartesian(*centre) - frame[:, 2] * np.linalg.norm(agent - position)
        tilt = self._aimed(*(target - cartesian(*centre))).T @ frame  # the camera's own roll
        return {"centre": centre, "target": target.tolist(), "frame": frame, "tilt": tilt}

    def _aimed(self, x: float, y: float, z: float) -> np.ndarray:
        return np.reshape(walks.aimed(x, y, z, self._is_upright), (3, 3))
