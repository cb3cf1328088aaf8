"""The top-down images. In each of them, the agent's car points up."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from . import geometry
from .geometry import Moment
from .roads import RoadMap
from .settings import Settings

LIDAR_HEIGHT = 2.1
ROUTE_WIDTH = 2.5  # metres
MARKING_WIDTH = 0.25
ROUTE_COLOR = (0, 0, 255)
MAX_FRAMES_DRAWN = 10
# Heights from the sensor, in metres.
_FLOOR = -3.1
_OBSTACLES = -1.85
_CEILING = 1.0
_REGRESSION_BOUND = 5


def camera(bgra: np.ndarray, side: int) -> np.ndarray:
    return bgra.reshape(side, side, 4)[..., 2::-1]


def _cells(ahead_right: np.ndarray, settings: Settings, cell: float) -> np.ndarray:
    """Converts metres from the ego to an image's (column, row), in cells and their fractions."""
    column = ahead_right[..., 1] + settings.obs_range / 2
    row = settings.obs_range - settings.d_behind - ahead_right[..., 0]
    return np.stack([column, row], axis=-1) / cell


class _Canvas:
    """An image that is drawn on in world coordinates."""

    def __init__(self, ego: np.ndarray, settings: Settings, side: int) -> None:
        self._ego = ego
        self._settings = settings
        self._cell = settings.obs_range / side
        self._image = Image.new("RGB", (side, side))
        self._pen = ImageDraw.Draw(self._image)

    def _pixels(self, points: np.ndarray) -> list[list[float]]:
        cells = _cells(geometry.relative(points, self._ego), self._settings, self._cell)
        return np.floor(cells).reshape(len(points), 2 * points.shape[1]).tolist()

    def areas(self, outlines: np.ndarray, colors: Sequence[Sequence[int]]) -> None:
        for outline, color in zip(self._pixels(outlines), colors):
            self._pen.polygon(outline, tuple(color))

    def lines(self, lines: np.ndarray, colors: Sequence[Sequence[int]], width: float) -> None:
        pixels = max(round(width / self._cell), 1)
        for line, color in zip(self._pixels(lines), colors):
            self._pen.line(line, tuple(color), pixels, joint="curve")

    def route(self, route: np.ndarray) -> None:
        if self._settings.display_route and len(route) > 1:
            self.lines(route[None, :, :2], [ROUTE_COLOR], ROUTE_WIDTH)

    def boxes(self, boxes: np.ndarray, color: tuple[int, int, int]) -> None:
        near = boxes[geometry.distances(boxes, self._ego) < _radius(self._settings)]
        self.areas(
            np.reshape([geometry.corners(box) for box in near], (-1, 4, 2)), [color] * len(near)
        )

    def resized(self, size: tuple[int, int]) -> np.ndarray:
        return np.array(self._image.resize(size[::-1], Image.Resampling.BOX))


def _radius(settings: Settings) -> float:
    """Returns the distance from the ego beyond which nothing reaches into the image."""
    return math.hypot(settings.obs_range, settings.obs_range / 2) + 10


def birdeye(
    roads: RoadMap,
    route: np.ndarray,
    history: Sequence[Moment],
    settings: Settings,
    size: tuple[int, int],
    others: bool = True,
) -> np.ndarray:
    """Draws the bird's-eye view.

    `history` ends with the present. Without `others`, it is the channel "roadmap".
    """
    ego = history[-1].ego
    canvas = _Canvas(ego, settings, max(settings.display_size, *size))
    areas, lines = (shapes.near(ego, _radius(settings)) for shapes in roads)
    canvas.areas(areas.points, areas.colors.tolist())
    canvas.lines(lines.points, lines.colors.tolist(), MARKING_WIDTH)
    canvas.route(route)
    drawn = list(history)[-MAX_FRAMES_DRAWN:]
    fades = [int(255 * 0.8 * (1 - (i + 1) / len(drawn))) for i in range(len(drawn))]
    for moment, fade in zip(drawn, fades):
        if others:
            canvas.boxes(moment.vehicles, (fade, 255, fade))
        canvas.boxes(moment.ego[None], (255, fade, fade))
    for moment, fade in zip(drawn, fades) if others else ():
        canvas.boxes(moment.walkers, (255, 255, fade))
    return canvas.resized(size)


def lidar(points: np.ndarray, route: np.ndarray, ego: np.ndarray, settings: Settings) -> np.ndarray:
    """Draws the lidar's image: ground red, obstacles green, the route blue.

    A point is (ahead, right, up, intensity).
    """
    side = settings.side
    image = np.zeros((side, side, 3), np.uint8)
    cells = np.floor(_cells(points[:, :2].astype(float), settings, settings.lidar_bin))
    height = points[:, 2]
    seen = ((cells >= 0) & (cells < side)).all(axis=1) & (height >= _FLOOR) & (height <= _CEILING)
    column, row = cells[seen].astype(int).T
    image[row, column, (height[seen] >= _OBSTACLES).astype(int)] = 255
    canvas = _Canvas(ego, settings, max(settings.display_size, side))
    canvas.route(route)
    image[..., 2] = 255 * (canvas.resized((side, side))[..., 2] >= 128)
    return image


def pixor_labels(moment: Moment, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Returns the class map and the regression map of the other vehicles."""
    size = settings.pixor_size
    scale = size / settings.obs_range
    classes = np.zeros((size, size, 1), np.float32)
    regression = np.zeros((size, size, 6), np.float32)
    grid = np.moveaxis(np.mgrid[size - 1 : -1 : -1, :size], 0, -1)  # (i, j) of each row and column
    shift = settings.d_behind, settings.obs_range / 2
    for box in moment.vehicles:
        centre = (geometry.relative(box[:2], moment.ego) + shift) * scale
        if (centre < -scale).any() or (centre > size + scale).any():
            continue
        yaw = box[2] - moment.ego[2]
        half = box[3:5] * scale
        offsets = np.abs(geometry.relative(grid, np.append(centre, yaw)))
        inside = (offsets <= half + 1e-9).all(axis=-1)  # rounding must not fray an edge
        classes[inside] = 1
        regression[inside, :2] = geometry.heading(yaw)
        regression[inside, 2:4] = centre - grid[inside]
        regression[inside, 4:] = np.log(np.maximum(half[::-1], 1e-9))
    return classes, regression.clip(-_REGRESSION_BOUND, _REGRESSION_BOUND)
