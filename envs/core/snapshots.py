"""The stored form of an environment's whole state."""

from typing import Any

from ...configs import names
from ...configs.config import Matter, differences, fields_of
from ...configs.randomize import looks_in, physics_in
from ...migrations.snapshots import FORMAT, upgraded
from ...protocol import State
from .environment import Environment, Ids

_VIEW_FIELDS = {*fields_of(Matter.VIEW), "looks", "prefix and suffix"}
_FREE_FIELDS = fields_of(Matter.RUN, Matter.LEARNER, Matter.PLACE)
_BLIND_STAGES = ("action delay", "action noise", "episode statistics")  # they hold no observations


def get_state(core: Environment, env_ids: Ids) -> dict[str, Any]:
    config = {key: _stored(value) for key, value in vars(core.config).items()}
    state = {"format": FORMAT, "config": config, **core.get_state(env_ids)}
    if core.config.tasks:
        state["tasks"] = (core.checked_ids(env_ids) % len(core.config.tasks)).tolist()
    return state


def set_state(core: Environment, state: State, env_ids: Ids) -> None:
    if not isinstance(state, dict) or "copies" not in state:
        raise ValueError(f"set_state() takes what get_state() gave, not a {type(state).__name__}.")
    state = upgraded(state, core.config)
    ours = _apart(vars(core.config))
    theirs = _apart(state["config"])
    if different := differences(ours, theirs, _FREE_FIELDS | _VIEW_FIELDS):
        raise ValueError(f"The state is from another config. It has {'; '.join(different)}.")
    if tasks := state.get("tasks"):
        wanted = (core.checked_ids(env_ids) % len(core.config.tasks)).tolist()
        if wanted not in (tasks, tasks * len(wanted)):
            raise ValueError(f"The state is of the tasks {tasks}, and these copies have {wanted}.")
    if differences(ours, theirs, ours.keys() - _VIEW_FIELDS):
        blind = {name: saved for name, saved in state["stages"].items() if name in _BLIND_STAGES}
        state = state | {"stages": blind, "latest": None}
    core.set_state(state, env_ids)


def _apart(fields: dict[str, Any]) -> dict[str, Any]:
    """Returns a config's fields, with the looks of `randomize` and the like split off.

    Such a field mixes what is simulated with what is only seen.
    """
    name = names.parse(fields["name"])
    table = fields["randomize"]
    seen = {"looks": looks_in(table), "prefix and suffix": name[1:]}
    return fields | seen | {"name": name.task, "randomize": physics_in(table)}


def _stored(value: object) -> Any:
    """Returns a value without its lambdas, which cannot be pickled."""
    if type(value) is dict:
        return {key: _stored(item) for key, item in value.items()}
    if type(value) is tuple:
        return tuple(map(_stored, value))
    return names.FACTORY if callable(value) and names.of(value) is None else value
