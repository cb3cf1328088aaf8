"""envpair list"""

import fnmatch

from absl import flags

from ..configs.errors import suggestion
from ..envs import universes


def define(values: flags.FlagValues) -> None:
    """It has no flags."""


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    """A pattern matches any part of a name, or the whole name if it has a wildcard."""
    pattern = "".join(arguments).lower()
    glob = pattern if set(pattern) & set("*?[") else f"*{pattern}*"
    names = universes.all_names()
    if "pixels" in pattern:
        names = [f"pixels-{name}" for name in names]
    found = [name for name in names if fnmatch.fnmatchcase(name.lower(), glob)]
    if not found:
        raise ValueError(f"No name matches {pattern!r}.{suggestion(pattern, names)}")
    print("\n".join(found))
