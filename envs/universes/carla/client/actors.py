"""The actors that one episode puts into the world."""

import contextlib
import importlib
import logging
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

from .....configs.errors import refusal
from .. import geometry, images
from ..settings import Settings
from .inbox import Inbox
from .lanes import pose_of

carla: Any = importlib.import_module("carla")

CLEARANCE = 8.0  # metres between the ego's start and any other vehicle
DROP_HEIGHT = 0.5  # a car is spawned above the road,
SETTLING_SECONDS = 0.5  # and needs this long to come to rest on it
# The collision sensor is silent without a collision, so it cannot be waited for. This one speaks at
# the end of every tick, after any collision has been sent.
HEARTBEAT = "gnss"
_LIDAR_POINTS = 5600  # in a turn
_ATTEMPTS_EACH = 3  # spawn attempts for each walker asked for
_LOG = logging.getLogger("envpair.carla")


class CarlaError(RuntimeError):
    """A call to CARLA has failed. The message names the simulator and says what to do."""


class Actors:
    def __init__(
        self, world: Any, town: Any, settings: Settings, traffic_port: int, where: str
    ) -> None:
        self._world = world
        self._points = town.get_spawn_points()
        self._settings = settings
        self._traffic_port = traffic_port
        self._where = where
        self._actors: list[Any] = []
        self._running: list[Any] = []  # sensors and walker controllers, which must be stopped
        self._extents: dict[int, tuple[float, float]] = {}

    def boxes_of(self, actors: Iterable[Any]) -> np.ndarray:
        rows = []
        for actor in actors:
            if actor.id not in self._extents:  # each reading is a call to the server
                extent = actor.bounding_box.extent
                self._extents[actor.id] = extent.x, extent.y
            rows.append((*pose_of(actor.get_transform()), *self._extents[actor.id]))
        return np.reshape(rows, (-1, 5))

    def spawn(self, sensors: Iterable[str], random: np.random.Generator) -> None:
        library = self._world.get_blueprint_library()
        start = self._spawn_ego(library, random)
        self._spawn_vehicles(library, start, random)
        self._spawn_walkers(library, random)
        for _ in range(max(round(SETTLING_SECONDS / self._settings.dt), 1)):
            self._world.tick()
        self._attach_sensors(library, sensors)

    def destroy(self, client: Any) -> None:
        while self._running:
            with contextlib.suppress(RuntimeError):  # it is destroyed next, stopped or not
                self._running.pop().stop()
        if self._actors:
            commands = [carla.command.DestroyActor(actor.id) for actor in reversed(self._actors)]
            client.apply_batch_sync(commands)
            self._actors = []

    def _spawn(self, blueprint: Any, transform: Any, *parent: object) -> Any:
        actor = self._world.try_spawn_actor(blueprint, transform, *parent)
        if actor is not None:
            self._actors.append(actor)
        return actor

    def _spawn_ego(self, library: Any, random: np.random.Generator) -> np.ndarray:
        """Puts the agent's car into the world.

        It goes first, so that dense traffic cannot leave it without a place.
        """
        settings = self._settings
        cars = _cars(library, settings.ego_vehicle_filter)
        if not cars:
            allowed = f"{self._where} has no four-wheeled vehicle that matches it."
            raise refusal("ego_vehicle_filter", settings.ego_vehicle_filter, allowed)
        car = cars[random.integers(len(cars))]
        points = self._points
        if car.has_attribute("color"):
            car.set_attribute("color", "49,8,8")
        car.set_attribute("role_name", "hero")
        strangers = self.boxes_of(self._world.get_actors().filter("vehicle.*"))
        roundabout = settings.task_mode == "roundabout"
        for _ in range(settings.max_ego_spawn_times if points or roundabout else 0):
            if roundabout:
                x, y, yaw = geometry.ROUNDABOUT_START
                location = carla.Location(x + float(random.uniform(-5, 5)), y, DROP_HEIGHT)
                transform = carla.Transform(location, carla.Rotation(0.0, yaw, 0.0))
            else:
                transform = points[random.integers(len(points))]
            start = np.array(pose_of(transform))
            if (geometry.distances(strangers, start) > CLEARANCE).all():
                self.ego = self._spawn(car, transform)
                if self.ego is not None:
                    return start
        raise CarlaError(
            f"{self._where} had no free place for the ego in {settings.max_ego_spawn_times} tries. "
            "Remove other clients' vehicles, or raise max_ego_spawn_times."
        )

    def _spawn_vehicles(self, library: Any, ego: np.ndarray, random: np.random.Generator) -> None:
        cars = _cars(library, "vehicle.*")
        points = self._points
        missing = self._settings.number_of_vehicles
        for index in random.permutation(len(points)):
            if missing and geometry.distances(np.array(pose_of(points[index])), ego) > CLEARANCE:
                car = cars[random.integers(len(cars))]
                if car.has_attribute("color"):
                    colors = car.get_attribute("color").recommended_values
                    car.set_attribute("color", colors[random.integers(len(colors))])
                car.set_attribute("role_name", "autopilot")
                if (vehicle := self._spawn(car, points[index])) is not None:
                    vehicle.set_autopilot(True, self._traffic_port)
                    missing -= 1
        if missing:
            _LOG.warning("%s had no place for %d of the vehicles.", self._where, missing)

    def _spawn_walkers(self, library: Any, random: np.random.Generator) -> None:
        wanted = self._settings.number_of_walkers
        controllers = []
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
        **attributes: object,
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
        """Attaches the sensors to the agent's car.

        Each episode has inboxes of its own, so the last one's late data cannot reach it.
        """
        side = self._settings.side
        blueprints: dict[str, tuple[str, dict[str, Any]]] = {
            HEARTBEAT: ("sensor.other.gnss", {}),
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
                    "points_per_second": round(_LIDAR_POINTS / self._settings.dt),
                    "dropoff_general_rate": 0,
                    "dropoff_zero_intensity": 0,
                },
            ),
        }
        collision = self.collision = threading.Event()
        self._attach(library, "sensor.other.collision", self.ego).listen(lambda _: collision.set())
        self.inboxes = {sensor: Inbox() for sensor in (HEARTBEAT, *sensors)}
        for sensor, inbox in self.inboxes.items():
            name, attributes = blueprints[sensor]
            self._attach(library, name, self.ego, **attributes).listen(inbox.put)


def _sorted(blueprints: Iterable[Any]) -> list[Any]:
    """Sorts blueprints, so that a seed picks the same one whatever the server's order."""
    return sorted(blueprints, key=lambda blueprint: blueprint.id)


def _cars(library: Any, pattern: str) -> list[Any]:
    return [
        car
        for car in _sorted(library.filter(pattern))
        if car.has_attribute("number_of_wheels")
        and car.get_attribute("number_of_wheels").as_int() == 4
    ]
