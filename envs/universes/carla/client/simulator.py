"""The connection to one server."""

import contextlib
import logging
import re
import socket
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .....configs.errors import unknown
from ..geometry import Lane, Moment, Pose
from ..roads import RoadMap
from ..settings import Settings, traffic_port
from . import lanes
from .actors import HEARTBEAT, Actors, CarlaError, carla

CONNECT_SECONDS = 10.0
_LOG = logging.getLogger("envpair.carla")


class Simulator:
    """The connection to one server, and all that we have put into its world.

    Environments of one process on the same port share it. `driver` is the one whose episode is in
    the world.
    """

    _open: dict[tuple[str, int], "Simulator"] = {}

    @classmethod
    def acquire(cls, settings: Settings, port: int) -> "Simulator":
        key = "127.0.0.1" if settings.host == "localhost" else settings.host, port
        if key not in cls._open:
            cls._open[key] = cls(settings, port, key)
        return cls._open[key].used()

    def used(self) -> "Simulator":
        self._users += 1
        return self

    def __init__(self, settings: Settings, port: int, key: tuple[str, int]) -> None:
        self._settings = settings
        self._port = port
        self._key = key
        self._where = f"CARLA at {settings.host}:{port}"
        self._users = 0
        self.driver: object = None
        self._actors: Actors | None = None
        self._road_map: RoadMap | None = None
        self._traffic: Any = None
        self._traffic_port = 0
        self._entered = False  # whether the world's settings may have changed
        start = f"Start one with ./CarlaUE4.sh -RenderOffScreen -carla-rpc-port={port}"
        with self._explaining("does not answer", start):
            self._client = carla.Client(settings.host, port)
            self._client.set_timeout(min(settings.timeout, CONNECT_SECONDS))
            theirs = self._client.get_server_version()
            ours = self._client.get_client_version()
        # A build from source may give a commit's hash, which says nothing of its release.
        releases = [re.match(r"\d+\.\d+\.\d+", version) for version in (theirs, ours)]
        if len({release[0] for release in releases if release}) > 1:
            raise CarlaError(
                f"{self._where} is version {theirs}, and the client {ours}. "
                f"Run a server of version {ours}."
            )
        with self._explaining():
            self._client.set_timeout(settings.timeout)
            self._world = self._client.get_world()
            self._map = self._world.get_map()
            self._original_settings = self._world.get_settings()

    @contextlib.contextmanager
    def _explaining(
        self,
        what: str = "failed",
        advice: str = "Check that the server still runs, or raise timeout",
    ) -> Iterator[None]:
        try:
            yield
        except CarlaError:
            raise
        except RuntimeError as error:  # the client's one kind of error
            raise CarlaError(f"{self._where} {what}: {error}. {advice}.") from None

    def begin(
        self,
        driver: object,
        settings: Settings,
        sensors: Iterable[str],
        random: np.random.Generator,
    ) -> None:
        """Clears our actors away, and sets up an episode up to its first tick."""
        self.driver = None
        self._settings = settings
        with self._explaining():
            self._clear()
            self._enter_town()
            self._traffic.set_random_device_seed(int(random.integers(2**31)))
            self._world.set_pedestrians_seed(int(random.integers(2**31)))
            self._world.tick()
            actors = Actors(self._world, self._map, settings, self._traffic_port, self._where)
            self._actors = actors  # before the first spawn, so that a failure leaves none behind
            actors.spawn(sensors, random)
        self._ego = actors.ego
        self._collision = actors.collision
        self._inboxes = actors.inboxes
        self._boxes_of = actors.boxes_of
        self.driver = driver

    def tick(self, control: tuple[float, float, float] | None) -> Moment:
        with self._explaining():
            if control is not None:
                self._ego.apply_control(carla.VehicleControl(*control))
            self._frame = self._world.tick()
            self.reading(HEARTBEAT)
            actors = self._world.get_actors()
            velocity = self._ego.get_velocity()
            return Moment(
                self._boxes_of([self._ego])[0],
                np.array([velocity.x, velocity.y]),
                self._ego.get_control().steer,
                self._boxes_of(
                    actor for actor in actors.filter("vehicle.*") if actor.id != self._ego.id
                ),
                self._boxes_of(actors.filter("walker.*")),
                self._collision.is_set(),
            )

    def reading(self, sensor: str) -> bytes:
        """Returns what a sensor saw at the last tick, however late or out of order it arrives."""
        data = self._inboxes[sensor].wait_for(self._frame, self._settings.timeout)
        if data is None:
            raise CarlaError(
                f"{self._where} sent no {sensor} data for {self._settings.timeout:g} s. Check that "
                f"port {self._port + 1} is open and that the server renders, or raise timeout."
            )
        return data

    def lane_at(self, pose: np.ndarray) -> Lane:
        waypoint = self._waypoint_at(pose)
        return waypoint.road_id, waypoint.lane_id

    def route_from(self, pose: np.ndarray) -> Iterator[Pose]:
        return lanes.route(self._waypoint_at(pose))

    def road_map(self) -> RoadMap:
        if self._road_map is None:
            with self._explaining():
                actors = self._world.get_actors()
                signs = [
                    (word.upper(), sign.get_transform().location)
                    for word in ("stop", "yield")
                    for sign in actors.filter(f"traffic.{word}")
                ]
            self._road_map = lanes.road_map(self._map, signs)
        return self._road_map

    def release(self, driver: object) -> None:
        """Takes a driver's actors away. The last user gives the world its settings back."""
        self._users -= 1
        steps: list[Any] = [self._clear] if self.driver is driver or not self._users else []
        if not self._users:
            del self._open[self._key]
            if self._entered:
                steps.append(lambda: self._world.apply_settings(self._original_settings))
            if self._traffic is not None:
                steps.append(lambda: self._traffic.set_synchronous_mode(False))
                steps.append(self._traffic.shut_down)  # or its thread aborts when the server stops
            self._client.set_timeout(min(self._settings.timeout, CONNECT_SECONDS))
        for step in steps:
            try:
                step()
            except RuntimeError as error:  # the server may be gone; the other steps still get a try
                _LOG.warning("%s could not be tidied up: %s", self._where, error)

    def _clear(self) -> None:
        if self._actors is not None:
            self._actors.destroy(self._client)

    def _enter_town(self) -> None:
        town = self._settings.town
        self._entered = True
        if self._map.name.rpartition("/")[2] != town:
            towns = [path.rpartition("/")[2] for path in self._client.get_available_maps()]
            if town not in towns:
                raise unknown("town", town, sorted(towns))
            self._world = self._client.load_world(town)
            self._map = self._world.get_map()
            self._road_map = None
        if self._traffic is None:
            port = self._traffic_port = self._free_port(traffic_port(self._port))
            with self._explaining("has no Traffic Manager", f"Free port {port} on this machine"):
                self._traffic = self._client.get_trafficmanager(port)
        stepped = self._world.get_settings()
        stepped.synchronous_mode = True
        stepped.fixed_delta_seconds = self._settings.dt
        self._world.apply_settings(stepped)
        self._traffic.set_synchronous_mode(True)
        self._world.set_weather(carla.WeatherParameters.ClearNoon)

    def _free_port(self, preferred: int) -> int:
        """Returns a free port, the `preferred` one if possible.

        CARLA would join a Traffic Manager that is at the port already, whatever its world.
        """
        ours = preferred in (other._traffic_port for other in self._open.values())
        with socket.socket() as probe:
            try:
                probe.bind(("", 0 if ours else preferred))
            except OSError:
                probe.bind(("", 0))
            return probe.getsockname()[1]

    def _waypoint_at(self, pose: np.ndarray) -> Any:
        with self._explaining():
            height = self._ego.get_transform().location.z  # tells a bridge from the road beneath
        return self._map.get_waypoint(carla.Location(float(pose[0]), float(pose[1]), height))
