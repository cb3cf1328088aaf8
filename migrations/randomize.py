"""The `randomize` tables in datasets up to version 2, and in snapshots of format 1."""

import re
from collections.abc import Mapping
from typing import Any

from ..configs.randomize import LOOKS

# The keys whose factors have always meant what they mean now.
_SETTLED = r"(opt\.gravity|dof_(damping|armature|frictionloss)|actuator_gear|jnt_stiffness)(/.*)?"


def upgraded(table: Mapping[str, Any]) -> dict[str, Any]:
    """Returns an old `randomize` table with its factors marked as raw.

    In those versions, a factor changed its own field, and no field that depends on it.
    """
    upgraded_table = {}
    for key, value in table.items():
        is_unchanged = key in LOOKS or re.fullmatch(_SETTLED, key) or isinstance(value, Mapping)
        upgraded_table[key] = value if is_unchanged else {"range": value, "raw": True}
    return upgraded_table
