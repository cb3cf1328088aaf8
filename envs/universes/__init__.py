"""The sources of environments. A new universe is one module, and one line in `_MODULES`."""

import importlib.util
import os
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ...configs import distraction, names
from ...configs.config import EnvConfig, distraction_of
from ...configs.errors import ConfigError, suggestion
from ...foreign import triton
from ...protocol import Source
from ..native.library import Library

if TYPE_CHECKING:
    from .factory import Factory

# The module for each pattern of names, tried in order. Each has a `UNIVERSE`.
_MODULES = {
    r"dm-manipulation-(?!.*-v\d+$).*": "manipulation",
    r"dm-(?!.*-v\d+$).*": "dm_control",
    r"atari-(?!.*-v\d+$).*": "atari",
    r"(HalfCheetahVel|Sawyer(Reach|Peg|Buttons|Shelf)\w*)-v\d": "meta",
    r"carla-v0": "carla",
    r"<factory>|[\w.]+:[\w.]+": "factory",
    r"(?s).*": "gymnasium",
}


class Plan(NamedTuple):
    """How to make the copies of an environment. It is pickled for a pool's workers."""

    make: Callable[[int, int], Source]  # from a copy's seed and its number
    channels: tuple[str, ...] = ("state",)  # beside the drawn ones
    default_channels: tuple[str, ...] = ("state",)
    cheap: bool = False  # whether a step costs less than sending it to a worker
    engine: Callable[..., Any] | None = None  # makes a `native.engine.Task` of a source
    obstacle: str = ""  # why it has none, or why that cannot serve this config
    library: Library = Library()  # the code that a kernel restates, and that a worker imports anew
    reward_threshold: float | None = None
    is_stock: bool = True  # whether it is known to draw nothing from the global random streams
    factory: "Factory | None" = None  # the user's function, if it comes from one


class Universe:
    """A family of environments. A subclass needs to implement only `plan`."""

    may_wrap = False  # whether its environments can come inside wrappers of the user's

    def names(self) -> list[str]:
        return []

    def plan(self, config: EnvConfig) -> Plan:
        """Checks the config, and starts no simulator."""
        raise NotImplementedError

    def eval_side(self, config: EnvConfig, asked: Mapping[str, Any]) -> EnvConfig:
        """Returns the eval config with this universe's own changes, such as held-out tasks.

        It must keep the `env_kwargs` that the user has `asked` of eval.
        """
        return config

    def check_pair(self, train: EnvConfig, evaluation: EnvConfig) -> tuple[EnvConfig, EnvConfig]:
        """Returns the two configs in a form in which they can run together."""
        return train, evaluation

    def one_copy(self, config: EnvConfig) -> EnvConfig:
        """Returns a pool's config with this universe's changes for a single environment."""
        return config

    def notes(self, config: EnvConfig) -> list[str]:
        """Returns what `envpair describe` should add about a config."""
        asked = distraction_of(config)
        background = asked is not None and distraction.resolve(asked, "").get("background")
        if background and background["path"] is None:
            return ["The backgrounds are generated, so scores do not compare with published ones."]
        return []


def named(module: str) -> Universe:
    if os.environ.get("MUJOCO_GL"):  # with which MuJoCo loads OpenGL at its import
        triton.load_before_mesa()
    return importlib.import_module(f".{module}", __name__).UNIVERSE


def of(config: EnvConfig) -> Universe:
    task = names.parse(config.name).task
    matching = (module for pattern, module in _MODULES.items() if re.fullmatch(pattern, task))
    return named(next(matching))


def all_names() -> list[str]:
    """Returns the names of all universes whose simulators are installed."""
    lacking = () if importlib.util.find_spec("dm_control") else ("manipulation", "dm_control")
    modules = [module for module in _MODULES.values() if module not in lacking]
    return [name for module in modules for name in named(module).names()]


def unknown_name(name: str, advice: str = "`envpair list` shows every name.") -> ConfigError:
    parsed = names.parse(name)
    prefix = "pixels-" if parsed.pixels else ""
    suffix = "-distractor" if parsed.distractor else ""
    spellings = [f"{prefix}{known}{suffix}" for known in all_names()]
    return ConfigError(f"Unknown name {name!r}.{suggestion(name, spellings)} {advice}")
