"""Parsers that turn a flag's text into a field's value, or raise ValueError."""

import json
import re
from typing import Any


def integer(text: str) -> int:
    """Reads an integer, which may be written as 1e6."""
    if re.fullmatch(r"[\d.]+[eE]\+?\d{1,2}", text) and float(text).is_integer():
        return int(float(text))
    return int(text)


def size(text: str) -> int | list[int]:
    sides = [integer(side) for side in re.split("[xX\u00d7,]", text.strip("[]()"))]
    return sides[0] if len(sides) == 1 else sides


def words(text: str) -> list[Any]:
    """Reads a JSON list, or items between commas."""
    if re.match(r'\s*\[\s*(["{\]]|-?\d+\s*,\s*")', text):
        return json.loads(text)
    return [word.strip().strip("'\"") for word in text.strip("[]").split(",")]


def cameras(text: str) -> Any:
    listed = [int(word) if re.fullmatch(r"-?\d+", str(word)) else word for word in words(text)]
    return listed[0] if len(listed) == 1 else listed


def word_or_json(text: str) -> Any:
    if text.isidentifier():
        return {"true": True, "false": False}.get(text.lower(), text)
    return json.loads(text)
