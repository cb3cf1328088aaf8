"""Reading a config's fields from JSON, TOML and YAML."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from . import rules
from .errors import ConfigError, refusal

FORMAT = 1
MAX_FILE_BYTES = 2**20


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
    data = content.encode() if isinstance(content, str) else content
    try:
        if language == "JSON":
            fields = json.loads(data, object_pairs_hook=_without_repeats)
        elif language == "YAML":
            fields = _from_yaml(data.decode("utf-8-sig"))
        else:
            fields = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ConfigError(f"The config is not UTF-8 text ({error}). Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"The config is not valid {language}: {error}.") from None
    if not isinstance(fields, dict):
        raise ConfigError('A config must be an object of fields, as in {"name": "CartPole-v1"}.')
    return without_format(fields)


def without_format(fields: dict[str, Any]) -> dict[str, Any]:
    version = fields.pop("format", FORMAT)
    if not rules.is_integer(version) or version != FORMAT:
        raise refusal("format", version, f"this envpair reads format {FORMAT}; upgrade for later.")
    return fields


def _from_yaml(text: str) -> Any:
    """YAML 1.2, in which 1e6 is a number and `no` is a word. A key given twice is an error."""
    from ruamel.yaml import YAML, YAMLError

    try:
        if any(type(event).__name__ == "AliasEvent" for event in YAML(typ="safe").parse(text)):
            raise ValueError("it has an alias, which could expand past any limit; write it out")
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        raise ValueError(" ".join(str(error).split("To suppress")[0].split())) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{key!r} is given twice")
        fields[key] = value
    return fields
