"""The `Recipe`, which holds all that is needed to build an environment."""

from collections.abc import Callable
from dataclasses import dataclass

from ..configs.config import IMAGES, EnvConfig, channels_of
from ..configs.errors import unknown
from .universes import Plan


@dataclass(frozen=True)
class Recipe:
    """A config with its universe's plan, checked as far as it can be without a simulator."""

    config: EnvConfig
    plan: Plan
    video: bool
    seed_given: bool
    rebuild: Callable[..., object]  # what a pickle of the environment calls
    tasks: tuple["Recipe", ...] = ()  # one for each of the config's

    def __post_init__(self) -> None:
        offered = tuple(dict.fromkeys((*self.plan.channels, *IMAGES, "camera")))
        for channel in self.channels:
            if channel not in offered:
                raise unknown("observations channel", channel, offered)

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(channels_of(self.config, self.plan.default_channels))

    @property
    def draws(self) -> bool:
        is_calibrated = "camera" in self.channels and "camera" not in self.plan.channels
        return is_calibrated or any(channel in IMAGES for channel in self.channels)
