"""How an eval environment is derived from a train config.

Pairs, datasets, runs and the classic loaders all use this one derivation.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ..configs import distraction, seeds
from ..configs.config import (
    DEFAULTS,
    TASK_FIELDS,
    EnvConfig,
    changed,
    conditions_of,
    distraction_of,
    overlaid,
    tasks_of,
)
from . import universes

_RAW_REWARDS = {"clip_rewards": None, "normalize_rewards": False, "clip_normalized_rewards": None}


def eval_config(
    train: EnvConfig, described: EnvConfig | None = None, condition: Mapping[str, Any] = {}
) -> EnvConfig:
    """Returns the eval config that goes with a train config, which must have a seed.

    The fields that the user has set for eval are kept. The others are train's, but with another
    seed, held-out backgrounds and raw rewards.

    Args:
        train: The train config. Its `eval` fields override everything else.
        described: An eval side that was described apart, as a dataset's is. It counts as asked for
            wherever it differs from train.
        condition: One of `evals`, whose fields go on top of eval's.
    """
    if {**train.eval, **condition}.get("tasks", train.tasks) and described is None:
        return _with_tasks(train, condition)
    return _side(train, described, [train.eval, condition])


def _side(
    train: EnvConfig, described: EnvConfig | None, layers: Sequence[Mapping[str, Any]]
) -> EnvConfig:
    """Returns an eval config that has each of `layers` of fields on top of the one before."""
    assert train.seed is not None
    base = described or train
    asked = {key: value for key, value in vars(base).items() if _differs(value, vars(train)[key])}
    fields = vars(base) | _RAW_REWARDS | asked
    for layer in layers:
        asked = overlaid(asked, layer)
        fields = overlaid(fields, layer)
    if asked.get("seed") is None:
        fields["seed"] = seeds.for_eval(train.seed)
    if fields["num_envs"] is None and "autoreset_mode" not in asked:
        fields["autoreset_mode"] = "next_step"
    evaluation = changed(base, fields | {"eval": {}, "evals": {}})
    universe = universes.of(evaluation)
    wrapped = evaluation.wrappers or universe.may_wrap
    if wrapped and not {"wrappers", "raw_rewards"} & asked.keys():
        evaluation = evaluation.replace(raw_rewards=True)
    distracted = distraction_of(evaluation)
    if distracted is not None and not distraction.names_videos(asked.get("distraction")):
        held_out = distraction.held_out(distracted, distraction_of(train))
        evaluation = evaluation.replace(distraction=held_out)
    return universe.eval_side(evaluation, asked.get("env_kwargs", {}))


def condition_configs(train: EnvConfig) -> dict[str, EnvConfig]:
    """Returns an eval config for each of `evals`.

    They have eval's seed, so their episodes start as eval's do.
    """
    return {
        name: eval_config(train, condition=fields) for name, fields in conditions_of(train).items()
    }


def all_sides(train: EnvConfig) -> dict[str | None, EnvConfig]:
    """Returns the plain eval's config under None, and each condition's under its name."""
    return dict([(None, eval_config(train)), *condition_configs(train).items()])


def _with_tasks(train: EnvConfig, condition: Mapping[str, Any]) -> EnvConfig:
    """Returns the eval config of a pool of tasks. Each task gets the eval side it has alone."""
    tasks = {**train.eval, **condition}.get("tasks")
    asked = {key: value for key, value in train.eval.items() if key != "tasks"}
    condition = {key: value for key, value in condition.items() if key != "tasks"}
    plain = train.replace(tasks=(), eval={}, evals={})
    common = _side(plain, None, [asked, condition])
    if tasks:
        sides = [_side(plain, None, [asked, task, condition]) for task in tasks]
        if "num_envs" not in asked | condition:
            common = common.replace(num_envs=max(common.num_envs or 1, len(tasks)))
    else:
        alone = tasks_of(plain.replace(tasks=train.tasks))
        sides = [_side(task, None, [asked, condition]) for task in alone]
    for side in sides:
        common = changed(common, {key: DEFAULTS[key] for key in _would_add_keys(common, side)})
    listed = []
    for side in sides:
        fields = {key: vars(side)[key] for key in TASK_FIELDS}
        keys = [key for key in fields if key == "name" or _differs(fields[key], vars(common)[key])]
        listed.append({key: fields[key] for key in keys})
    return common.replace(tasks=listed)


def _would_add_keys(common: EnvConfig, side: EnvConfig) -> list[str]:
    """Returns the fields whose table in `common` has keys that a task's `side` must not get."""
    merged = overlaid(vars(common), vars(side))
    in_its_order = overlaid(vars(side), merged)
    return [key for key in TASK_FIELDS if _differs(in_its_order[key], vars(side)[key])]


def _differs(first: object, other: object) -> bool:
    return first is not other and repr(first) != repr(other)  # `env_kwargs` may hold arrays
