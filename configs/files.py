"""Reading a config's fields from JSON, TOML and YAML."""

import json
import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import rules
from .errors import ConfigError, refusal

FORMAT = 1
MAX_FILE_BYTES = 2**20
MAX_DEPTH = 32  # of lists and tables inside each other
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"
_DEEP_TOML_KEY = re.compile(rf"""(?m)(^|[{{,])[\[ \t]*+([\w"' -]++\.){{{MAX_DEPTH}}}""")


def from_json(text: str | bytes) -> dict[str, Any]:
    return _fields(text, "JSON")


def from_file(path: str | os.PathLike[str]) -> dict[str, Any]:
    path = Path(path).expanduser()
    language = path.suffix.removeprefix(".").upper().replace("YML", "YAML")
    if language not in ("JSON", "TOML", "YAML"):
        raise ConfigError(f"{path}: the name of a config file must end in .json, .toml or .yaml.")
    try:
        with path.open("rb") as file:
            return _fields(file.read(MAX_FILE_BYTES + 1), language)
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the config file: {error.strerror}.") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def _fields(content: str | bytes, language: str) -> dict[str, Any]:
    if len(content) > MAX_FILE_BYTES:
        raise ConfigError(f"A config may be at most {MAX_FILE_BYTES} bytes (1 MiB).")
    try:
        data = content.encode() if isinstance(content, str) else content
        if language == "JSON":
            fields = json.loads(data, object_pairs_hook=_without_repeats)
        elif language == "YAML":
            fields = _from_yaml(data.decode("utf-8-sig"))
        else:
            fields = _from_toml(data.decode("utf-8-sig"))
        _check_depth(fields, MAX_DEPTH)
    except UnicodeError as error:
        raise ConfigError(f"The config is not UTF-8 text ({error}). Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"The config is not valid {language}: {error}.") from None
    if not (isinstance(fields, dict) and all(isinstance(key, str) for key in fields)):
        raise ConfigError('A config must be an object of fields, as in {"name": "CartPole-v1"}.')
    return without_format(fields)


def without_format(fields: dict[str, Any]) -> dict[str, Any]:
    version = fields.pop("format", FORMAT)
    if not rules.is_integer(version) or version != FORMAT:
        raise refusal("format", version, f"this envpair reads format {FORMAT}; upgrade for later.")
    return fields


def _check_depth(value: object, levels: int) -> None:
    if isinstance(value, dict | list):
        if not levels:
            raise ValueError(_TOO_DEEP)
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, levels - 1)


def _from_toml(text: str) -> Any:
    if _DEEP_TOML_KEY.search(text):  # the parser's time grows with the square of a key's parts
        raise ValueError(_TOO_DEEP)
    return tomllib.loads(text)


def _from_yaml(text: str) -> Any:
    """Reads YAML 1.2, in which 1e6 is a number. A key that is given twice is an error."""
    from ruamel.yaml import YAML

    try:
        _check_yaml(YAML(typ="safe", pure=True).parse(text))
        return YAML(typ="safe", pure=True).load(text)
    except Exception as error:  # a bad tag or key raises whatever its Python type does
        cause = str(error).partition("To suppress")[0]  # the rest is advice for programmers
        raise ValueError(" ".join(cause.split())) from None


def _check_yaml(events: Iterable[Any]) -> None:
    """Refuses YAML that would be slow to load, or that its versions read differently."""
    from ruamel import yaml

    depth = 0
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            raise ValueError("it has an alias, which could expand past any limit; write it out")
        is_bare = isinstance(event, yaml.ScalarEvent) and not event.style
        if is_bare and event.value.lower() in ("yes", "no", "on", "off"):
            raise ValueError(
                f"{event.value!r} in line {event.start_mark.line + 1} is ambiguous; write true or "
                "false, or put the word in quotes"
            )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{key!r} is given twice")
        fields[key] = value
    return fields
