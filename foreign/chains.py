"""Looking through other libraries' chains of wrappers."""

import contextlib
import functools
import inspect
import math
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import gymnasium

from . import dm_control, tf_agents
from . import gymnasium as gymnasium_parts

_LIBRARIES: tuple[Any, ...] = gymnasium_parts, dm_control, tf_agents
INNER = [name for library in _LIBRARIES for name in library.INNER]
# The attributes that the libraries' own resets, steps and drawing change.
BOOKKEEPING = frozenset(
    {*dm_control.BOOKKEEPING, *gymnasium_parts.RANDOM, *gymnasium_parts.COUNTERS}
)
_LIMITS = {kind: name for library in _LIBRARIES for kind, name in library.LIMITS.items()}


def chain(env: object) -> list[Any]:
    """Returns `env` and the environments inside it, outermost first."""
    envs = [env]
    while True:
        attributes = getattr(envs[-1], "__dict__", {})
        inner = next(
            (attributes[name] for name in INNER if hasattr(attributes.get(name), "step")), None
        )
        if inner is None or any(inner is outer for outer in envs):
            return envs
        envs.append(inner)


def inside(env: object) -> Any | None:
    """Returns the environment that a wrapper holds, if it holds just one."""
    attributes = getattr(env, "__dict__", {})
    held = [attributes.get(name) for name in (*INNER, "venv")]
    for name in ("envs", "_envs"):  # a batch of one, as TFPyEnvironment and DummyVecEnv make
        if isinstance(attributes.get(name), list | tuple) and len(attributes[name]) == 1:
            held += attributes[name]
    return next((inner for inner in held if hasattr(inner, "step")), None)


def owner(envs: Iterable[Any], name: str) -> Any | None:
    """Returns the outermost of `envs` that has an attribute itself, and does not forward it."""
    envs = list(envs)
    for env in envs:
        if inspect.getattr_static(env, name, env) is not env:
            return env
    return envs[-1] if envs and hasattr(envs[-1], name) else None


def lift_time_limit(env: object) -> None:
    """Lets the episodes of `env` run past its own limit, so that a longer one can replace it."""
    for layer in chain(env):
        for kind in type(layer).__mro__:
            attribute = _LIMITS.get((kind.__module__.partition(".")[0], kind.__name__))
            if attribute:
                setattr(layer, attribute, math.inf)


def control_timestep(env: object) -> float | None:
    """Returns the seconds that one step of `env` stands for, if it says.

    A declared `render_fps` comes before `dt`, which in some environments is only a substep.
    """
    for layer in chain(env):
        method = inspect.getattr_static(layer, "control_timestep", None)
        if inspect.isfunction(method):
            return float(layer.control_timestep())
        if isinstance(layer, gymnasium.Env):
            if (layer.metadata or {}).get("render_fps"):
                return 1 / layer.metadata["render_fps"]
            if isinstance(getattr(layer.unwrapped, "dt", None), float):
                return layer.unwrapped.dt  # type: ignore[attr-defined]
    return None


def raised_by_gymnasium_wrapper(error: BaseException) -> bool:
    """Whether an error is `gymnasium.Wrapper`'s refusal of what it was given to wrap."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return frames[-1].f_code is gymnasium.Wrapper.__init__.__code__


def raised_by_tf_agents_wrapper(error: BaseException) -> bool:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(frame.f_globals["__name__"] == "tf_agents.environments.wrappers" for frame in frames)


def is_tf_agents_default(method: Any) -> bool:
    """Whether a method is one of TF-Agents' placeholders, which only raise or forward."""
    home = getattr(method, "__module__", "")
    return home in ("tf_agents.environments.py_environment", "tf_agents.environments.wrappers")


class Preceded(functools.partial[Any]):
    """A method wrapped so that a call of ours runs first. It does not count as a user's patch."""


@contextlib.contextmanager
def preceded(owner: object, name: str, prepare: Callable[[], None]) -> Iterator[None]:
    """Runs `prepare` before each call of one object's method, in the block."""

    def call(method: Callable[..., Any], *args: object, **kwargs: object) -> Any:
        prepare()
        return method(*args, **kwargs)

    attributes = vars(owner)  # which outlive an owner that is only a weak reference
    patched = {name: attributes[name]} if name in attributes else {}
    attributes[name] = Preceded(call, getattr(owner, name))
    try:
        yield
    finally:
        del attributes[name]
        attributes.update(patched)


def has_snapshots(env: object) -> bool:
    return all(callable(getattr(env, name, None)) for name in ("get_state", "set_state"))


def writes_own_snapshots(env: object) -> bool:
    """Whether `env` implements `get_state` and `set_state`.

    TF-Agents gives every environment the two, which by default only raise.
    """
    method = getattr(type(env), "get_state", None)
    return method is not None and not method.__module__.startswith("tf_agents.")


def own_snapshots(env: object) -> Any:
    """Returns `env` if it can save and restore itself, and raises otherwise."""
    if not has_snapshots(env):
        raise NotImplementedError(
            f"{type(chain(env)[-1]).__name__} cannot be snapshotted. Give the outermost "
            "environment the methods get_state() and set_state(state)."
        )
    return env
