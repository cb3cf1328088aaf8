"""Urban driving in CARLA 0.9.16, after the gym-carla environment (Chen et al., 2020).

Only `client` talks to CARLA. The geometry and the images are plain functions on arrays.
"""

from collections.abc import Mapping
from typing import Any

from ....configs.config import EnvConfig
from ....configs.errors import refusal, require_extra
from ....protocol import Source
from ...rendering.external import refuse_camera
from .. import Plan, Universe
from ..wrapping import wrapped
from .settings import PIXOR_CHANNELS, Settings, check_apart

CARLA = "carla-v0"


class Carla(Universe):
    def names(self) -> list[str]:
        return [CARLA]

    def plan(self, config: EnvConfig) -> Plan:
        settings = Settings.of(config)
        refuse_camera(config.camera)
        wanted = config.observations or settings.channels
        if not settings.pixor and set(wanted) & set(PIXOR_CHANNELS):
            raise refusal("observations", wanted, f"{', '.join(PIXOR_CHANNELS)} need pixor=True.")
        if len(settings.port) != (config.num_envs or 1):
            allowed = f"give one port for each of the {config.num_envs or 1} copies."
            raise refusal("port", list(settings.port), allowed)
        require_extra("carla", "carla")
        if config.observations is None and config.name != CARLA:
            wanted = ("pixels",)

        def make(seed: int, index: int) -> Source:
            from .source import CarlaSource

            return wrapped(CarlaSource(settings, settings.port[index], wanted, seed), config)

        return Plan(make, settings.channels, settings.channels)

    def eval_side(self, config: EnvConfig, asked: Mapping[str, Any]) -> EnvConfig:
        """Moves eval to the `eval_port`, or else to as many of train's ports as it needs."""
        settings = Settings.of(config)
        for_eval = None if "port" in asked and "eval_port" not in asked else settings.eval_port
        ports = for_eval or settings.port[: config.num_envs or 1]
        arguments = {key: value for key, value in config.env_kwargs.items() if key != "eval_port"}
        return config.replace(env_kwargs=arguments | {"port": list(ports)})

    def check_pair(self, train: EnvConfig, evaluation: EnvConfig) -> tuple[EnvConfig, EnvConfig]:
        """Checks that a pair can share a simulator.

        Two environments can take turns on one only within one process.
        """
        ours = Settings.of(train)
        theirs = Settings.of(evaluation)
        if ours.host != theirs.host:
            return train, evaluation
        check_apart(sorted({*ours.port, *theirs.port}))
        if not set(ours.port) & set(theirs.port):
            return train, evaluation
        for config in (train, evaluation):
            if config.num_envs is not None and config.backend in ("process", "ray"):
                raise refusal(
                    "backend", config.backend, "without eval_port, a pair must be 'serial'."
                )
        train, evaluation = (
            config.replace(backend="serial") if config.num_envs else config
            for config in (train, evaluation)
        )
        return train, evaluation

    def one_copy(self, config: EnvConfig) -> EnvConfig:
        if "port" not in config.env_kwargs:
            return config
        return config.replace(env_kwargs={**config.env_kwargs, "port": Settings.of(config).port[0]})


UNIVERSE = Carla()
