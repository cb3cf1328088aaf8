"""An absl flag for each config field."""

import json
import re
from collections.abc import Callable
from typing import Any

from absl import flags

from . import files
from .config import EnvConfig
from .errors import ConfigError, refusal
from .presets import PROTOCOLS, preset


def _size(text: str) -> int | list[int]:
    sides = [int(side) for side in re.split("[x,]", text.strip("[]()"))]
    return sides[0] if len(sides) == 1 else sides


def _list(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _camera(text: str) -> int | str:
    return int(text) if re.fullmatch(r"-?\d+", text) else text


def _word_or_json(text: str) -> Any:
    return text if text.isalpha() else json.loads(text)


_FIELDS: dict[str, tuple[Callable[[str], Any], str]] = {
    "seed": (int, "An integer; one is drawn if it is left out."),
    "observations": (_list, "Channels, such as state,pixels."),
    "layout": (str, "auto, dict, source or joint."),
    "pixels_key": (str, "The image's key in a dict observation."),
    "image_size": (_size, "Pixels of the observed image, as 84 or HEIGHTxWIDTH."),
    "camera": (_camera, "A camera's index or name."),
    "grayscale": (bool, "One channel a frame."),
    "channels_first": (bool, "Images as (channels, height, width)."),
    "action_repeat": (int, "The number of control steps for each action."),
    "frame_stack": (int, "The number of observations to stack."),
    "max_episode_steps": (int, "The episode's limit, as a number of control steps."),
    "discount": (float, "A factor from 0 to 1 on the source's discount."),
    "rescale_actions": (bool, "Take actions in [-1, 1]."),
    "render_size": (_size, "Pixels of a video frame, as 256 or HEIGHTxWIDTH."),
    "render_quality": (str, "exact or fast."),
    "render_device": (int, "The EGL device's index."),
    "distraction": (_word_or_json, "easy, medium, hard, or a JSON object."),
    "env_kwargs": (json.loads, 'A JSON object for the source, such as {"g": 9.81}.'),
    "num_envs": (int, "The number of copies in a pool."),
    "backend": (str, "auto, serial, process, native or ray."),
    "num_workers": (int, "The number of processes, threads or actors."),
    "worker_timeout": (float, "Seconds after which a silent worker counts as hung."),
    "restart_workers": (bool, "Replace a dead or hung worker."),
    "normalize_observations": (bool, "Standardise float observations with running statistics."),
    "eval": (json.loads, 'A JSON object of fields that differ for eval, such as {"num_envs": 2}.'),
}


def define_flags(flag_values: flags.FlagValues = flags.FLAGS) -> None:
    """Defines --env, --config, --preset and a flag for each config field.

    A flag that the script has already defined, such as its own --seed, is kept and used.

    >>> values = flags.FlagValues()
    >>> define_flags(values)
    >>> _ = values(["script", "--env=dm-walker-walk", "--action_repeat=2"])
    >>> config_from_flags(values).action_repeat
    2
    """
    sources: dict[str, tuple[Callable[[str], Any], str]] = {
        "env": (str, "The environment's name, such as pixels-dm-cheetah-run."),
        "config": (str, "A .json or .toml file of fields; flags override it."),
        "preset": (str, f"A published protocol for --env: {', '.join(PROTOCOLS)}."),
    }
    for name, (parse, meaning) in (sources | _FIELDS).items():
        if name not in flag_values:
            define: Any = flags.DEFINE_boolean if parse is bool else flags.DEFINE_string
            define(name, None, meaning, flag_values=flag_values)


def config_from_flags(flag_values: flags.FlagValues = flags.FLAGS) -> EnvConfig:
    """The config that parsed flags describe. Flags override --config, which overrides --preset."""
    if "env" not in flag_values:
        raise ConfigError("Call envpair.define_flags() before the flags are parsed.")
    fields = fields_from_flags(flag_values)
    if "name" not in fields:
        raise ConfigError("Name the environment with --env, or in a file given with --config.")
    if flag_values.preset is None:
        return EnvConfig(**fields)
    return preset(flag_values.preset, fields.pop("name"), **fields)


def fields_from_flags(flag_values: flags.FlagValues) -> dict[str, Any]:
    """Only the fields that the flags and the --config file give."""
    fields = {} if flag_values.config is None else files.from_file(flag_values.config)
    if flag_values.env is not None:
        fields["name"] = flag_values.env
    for name, (parse, meaning) in _FIELDS.items():
        value = getattr(flag_values, name)
        if isinstance(value, str):
            try:
                fields[name] = None if value.lower() in ("none", "null") else parse(value)
            except ValueError:
                raise refusal(name, value, meaning) from None
        elif value is not None:
            fields[name] = value
    return fields
