"""`envpair sweep`: trains on several tasks, seeds and settings."""

import concurrent.futures as futures
import hashlib
import inspect
import json
import re
from pathlib import Path
from typing import Any

from absl import flags
from tqdm import tqdm

from .. import storage
from ..configs import names, parsers, rules, seeds, working_folder
from ..configs.config import FIELDS, EnvConfig, changed, tasks_of
from ..configs.flags import config_from_flags, fields_from_flags
from ..envs import universes
from ..envs.backends import usable_cores
from ..experiments import naming, suites
from ..experiments.agents.settings import Hyperparameters, Schedule
from . import grids, jobs, train


def define(values: flags.FlagValues) -> None:
    for name, meaning in {
        "seeds": "Such as 0,1,2. Default: 0",
        "suite": f"In place of --env, which may list several: {', '.join(suites.NAMES)}.",
        "function": "Your own module:function, which takes a run's folder and its config.",
        "ray_address": "A Ray cluster to run on. All its nodes must see --root_dir.",
    }.items():
        flags.DEFINE_string(name, None, meaning, flag_values=values)
    meaning = "Values to try, such as learning_rate=1e-3,3e-4. Repeat it for another name."
    flags.DEFINE_multi_string("grid", [], meaning, flag_values=values)
    meaning = "Runs at once. Default: one for each core"
    flags.DEFINE_integer("jobs", None, meaning, lower_bound=1, flag_values=values)
    train.define(values)
    values["root_dir"].help = "The folder for all the runs."


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    if not values.root_dir:
        raise ValueError("Name the folder for the runs with --root_dir.")
    root = Path(values.root_dir).expanduser().absolute()
    storage.check_writable(root, is_folder=True)
    every = _jobs(values, root)
    for job in every:
        jobs.check_folder(job)
    due = [job for job in every if not jobs.is_done(job)]
    failed = 0
    runner = jobs.on_ray(values.ray_address) if values.ray_address else jobs.local()
    usual = max(len(due), 1) if values.ray_address else usable_cores()
    at_once = values.jobs or usual
    bar = tqdm(total=len(every), initial=len(every) - len(due), unit=" runs")
    with bar, futures.ThreadPoolExecutor(at_once) as threads, runner as start:
        started = {threads.submit(start, job): job for job in due}
        try:
            for future in futures.as_completed(started):
                if cause := future.result():
                    failed += 1
                    bar.write(f"{started[future]['folder']} failed: {cause}")
                bar.update()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    print(
        f"{len(every) - failed} of {len(every)} runs are done; {len(every) - len(due)} were before."
    )
    if failed:
        raise RuntimeError(
            f"{failed} failed. Each has a .log beside its folder. Run this again to retry."
        )
    print(f"Next: envpair compare {values.root_dir}")


def _jobs(values: flags.FlagValues, root: Path) -> list[jobs.Job]:
    hyperparameters, timing = train.settings(values)
    if values.function:
        if hyperparameters or timing:
            raise ValueError(
                f"--{next(iter(hyperparameters | timing))} is for envpair's agents, not --function."
            )
        working_folder.search_for([values.function])
    Schedule(**timing)
    if values.seeds and values["seed"].present:
        raise ValueError("Give --seeds or --seed, not both.")
    listed = [
        parsers.integer(word)
        for word in (values.seeds or str(values.seed or 0)).split(",")
        if word.strip()
    ]
    by_folder: dict[str, jobs.Job] = {}
    tasks = _configs(values)
    for point in grids.points(values.grid):
        fields = {key: value for key, value in point.items() if key in FIELDS}
        keywords = {key: value for key, value in point.items() if key not in FIELDS}
        _check_keywords(values.function, hyperparameters | keywords)
        variant = naming.words({key: naming.spelt(value) for key, value in point.items()}, [*point])
        for task, name in zip(tasks, naming.short_names(tasks)):
            config = changed(task, fields)
            for part in tasks_of(config):
                universes.of(part).plan(part)  # which refuses a misspelt name before any run
            levels = [level for level in (values.method, name, variant) if level]
            place = root.joinpath(*map(_folder_name, levels))
            for seed in rules.several(rules.integer(0, seeds.MAX_SEED))("seeds", listed):
                by_folder[str(place / f"seed-{seed}")] = {
                    "folder": str(place / f"seed-{seed}"),
                    "config": json.loads(config.replace(seed=seed).to_json()),
                    "function": values.function,
                    "hyperparameters": hyperparameters | keywords,
                    "schedule": timing,
                    "keywords": keywords if values.function else {},
                    "grid_fields": list(fields),
                    "method": f"{values.method or ''} {variant}".strip() or None,
                    "task": naming.full_name(task),
                }
    return list(by_folder.values())


def _check_keywords(function: str | None, keywords: dict[str, Any]) -> None:
    """Refuses, before any run, what the agents or the user's `function` would not take."""
    taker = names.find("function", function) if function else Hyperparameters
    try:
        inspect.signature(taker).bind_partial(**keywords)
    except TypeError as error:
        owner = function or "envpair train"
        raise ValueError(f"--grid names what is no config field, and {owner} {error}.") from None
    if not function:
        Hyperparameters(**keywords)


def _configs(values: flags.FlagValues) -> list[EnvConfig]:
    fields = fields_from_flags(values)
    if values.suite:
        if "name" in fields or values.preset:
            raise ValueError(
                "--suite names the tasks and their protocol. Leave out --env and --preset."
            )
        return suites.suite(values.suite, **fields)
    configs = []
    for name in [word.strip() for word in fields.get("name", "").split(",") if word.strip()]:
        values.env = name
        configs.append(config_from_flags(values))
    return configs or [config_from_flags(values)]


def _folder_name(task: str) -> str:
    plain = re.sub(r"[^\w=-]", "_", task)[:100]
    if plain == task:
        return plain
    digest = hashlib.sha256(task.encode()).hexdigest()
    return f"{plain}-{digest[:6]}"
