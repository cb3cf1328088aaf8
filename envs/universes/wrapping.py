"""Putting the user's own `wrappers` around a simulator."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import dm_env
import gymnasium

from ...configs import names
from ...configs.config import EnvConfig
from ...configs.errors import ConfigError
from ...foreign import chains
from ...foreign.python import loaded_class
from ...protocol import Layer, Source, adapters
from ...wrappers.raw_rewards import RewardTap
from ...wrappers.time_limit import TimeLimit

# They serve the learner, and are no part of a task, even where a user's function adds them.
_REWARD_SCALERS = gymnasium.wrappers.NormalizeReward, gymnasium.wrappers.ClipReward

_OVER_TIME = gymnasium.wrappers.DelayObservation, gymnasium.wrappers.FrameStackObservation
_SIMULATOR, _SOURCE, _COPY = range(3)  # what a wrapper can go around

_WRAPPERS = (
    "gymnasium.core.Wrapper",
    "dm_control.suite.wrappers.",
    "tf_agents.environments.wrappers.",
    f"{Layer.__module__}.Layer",
    f"{RewardTap.__module__.rpartition('.')[0]}.shell.",
)
_KINDS = {  # how to name each kind of environment, and the wrappers that fit it
    "gymnasium": ("a Gymnasium environment", "a gymnasium.Wrapper"),
    "dm_env": ("a dm_env environment", "one of dm_control's, or any dm_env.Environment"),
    "tf_agents": ("a TF-Agents environment", "one of TF-Agents'"),
    "envpair": ("an envpair.Source", "a function that gives a Source"),
}
_CURES = {
    "gymnasium": "Or put it around what envpair.load(..., api='gymnasium') gives.",
    "dm_env": "Or put it around what envpair.load(..., api='dm_env') gives.",
    "tf_agents": "For TF-Agents' own, give the class itself or a functools.partial of it.",
    "envpair": "Name the subclass of Layer itself, and no function that applies it.",
}


def wrapped(env: object, config: EnvConfig, any_kind: bool = False) -> Any:
    """Puts `env` inside the config's wrappers.

    The result must have the same API as `env`, unless `any_kind` is set.
    """
    scalers = [layer for layer in chains.chain(env) if isinstance(layer, _REWARD_SCALERS)]
    if scalers or config.wrappers:
        RewardTap.attach(scalers[-1].env if scalers else env)
    places = (_SIMULATOR, _COPY) if _kind_of(type(env)) == "tf_agents" else (_SIMULATOR,)
    for name, kwargs in _entries(config, *places):
        before = _kind_of(type(env))
        env = _wrap(env, name, kwargs)
        after = _kind_of(type(env)) or before
        if after != before and not any_kind and {before, after} != {"dm_env", "tf_agents"}:
            raise _misfit(name, before, after)
    return env


def layered(source: Source, config: EnvConfig) -> Source:
    """Puts a source inside those wrappers that are `Layer`s. They come after all the others.

    They see the time limit, unless they declare a `max_episode_steps` of their own.
    """
    entries = list(_entries(config, _SOURCE))
    if not entries:
        return source
    steps = config.max_episode_steps or source.max_episode_steps
    source = limit = TimeLimit(source, steps, key="elapsed beneath the layers")
    for name, kwargs in entries:
        source = _wrap(source, name, kwargs)
    if source.max_episode_steps != steps and not config.max_episode_steps:
        limit.lift()
    return source


def around_the_copy(source: Source, config: EnvConfig) -> list[Callable[[Any], Any]]:
    """Returns the TF-Agents wrappers that go around the whole copy.

    A simulator that is a PyEnvironment has got them already, so for it there are none.
    """
    if any(_kind_of(type(env)) == "tf_agents" for env in adapters.simulators_of(source)):
        return []
    return [functools.partial(_found(name), **kwargs) for name, kwargs in _entries(config, _COPY)]


def code_of(config: EnvConfig, factory: Any) -> list[object]:
    """Returns the user's function, if there is one, and the classes and functions in `wrappers`."""
    wrappers = [_found(name) for name, _ in _entries(config, _SIMULATOR, _SOURCE, _COPY)]
    return [*wrappers, factory.function] if factory else wrappers


def _entries(config: EnvConfig, *places: int) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """Yields the config's wrappers that belong at one of these places in the stack."""
    place = _SIMULATOR
    for entry in config.wrappers:
        about = entry if isinstance(entry, Mapping) else {"name": entry}
        wrapper = _found(about["name"])
        before = place
        wrapper = _found(getattr(wrapper, "stands_for", wrapper))  # for one of gin's references
        kind = _fits(wrapper) if isinstance(wrapper, type) else None
        place = {"envpair": _SOURCE, "tf_agents": _COPY, None: place}.get(kind, _SIMULATOR)
        if place < before and len(places) == 1:
            raise ConfigError(
                f"wrappers: {about['name']} must be listed earlier. First come those of the "
                "simulator's own library, then Layers, and then those of TF-Agents."
            )
        if place in places:
            yield about["name"], about.get("kwargs", {})


def check_pixels_follow(config: EnvConfig, channels: Sequence[str]) -> None:
    """Refuses a wrapper that would change the simulator's observation, but not our pixels."""
    for name, _ in _entries(config, _SIMULATOR):
        kind = _found(name)
        if isinstance(kind, type) and issubclass(kind, _OVER_TIME):
            raise ConfigError(
                f"wrappers: {name} would not reach the pixels, which envpair draws. Use the field "
                "observation_delay or frame_stack, or put it around what envpair.load gives."
            )
        if (
            isinstance(kind, type)
            and issubclass(kind, gymnasium.ObservationWrapper)
            and "state" not in channels
        ):
            raise ConfigError(
                f"wrappers: {name} changes the state, and only pixels are observed, which envpair "
                "draws. Use image_size or grayscale, or put it around what envpair.load gives."
            )


def _found(name: Any) -> Any:
    return name if callable(name) else names.find("wrappers", name)


def _wrap(env: object, name: Any, kwargs: Mapping[str, Any]) -> Any:
    wrapper = _found(name)
    kind = _kind_of(type(env))
    if isinstance(wrapper, type) and _fits(wrapper) not in (None, kind):
        raise _misfit(name, kind, _fits(wrapper))
    try:
        result = wrapper(env, **kwargs)
    except AttributeError as error:
        if kind == "tf_agents" or not chains.raised_by_tf_agents_wrapper(error):
            raise
        raise _misfit(name, kind, "tf_agents") from None
    except (AssertionError, TypeError) as error:
        if kind == "gymnasium" or not chains.raised_by_gymnasium_wrapper(error):
            raise
        raise _misfit(name, kind, "gymnasium") from None
    if not (hasattr(result, "step") or isinstance(result, Source)):
        raise ConfigError(
            f"wrappers: {name} must give an environment, not a {type(result).__name__}."
        )
    if result is not env and _fits(type(result)) not in (None, kind):
        raise _misfit(name, kind, _fits(type(result)))
    return result


def _fits(wrapper: type) -> str | None:
    """Returns the kind of environment that a wrapper class takes, if it is a known library's.

    A class of any other base may be an adapter, which changes the kind.
    """
    bases = (f"{base.__module__}.{base.__name__}" for base in wrapper.__mro__)
    return _kind_of(wrapper) if any(base.startswith(_WRAPPERS) for base in bases) else None


def _kind_of(kind: type) -> str | None:
    if issubclass(kind, gymnasium.Env):
        return "gymnasium"
    if issubclass(kind, Source):
        return "envpair"
    if issubclass(kind, dm_env.Environment):
        return "dm_env"
    py_environment = loaded_class("tf_agents.environments.py_environment", "PyEnvironment")
    return "tf_agents" if issubclass(kind, py_environment) else None


def _misfit(name: Any, kind: str | None, other: Any) -> ConfigError:
    beneath, fitting = _KINDS.get(kind or "", ("of no known kind", "one of its own"))
    return ConfigError(
        f"wrappers: {name} is for {_KINDS[other][0]}, and what it would wrap here is {beneath}. "
        f"Use {fitting}, or an envpair.Layer, which fits all. {_CURES[other]}"
    )
