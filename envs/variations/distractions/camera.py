"""Moving the camera about its usual place, always aimed at the agent."""

import math
from typing import Any

import mujoco
import numpy as np

from ...rendering.look import FREE_CAMERA
from ...rendering.simulation import Simulation

Point = tuple[float, float, float]

_AGENT = 1  # the body whose subtree is the agent
_LEVEL = (0.0, -1.0, 0.0)  # where a mounted camera is thought to stand, for the sake of its angles


class DriftingCamera:
    """The pose is (azimuth, polar angle, radius, roll), about the world's origin for a fixed camera
    and about the agent for one that follows it. The polar angle is signed, so that a camera
    straight overhead can lean either way. A camera that is mounted on a body only turns.
    """

    def __init__(self, simulation: Simulation, values: dict[str, Any], index: int) -> None:
        self._simulation, self._values, self._index = simulation, values, index
        model = simulation.model
        is_fixed = (
            index == FREE_CAMERA or model.cam_mode[index] == mujoco.mjtCamLight.mjCAMLIGHT_FIXED
        )
        self._follows = not is_fixed
        self._is_mounted = (
            is_fixed and index != FREE_CAMERA and model.body_weldid[model.cam_bodyid[index]] != 0
        )
        if index != FREE_CAMERA:
            self._move = simulation.look.moves_of(model.ncam)[index]
        self.state: dict[str, Any] = {}

    def reset(self, random: np.random.Generator) -> None:
        usual, values = self._usual(), self._values
        azimuth, _, radius = usual["centre"]
        centre = np.array([*usual["centre"], 0.0])
        angles = values["horizontal_delta"], values["vertical_delta"]
        low = centre - (*angles, radius * values["max_zoom_in"], values["roll_delta"])
        high = centre + (*angles, radius * values["max_zoom_out"], values["roll_delta"])  # noqa: RUF005
        if values["limit_to_upper_quadrant"] and not self._is_mounted:
            # The published limit is the side y < 0. A camera that starts elsewhere keeps its side.
            side = -math.pi / 2 if abs(azimuth + math.pi / 2) < math.pi / 4 else azimuth
            limits = (side - math.pi / 2, 0.0), (side + math.pi / 2, max(math.pi / 2, centre[1]))
            low[:2], high[:2] = np.clip(low[:2], *limits), np.clip(high[:2], *limits)
        pose, direction = random.uniform(low, high), random.standard_normal(3)
        velocity = direction / np.linalg.norm(direction) * random.uniform(0, values["max_vel"])
        self.state = {
            "low": low.tolist(),
            "high": high.tolist(),
            "scale": radius / 4,
            "usual": usual,
            "pose": pose.tolist(),
            "velocity": velocity.tolist(),
            "roll_speed": random.uniform(-values["max_roll_vel"], values["max_roll_vel"]),
        }
        self.step(random, 1)

    def step(self, random: np.random.Generator, steps: int) -> None:
        state, values = self.state, self._values
        (vx, vy, vz), pose, rolling = state["velocity"], state["pose"], state["roll_speed"]
        push, fastest = values["vel_std"] * state["scale"], values["max_vel"] * state["scale"]
        x, y, z = _cartesian(*pose[:3])
        for nx, ny, nz, roll_noise in random.standard_normal((steps, 4)).tolist():
            vx, vy, vz = vx + push * nx, vy + push * ny, vz + push * nz
            if (speed := math.sqrt(vx * vx + vy * vy + vz * vz)) > fastest:
                vx, vy, vz = vx * (fastest / speed), vy * (fastest / speed), vz * (fastest / speed)
            rolling += values["roll_std"] * roll_noise
            rolling = min(max(rolling, -values["max_roll_vel"]), values["max_roll_vel"])
            azimuth, polar, radius = _spherical(x + vx, y + vy, z + vz)
            turn = math.remainder(azimuth - pose[0], math.tau)
            if abs(turn) > math.pi / 2:  # it has crossed the zenith, or leans backwards
                turn, polar = math.remainder(turn + math.pi, math.tau), -polar
            wanted = pose[0] + turn, polar, radius, pose[3] + rolling
            before, pose = pose, list(map(min, map(max, wanted, state["low"]), state["high"]))
            # Only the movement that was made carries on, so the camera slides along a limit.
            start, (x, y, z) = (x, y, z), _cartesian(*pose[:3])
            vx, vy, vz, rolling = x - start[0], y - start[1], z - start[2], pose[3] - before[3]
        state["velocity"], state["pose"], state["roll_speed"] = (vx, vy, vz), pose, rolling

    def show(self) -> None:
        usual = self.state.get("usual") or self.state.setdefault("usual", self._usual())
        pose, (tx, ty, tz) = self.state["pose"], usual["target"]
        (x, y, z), (x0, y0, z0) = _cartesian(*pose[:3]), _cartesian(*usual["centre"])
        if self._index == FREE_CAMERA:  # it has no roll
            camera = self._simulation.look.camera(FREE_CAMERA)
            camera.lookat, camera.distance = usual["origin"], math.hypot(x, y, z)
            camera.azimuth = math.degrees(math.atan2(-y, -x))
            camera.elevation = math.degrees(math.atan2(-z, math.hypot(x, y)))
            return
        cos, sin = math.cos(pose[3]), math.sin(pose[3])
        roll = np.array((cos, -sin, 0.0, sin, cos, 0.0, 0.0, 0.0, 1.0)).reshape(3, 3)
        aimed = self._aimed(tx - x, ty - y, tz - z)
        back = usual["frame"].T  # on so few numbers, `dot` is several times as quick as `@`
        self._move[:, :3] = back.dot(aimed).dot(usual["tilt"]).dot(roll)
        if not self._is_mounted:
            self._move[:, 3] = back.dot((x - x0, y - y0, z - z0))

    def _usual(self) -> dict[str, Any]:
        """Where the model puts the camera, from the origin of the pose, and how it points it."""
        if self._index == FREE_CAMERA:
            camera = self._simulation.look.usual_free_camera
            angles = math.radians(camera.azimuth), math.radians(90 - camera.elevation)
            centre = _spherical(*(-value for value in _cartesian(*angles, camera.distance)))
            return {"centre": centre, "target": (0.0, 0.0, 0.0), "origin": camera.lookat.copy()}
        if self._is_mounted:
            centre, frame, target = _spherical(*_LEVEL), self._aimed(0, 1, 0), np.zeros(3)
        else:
            data = self._simulation.data
            position, agent = data.cam_xpos[self._index], data.subtree_com[_AGENT]
            frame = data.cam_xmat[self._index].reshape(3, 3).copy()
            centre = _spherical(*(position - agent * self._follows).tolist())
            target = _cartesian(*centre) - frame[:, 2] * np.linalg.norm(agent - position)
        tilt = self._aimed(*(target - _cartesian(*centre))).T @ frame  # the camera's own roll
        return {"centre": centre, "target": target.tolist(), "frame": frame, "tilt": tilt}

    def _aimed(self, x: float, y: float, z: float) -> np.ndarray:
        """The frame of an upright camera that looks this way."""
        out, length = math.hypot(x, y), math.hypot(x, y, z) or 1.0
        cos, sin = (y / out, -x / out) if out > 1e-9 * length else (1.0, 0.0)
        down, up = -z / length, out / length
        rows = cos, -sin * down, sin * up, sin, cos * down, -cos * up, 0.0, up, down
        frame = np.array(rows).reshape(3, 3)
        if self._values["limit_to_upper_quadrant"] or self._is_mounted:
            return frame
        # The shortest turn from looking down, which is steady overhead.
        return frame.dot(((cos, sin, 0.0), (-sin, cos, 0.0), (0.0, 0.0, 1.0)))


def _spherical(x: float, y: float, z: float) -> Point:
    return math.atan2(y, x), math.atan2(math.hypot(x, y), z), math.hypot(x, y, z)


def _cartesian(azimuth: float, polar: float, radius: float) -> Point:
    out = radius * math.sin(polar)
    return out * math.cos(azimuth), out * math.sin(azimuth), radius * math.cos(polar)
