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
    return {
        key: value
        if key in LOOKS or re.fullmatch(_SETTLED, key) or isinstance(value, Mapping)
        else {"range": value, "raw": True}
        for key, value in table.items()
    }
