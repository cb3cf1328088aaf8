"""Names for tasks and methods that have not been given one."""

import collections
import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ..configs.config import EnvConfig

Settings = Mapping[str, str]  # each value as `spelt` gives it


def spelt(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=repr)


def words(settings: Settings, keys: Sequence[str]) -> str:
    """Spells out some settings, as in "agent=sac learning_rate=0.001"."""
    return " ".join(f"{key}={settings[key]}" for key in keys if key in settings)


def differing(members: Sequence[Settings]) -> list[str]:
    """Returns the keys whose values are not the same in all the `members`."""
    keys = dict.fromkeys(key for settings in members for key in settings)
    return [key for key in keys if len({settings.get(key) for settings in members}) > 1]


def simulated(config: EnvConfig) -> dict[str, str]:
    """Returns the settings that make a config's task, beside its name."""
    settings = {key: spelt(value) for key, value in config.env_kwargs.items()}
    return settings | ({"tasks": spelt(config.tasks)} if config.tasks else {})


def full_name(config: EnvConfig) -> str:
    settings = simulated(config)
    return f"{config.name} {words(settings, sorted(settings))}".strip()


def short_names(configs: Sequence[EnvConfig]) -> list[str]:
    """Returns each task's name, with the settings that tell it from others of the same name."""
    by_name = collections.defaultdict(list)
    for config in configs:
        by_name[config.name].append(simulated(config))
    keys = {name: differing(members) for name, members in by_name.items()}
    return [f"{c.name} {words(simulated(c), keys[c.name])}".strip() for c in configs]


def of_pool(tasks: Sequence[EnvConfig]) -> list[str]:
    """Returns names for the tasks of one pool, for use in the names of columns."""
    members = [
        {key: spelt(value) for key, value in {**vars(task), **task.env_kwargs}.items()}
        for task in tasks
    ]
    keys = [key for key in differing(members) if key != "env_kwargs"] or ["name"]
    if len(keys) == 1 and keys[0].endswith("name"):
        task_names = [settings.get(keys[0], "") for settings in members]
    else:
        task_names = [words(settings, keys) for settings in members]
    is_distinct = len(set(task_names)) == len(task_names)
    return [
        (name if is_distinct else f"{i} {name}").replace("/", "_")
        for i, name in enumerate(task_names)
    ]


def separating_keys(groups: Mapping[Hashable, Sequence[Settings]]) -> list[str]:
    """Returns a few keys that tell apart all the runs that differ within each group.

    Keys with the fewest values over all groups come first. So it prefers the agent's name to a
    setting that each method tunes for each task.
    """
    distinct: dict[Hashable, list[Any]] = {}
    for group, members in groups.items():
        by_content = {frozenset(settings.items()): settings for settings in members}
        distinct[group] = list(by_content.values())
    everyone = [settings for members in distinct.values() for settings in members]
    candidates = dict.fromkeys(key for members in distinct.values() for key in differing(members))

    def count(keys: list[str]) -> int:
        kinds = set()
        for group, members in distinct.items():
            kinds |= {(group, *map(settings.get, keys)) for settings in members}
        return len(kinds)

    chosen: list[str] = []
    for key in sorted(candidates, key=lambda key: len({s.get(key) for s in everyone})):
        if count([*chosen, key]) > count(chosen):
            chosen.append(key)
    return chosen
