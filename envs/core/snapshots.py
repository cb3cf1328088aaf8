"""The stored form of an environment's whole state."""

from typing import Any

from ...configs import names
from ...configs.config import EnvConfig, differences
from .environment import Environment

FORMAT = 2
_FREE_FIELDS = ("seed", "backend", "num_workers", "render_device", "raw_rewards")
_NEW_FOR_EVAL = ("held_out", "noop_max")  # the `env_kwargs` that eval has gained since format 1


def get_state(core: Environment) -> dict[str, Any]:
    config = {key: _stored(value) for key, value in vars(core.config).items()}
    return {"format": FORMAT, "config": config, **core.get_state()}


def set_state(core: Environment, state: Any) -> None:
    if not isinstance(state, dict) or "copies" not in state:
        raise ValueError(f"set_state() takes what get_state() gave, not a {type(state).__name__}.")
    if state["format"] not in range(1, FORMAT + 1):
        raise ValueError(
            f"The state has format {state['format']}; this envpair reads up to {FORMAT}."
        )
    theirs = vars(EnvConfig("-")) | state["config"]  # it may be older than some fields
    if theirs["name"] == names.FACTORY and ":" in core.config.name:
        theirs["name"] = core.config.name
    if state["format"] == 1:
        gained = {key: own for key, own in core.config.env_kwargs.items() if key in _NEW_FOR_EVAL}
        theirs["env_kwargs"] = gained | theirs["env_kwargs"]
    if different := differences(vars(core.config), theirs, _FREE_FIELDS):
        raise ValueError(f"The state is from another config. It has {'; '.join(different)}.")
    if state["format"] == 1:
        state = state | {"stages": core.stages.named(state["stages"], state["normalizer"])}
    core.set_state(state)


def _stored(value: Any) -> Any:
    """Without its lambdas, which cannot be pickled."""
    if type(value) is dict:
        return {key: _stored(item) for key, item in value.items()}
    if type(value) is tuple:
        return tuple(map(_stored, value))
    return names.FACTORY if callable(value) and names.of(value) is None else value
