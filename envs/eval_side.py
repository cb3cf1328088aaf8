"""The one derivation of an eval environment, for pairs, datasets, runs and the classic loaders."""

from collections.abc import Mapping
from typing import Any

from ..configs import distraction, seeds
from ..configs.config import (
    TASK_FIELDS,
    EnvConfig,
    changed,
    conditions_of,
    distraction_of,
    tasks_of,
)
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
    if train.eval.get("tasks", train.tasks) and described is None:
        return _with_tasks(train)
    assert train.seed is not None
    base = described or train
    asked = {key: value for key, value in vars(base).items() if _differs(value, vars(train)[key])}
    asked |= train.eval
    fields = _RAW_REWARDS | asked | {"eval": {}, "evals": {}}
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


def condition_configs(train: EnvConfig) -> dict[str, EnvConfig]:
    """One for each of `evals`. They have eval's seed, so their episodes start as eval's do."""
    configs = {}
    for name, fields in conditions_of(train).items():
        asked = {**train.eval, **fields}
        if fields.get("env_kwargs") and train.eval.get("env_kwargs"):
            asked["env_kwargs"] = _merged(train.eval["env_kwargs"], fields["env_kwargs"])
        configs[name] = eval_config(train.replace(eval=asked, evals={}))
    return configs


def all_sides(train: EnvConfig) -> dict[str | None, EnvConfig]:
    """The plain eval under None, and then the conditions."""
    return dict([(None, eval_config(train)), *condition_configs(train).items()])


def _with_tasks(train: EnvConfig) -> EnvConfig:
    """Each task gets the eval side that it would have alone."""
    asked = {key: value for key, value in train.eval.items() if key != "tasks"}
    plain = train.replace(tasks=(), eval=asked, evals={})
    common = eval_config(plain)
    if "tasks" in train.eval:
        tasks = train.eval["tasks"]
        sides = [eval_config(plain.replace(eval=asked | task)) for task in tasks]
        if "num_envs" not in asked:
            common = common.replace(num_envs=max(common.num_envs or 1, len(tasks)))
    else:
        sides = [eval_config(one) for one in tasks_of(plain.replace(tasks=train.tasks))]
    listed = [
        {
            k: vars(side)[k]
            for k in TASK_FIELDS
            if k == "name" or _differs(vars(side)[k], vars(common)[k])
        }
        for side in sides
    ]
    return common.replace(tasks=listed)


def _differs(one: object, other: object) -> bool:
    return one is not other and repr(one) != repr(other)  # `env_kwargs` may hold arrays


def _merged(usual: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Key by key, through tables such as dm_control's `task_kwargs`."""
    tables = [key for key in given if type(given[key]) is type(usual.get(key)) is dict]
    return {**usual, **given} | {key: _merged(usual[key], given[key]) for key in tables}
