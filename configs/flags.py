"""An absl flag for each config field."""

import functools
import itertools
import json
import sys
from collections.abc import Sequence
from typing import Any

from absl import flags

from . import files
from .config import DEFAULTS, FIELDS, EnvConfig
from .errors import ConfigError, refusal
from .presets import NAMES, preset_fields

_SOURCES = {
    "env": "The environment's name, such as pixels-dm-cheetah-run.",
    "config": "A .json, .toml or .yaml file of fields; flags override it.",
    "preset": f"A published protocol for the environment: {', '.join(NAMES)}.",
}
# A script's own flag of one of these names can only mean what the field means.
_PLAIN_MEANINGS = {"env", *(field for field, about in FIELDS.items() if about["is_plain"])}
_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_SWITCHES = {field for field, about in FIELDS.items() if about["parse"] is bool}
_UNTYPED = "untyped_flags"
HIDDEN = (
    "envpair's own; there is no need to type it."  # the help of the flags that only serve others
)


class _BadValue(ConfigError, flags.IllegalFlagValueError):
    """A flag's value is not allowed. `app.run` reports this error in one line."""


class _Ours(flags.Flag[Any]):
    """The flag of a config field. It takes a value of the field's type as well as text."""

    def __init__(self, field: str, prefix: str) -> None:
        self.field = field
        self.prefix = prefix
        is_switch = field in _SWITCHES
        meaning = _SOURCES.get(field) or FIELDS[field]["meaning"]
        about = _Parser(field), _Serializer(), prefix + field, DEFAULTS.get(field), meaning
        super().__init__(*about, boolean=is_switch, allow_override=True)  # by a script's own

    def serialize(self) -> str:
        """Returns the flag's line in a flag file.

        A flag at its default gives no line, since a flag in a file counts as typed by the user.
        """
        if self.using_default_value:
            return ""
        return f"--{self.name}=none" if self.value is None else super().serialize()

    def parse(self, argument: object) -> None:
        try:
            super().parse(argument)
        except flags.IllegalFlagValueError as error:
            raise _BadValue(str(error.__cause__ or error.__context__ or error)) from None


class _Spelling(flags.Flag[Any]):
    """A second name for a flag. It looks its `target` up only when the flags are parsed."""

    def __init__(self, name: str, target: str, flag_values: flags.FlagValues) -> None:
        self._target = functools.partial(flag_values.__getitem__, target)
        is_boolean = self._target().boolean
        super().__init__(
            flags.ArgumentParser(),
            None,
            name,
            None,
            HIDDEN,
            boolean=is_boolean,
            allow_override=True,
        )

    def parse(self, argument: Any) -> None:
        self._target().parse(argument)
        self._target().using_default_value = False


class _Untyped(flags.Flag[Any]):
    """A hidden flag that lists the entries of a flag file which the user did not type."""

    def __init__(self, prefix: str, flag_values: flags.FlagValues) -> None:
        self._prefix = prefix
        self._flags = flag_values.__getitem__
        super().__init__(flags.ArgumentParser(), None, prefix + _UNTYPED, None, HIDDEN)

    def serialize(self) -> str:
        theirs = [self._flags(self._prefix + field) for field in sorted(_PLAIN_MEANINGS)]
        names = [
            flag.name for flag in theirs if not (isinstance(flag, _Ours) or self.is_typed(flag))
        ]
        return f"--{self.name}={','.join(names)}" if names else ""

    def is_typed(self, flag: flags.Flag[Any]) -> bool:
        """Whether the user has typed a flag.

        A default that a flag file has set does not count, unless the flag was also given again.
        """
        is_listed = flag.name in (self.value or "").split(",")
        is_from_the_file = is_listed and flag.present <= 1 and flag.value == flag.default
        return not (flag.using_default_value or is_from_the_file)


class _Parser(flags.ArgumentParser[Any]):
    def __init__(self, field: str) -> None:
        self._field = field

    def parse(self, argument: object) -> Any:
        return field_value(self._field, argument) if self._field in FIELDS else argument

    def flag_type(self) -> str:
        return "field"


class _Serializer(flags.ArgumentSerializer[Any]):
    def serialize(self, value: object) -> str:
        return value if isinstance(value, str) else json.dumps(value, default=str)


def field_value(field: str, typed: Any) -> object:
    about = FIELDS[field]
    if isinstance(typed, str):
        parse = _answer if about["parse"] is bool else about["parse"]
        try:
            typed = None if typed.lower() in ("none", "null") else parse(typed)
        except ValueError:
            raise refusal(field, typed, about["meaning"]) from None
    return about["rule"](field, typed)


def _answer(text: str) -> bool:
    return _ANSWERS[text.lower()] if text.lower() in _ANSWERS else flags.BooleanParser().parse(text)


def define_flags(flag_values: flags.FlagValues = flags.FLAGS, prefix: str = "") -> None:
    """Defines --env, --config, --preset and a flag for each config field.

    Each can also be typed with dashes, as --frame-stack. A flag that the script defines, before or
    after this call, is kept and used if it can only mean the field, as --seed can.

    Args:
        flag_values: Where to define them; by default absl's global flags.
        prefix: It goes before every name, so that "env_" gives --env_discount. The environment's
            name is then --env_env, or --env_name.

    Raises:
        ConfigError: The script has a flag, such as --discount, that may mean something else.

    Examples:
        >>> values = flags.FlagValues()
        >>> define_flags(values)
        >>> _ = values(["script", "--env=dm-walker-walk", "--action_repeat=2"])
        >>> values.action_repeat, config_from_flags(values).action_repeat
        (2, 2)
    """
    _refuse_doubtful(flag_values, prefix)
    for field in (*_SOURCES, *FIELDS):
        if prefix + field not in flag_values:  # as the main script's, so that its --help lists it
            flags.DEFINE_flag(_Ours(field, prefix), flag_values, module_name=sys.argv[0])
        spellings = [prefix + field]
        if prefix and field == "env":
            spellings.append(f"{prefix}name")
        for name in (*spellings, *(spelling.replace("_", "-") for spelling in spellings)):
            if name not in flag_values:
                flag_values[name] = _Spelling(name, prefix + field, flag_values)
    if prefix + _UNTYPED not in flag_values:
        flags.DEFINE_flag(_Untyped(prefix, flag_values), flag_values, module_name=__name__)


def _refuse_doubtful(flag_values: flags.FlagValues, prefix: str) -> None:
    doubtful = []
    for field in (*_SOURCES, *FIELDS):
        if prefix + field not in flag_values:
            continue
        flag = flag_values[prefix + field]
        is_the_scripts = not isinstance(flag, _Ours)
        if is_the_scripts and (field not in _PLAIN_MEANINGS or _is_other_kind(flag, field)):
            doubtful.append(f"--{prefix}{field}")
    if doubtful:
        raise ConfigError(
            f"The script's own {', '.join(doubtful)} may not mean what envpair's does. Rename it, "
            "or keep the two apart with envpair.define_flags(prefix='env_')."
        )


def _is_other_kind(flag: flags.Flag[Any], field: str) -> bool:
    return flag.boolean != (field in _SWITCHES)


def answers(words: Sequence[str], flag_values: flags.FlagValues) -> dict[int, tuple[str, bool]]:
    """Finds the boolean flags that are followed by a word such as False, by their positions.

    In `--flag False`, absl would set the flag and ignore the word.
    """
    by_place = {}
    for place, (word, following) in enumerate(itertools.pairwise(words)):
        name = word.lstrip("-").replace("-", "_")
        is_switch = word.startswith("-") and name in flag_values and flag_values[name].boolean
        if is_switch and following.lower() in _ANSWERS:
            by_place[place] = name, _ANSWERS[following.lower()]
    return by_place


def config_from_flags(
    flag_values: flags.FlagValues = flags.FLAGS, prefix: str | None = None
) -> EnvConfig:
    """Returns the config that parsed flags describe.

    Typed flags override --config, which overrides --preset, which overrides the flags' defaults.

    Examples:
        >>> values = flags.FlagValues()
        >>> define_flags(values)
        >>> _ = values(["script", "--env=CartPole-v1", "--frame_stack=4"])
        >>> config_from_flags(values).frame_stack
        4

    Args:
        flag_values: Where they were defined.
        prefix: The one that `define_flags` was given. It is needed only if there were several.

    Raises:
        ConfigError: No environment is named, or a flag's value is not allowed.
    """
    prefix = _only_prefix(flag_values) if prefix is None else prefix
    if f"{prefix}preset" not in flag_values:
        raise ConfigError("Call envpair.define_flags() before the flags are parsed.")
    _refuse_doubtful(flag_values, prefix)  # the script may have defined more since
    defaults = _fields(flag_values, prefix, typed=False)
    fields = fields_from_flags(flag_values, prefix)
    if (name := fields.pop("name", defaults.pop("name", None))) is None:
        raise ConfigError(
            f"Name the environment with --{prefix}env, or in a file given with --{prefix}config."
        )
    if (protocol := flag_values[f"{prefix}preset"].value) is None:
        return EnvConfig(name, **(defaults | fields))
    return EnvConfig(**(defaults | preset_fields(protocol, name, fields)))


def _only_prefix(flag_values: flags.FlagValues) -> str:
    ours = (flag_values[name] for name in flag_values)
    prefixes = sorted({flag.prefix for flag in ours if isinstance(flag, _Ours)})
    if len(prefixes) > 1 and "" not in prefixes:
        raise ConfigError(f"Tell config_from_flags which prefix is meant: one of {prefixes}.")
    return next(iter(prefixes), "")


def fields_from_flags(flag_values: flags.FlagValues, prefix: str = "") -> dict[str, Any]:
    """Returns just the fields that the --config file and the typed flags give."""
    return file_fields(flag_values, prefix) | typed_fields(flag_values, prefix)


def file_fields(flag_values: flags.FlagValues, prefix: str = "") -> dict[str, Any]:
    path = flag_values[f"{prefix}config"].value
    return {} if path is None else files.from_file(path)


def typed_fields(flag_values: flags.FlagValues, prefix: str = "") -> dict[str, Any]:
    """Returns the fields whose flags were typed, or were assigned by the script."""
    return _fields(flag_values, prefix, typed=True)


def _fields(flag_values: flags.FlagValues, prefix: str, typed: bool) -> dict[str, Any]:
    words = dict(answers(sys.argv, flag_values).values()) if flag_values is flags.FLAGS else {}
    untyped: Any = flag_values[prefix + _UNTYPED]
    fields = {}
    for field in ("env", *FIELDS):
        flag = flag_values[prefix + field]
        value = words.get(prefix + field, flag.value)
        if untyped.is_typed(flag) != typed or (value is None and not typed):
            continue
        if field == "env":
            fields["name"] = value
        else:
            fields[field] = value if isinstance(flag, _Ours) else field_value(field, value)
    return fields
