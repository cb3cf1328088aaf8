"""An absl flag for each config field."""

import itertools
import sys
from collections.abc import Sequence
from typing import Any

from absl import flags

from . import files
from .config import FIELDS, EnvConfig
from .errors import ConfigError, refusal
from .presets import NAMES, preset

_SOURCES = {
    "env": "The environment's name, such as pixels-dm-cheetah-run.",
    "config": "A .json or .toml file of fields; flags override it.",
    "preset": f"A published protocol for --env: {', '.join(NAMES)}.",
}
_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def define_flags(flag_values: flags.FlagValues = flags.FLAGS) -> None:
    """Defines --env, --config, --preset and a flag for each config field.

    A flag that the script has already defined, such as its own --seed, is kept and used. Each
    can also be typed with dashes, as --frame-stack.

    Args:
        flag_values: Where to define them; by default absl's global flags.

    Examples:
        >>> values = flags.FlagValues()
        >>> define_flags(values)
        >>> _ = values(["script", "--env=dm-walker-walk", "--action_repeat=2"])
        >>> config_from_flags(values).action_repeat
        2
    """
    for name, meaning in (_SOURCES | {k: v["meaning"] for k, v in FIELDS.items()}).items():
        if name not in flag_values:
            is_switch = name in FIELDS and FIELDS[name]["parse"] is bool
            define: Any = flags.DEFINE_boolean if is_switch else flags.DEFINE_string
            define(name, None, meaning, flag_values=flag_values)
        if name.replace("_", "-") not in flag_values:
            flag_values[name.replace("_", "-")] = flag_values[name]


def answers(words: Sequence[str], flag_values: flags.FlagValues) -> dict[int, tuple[str, bool]]:
    """Each switch that a word such as False follows, by its place. absl would ignore the word."""
    found = {}
    for place, (word, following) in enumerate(itertools.pairwise(words)):
        name = word.lstrip("-").replace("-", "_")
        is_switch = word.startswith("-") and name in flag_values and flag_values[name].boolean
        if is_switch and following.lower() in _ANSWERS:
            found[place] = name, _ANSWERS[following.lower()]
    return found


def config_from_flags(flag_values: flags.FlagValues = flags.FLAGS) -> EnvConfig:
    """The config that parsed flags describe. Flags override --config, which overrides --preset.

    Raises:
        ConfigError: No environment is named, or a flag's value is not allowed.
    """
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
    typed = dict(answers(sys.argv, flag_values).values()) if flag_values is flags.FLAGS else {}
    for name, about in FIELDS.items():
        value, parse, meaning = (
            typed.get(name, flag_values[name].value),
            about["parse"],
            about["meaning"],
        )
        if isinstance(value, str):
            try:
                fields[name] = None if value.lower() in ("none", "null") else parse(value)
            except ValueError:
                raise refusal(name, value, meaning) from None
        elif value is not None:
            fields[name] = value
    return fields
