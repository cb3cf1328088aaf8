"""Snapshots and pickled environments of format 1."""

from typing import Any

from ..configs import names
from ..configs.config import DEFAULTS, EnvConfig
from ..configs.randomize import physics_in
from . import randomize

FORMAT = 2
_NEW_FOR_EVAL = ("held_out", "noop_max", "fire_on_life_loss")  # in `env_kwargs`, since format 1


def upgraded(state: dict[str, Any], target: EnvConfig) -> dict[str, Any]:
    """Returns a snapshot in today's format, for an environment with the config `target`."""
    if state["format"] not in range(1, FORMAT + 1):
        raise ValueError(
            f"The state has format {state['format']}; this envpair reads up to {FORMAT}."
        )
    config = DEFAULTS | state["config"]  # it may be older than some fields
    if config["name"] == names.FACTORY and ":" in target.name:  # functions once had no names
        config["name"] = target.name
    if state["format"] == FORMAT:
        return state | {"config": config}
    gained = {key: value for key, value in target.env_kwargs.items() if key in _NEW_FOR_EVAL}
    config["env_kwargs"] = gained | config["env_kwargs"]
    return state | {
        "format": FORMAT,
        "config": config,
        "stages": _named_stages(config, state["stages"], state["normalizer"]),
        "copies": [_copy(copy, config) for copy in state["copies"]],
    }


def upgraded_pickle(config: EnvConfig, state: dict[str, Any]) -> tuple[EnvConfig, dict[str, Any]]:
    """Returns the config and the snapshot that a pickled environment holds."""
    config = EnvConfig(**vars(config))  # it may be older than some fields
    if state["format"] == 1:
        config = config.replace(randomize=randomize.upgraded(config.randomize))
        state = state | {"config": state["config"] | {"randomize": config.randomize}}
    return config, state


def _named_stages(config: dict[str, Any], listed: list[Any], normalizer: object) -> dict[str, Any]:
    """Returns the stages' states by name. Format 1 has them as a list, in the stages' order."""
    present = {
        "frame stack": config["frame_stack"] != 1,
        "channels first": config["channels_first"],
        "episode statistics": config["episode_statistics"],
        "reward clipping": config["clip_rewards"],
    }
    states = dict(zip(filter(present.get, present), listed, strict=True))
    return states | {"normalisation": normalizer}


def _copy(state: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    state = state | {"look is in the model": "physics" in state}
    if "randomize" in state:
        table = randomize.upgraded(physics_in(config["randomize"]))
        state["randomize"] = (*state["randomize"], table)
    return state
