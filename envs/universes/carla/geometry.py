"""The route, the state, the reward and the endings, as functions on arrays.

CARLA's axes are left-handed: x forward, y right. A yaw is in degrees and grows in a right turn.
A pose is (x, y, yaw); a box is a pose followed by half its length and half its width.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .settings import Settings

REACHED = 4.0  # metres within which a route point or a destination counts as reached
FRONT_RANGE = 15.0
HALF_LANE = 1.75
STATE_BOUNDS = np.array([[-2, -1, -5, 0], [2, 1, 30, 1]], np.float32)
PIXOR_STATE_BOUNDS = np.array([[-1000, -1000, -1, -1, -5], [1000, 1000, 1, 1, 20]], np.float32)
ROUNDABOUT_START = (52.1, -4.2, 178.66)
ROUNDABOUT_EXITS = np.array([(4.46, -61.46), (-49.53, -2.89), (-6.48, 55.47), (35.96, 3.33)])

Lane = tuple[int, int]  # road, lane
Pose = tuple[float, float, float]


class Moment(NamedTuple):
    """The state of the simulated world after one tick."""

    ego: np.ndarray  # a box
    velocity: np.ndarray  # x, y
    steer: float
    vehicles: np.ndarray  # the other vehicles' boxes
    walkers: np.ndarray
    collided: bool


def control(action: np.ndarray, settings: Settings) -> tuple[float, float, float]:
    """Returns an action's throttle, steer and brake.

    A positive action steers left, which CARLA calls negative.
    """
    if settings.discrete:
        row, column = divmod(int(action), len(settings.discrete_steer))
        acceleration = settings.discrete_acc[row]
        steer = settings.discrete_steer[column]
    else:
        acceleration, steer = map(float, action)
    return min(max(acceleration / 3, 0.0), 1.0), -steer, min(max(-acceleration / 8, 0.0), 1.0)


def heading(yaw: float) -> np.ndarray:
    return np.array([math.cos(math.radians(yaw)), math.sin(math.radians(yaw))])


def relative(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Returns world points (..., 2) as metres ahead of a pose and to its right."""
    cos, sin = heading(pose[2])
    return (points - pose[:2]) @ np.array([[cos, -sin], [sin, cos]])


def corners(box: np.ndarray) -> np.ndarray:
    cos, sin = heading(box[2])
    local = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)]) * box[3:5]
    return box[:2] + local @ np.array([[cos, sin], [-sin, cos]])


def distances(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[..., :2] - pose[:2], axis=-1)


def choose_branch(yaw: float, branch_yaws: Sequence[float]) -> int:
    """Chooses a branch at a fork: the first one that turns to the same side as the second."""

    def turn(branch_yaw: float) -> str:
        angle = (branch_yaw - yaw) % 180
        if angle < 1 or angle > 179:
            return "straight"
        return "left" if angle > 90 else "right"

    turns = [turn(branch_yaw) for branch_yaw in branch_yaws]
    return turns.index(turns[1])


def passed(route: np.ndarray, ego: np.ndarray) -> int:
    """Returns how many points to drop from the route's start, as the ego has passed them.

    The last point that it has reached then has the index 1.
    """
    reached = np.flatnonzero(distances(route, ego) < REACHED)
    return max(int(reached[-1]) - 1, 0) if len(reached) else 0


def offset(ego: np.ndarray, point: np.ndarray) -> float:
    """Returns how many metres the ego is to the left of the line through a route point."""
    return -float(relative(ego[:2], point)[1])


def vehicle_front(moment: Moment, route: np.ndarray, lane_at: Callable[[np.ndarray], Lane]) -> bool:
    """Whether a vehicle is close ahead of the ego: in its lane, or further along its route.

    The route is needed in junctions, where lanes overlap.
    """

    def in_the_way(box: np.ndarray) -> bool:
        ours = lane_at(moment.ego)
        theirs = lane_at(box)
        nearest = route[distances(route, box).argmin()]
        on_route = abs(offset(box, nearest)) < HALF_LANE
        return theirs == ours or (theirs[0] != ours[0] and on_route)

    ahead = relative(moment.vehicles[:, :2], moment.ego)[:, 0] > 0
    close = distances(moment.vehicles, moment.ego) <= FRONT_RANGE
    return any(map(in_the_way, moment.vehicles[ahead & close]))


def state(moment: Moment, route: np.ndarray, vehicle_front: bool) -> np.ndarray:
    point = route[min(2, len(route) - 1)]  # a dead end shortens the route
    error = -math.asin(math.sin(math.radians(moment.ego[2] - point[2])))
    values = offset(moment.ego, point), error, math.hypot(*moment.velocity), vehicle_front
    return np.array(values, np.float32).clip(*STATE_BOUNDS)


def pixor_state(moment: Moment) -> np.ndarray:
    values = *moment.ego[:2], *heading(moment.ego[2]), math.hypot(*moment.velocity)
    return np.array(values, np.float32).clip(*PIXOR_STATE_BOUNDS)


def judge(moment: Moment, route: np.ndarray, settings: Settings) -> tuple[float, bool]:
    """Returns the reward, and whether the episode terminates."""
    nearest = route[distances(route, moment.ego).argmin()]
    speed = float(moment.velocity @ heading(nearest[2]))
    out_of_lane = abs(offset(moment.ego, nearest)) > settings.out_lane_thres
    steering = 5 * moment.steer**2 + 0.2 * abs(moment.steer) * speed**2
    penalties = 200 * moment.collided + 10 * (speed > settings.desired_speed) + out_of_lane
    arrived = (
        settings.task_mode == "roundabout"
        and distances(ROUNDABOUT_EXITS, moment.ego).min() < REACHED
    )
    return speed - penalties - steering - 0.1, bool(moment.collided or out_of_lane or arrived)
