"""Reading many runs, and putting them into groups that differ only in their seeds."""

import collections
import math
import os
import warnings
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..configs.config import conditions_of
from ..configs.errors import suggestion, unknown
from . import folders, metrics, naming
from .folders import Description

PLAIN = ""  # in place of a condition's name
_OF_A_TASK = ("name", "env_kwargs", "tasks")
_SEEDS = ("seed", "random_seed")  # as a hyperparameter's name, at any level


class Curve(NamedTuple):
    """The values that one run has logged in one column, with their steps."""

    steps: np.ndarray  # control steps
    values: np.ndarray

    def spans(self, step: float) -> bool:
        return self.steps[0] <= step <= self.steps[-1]

    def at(self, steps: np.ndarray | float) -> np.ndarray:
        return np.interp(steps, self.steps, self.values)


class Results(NamedTuple):
    """What one run has logged, and the settings that it ran with.

    Attributes:
        settings: All that matters to its results but the seed: hyperparameters, then fields.
        curves: The metric, by condition.
        successes: The success rate, by condition.
    """

    run: Description
    settings: dict[str, str]
    curves: dict[str, Curve]
    successes: dict[str, Curve]


class Group(NamedTuple):
    """The runs of one method on one task."""

    task: str
    method: str
    runs: list[Results]

    @property
    def label(self) -> str:
        return f"{self.task} {self.method}".strip()

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(name for run in self.runs for name in run.curves))

    def by_seed(self, condition: str, step: float, successes: bool = False) -> dict[object, float]:
        """Returns each seed's score at a step, for the seeds that were evaluated around it.

        Several runs of one seed are averaged.
        """
        scores = collections.defaultdict(list)
        for run in self.runs:
            curve = (run.successes if successes else run.curves).get(condition)
            if curve and curve.spans(step):
                scores[run.run.config.seed].append(curve.at(step))
        return {seed: float(sum(reruns) / len(reruns)) for seed, reruns in scores.items()}


def read(tops: Sequence[str | os.PathLike[str]], metric: str) -> list[Results]:
    """Returns the runs beneath these folders. It warns of each that it leaves out."""
    runs = []
    columns: set[str] = set()
    for folder in _run_folders(tops):
        try:
            run = Description.read(folder)
            rows = metrics.read(folder / metrics.FILE)
            columns.update(*rows)
            runs.append(_results(run, rows, metric))
        except (ValueError, OSError) as error:
            leave_out(error)
    if not runs:
        raise ValueError(f"None of the runs has any {metric} yet.{suggestion(metric, columns)}")
    return runs


def grouped(runs: list[Results], by: Sequence[str] | None) -> tuple[list[Group], list[str]]:
    """Returns the groups, and the keys by which it has named their methods."""
    tasks = _task_names(runs)
    members = collections.defaultdict(list)
    for task, run in zip(tasks, runs):
        members[task, run.run.about["method"]].append(run.settings)
    known = dict.fromkeys(key for run in runs for key in run.settings)
    for key in set(by or ()) - known.keys():
        raise unknown("--by key", key, known)
    keys = {
        name: naming.separating_keys({key: part for key, part in members.items() if key[1] == name})
        for name in dict.fromkeys(name for _, name in members)
    }
    groups = collections.defaultdict(list)
    for task, run in zip(tasks, runs):
        name = run.run.about["method"]
        derived = naming.words(run.settings, by or keys[name])
        groups[task, derived if by else f"{name or ''} {derived}".strip()].append(run)
    _name_conditions(tasks, runs)
    listed = [Group(*names, _without_copies(part)) for names, part in sorted(groups.items())]
    for group in listed:
        if others := naming.differing([run.settings for run in group.runs]):
            warnings.warn(
                f"As --by says, {group.label} joins runs that differ in {others}.", stacklevel=2
            )
        if len({run.run.config.seed for run in groups[group[:2]]}) < len(groups[group[:2]]):
            warnings.warn(
                f"{group.label} has runs that share a seed. They count as one.", stacklevel=2
            )
    derived_keys = dict.fromkeys(key for of_method in keys.values() for key in of_method)
    return listed, list(by or derived_keys)


def leave_out(cause: object) -> None:
    warnings.warn(f"{str(cause).rstrip('.')}. That run is left out.", stacklevel=2)


def _run_folders(tops: Sequence[str | os.PathLike[str]]) -> list[Path]:
    by_real_path: dict[Path, Path] = {}
    for top in (Path(location).expanduser() for location in tops):
        if not (beneath := list(_walk(top)) if top.is_dir() else []):
            raise FileNotFoundError(f"{top} holds no training run.")
        by_real_path |= {folder.resolve(): folder for folder in sorted(beneath)}
    return list(by_real_path.values())


def _walk(top: Path) -> Iterator[Path]:
    seen = set()
    for folder, inner, files in os.walk(top, followlinks=True, onerror=leave_out):
        if (real := os.path.realpath(folder)) in seen:
            inner.clear()
        elif folders.FILE in files or metrics.FILE in files:
            inner[:] = [name for name in inner if not os.path.islink(os.path.join(folder, name))]
            yield Path(folder)
        seen.add(real)


def _results(run: Description, rows: list[metrics.Row], metric: str) -> Results:
    curves = _curves(run, rows, metric)
    if PLAIN not in curves:
        raise ValueError(f"{run.folder / metrics.FILE} has no {metric} yet.")
    fields = folders.deciding_fields(run.config)
    fields["eval"].pop("seed", None)
    settings = folders.essential(run.hyperparameters)
    settings |= {key if key not in settings else f"config.{key}": v for key, v in fields.items()}
    unnamed = () if _has_named_task(run) else _OF_A_TASK
    seeds = [key for key in settings if key.rpartition(".")[2] in _SEEDS]
    left_out = {"evals", "render_size", *seeds, *unnamed}
    spelt = {key: naming.spelt(value) for key, value in settings.items() if key not in left_out}
    successes = _curves(run, rows, "eval_success") if metric == "eval_return" else {}
    return Results(run, spelt, curves, successes)


def _curves(run: Description, rows: list[metrics.Row], metric: str) -> dict[str, Curve]:
    """Returns the metric's own column, and those of its conditions."""
    points = collections.defaultdict(list)
    for row in rows:
        step = row.get("control_steps", row["step"] * run.config.action_repeat)
        for name, value in row.items():
            if name == metric or (metric[:5] == "eval_" and name.startswith(f"{metric}/")):
                if not math.isfinite(value):
                    path = run.folder / metrics.FILE
                    raise ValueError(f"{path}: {name} is {value} at step {row['step']}.")
                points[name[len(metric) + 1 :]].append((step, value))
    curves = {}
    for name, pairs in points.items():
        steps, values = np.array(sorted(pairs), float).T
        curves[name] = Curve(steps, values)
    return curves


def _has_named_task(run: Description) -> bool:
    return run.about["task"] not in (None, naming.full_name(run.config))


def _task_names(runs: list[Results]) -> list[str]:
    unnamed = [results.run.config for results in runs if not _has_named_task(results.run)]
    derived = iter(naming.short_names(unnamed))
    return [r.run.about["task"] if _has_named_task(r.run) else next(derived) for r in runs]


def _name_conditions(tasks: list[str], runs: list[Results]) -> None:
    """Renames conditions that share a name on one task but differ, by adding the difference."""

    def meaning(run: Results, name: str) -> dict[str, str]:
        fields = conditions_of(run.run.config).get(name, {})
        return {key: naming.spelt(value) for key, value in fields.items()}

    meanings: dict[str, dict[Hashable, list[naming.Settings]]] = collections.defaultdict(dict)
    for task, run in zip(tasks, runs):
        for name in run.curves:
            meanings[name].setdefault(task, []).append(meaning(run, name))
    keys = {name: naming.separating_keys(by_task) for name, by_task in meanings.items()}
    for run in runs:
        for curves in (run.curves, run.successes):
            for name in [name for name in curves if keys.get(name)]:
                curves[f"{name} ({naming.words(meaning(run, name), keys[name])})"] = curves.pop(
                    name
                )


def _without_copies(runs: list[Results]) -> list[Results]:
    """Returns the runs, without those that are a copy of another, or of its first part."""
    by_seed: dict[object, list[Results]] = {run.run.config.seed: [] for run in runs}
    for run in sorted(runs, key=lambda run: -len(run.curves[PLAIN].steps)):
        kept = by_seed[run.run.config.seed]
        if not any(_is_start_of(run, other) for other in kept):
            kept.append(run)
    return [run for kept in by_seed.values() for run in kept]


def _is_start_of(run: Results, other: Results) -> bool:
    values = run.curves[PLAIN].values
    starts_alike = np.array_equal(other.curves[PLAIN].values[: len(values)], values)
    return starts_alike and run.curves.keys() <= other.curves.keys()
