"""The arguments of the driving environment, checked before any connection is made."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from ....configs import rules
from ....configs.config import EnvConfig
from ....configs.errors import refusal
from ....configs.rules import boolean, integer, number, several

CHANNELS = ("camera", "lidar", "birdeye", "state")
PIXOR_CHANNELS = ("roadmap", "vh_clas", "vh_regr", "pixor_state")
PORTS_EACH = 3  # a simulator listens on its port and on the next two
_TRAFFIC_OFFSET = 6000  # gives CARLA's usual 8000 for the usual 2000
_MAX_PORT = 65535


def _ports(field: str, value: object) -> tuple[int, ...]:
    listed = [value] if rules.is_integer(value) else value
    return several(integer(1, _MAX_PORT - PORTS_EACH + 1))(field, listed)


def _range(field: str, value: object) -> tuple[float, ...]:
    bounds = several(number(-1000, 1000), 2)(field, value)
    if bounds[0] >= bounds[1]:
        raise refusal(field, value, "give the lower bound first.")
    return bounds


_RULES = {
    "number_of_vehicles": integer(0, 5000),
    "number_of_walkers": integer(0, 5000),
    "display_size": integer(1, rules.MAX_IMAGE_SIDE),
    "max_past_step": integer(1, 1000),
    "dt": number(0.001, 0.1),  # CARLA's physics takes at most ten substeps of 0.01 s
    "discrete": boolean,
    "discrete_acc": several(number(-1000, 1000)),
    "discrete_steer": several(number(-1, 1)),
    "continuous_accel_range": _range,
    "continuous_steer_range": _range,
    "ego_vehicle_filter": rules.text,
    "port": _ports,
    "town": rules.text,
    "task_mode": rules.one_of("random", "roundabout"),
    "max_time_episode": integer(1, 10**9),
    "max_waypt": integer(3, 1000),
    "obs_range": number(1, 1000),
    "lidar_bin": number(0.001, 1000),
    "d_behind": number(0, 1000),
    "out_lane_thres": number(0, 1000),
    "desired_speed": number(0, 1000),
    "max_ego_spawn_times": integer(1, 10_000),
    "display_route": boolean,
    "pixor_size": integer(1, 1024),
    "pixor": boolean,
    "host": rules.text,
    "eval_port": rules.optional(_ports),
    "timeout": number(0.001, 3600),
}


@dataclass(frozen=True)
class Settings:
    """The driving environment's arguments, which docs/carla.md explains.

    Lengths are in metres, and times in seconds.
    """

    number_of_vehicles: int = 100
    number_of_walkers: int = 0
    display_size: int = 256
    max_past_step: int = 1
    dt: float = 0.1
    discrete: bool = False
    discrete_acc: tuple[float, ...] = (-3.0, 0.0, 3.0)
    discrete_steer: tuple[float, ...] = (-0.2, 0.0, 0.2)
    continuous_accel_range: tuple[float, ...] = (-3.0, 3.0)
    continuous_steer_range: tuple[float, ...] = (-0.3, 0.3)
    ego_vehicle_filter: str = "vehicle.lincoln*"
    port: tuple[int, ...] = (2000,)
    town: str = "Town03"
    task_mode: str = "random"
    max_time_episode: int = 500
    max_waypt: int = 12
    obs_range: float = 32
    lidar_bin: float = 0.5
    d_behind: float = 12
    out_lane_thres: float = 2.0
    desired_speed: float = 8
    max_ego_spawn_times: int = 200
    display_route: bool = True
    pixor_size: int = 64
    pixor: bool = False
    host: str = "localhost"
    eval_port: tuple[int, ...] | None = None
    timeout: float = 60.0

    @classmethod
    def of(cls, config: EnvConfig) -> "Settings":
        return cls(**rules.table(_RULES)("env_kwargs", config.env_kwargs))

    def __post_init__(self) -> None:
        if not (math.isclose(self.side * self.lidar_bin, self.obs_range) and self.side <= 1024):
            allowed = f"it must divide obs_range={self.obs_range:g} into at most 1024 cells."
            raise refusal("lidar_bin", self.lidar_bin, allowed)
        if self.d_behind > self.obs_range:
            raise refusal("d_behind", self.d_behind, f"it is part of obs_range={self.obs_range:g}.")
        if self.task_mode == "roundabout" and self.town not in ("Town03", "Town03_Opt"):
            raise refusal("task_mode", self.task_mode, f"it is in Town03, not in {self.town}.")
        check_apart(self.port + (self.eval_port or ()))

    @property
    def side(self) -> int:
        """Pixels along each image's edge."""
        return round(self.obs_range / self.lidar_bin)

    @property
    def channels(self) -> tuple[str, ...]:
        return CHANNELS + PIXOR_CHANNELS * self.pixor


def traffic_port(port: int) -> int:
    """Returns the port, on the client's machine, of the Traffic Manager for a simulator's port."""
    return port + _TRAFFIC_OFFSET if port + _TRAFFIC_OFFSET <= _MAX_PORT else port - _TRAFFIC_OFFSET


def check_apart(ports: Sequence[int]) -> None:
    used = sorted(
        (taken, port)
        for port in ports
        for taken in (*range(port, port + PORTS_EACH), traffic_port(port))
    )
    for (taken, port), (next_taken, other) in itertools.pairwise(used):
        if taken == next_taken:
            raise refusal(
                "port",
                [port, other],
                f"these simulators overlap on port {taken}. One on port N uses N to N+2, and "
                f"N+{_TRAFFIC_OFFSET} for its traffic; "
                f"keep their ports at least {PORTS_EACH} apart.",
            )
