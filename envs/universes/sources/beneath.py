"""Finding MuJoCo beneath an environment, whatever its base class."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from ....foreign.python import loaded_class

_DEEPEST = 5  # gym-aloha's is `_env._physics._data._data`, and a wrapper may add a level


def find_data(env: object) -> Callable[[], Any] | None:
    """Returns a function that gives the environment's MjData, as it is when it is called."""
    return _find(env, loaded_class("mujoco", "MjData"))


def find_dm_control(env: object) -> Callable[[], Any] | None:
    """Returns a function that gives the dm_control environment inside `env`, if there is one."""
    kinds = loaded_class("dm_control.rl.control", "Environment")
    return _find(env, kinds + loaded_class("dm_control.composer", "Environment"))


def _find(env: object, kinds: tuple[type, ...]) -> Callable[[], Any] | None:
    """Returns the way to the nearest object of these kinds among an environment's attributes."""
    level = [("", env)]
    seen = set[int]()
    for _ in range(_DEEPEST if kinds else 0):
        inner = [
            (f"{path}.{name}", value)
            for path, owner in level
            for name, value in getattr(owner, "__dict__", {}).items()
            if not isinstance(value, type | type(operator)) and id(value) not in seen
        ]
        for path, value in inner:
            if isinstance(value, kinds):
                return functools.partial(operator.attrgetter(path[1:]), env)
        level = inner
        seen.update(id(value) for _, value in inner)
    return None
