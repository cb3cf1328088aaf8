"""The driving environment as a source."""

import collections
import itertools
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ....protocol import ABORTED, LAST, MID, Camera, Nest, Outcome, Size, Source, nests
from ....protocol.images import space as image_space
from ...rendering.external import refuse_camera
from . import geometry, images
from .client.simulator import Simulator
from .geometry import Moment
from .settings import Settings

_SENSORS = ("camera", "lidar")


class CarlaSource(Source):
    def __init__(self, settings: Settings, port: int, wanted: Sequence[str], seed: int) -> None:
        self._settings = settings
        self._sensors = [sensor for sensor in _SENSORS if sensor in wanted]
        self._random = np.random.default_rng(seed)
        self.control_timestep = settings.dt
        self.max_episode_steps = settings.max_time_episode
        self.action_space = _action_space(settings)
        self.channels = _channels(settings)
        self._history: collections.deque[Moment] = collections.deque(maxlen=settings.max_past_step)
        self._observed: dict[str, Any] = {}  # at the present tick
        self._interrupted = False
        self._token = object()  # stands for this source, without keeping it alive
        self._simulator = Simulator.acquire(settings, port)
        self._release = weakref.finalize(self, self._simulator.release, self._token)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._random = self._random if seed is None else np.random.default_rng(seed)
        self._simulator.begin(self._token, self._settings, self._sensors, self._random)
        self._history.clear()
        self._interrupted = False
        moment = self._simulator.tick(None)
        self._upcoming = self._simulator.route_from(moment.ego)
        self._window: list[geometry.Pose] = []
        self._take_in(moment)

    def advance(self, action: Nest) -> Outcome:
        if self._simulator.driver is not self._token:  # the other half of the pair has reset
            self._interrupted = True
            return ABORTED, 0.0, 1.0
        moment = self._simulator.tick(geometry.control(action, self._settings))
        self._take_in(moment)
        reward, terminated = geometry.judge(moment, self._route, self._settings)
        return (LAST, reward, 0.0) if terminated else (MID, reward, 1.0)

    def _take_in(self, moment: Moment) -> None:
        self._history.append(moment)
        self._observed = {}
        self._window += itertools.islice(
            self._upcoming, self._settings.max_waypt - len(self._window)
        )
        self._route = np.array(self._window)
        self._vehicle_front = geometry.vehicle_front(moment, self._route, self._simulator.lane_at)
        del self._window[: geometry.passed(self._route, moment.ego)]

    def observe(self, channel: str) -> Nest:
        if channel not in self._observed:
            self._observed |= self._compute(channel)
        return self._observed[channel]

    def _compute(self, channel: str) -> dict[str, Any]:
        settings = self._settings
        moment = self._history[-1]
        side = self._settings.side
        match channel:
            case "camera":
                value = images.camera(
                    np.frombuffer(self._simulator.reading(channel), np.uint8), side
                )
            case "lidar":
                points = np.frombuffer(self._simulator.reading(channel), np.float32).reshape(-1, 4)
                value = images.lidar(points, self._route, moment.ego, settings)
            case "birdeye" | "roadmap":
                value = self._from_above((side, side), others=channel == "birdeye")
            case "state":
                value = geometry.state(moment, self._route, self._vehicle_front)
            case "pixor_state":
                value = geometry.pixor_state(moment)
            case _:
                return dict(zip(("vh_clas", "vh_regr"), images.pixor_labels(moment, settings)))
        return {channel: value}

    def _from_above(self, size: Size, others: bool) -> np.ndarray:
        road_map = self._simulator.road_map()
        return images.birdeye(road_map, self._route, self._history, self._settings, size, others)

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        """Returns the bird's-eye view."""
        refuse_camera(camera)
        if not self._history:
            raise RuntimeError("There is nothing to draw yet. Call reset() first.")
        return self._from_above(size, others=True)

    def info(self) -> dict[str, Any]:
        # A dead end's last point is repeated, so that the infos of a pool's copies can be stacked.
        padding = (0, self._settings.max_waypt - len(self._route)), (0, 0)
        return {
            "waypoints": np.pad(self._route, padding, "edge"),
            "vehicle_front": self._vehicle_front,
            "interrupted": self._interrupted,
        }

    def close(self) -> None:
        self._release()


def _action_space(settings: Settings) -> Space[Any]:
    if settings.discrete:
        return spaces.Discrete(len(settings.discrete_acc) * len(settings.discrete_steer))
    ranges = np.array(
        [settings.continuous_accel_range, settings.continuous_steer_range], np.float32
    )
    return spaces.Box(*ranges.T)


def _channels(settings: Settings) -> dict[str, Space[Any]]:
    image = image_space("pixels", (settings.side, settings.side))
    labels = (settings.pixor_size,) * 2
    return {
        **dict.fromkeys(("camera", "lidar", "birdeye", "roadmap"), image),
        "state": spaces.Box(*geometry.STATE_BOUNDS),
        "vh_clas": nests.Image(0, 1, (*labels, 1), np.float32),
        "vh_regr": nests.Image(-5, 5, (*labels, 6), np.float32),
        "pixor_state": spaces.Box(*geometry.PIXOR_STATE_BOUNDS),
    }
