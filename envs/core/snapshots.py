"""The stored form of an environment's whole state."""

from typing import Any

from ...configs import names
from ...configs.config import EnvConfig, differences
from ...configs.randomize import looks_in, physics_in
from ...protocol import State
from .environment import Environment, Ids

FORMAT = 2
# These fields change neither the simulation nor what is seen of it,
_FREE_FIELDS = {"seed", "num_envs", "backend", "num_workers", "worker_timeout", "restart_workers"}
_FREE_FIELDS |= {"autoreset_mode", "arrays", "device", "render_device", "render_size"}
_FREE_FIELDS |= {"raw_rewards", "episode_statistics", "clip_rewards", "clip_normalized_rewards"}
_FREE_FIELDS |= {"eval", "evals"}
# and these change only what is seen.
_VIEW_FIELDS = {"observations", "state_keys", "layout", "pixels_key", "image_size", "camera"}
_VIEW_FIELDS |= {"grayscale", "channels_first", "frame_stack", "render_quality", "distraction"}
_VIEW_FIELDS |= {"observation_delay", "observation_noise", "normalize_observations"}
_VIEW_FIELDS |= {"normalize_rewards", "reward_gamma", "looks", "prefix and suffix"}
_BLIND_STAGES = ("action delay", "action noise", "episode statistics")  # they hold no observations
_NEW_FOR_EVAL = ("held_out", "noop_max", "fire_on_life_loss")  # in `env_kwargs`, since format 1
_DEFAULTS = vars(EnvConfig("-"))


def get_state(core: Environment, env_ids: Ids) -> dict[str, Any]:
    config = {key: _stored(value) for key, value in vars(core.config).items()}
    state = {"format": FORMAT, "config": config, **core.get_state(env_ids)}
    if core.config.tasks:
        state["tasks"] = (core.checked_ids(env_ids) % len(core.config.tasks)).tolist()
    return state


def set_state(core: Environment, state: State, env_ids: Ids) -> None:
    if not isinstance(state, dict) or "copies" not in state:
        raise ValueError(f"set_state() takes what get_state() gave, not a {type(state).__name__}.")
    if state["format"] not in range(1, FORMAT + 1):
        raise ValueError(
            f"The state has format {state['format']}; this envpair reads up to {FORMAT}."
        )
    theirs = _DEFAULTS | state["config"]  # it may be older than some fields
    if theirs["name"] == names.FACTORY and ":" in core.config.name:
        theirs["name"] = core.config.name
    if state["format"] == 1:
        gained = {key: one for key, one in core.config.env_kwargs.items() if key in _NEW_FOR_EVAL}
        theirs["env_kwargs"] = gained | theirs["env_kwargs"]
    ours, theirs = _apart(vars(core.config)), _apart(theirs)
    if different := differences(ours, theirs, _FREE_FIELDS | _VIEW_FIELDS):
        raise ValueError(f"The state is from another config. It has {'; '.join(different)}.")
    if tasks := state.get("tasks"):
        wanted = (core.checked_ids(env_ids) % len(core.config.tasks)).tolist()
        if wanted not in (tasks, tasks * len(wanted)):
            raise ValueError(f"The state is of the tasks {tasks}, and these copies have {wanted}.")
    if state["format"] == 1:
        state = state | {"stages": _named(theirs, state["stages"], state["normalizer"])}
    if differences(ours, theirs, ours.keys() - _VIEW_FIELDS):
        blind = {name: one for name, one in state["stages"].items() if name in _BLIND_STAGES}
        state = state | {"stages": blind, "latest": None}
    core.set_state(state, env_ids)


def _named(config: dict[str, Any], listed: list[Any], normalizer: object) -> dict[str, Any]:
    """The stages' states of format 1, which lists by position those that the config has."""
    present = {
        "frame stack": config["frame_stack"] != 1,
        "channels first": config["channels_first"],
        "episode statistics": config["episode_statistics"],
        "reward clipping": config["clip_rewards"],
    }
    states = dict(zip(filter(present.get, present), listed, strict=True))
    return states | {"normalisation": normalizer}


def _apart(fields: dict[str, Any]) -> dict[str, Any]:
    """With what is only seen taken out of the two fields that mix it with what is simulated."""
    name, table = names.parse(fields["name"]), fields["randomize"]
    seen = {"looks": looks_in(table), "prefix and suffix": name[1:]}
    return fields | seen | {"name": name.task, "randomize": physics_in(table)}


def _stored(value: object) -> Any:
    """Without its lambdas, which cannot be pickled."""
    if type(value) is dict:
        return {key: _stored(item) for key, item in value.items()}
    if type(value) is tuple:
        return tuple(map(_stored, value))
    return names.FACTORY if callable(value) and names.of(value) is None else value
