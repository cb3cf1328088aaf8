"""A stand-in for a CARLA server, inside the test's process.

Each public class has the name of the client's own, and test_contract.py holds its members to that
class. Maps, transforms, controls, settings and commands are the client's real ones. Names that
start with an underscore are the fake's own business, and the tests' way to look inside.
"""

import fnmatch
import itertools
import math
import random
import threading

import carla
import numpy as np
from checks import TESTS

ACCELERATION, BRAKING, WHEELBASE, FULL_LOCK = 4.0, 8.0, 2.9, math.radians(70)
TRAFFIC_SPEED = 3.0
_CAR = {"number_of_wheels": "4", "color": "0,0,0", "role_name": ""}
_LIDAR = (
    "channels",
    "range",
    "rotation_frequency",
    "points_per_second",
    "dropoff_general_rate",
    "dropoff_zero_intensity",
)
_BLUEPRINTS = {
    "vehicle.lincoln.mkz_2017": _CAR,
    "vehicle.lincoln.mkz_2020": _CAR,
    "vehicle.audi.tt": _CAR,
    "vehicle.yamaha.yzf": _CAR | {"number_of_wheels": "2"},
    "walker.pedestrian.0001": {"is_invincible": "true"},
    "controller.ai.walker": {},
    "sensor.other.collision": {},
    "sensor.other.gnss": {},
    "sensor.camera.rgb": dict.fromkeys(("image_size_x", "image_size_y", "fov")),
    "sensor.lidar.ray_cast": dict.fromkeys(_LIDAR),
}


def _transform(x, y, yaw=0.0):
    return carla.Transform(carla.Location(x, y, 0.0), carla.Rotation(0.0, yaw, 0.0))


class Map(carla.Map):
    def get_spawn_points(self, /):
        return [_transform(*pose) for pose in self._spawn_poses]


class ActorAttribute:
    def __init__(self, value):
        self._value = value
        self.recommended_values = ["1,2,3", "4,5,6"]

    def as_int(self, /):
        return int(self._value)


class ActorBlueprint:
    def __init__(self, name):
        self.id, self._attributes = name, dict(_BLUEPRINTS[name])

    def has_attribute(self, key, /):
        return key in self._attributes

    def get_attribute(self, key, /):
        return ActorAttribute(self._attributes[key])

    def set_attribute(self, key, value, /):
        assert key in self._attributes and type(value) is str
        self._attributes[key] = value


class BlueprintLibrary:
    def filter(self, pattern, /):
        return [ActorBlueprint(name) for name in fnmatch.filter(_BLUEPRINTS, pattern)]

    def find(self, name, /):
        return ActorBlueprint(name)


class Actor:
    _ids = itertools.count(1)
    _extent = 0.3, 0.3

    def __init__(self, world, name, transform, attributes=None, parent=None):
        self.id, self.type_id, self.attributes = next(self._ids), name, attributes or {}
        self.parent = parent
        self._world, self._speed, self._running = world, 0.0, False
        self._x, self._y = transform.location.x, transform.location.y
        self._yaw, self._born = transform.rotation.yaw, world._frame

    @property
    def bounding_box(self):
        self._world._box_calls += 1
        return carla.BoundingBox(carla.Location(), carla.Vector3D(*self._extent, 1))

    def get_transform(self, /):
        self._world._answer()
        unseen = self._born == self._world._frame  # the client learns of an actor at the next tick
        return carla.Transform() if unseen else _transform(self._x, self._y, self._yaw)

    def get_velocity(self, /):
        yaw = math.radians(self._yaw)
        return carla.Vector3D(self._speed * math.cos(yaw), self._speed * math.sin(yaw), 0.0)

    def _tick(self, dt):
        self._x += self._speed * math.cos(math.radians(self._yaw)) * dt
        self._y += self._speed * math.sin(math.radians(self._yaw)) * dt


class Vehicle(Actor):
    _extent = 2.4, 1.0
    _control, _autopilot = carla.VehicleControl(), False

    def apply_control(self, control, /):
        self._world._answer()
        self._control = control

    def get_control(self, /):
        return self._control

    def set_autopilot(self, enabled, port, /):
        assert port in self._world._managers
        self._autopilot = enabled

    def _tick(self, dt):
        if self._autopilot:
            ahead = self._world._map.get_waypoint(carla.Location(self._x, self._y, 0)).next(2.0)
            self._speed = TRAFFIC_SPEED if ahead else 0.0
            for target in (waypoint.transform.location for waypoint in ahead[:1]):
                self._yaw = math.degrees(math.atan2(target.y - self._y, target.x - self._x))
        else:
            push = ACCELERATION * self._control.throttle - BRAKING * self._control.brake
            self._speed = max(self._speed + push * dt, 0.0)
            curvature = math.tan(self._control.steer * FULL_LOCK) / WHEELBASE
            self._yaw += math.degrees(self._speed * curvature * dt)
        super()._tick(dt)


class WalkerAIController(Actor):
    def start(self, /):
        assert self.parent._born < self._world._frame, "the walker needs a tick first"
        self._running = True

    def stop(self, /):
        self._running = False

    def go_to_location(self, location, /):
        self.parent._yaw = 0.0 if location.x > self.parent._x else 180.0

    def set_max_speed(self, speed, /):
        assert type(speed) is float
        self.parent._speed = speed


class Image:
    def __init__(self, frame, array):
        self.frame, self.raw_data = frame, memoryview(array.tobytes())


class LidarMeasurement(Image):
    pass


class GnssMeasurement:
    def __init__(self, frame):
        self.frame = frame


class Sensor(Actor):
    def listen(self, callback, /):
        self._callback, self._running = callback, True

    def stop(self, /):
        self._running = False

    def _sense(self):
        world, ego = self._world, self.parent
        others = [a for a in world._bodies() if a is not ego]
        if self.type_id == "sensor.other.collision":
            if any(math.hypot(a._x - ego._x, a._y - ego._y) < 2.5 for a in others):
                world._late.append(lambda: self._callback(None))
        elif self.type_id == "sensor.other.gnss":
            data = GnssMeasurement(world._frame)
            world._late.append(lambda: self._callback(data))
        elif self.type_id == "sensor.camera.rgb":
            shape = int(self.attributes["image_size_y"]), int(self.attributes["image_size_x"]), 4
            bgra = np.full(shape, (10, 20, world._frame % 256, 255), np.uint8)
            self._deliver(Image(world._frame, bgra))
        else:
            self._deliver(LidarMeasurement(world._frame, _scan(ego, others)))

    def _deliver(self, data):
        """Late, from another thread, and both before and after a stale frame."""
        stale = type(data)(data.frame - 1, np.zeros(len(data.raw_data), np.uint8))
        callback = self._callback
        if not self._world._silent:
            delay = self._world._random.uniform(0, 0.002)
            threading.Timer(delay, lambda: [callback(d) for d in (stale, data, stale)]).start()


def _scan(ego, others):
    """Rings on the ground, and a point in the middle of each body, as (x, y, z, intensity)."""
    angles = np.linspace(0, 2 * np.pi, 200)
    points = [(r * np.cos(a), r * np.sin(a), -2.1, 1) for r in (4, 7, 11, 16) for a in angles]
    to_ego = np.array(_transform(ego._x, ego._y, ego._yaw).get_inverse_matrix())
    points += [(*(to_ego @ (a._x, a._y, 0, 1))[:2], -1.0, 1) for a in others]
    return np.array(points, np.float32)


class ActorList(list):
    def filter(self, pattern, /):
        return ActorList(actor for actor in self if fnmatch.fnmatch(actor.type_id, pattern))


class TrafficManager:
    _synchronous, _running = False, True

    def shut_down(self, /):
        self._running = False

    def set_synchronous_mode(self, on, /):
        self._synchronous = on

    def set_random_device_seed(self, seed, /):
        assert type(seed) is int


class World:
    """It is the whole server too: loading a town empties it."""

    def __init__(self, spawn_poses=((0.0, 1.75, 0.0),)):
        self._spawn_poses, self._managers, self._random = spawn_poses, {}, random.Random(0)
        self._version, self._alive, self._silent, self._navigable = "0.9.16", True, False, True
        self._frame, self._destroyed_running, self._box_calls = 0, [], 0
        self._load("Town10HD")

    def _load(self, town):
        self._map = Map(f"Carla/Maps/{town}", (TESTS / "samples/town.xodr").read_text())
        self._map._spawn_poses = self._spawn_poses
        self._settings, self._actors = (False, None), {}
        self._add(Actor, "traffic.stop", 95, 1.75)

    def _add(self, kind, name, x, y, yaw=0.0):
        """Another client's actor."""
        actor = kind(self, name, _transform(x, y, yaw))
        self._actors[actor.id], actor._born = actor, -1
        return actor

    def _all(self, pattern):
        return ActorList(self._actors.values()).filter(pattern)

    def _bodies(self):
        return self._all("vehicle.*") + self._all("walker.*")

    def _answer(self):
        if not self._alive:
            raise RuntimeError("time-out of 10000ms while waiting for the simulator")

    def get_map(self, /):
        return self._map

    def get_settings(self, /):
        settings = carla.WorldSettings()
        settings.synchronous_mode, settings.fixed_delta_seconds = self._settings
        return settings

    def apply_settings(self, settings, /):
        self._answer()
        self._settings = settings.synchronous_mode, settings.fixed_delta_seconds

    def set_weather(self, weather, /):
        assert isinstance(weather, carla.WeatherParameters)

    def set_pedestrians_seed(self, seed, /):
        self._walks = random.Random(seed)

    def get_random_location_from_navigation(self, /):
        return carla.Location(self._walks.uniform(-70, 90), 7.0, 0.0) if self._navigable else None

    def get_blueprint_library(self, /):
        return BlueprintLibrary()

    def get_actors(self, /):
        return self._all("*")

    def try_spawn_actor(self, blueprint, transform, parent=None, /):
        self._answer()
        kinds = {"vehicle": Vehicle, "sensor": Sensor, "controller": WalkerAIController}
        kind = kinds.get(blueprint.id.partition(".")[0], Actor)
        actor = kind(self, blueprint.id, transform, dict(blueprint._attributes), parent)
        if parent is None and any(
            math.hypot(a._x - actor._x, a._y - actor._y) < 2 for a in self._bodies()
        ):
            return None
        self._actors[actor.id] = actor
        return actor

    def tick(self, /):
        self._answer()
        synchronous, dt = self._settings
        assert synchronous and all(m._synchronous for m in self._managers.values() if m._running)
        self._frame += 1
        for actor in self._bodies():
            actor._tick(dt)
        late = self._late = []  # small messages, which come in order but after the tick's answer
        for sensor in self._all("sensor.*"):
            if sensor._running:
                sensor._sense()
        if late:
            threading.Timer(0.001, lambda: [send() for send in late]).start()
        return self._frame


class Client:
    _worlds = {}  # by port, or by host and port

    def __init__(self, host, port, /):
        self._world = self._worlds.get((host, port)) or self._worlds.get(port)

    def set_timeout(self, seconds, /):
        assert seconds > 0

    def get_client_version(self, /):
        return "0.9.16"

    def get_server_version(self, /):
        if self._world is None:
            raise RuntimeError("time-out of 10000ms while waiting for the simulator")
        return self._world._version

    def get_world(self, /):
        return self._world

    def get_available_maps(self, /):
        return [f"/Game/Carla/Maps/{town}" for town in ("Town01", "Town03", "Town10HD")]

    def load_world(self, town, /):
        self._world._load(town)
        return self._world

    def get_trafficmanager(self, port, /):
        """As in the client, a manager that runs at the port is joined, whatever its world."""
        for world in self._worlds.values():
            if port in world._managers and world._managers[port]._running:
                return world._managers[port]
        self._world._managers[port] = TrafficManager()
        return self._world._managers[port]

    def apply_batch_sync(self, commands, /):
        self._world._answer()
        for command in commands:
            actor = self._world._actors.pop(command.actor_id)
            self._world._destroyed_running += [actor] * actor._running
