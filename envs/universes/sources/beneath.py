"""Finding the MuJoCo data beneath an environment, whatever its base class."""

import operator
import sys
from collections.abc import Callable
from typing import Any

_DEEPEST = 3  # as in robosuite's `sim.data._data`


def find_data(env: object) -> Callable[[], Any] | None:
    """What gives its MjData as that is now: the nearest one among its attributes."""
    mujoco = sys.modules.get("mujoco")
    level, seen = [("", env)], set[int]()
    for _ in range(_DEEPEST if mujoco else 0):
        inner = [
            (f"{path}.{name}", value)
            for path, owner in level
            for name, value in getattr(owner, "__dict__", {}).items()
            if not isinstance(value, type | type(sys)) and id(value) not in seen
        ]
        for path, value in inner:
            if mujoco and isinstance(value, mujoco.MjData):
                return lambda get=operator.attrgetter(path[1:]): get(env)  # type: ignore[misc]
        level = inner
        seen.update(id(value) for _, value in inner)
    return None
