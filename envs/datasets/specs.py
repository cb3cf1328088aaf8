"""The Gymnasium specs from which a dataset's two environments are rebuilt."""

import json
import warnings
from collections.abc import Callable, Container
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ...configs import trust
from ...configs.config import RULES, EnvConfig, changed, differences, is_storable
from ...configs.errors import refusal
from .. import universes
from ..apis.face import Face
from ..apis.gymnasium import ENTRY_POINT, config_in_spec, env_spec
from ..backends import supervised

# An episode does not depend on these, and one is replayed on a single copy with raw values.
_ONE_COPY: dict[str, Any] = {
    "num_envs": None,
    "num_workers": None,
    "worker_timeout": None,
    "restart_workers": False,
    "render_device": None,
    "normalize_observations": False,
    "normalize_rewards": False,
    "clip_rewards": None,
    "clip_normalized_rewards": None,
    "episode_statistics": False,
    "autoreset_mode": "next_step",
    "arrays": "numpy",
    "device": "cpu",
    "eval": {},
    "evals": {},
}


def spec_json(env: object, role: str) -> str | None:
    """For a config, an EnvSpec or an environment. None, and a warning, if there is none."""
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
    """The config, if the spec is one of envpair's."""
    fields = json.loads(spec)
    if fields["entry_point"] != ENTRY_POINT or fields["additional_wrappers"]:
        return None
    return config_in_spec(fields["kwargs"]["config"], fields["kwargs"].get("version", 1))


def check_safe(spec: str, replaced: Container[str] = ()) -> None:
    """Refuses a spec that names code to run. The user gives the config's fields `replaced`."""
    fields = json.loads(spec)
    for wrapper in fields["additional_wrappers"]:
        trust.check_name(wrapper["entry_point"])
    registered = gymnasium.registry.get(fields["id"])
    if fields["entry_point"] == ENTRY_POINT:
        keywords = {key: value for key, value in fields["kwargs"].items() if key in RULES}
        config = changed(config_in_spec(fields["kwargs"]["config"]), keywords)
        replaced = () if fields["additional_wrappers"] else replaced
        trust.check_fields({k: v for k, v in vars(config).items() if k not in replaced})
    elif registered is None or registered.entry_point != fields["entry_point"]:
        trust.check_name(fields["entry_point"])


def origin(spec: str) -> EnvConfig | Callable[[], Any]:
    """What `envpair.load` takes to rebuild a spec's environment."""
    return config_in(spec) or (lambda: gymnasium.make(EnvSpec.from_json(spec)))


def spec_differences(ours: str | None, theirs: str | None) -> list[str]:
    if ours is None or theirs is None:
        is_function = theirs is not None and ":" in json.loads(theirs)["id"]  # once had no name
        return (
            []
            if ours == theirs or (ours is None and is_function)
            else ["only one of the two can be rebuilt"]
        )
    configs = config_in(ours), config_in(theirs)
    if configs[0] is None or configs[1] is None:
        return differences(json.loads(ours), json.loads(theirs))
    return differences(
        vars(configs[0]), vars(configs[1]), ignore=("seed", "backend", "raw_rewards")
    )
