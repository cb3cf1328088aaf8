"""The Gymnasium specs from which a dataset's two environments are rebuilt."""

import json
import warnings
from collections.abc import Callable, Container, Iterator
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ...configs import trust
from ...configs.config import (
    DEFAULTS,
    RULES,
    EnvConfig,
    Matter,
    changed,
    differences,
    fields_of,
    is_storable,
)
from ...configs.errors import refusal
from .. import ids, universes
from ..apis.face import Face
from ..apis.gymnasium import ENTRY_POINT, config_in_spec, env_spec
from ..backends import supervised

# An episode does not depend on these, and one is replayed on a single copy with raw values.
_ABOVE_THE_RECORDER = {"normalize_observations", "normalize_rewards", "num_envs", "eval", "evals"}
_ONE_COPY = {
    field: default
    for field, default in DEFAULTS.items()
    if field in fields_of(Matter.LEARNER, Matter.PLACE) - {"raw_rewards"} | _ABOVE_THE_RECORDER
}


def spec_json(env: object, role: str) -> str | None:
    """Returns the spec, as JSON, of a config, an EnvSpec or an environment.

    If there is none, it warns and returns None.
    """
    if isinstance(env, Face):
        env = env.config
    if isinstance(env, EnvConfig) and is_storable(env):
        universes.of(env).plan(env)  # a misspelt name is an error, not a warning
    elif not isinstance(env, EnvConfig | EnvSpec | gymnasium.Env):
        raise refusal("eval_env", env, "use an id, a config, an EnvSpec or an environment.")
    try:
        return _spec(env).to_json()
    except (ValueError, TypeError) as reason:
        message = f"The dataset will not be able to rebuild its {role} environment: {reason}"
        warnings.warn(message, stacklevel=4)
        return None


def _spec(env: Any) -> EnvSpec:
    if isinstance(env, EnvConfig) and env.tasks:
        raise ValueError("its episodes are of several tasks")
    if isinstance(env, EnvConfig):
        backend = "auto" if env.backend in ("auto", "native") and not supervised(env) else "serial"
        return env_spec(universes.of(env).one_copy(changed(env, _ONE_COPY | {"backend": backend})))
    spec = env if isinstance(env, EnvSpec) else env.spec
    if spec is None:
        raise ValueError("it has no spec, as it was not made by gymnasium.make")
    for wrapper in spec.additional_wrappers:
        if wrapper.kwargs is None:
            raise ValueError(f"its wrapper {wrapper.name} does not record its arguments")
    return spec


def config_in(spec: str) -> EnvConfig | None:
    """Returns the config, if the spec is one of envpair's."""
    fields = json.loads(spec)
    if fields["entry_point"] != ENTRY_POINT or fields["additional_wrappers"]:
        return None
    return config_in_spec(fields["kwargs"]["config"], fields["kwargs"].get("version", 1))


def check_safe(spec: str, replaced: Container[str] = ()) -> None:
    """Refuses a spec that names code or a file, except in fields that the user has `replaced`."""
    trust.refuse(_doubts(json.loads(spec), replaced))


def _doubts(spec: dict[str, Any], replaced: Container[str]) -> Iterator[trust.Doubt]:
    for wrapper in spec["additional_wrappers"]:
        yield from trust.wrapper_doubts(wrapper["entry_point"], wrapper["kwargs"])
    arguments = spec["kwargs"]
    registered = gymnasium.registry.get(spec["id"])
    if spec["entry_point"] == ENTRY_POINT:
        keywords = {key: value for key, value in arguments.items() if key in RULES}
        config = config_in_spec(arguments["config"])
        yield from trust.doubts(keywords)
        replaced = () if spec["additional_wrappers"] else replaced
        yield from trust.doubts({k: v for k, v in vars(config).items() if k not in replaced})
    elif spec["entry_point"] == ids.ENTRY_POINT:
        yield from trust.doubts(arguments)
    elif registered is None or registered.entry_point != spec["entry_point"]:
        yield trust.Doubt(spec["entry_point"], f"{spec['id']} is not registered with it")
    else:
        yield from trust.argument_doubts(
            {key: value for key, value in arguments.items() if value != registered.kwargs.get(key)}
        )


def origin(spec: str) -> EnvConfig | Callable[[], Any]:
    """Returns what `envpair.load` takes to rebuild a spec's environment."""
    return config_in(spec) or (lambda: gymnasium.make(EnvSpec.from_json(spec)))


def spec_differences(ours: str | None, theirs: str | None) -> list[str]:
    if ours is None or theirs is None:
        is_function = theirs is not None and ":" in json.loads(theirs)["id"]  # once had no name
        is_alike = ours == theirs or (ours is None and is_function)
        return [] if is_alike else ["only one of the two can be rebuilt"]
    configs = config_in(ours), config_in(theirs)
    if configs[0] is None or configs[1] is None:
        return differences(json.loads(ours), json.loads(theirs))
    return differences(
        vars(configs[0]), vars(configs[1]), ignore=("seed", "backend", "raw_rewards")
    )
