"""Reading routes and lanes off a town's map."""

from collections.abc import Iterable, Iterator
from typing import Any

from .. import geometry, roads
from ..geometry import Pose

ROUTE_STEP = 5.0  # metres between route points


def pose_of(transform: Any) -> Pose:
    return transform.location.x, transform.location.y, transform.rotation.yaw


def route(waypoint: Any) -> Iterator[Pose]:
    """Yields the points that follow a waypoint's lane. They stop at a dead end."""
    branches = waypoint.next(ROUTE_STEP) or [waypoint]
    while branches:
        beyond = [(branch.next(3.0) or [branch])[0].transform.rotation.yaw for branch in branches]
        yaw = waypoint.transform.rotation.yaw
        waypoint = branches[geometry.choose_branch(yaw, beyond) if len(branches) > 1 else 0]
        yield pose_of(waypoint.transform)
        branches = waypoint.next(ROUTE_STEP)


def road_map(town: Any, signs: Iterable[tuple[str, Any]]) -> roads.RoadMap:
    """Reads a town's roads. `signs` pairs a word with the location of its sign."""
    stretches = (
        s for waypoint in town.generate_waypoints(roads.STEP) for s in _stretches(waypoint)
    )
    placed_signs = [(word, _lane(town.get_waypoint(at))) for word, at in signs]
    return roads.road_map(stretches, placed_signs)


def _lane(waypoint: Any) -> tuple[float, ...]:
    return *pose_of(waypoint.transform), waypoint.lane_width


def _stretches(waypoint: Any) -> Iterator[roads.Stretch]:
    """Yields the stretch of a driving lane at a waypoint, and those of the lanes beside it."""
    sides = (-1, waypoint.left_lane_marking), (1, waypoint.right_lane_marking)
    markings = [
        (side, str(m.type), str(m.color)) for side, m in sides if m and not waypoint.is_junction
    ]
    for ahead in waypoint.next(roads.STEP):
        yield roads.Stretch("Driving", _lane(waypoint), _lane(ahead), waypoint.s, markings)
        for start, end in zip(_verges(waypoint), _verges(ahead)):
            if str(start.lane_type) in roads.SURFACES and start.lane_id == end.lane_id:
                yield roads.Stretch(str(start.lane_type), _lane(start), _lane(end))


def _verges(waypoint: Any) -> Iterator[Any]:
    for beside in ("get_right_lane", "get_left_lane"):
        lane = getattr(waypoint, beside)()
        # Across the centre line, left and right swap, and the walk would never end.
        while lane and lane.lane_id * waypoint.lane_id > 0 and str(lane.lane_type) != "Driving":
            yield lane
            lane = getattr(lane, beside)()
