"""Everything that talks to CARLA's client.

Arguments go by position: the client's type stubs misname its keywords.
"""

import contextlib
import importlib
import logging
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ....configs.errors import refusal, unknown
from . import geometry, images, roads
from .geometry import Lane, Moment
from .settings import Settings, traffic_port

carla: Any = importlib.import_module("carla")

ROUTE_STEP = 5.0  # metres between route points
CLEARANCE = 8.0  # metres between the ego's start and any other vehicle
DROP_HEIGHT = 0.5  # a car is spawned above the road,
SETTLING_SECONDS = 0.5  # and needs this long to come to rest on it
CONNECT_SECONDS = 10.0
_ATTEMPTS_EACH = 3  # spawn attempts for each walker asked for
_LOG = logging.getLogger("envpair.carla")


class CarlaError(RuntimeError):
    """It names the simulator and says what to do."""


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
        cls._open[key]._users += 1
        return cls._open[key]

    def __init__(self, settings: Settings, port: int, key: tuple[str, int]) -> None:
        self._settings, self._port, self._key = settings, port, key
        self._where = f"CARLA at {settings.host}:{port}"
        self._users = 0
        self.driver: object = None
        self._actors: list[Any] = []
        self._running: list[Any] = []  # sensors and walker controllers, which must be stopped
        self._road_map: roads.RoadMap | None = None
        self._traffic: Any = None
        start = f"Start one with ./CarlaUE4.sh -RenderOffScreen -carla-rpc-port={port}"
        with self._explaining("does not answer", start):
            self._client = carla.Client(settings.host, port)
            self._client.set_timeout(min(settings.timeout, CONNECT_SECONDS))
            theirs, ours = self._client.get_server_version(), self._client.get_client_version()
        if theirs.split("-")[0] != ours.split("-")[0]:
            raise CarlaError(
                f"{self._where} is version {theirs}, and the client {ours}. Run a server of version {ours}."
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
        self.driver, self._settings = None, settings
        with self._explaining():
            self._clear()
            self._enter_town()
            self._traffic.set_random_device_seed(int(random.integers(2**31)))
            self._world.set_pedestrians_seed(int(random.integers(2**31)))
            self._world.tick()
            library = self._world.get_blueprint_library()
            start = self._spawn_ego(library, random)
            self._spawn_vehicles(library, start, random)
            self._spawn_walkers(library, random)
            for _ in range(max(round(SETTLING_SECONDS / settings.dt), 1)):
                self._world.tick()
            self._attach_sensors(library, sensors)
        self.driver = driver

    def tick(self, control: tuple[float, float, float] | None) -> Moment:
        with self._explaining():
            if control is not None:
                self._ego.apply_control(carla.VehicleControl(*control))
            self._frame = self._world.tick()
            actors, velocity = self._world.get_actors(), self._ego.get_velocity()
            return Moment(
                _boxes([self._ego])[0],
                np.array([velocity.x, velocity.y]),
                self._ego.get_control().steer,
                _boxes(actor for actor in actors.filter("vehicle.*") if actor.id != self._ego.id),
                _boxes(actors.filter("walker.*")),
                self._collision.is_set(),
            )

    def reading(self, sensor: str) -> bytes:
        """What a sensor saw at the last tick, however late or out of order it arrives."""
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

    def route_from(self, pose: np.ndarray) -> Iterator[tuple[tuple[float, ...], Lane]]:
        """The poses and lanes of the route's points. It stops at a dead end."""
        waypoint = self._waypoint_at(pose)
        branches = waypoint.next(ROUTE_STEP) or [waypoint]
        while branches:
            beyond = [_pose((branch.next(3.0) or [branch])[0].transform)[2] for branch in branches]
            yaw = waypoint.transform.rotation.yaw
            waypoint = branches[geometry.choose_branch(yaw, beyond) if len(branches) > 1 else 0]
            yield _pose(waypoint.transform), (waypoint.road_id, waypoint.lane_id)
            branches = waypoint.next(ROUTE_STEP)

    def road_map(self) -> roads.RoadMap:
        if self._road_map is None:
            with self._explaining():
                actors = self._world.get_actors()
                signs = [
                    (word.upper(), _lane(self._map.get_waypoint(sign.get_transform().location)))
                    for word in ("stop", "yield")
                    for sign in actors.filter(f"traffic.{word}")
                ]
            waypoints = self._map.generate_waypoints(roads.STEP)
            self._road_map = roads.road_map((s for w in waypoints for s in _stretches(w)), signs)
        return self._road_map

    def release(self, driver: object) -> None:
        """Takes a driver's actors away. The last user gives the world its settings back."""
        self._users -= 1
        steps: list[Any] = [self._clear] if self.driver is driver or not self._users else []
        if not self._users:
            del self._open[self._key]
            if self._traffic is not None:
                steps.append(lambda: self._world.apply_settings(self._original_settings))
                steps.append(lambda: self._traffic.set_synchronous_mode(False))
            self._client.set_timeout(min(self._settings.timeout, CONNECT_SECONDS))
        for step in steps:
            try:
                step()
            except RuntimeError as error:  # the server may be gone; the other steps still get a try
                _LOG.warning("%s could not be tidied up: %s", self._where, error)

    def _clear(self) -> None:
        while self._running:
            with contextlib.suppress(RuntimeError):  # it is destroyed next, stopped or not
                self._running.pop().stop()
        if self._actors:
            commands = [carla.command.DestroyActor(actor.id) for actor in reversed(self._actors)]
            self._client.apply_batch_sync(commands)
            self._actors = []

    def _enter_town(self) -> None:
        town = self._settings.town
        if self._map.name.rpartition("/")[2] != town:
            towns = [path.rpartition("/")[2] for path in self._client.get_available_maps()]
            if town not in towns:
                raise unknown("town", town, sorted(towns))
            self._world = self._client.load_world(town)
            self._map, self._road_map = self._world.get_map(), None
        if self._traffic is None:
            port = traffic_port(self._port)
            with self._explaining("has no Traffic Manager", f"Free port {port} on this machine"):
                self._traffic = self._client.get_trafficmanager(port)
        stepped = self._world.get_settings()
        stepped.synchronous_mode, stepped.fixed_delta_seconds = True, self._settings.dt
        self._world.apply_settings(stepped)
        self._traffic.set_synchronous_mode(True)
        self._world.set_weather(carla.WeatherParameters.ClearNoon)

    def _spawn(self, blueprint: Any, transform: Any, *parent: Any) -> Any:
        actor = self._world.try_spawn_actor(blueprint, transform, *parent)
        if actor is not None:
            self._actors.append(actor)
        return actor

    def _spawn_ego(self, library: Any, random: np.random.Generator) -> np.ndarray:
        """The ego goes first, so that dense traffic cannot leave it without a place."""
        settings = self._settings
        cars = _cars(library, settings.ego_vehicle_filter)
        if not cars:
            allowed = f"{self._where} has no four-wheeled vehicle that matches it."
            raise refusal("ego_vehicle_filter", settings.ego_vehicle_filter, allowed)
        car, points = cars[random.integers(len(cars))], self._map.get_spawn_points()
        if car.has_attribute("color"):
            car.set_attribute("color", "49,8,8")
        car.set_attribute("role_name", "hero")
        strangers = _boxes(self._world.get_actors().filter("vehicle.*"))
        roundabout = settings.task_mode == "roundabout"
        for _ in range(settings.max_ego_spawn_times if points or roundabout else 0):
            if roundabout:
                x, y, yaw = geometry.ROUNDABOUT_START
                location = carla.Location(x + float(random.uniform(-5, 5)), y, DROP_HEIGHT)
                transform = carla.Transform(location, carla.Rotation(0.0, yaw, 0.0))
            else:
                transform = points[random.integers(len(points))]
            start = np.array(_pose(transform))
            if (geometry.distances(strangers, start) > CLEARANCE).all():
                self._ego = self._spawn(car, transform)
                if self._ego is not None:
                    return start
        raise CarlaError(
            f"{self._where} had no free place for the ego in {settings.max_ego_spawn_times} tries. "
            "Remove other clients' vehicles, or raise max_ego_spawn_times."
        )

    def _spawn_vehicles(self, library: Any, ego: np.ndarray, random: np.random.Generator) -> None:
        cars, points = _cars(library, "vehicle.*"), self._map.get_spawn_points()
        missing = self._settings.number_of_vehicles
        for index in random.permutation(len(points)):
            if missing and geometry.distances(np.array(_pose(points[index])), ego) > CLEARANCE:
                car = cars[random.integers(len(cars))]
                if car.has_attribute("color"):
                    colors = car.get_attribute("color").recommended_values
                    car.set_attribute("color", colors[random.integers(len(colors))])
                car.set_attribute("role_name", "autopilot")
                if (vehicle := self._spawn(car, points[index])) is not None:
                    vehicle.set_autopilot(True, traffic_port(self._port))
                    missing -= 1
        if missing:
            _LOG.warning("%s had no place for %d of the vehicles.", self._where, missing)

    def _spawn_walkers(self, library: Any, random: np.random.Generator) -> None:
        wanted, controllers = self._settings.number_of_walkers, []
        if not wanted:
            return
        people = _sorted(library.filter("walker.*"))
        for _ in range(wanted * _ATTEMPTS_EACH):
            location = self._world.get_random_location_from_navigation()
            person = people[random.integers(len(people))]
            if person.has_attribute("is_invincible"):
                person.set_attribute("is_invincible", "false")
            if location is not None and (walker := self._spawn(person, carla.Transform(location))):
                controllers.append(self._attach(library, "controller.ai.walker", walker))
            if len(controllers) == wanted:
                break
        else:
            _LOG.warning(
                "%s had no place for %d of the walkers.", self._where, wanted - len(controllers)
            )
        self._world.tick()  # a controller can start only once the client has seen its walker
        for controller in controllers:
            controller.start()
            if (destination := self._world.get_random_location_from_navigation()) is not None:
                controller.go_to_location(destination)
            controller.set_max_speed(float(random.uniform(1, 2)))

    def _attach(
        self,
        library: Any,
        name: str,
        parent: Any,
        x: float = 0.0,
        z: float = 0.0,
        **attributes: Any,
    ) -> Any:
        blueprint = library.find(name)
        for key, value in attributes.items():
            blueprint.set_attribute(key, str(value))
        actor = self._spawn(blueprint, carla.Transform(carla.Location(x, 0.0, z)), parent)
        if actor is None:
            raise CarlaError(f"{self._where} refused to spawn a {name}. Restart the server.")
        self._running.append(actor)
        return actor

    def _attach_sensors(self, library: Any, sensors: Iterable[str]) -> None:
        """Each episode has inboxes of its own, so that late data of the last one cannot reach it."""
        side = self._settings.side
        blueprints: dict[str, tuple[str, dict[str, Any]]] = {
            "camera": (
                "sensor.camera.rgb",
                {"x": 0.8, "z": 1.7, "image_size_x": side, "image_size_y": side, "fov": 110},
            ),
            "lidar": (
                "sensor.lidar.ray_cast",
                {
                    "z": images.LIDAR_HEIGHT,
                    "channels": 32,
                    "range": 50,
                    "rotation_frequency": 1 / self._settings.dt,  # a whole turn in each tick
                    "dropoff_general_rate": 0,
                    "dropoff_zero_intensity": 0,
                },
            ),
        }
        collision = self._collision = threading.Event()
        self._attach(library, "sensor.other.collision", self._ego).listen(lambda _: collision.set())
        self._inboxes = {sensor: _Inbox() for sensor in sensors}
        for sensor, inbox in self._inboxes.items():
            name, attributes = blueprints[sensor]
            self._attach(library, name, self._ego, **attributes).listen(inbox.put)

    def _waypoint_at(self, pose: np.ndarray) -> Any:
        return self._map.get_waypoint(
            carla.Location(float(pose[0]), float(pose[1]), self._height())
        )

    def _height(self) -> float:
        """The ego's, so that a bridge is told from the road beneath it."""
        with self._explaining():
            return self._ego.get_transform().location.z


class _Inbox:
    """Keeps the newest frame that a sensor has sent. The world waits for us, so none is newer."""

    def __init__(self) -> None:
        self._frame, self._data = -1, b""
        self._arrival = threading.Condition()

    def put(self, data: Any) -> None:
        with self._arrival:
            if data.frame > self._frame:
                self._frame, self._data = data.frame, bytes(data.raw_data)
                self._arrival.notify_all()

    def wait_for(self, frame: int, timeout: float) -> bytes | None:
        with self._arrival:
            return (
                self._data
                if self._arrival.wait_for(lambda: self._frame == frame, timeout)
                else None
            )


def _pose(transform: Any) -> tuple[float, float, float]:
    return transform.location.x, transform.location.y, transform.rotation.yaw


def _lane(waypoint: Any) -> tuple[float, ...]:
    return *_pose(waypoint.transform), waypoint.lane_width


def _boxes(actors: Iterable[Any]) -> np.ndarray:
    rows = [
        (*_pose(a.get_transform()), a.bounding_box.extent.x, a.bounding_box.extent.y)
        for a in actors
    ]
    return np.reshape(rows, (-1, 5))


def _sorted(blueprints: Iterable[Any]) -> list[Any]:
    """The server's own order is not fixed, and a seed must always pick the same one."""
    return sorted(blueprints, key=lambda blueprint: blueprint.id)


def _cars(library: Any, pattern: str) -> list[Any]:
    return [
        car
        for car in _sorted(library.filter(pattern))
        if car.has_attribute("number_of_wheels")
        and car.get_attribute("number_of_wheels").as_int() == 4
    ]


def _stretches(waypoint: Any) -> Iterator[roads.Stretch]:
    """One step of a driving lane, and of the shoulders, parking and sidewalks beside it."""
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
