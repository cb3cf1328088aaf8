"""Moving the camera about its usual place, always aimed at the agent."""

import math
from typing import Any

import mujoco
import numpy as np

from ...rendering.renderer import FREE_CAMERA
from ...rendering.simulation import Simulation

_AGENT = 1  # the body whose subtree is the agent


class DriftingCamera:
    """The pose is (azimuth, polar angle, radius, roll), about the world's origin for a fixed camera
    and about the agent for one that follows it. The polar angle is signed, so that a camera
    straight overhead can lean either way.
    """

    def __init__(self, simulation: Simulation, values: dict[str, Any], index: int) -> None:
        self._simulation, self._values, self._index = simulation, values, index
        model = simulation.model
        self._follows = index != FREE_CAMERA and not (
            model.cam_mode[index] == mujoco.mjtCamLight.mjCAMLIGHT_FIXED
            and model.cam_bodyid[index] == 0
        )
        self.state: dict[str, Any] = {}

    def reset(self, random: np.random.Generator) -> None:
        origin, position, target = self._undisturbed()
        values = self._values
        azimuth, polar, radius = _spherical(position - origin)
        centre = np.array([azimuth, polar, radius, 0.0])
        angles = values["horizontal_delta"], values["vertical_delta"]
        low = centre - (*angles, radius * values["max_zoom_in"], values["roll_delta"])
        high = centre + (*angles, radius * values["max_zoom_out"], values["roll_delta"])  # noqa: RUF005
        if values["limit_to_upper_quadrant"]:
            # The published limit is the side y < 0. A camera that starts elsewhere keeps its side.
            side = -math.pi / 2 if abs(azimuth + math.pi / 2) < math.pi / 4 else azimuth
            limits = (side - math.pi / 2, 0.0), (side + math.pi / 2, math.pi / 2)
            low[:2], high[:2] = np.clip(low[:2], *limits), np.clip(high[:2], *limits)
        pose = random.uniform(low, high)
        direction = random.standard_normal(3)
        self.state = {
            "low": low,
            "high": high,
            "scale": radius / 4,
            "target": target,
            "pose": pose,
            "velocity": direction
            / np.linalg.norm(direction)
            * random.uniform(0, values["max_vel"]),
            "roll_speed": random.uniform(-values["max_roll_vel"], values["max_roll_vel"]),
        }
        self.step(random)

    def step(self, random: np.random.Generator) -> None:
        state, values = self.state, self._values
        push = values["vel_std"] * state["scale"] * random.standard_normal(3)
        velocity = state["velocity"] + push
        speed, fastest = math.sqrt(velocity.dot(velocity)), values["max_vel"] * state["scale"]
        if speed > fastest:
            velocity *= fastest / speed
        roll_speed = random.normal(state["roll_speed"], values["roll_std"])
        roll_speed = min(max(roll_speed, -values["max_roll_vel"]), values["max_roll_vel"])

        before, start = state["pose"].tolist(), _cartesian(state["pose"])
        azimuth, polar, radius = _spherical(start + velocity)
        turn = math.remainder(azimuth - before[0], math.tau)
        if abs(turn) > math.pi / 2:  # it has crossed the zenith, or leans backwards
            turn, polar = math.remainder(turn + math.pi, math.tau), -polar
        moved = before[0] + turn, polar, radius, before[3] + roll_speed
        pose = np.minimum(np.maximum(moved, state["low"]), state["high"])
        # Only the movement that was made carries on, so the camera slides along a limit.
        made = {"velocity": _cartesian(pose) - start, "roll_speed": pose.item(3) - before[3]}
        self.state = state | made | {"pose": pose}

    def apply(self) -> None:
        origin, _, target = self._undisturbed()
        position = origin + _cartesian(self.state["pose"])
        x, y, z = (target if self._follows else self.state["target"]) - position
        if self._index == FREE_CAMERA:  # it has no roll
            camera = self._simulation.look.camera(FREE_CAMERA)
            camera.lookat, camera.distance = self.state["target"], math.hypot(x, y, z)
            camera.azimuth = math.degrees(math.atan2(y, x))
            camera.elevation = math.degrees(math.atan2(z, math.hypot(x, y)))
            return
        elevation = math.pi / 2 + math.atan2(z, math.hypot(x, y))
        heading = _about_z(-math.atan2(x, y))
        rotation = heading @ _about_x(elevation)
        if not self._values["limit_to_upper_quadrant"]:
            rotation = rotation @ heading.T  # the shortest turn from looking down: steady overhead
        data = self._simulation.data
        data.cam_xpos[self._index] = position
        data.cam_xmat[self._index] = (rotation @ _about_z(self.state["pose"][3])).ravel()

    def _undisturbed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The origin of the pose, and where the model puts the camera and points it."""
        if self._index == FREE_CAMERA:
            camera = self._simulation.look.usual_free_camera
            azimuth, polar = math.radians(camera.azimuth), math.radians(90 - camera.elevation)
            target = camera.lookat.copy()
            return (
                target,
                target - _cartesian(np.array([azimuth, polar, camera.distance, 0])),
                target,
            )
        model, data = self._simulation.present()
        usual = data.cam_xpos.copy(), data.cam_xmat.copy()
        mujoco.mj_camlight(model, data)
        position, agent = data.cam_xpos[self._index].copy(), data.subtree_com[_AGENT].copy()
        target = position - data.cam_xmat[self._index][2::3] * np.linalg.norm(agent - position)
        data.cam_xpos[:], data.cam_xmat[:] = usual  # as the other cameras may have been moved
        return agent if self._follows else np.zeros(3), position, target


def _spherical(point: np.ndarray) -> tuple[float, float, float]:
    x, y, z = point.tolist()
    return math.atan2(y, x), math.atan2(math.hypot(x, y), z), math.hypot(x, y, z)


def _cartesian(pose: np.ndarray) -> np.ndarray:
    azimuth, polar, radius, _ = pose.tolist()
    out = radius * math.sin(polar)
    return np.array([out * math.cos(azimuth), out * math.sin(azimuth), radius * math.cos(polar)])


def _about_x(angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])


def _about_z(angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
