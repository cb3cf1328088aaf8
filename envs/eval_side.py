"""The one derivation of an eval environment, for pairs, datasets, runs and the classic loaders."""

from collections.abc import Mapping
from typing import Any

from ..configs import distraction, seeds
from ..configs.config import EnvConfig, changed, distraction_of
from . import universes

_RAW_REWARDS = {"clip_rewards": None, "normalize_rewards": False, "clip_normalized_rewards": None}


def eval_config(train: EnvConfig, described: EnvConfig | None = None) -> EnvConfig:
    """The eval side of a config that has a seed.

    What the user has asked of eval stands. All else is train's, but held out and raw.

    Args:
        train: Its `eval` fields have the last word.
        described: An eval side that was described apart, as a dataset's is. It counts as asked for
            wherever it differs from train.
    """
    assert train.seed is not None
    base = described or train
    asked = {key: value for key, value in vars(base).items() if _differs(value, vars(train)[key])}
    asked |= train.eval
    fields = _RAW_REWARDS | asked | {"eval": {}}
    if asked.get("seed") is None:
        fields["seed"] = seeds.for_eval(train.seed)
    if fields.get("num_envs", base.num_envs) is None:
        fields.setdefault("autoreset_mode", "next_step")
    evaluation = changed(base, fields)
    universe = universes.of(evaluation)
    if train.eval.get("env_kwargs") and evaluation.name == base.name:
        evaluation = evaluation.replace(env_kwargs=_merged(base.env_kwargs, fields["env_kwargs"]))
    wrapped = evaluation.wrappers or universe.may_wrap
    if wrapped and not {"wrappers", "raw_rewards"} & asked.keys():
        evaluation = evaluation.replace(raw_rewards=True)
    distracted = distraction_of(evaluation)
    if distracted is not None and not distraction.names_videos(asked.get("distraction")):
        held_out = distraction.held_out(distracted, distraction_of(train))
        evaluation = evaluation.replace(distraction=held_out)
    return universe.eval_side(evaluation, asked.get("env_kwargs", {}))


def _differs(one: Any, other: Any) -> bool:
    return one is not other and repr(one) != repr(other)  # `env_kwargs` may hold arrays


def _merged(usual: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Key by key, through tables such as dm_control's `task_kwargs`."""
    tables = [key for key in given if type(given[key]) is type(usual.get(key)) is dict]
    return {**usual, **given} | {key: _merged(usual[key], given[key]) for key in tables}
