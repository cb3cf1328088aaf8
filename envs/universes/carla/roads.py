"""A town's roads as coloured shapes in world coordinates."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from . import geometry

Color = tuple[int, int, int]

ASPHALT = (46, 52, 54)
SURFACES = {
    "Sidewalk": (136, 138, 133),
    "Parking": (66, 62, 64),
    "Shoulder": ASPHALT,
    "Driving": ASPHALT,
}
WHITE = (186, 189, 182)
YELLOW = (252, 175, 62)
STEP = 1.0  # metres between samples, which is also a dash's length
_DASH_PERIOD = 3
_DOUBLE_GAP = 0.5
_LINES = {  # from the lane outwards; True is solid
    "Solid": (True,),
    "Broken": (False,),
    "SolidSolid": (True, True),
    "SolidBroken": (True, False),
    "BrokenSolid": (False, True),
    "BrokenBroken": (False, False),
}


class Stretch(NamedTuple):
    """One step's length of one lane."""

    surface: str
    start: Sequence[float]  # x, y, yaw and the lane's width
    end: Sequence[float]
    s: float = 0.0  # metres along its road
    markings: Sequence[tuple[int, str, str]] = ()  # side (-1 is left), type and colour


class Shapes(NamedTuple):
    points: np.ndarray  # (shapes, points, 2)
    colors: np.ndarray

    @classmethod
    def of(cls, shapes: Sequence[tuple[Sequence[np.ndarray], Color]], points: int) -> "Shapes":
        outlines = np.reshape([outline for outline, _ in shapes], (-1, points, 2))
        return cls(outlines, np.reshape([color for _, color in shapes], (-1, 3)))

    def near(self, pose: np.ndarray, radius: float) -> "Shapes":
        keep = geometry.distances(self.points[:, 0], pose) < radius
        return Shapes(self.points[keep], self.colors[keep])


class RoadMap(NamedTuple):
    areas: Shapes  # bottom layer first
    lines: Shapes


def road_map(stretches: Iterable[Stretch], signs: Iterable[tuple[str, Sequence[float]]]) -> RoadMap:
    """Returns a town's coloured shapes.

    `signs` pairs a word with the pose and the width of the lane that it is painted on.
    """
    areas: list[tuple[Sequence[np.ndarray], Color]] = []
    lines: list[tuple[Sequence[np.ndarray], Color]] = []
    layers = list(SURFACES)
    for lane in sorted(stretches, key=lambda lane: layers.index(lane.surface)):
        outline = (
            _edge(lane.start, -1),
            _edge(lane.end, -1),
            _edge(lane.end, 1),
            _edge(lane.start, 1),
        )
        areas.append((outline, SURFACES[lane.surface]))
        for side, kind, color in lane.markings:
            for place, solid in enumerate(_LINES.get(kind, ())):
                if solid or round(lane.s / STEP) % _DASH_PERIOD == 0:
                    ends = [_edge(end, side, place * _DOUBLE_GAP) for end in (lane.start, lane.end)]
                    lines.append((ends, YELLOW if color == "Yellow" else WHITE))
    for word, place_on_lane in signs:
        lines += [(stroke, WHITE) for stroke in _painted(word, place_on_lane)]
    return RoadMap(Shapes.of(areas, 4), Shapes.of(lines, 2))


def _edge(lane: Sequence[float], side: float, beyond: float = 0.0) -> np.ndarray:
    x, y, yaw, width = lane
    return np.array([x, y]) + geometry.heading(yaw + 90) * side * (width / 2 + beyond)


def _painted(word: str, lane: Sequence[float]) -> list[list[np.ndarray]]:
    """Returns the shapes of a word on a lane: a bar across it, and a dot for each of its pixels."""
    image = Image.new("1", (40, 12))
    ImageDraw.Draw(image).text((0, 0), word, fill=1, font=ImageFont.load_default())
    rows, columns = np.nonzero(np.array(image))
    sides = 1.8 * (columns / columns.max() - 0.5)
    forward = geometry.heading(lane[2])
    dots = [_edge(lane, side) + forward * (1 - 0.2 * row) for row, side in zip(rows, sides)]
    return [
        [_edge(lane, side) + 1.5 * forward for side in (-1, 1)],
        *([d, d + 0.1 * forward] for d in dots),
    ]
