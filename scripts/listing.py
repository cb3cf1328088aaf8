"""`envpair list`: prints the names that can be loaded."""

import fnmatch

from absl import flags

from ..configs.errors import suggestion
from ..envs import universes


def define(values: flags.FlagValues) -> None:
    """Defines the command's flags, of which it has none."""


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    """Prints the names that match.

    A pattern matches any part of a name, or the whole name if it has a wildcard.
    """
    pattern = "".join(arguments).lower()
    glob = pattern if set(pattern) & set("*?[") else f"*{pattern}*"
    names = universes.all_names()
    if "pixels" in pattern:
        names = [f"pixels-{name}" for name in names]
    matches = [name for name in names if fnmatch.fnmatchcase(name.lower(), glob)]
    if not matches:
        raise ValueError(f"No name matches {pattern!r}.{suggestion(pattern, names)}")
    print("\n".join(matches))
