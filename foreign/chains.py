"""Looking through other libraries' chains of wrappers."""

import inspect
import math
from collections.abc import Iterable
from typing import Any

import gymnasium

from . import dm_control, tf_agents
from . import gymnasium as gymnasium_parts

_LIBRARIES: tuple[Any, ...] = gymnasium_parts, dm_control, tf_agents
_INNER = [name for library in _LIBRARIES for name in library.INNER]
_LIMITS = {kind: name for library in _LIBRARIES for kind, name in library.LIMITS.items()}


def chain(env: Any) -> list[Any]:
    """`env` and the environments inside it, outermost first."""
    found = [env]
    while True:
        own = getattr(found[-1], "__dict__", {})
        inner = next((own[name] for name in _INNER if hasattr(own.get(name), "step")), None)
        if inner is None or any(inner is outer for outer in found):
            return found
        found.append(inner)


def owner(envs: Iterable[Any], name: str) -> Any | None:
    """The outermost of `envs` that has the attribute itself, not by passing the question on."""
    envs = list(envs)
    for env in envs:
        if inspect.getattr_static(env, name, env) is not env:
            return env
    return envs[-1] if envs and hasattr(envs[-1], name) else None


def lift_time_limit(env: Any) -> None:
    """Lets the episodes of `env` run past its own limit, so that a longer one can replace it."""
    for layer in chain(env):
        for kind in type(layer).__mro__:
            attribute = _LIMITS.get((kind.__module__.partition(".")[0], kind.__name__))
            if attribute:
                setattr(layer, attribute, math.inf)


def control_timestep(env: Any) -> float | None:
    """The seconds that one step of `env` stands for, if it says."""
    for layer in chain(env):
        own = inspect.getattr_static(layer, "control_timestep", None)
        if inspect.isfunction(own):
            return float(layer.control_timestep())
        if isinstance(layer, gymnasium.Env) and not isinstance(layer, gymnasium.Wrapper):
            for name in ("dt", "tau"):
                if isinstance(getattr(layer, name, None), float):
                    return getattr(layer, name)
            if layer.metadata.get("render_fps"):
                return 1 / layer.metadata["render_fps"]
    return None


def has_snapshots(env: Any) -> bool:
    return all(callable(getattr(env, name, None)) for name in ("get_state", "set_state"))


def own_snapshots(env: Any) -> Any:
    """`env`, if it can save and restore itself."""
    if not has_snapshots(env):
        raise NotImplementedError(
            f"{type(chain(env)[-1]).__name__} cannot be snapshotted. Give the outermost "
            "environment the methods get_state() and set_state(state)."
        )
    return env
