"""Datasets of earlier versions.

Version 1 has no index, which its reader makes anew, and stores uncompressed arrays as nested lists.
"""

from typing import Any

from ..configs.config import EnvConfig
from . import randomize


def upgraded_config(config: EnvConfig, spec_version: int) -> EnvConfig:
    """Returns the config of a dataset's spec in today's form.

    Datasets up to version 2 have specs of version 1.
    """
    if spec_version > 1:
        return config
    return config.replace(randomize=randomize.upgraded(config.randomize))


def has_all_notes(version: int) -> bool:
    """Whether a dataset of this version has a file in `_notes/` for every episode.

    Version 3 has one only where there is something to note. Versions 1 and 2 have none, so all
    their episodes count as complete.
    """
    return version >= 4


def options_to_append(stored: dict[str, Any], asked: dict[str, Any], names_columns: bool) -> None:
    """Makes the options of a stored dataset and of a recording that adds to it agree, in place."""
    if not names_columns:  # the default has changed since version 1
        asked["compress_columns"] = stored["compress_columns"]
    stored["compress"] = asked["compress"]  # which each episode's file says itself
