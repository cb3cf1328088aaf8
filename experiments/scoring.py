"""Scoring all methods of a task at one step, and summing the scores up across tasks."""

import collections
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..configs import names
from . import statistics
from .results import PLAIN, Group, leave_out
from .suites import atari_scores

Rows = list[dict[str, Any]]
Scores = dict[tuple[str, str], list[np.ndarray]]  # by method and condition, an array for each task

_SUITES_BEST = 1000.0
_ATARI = re.compile(r"atari-(\w+)|(?:ale_py:)?(?:ALE/)?(\w+?)(?:NoFrameskip|Deterministic)?-v[045]")


class Cut(NamedTuple):
    """The control step at which a task is scored, and the run, if any, that stopped there early."""

    step: float
    limited_by: Path | None


def cuts(groups: Sequence[Group], step: float | None) -> dict[str, Cut]:
    """Returns each task's step to score at: `step`, or else the last that all its runs reached."""
    by_task: dict[str, list[Any]] = collections.defaultdict(list)
    for group in groups:
        by_task[group.task] += group.runs
    by_name = {}
    for task, runs in by_task.items():
        ends = [run.curves[PLAIN].steps[-1] for run in runs]
        shortest = runs[int(np.argmin(ends))].run.folder if min(ends) < max(ends) else None
        by_name[task] = Cut(min(ends), shortest) if step is None else Cut(step, None)
    return by_name


def at_their_cuts(groups: Sequence[Group], task_cuts: dict[str, Cut]) -> list[Group]:
    """Returns the groups without the runs that have no score around their task's step.

    It warns of each such run.
    """
    kept = []
    for group in groups:
        step = task_cuts[group.task].step
        runs = [run for run in group.runs if run.curves[PLAIN].spans(step)]
        for run in group.runs:
            if not (curve := run.curves[PLAIN]).spans(step):
                span = f"from control step {curve.steps[0]:.0f} to {curve.steps[-1]:.0f}"
                leave_out(f"{run.run.folder} was evaluated {span}, and not around {step:.0f}")
        kept += [group._replace(runs=runs)] if runs else []
    if not kept:
        raise ValueError("No run was evaluated around that step, which counts control steps.")
    return kept


def by_task(groups: Sequence[Group], task_cuts: dict[str, Cut], are_returns: bool) -> Rows:
    has_conditions = any(len(group.conditions) > 1 for group in groups)
    rows = []
    for group in groups:
        step, limited_by = task_cuts[group.task]
        plain = group.by_seed(PLAIN, step)
        for condition in group.conditions:
            if not (by_seed := group.by_seed(condition, step)):
                continue
            scores = np.array(list(by_seed.values()))
            row: dict[str, Any] = {"group": group.label}
            if has_conditions:
                row["condition"] = condition or "eval"
            row |= {"seeds": len(scores), "control_steps": int(step), "mean": float(scores.mean())}
            row["iqm"] = float(statistics.interquartile_mean(scores))
            row["low"], row["high"] = _interval(scores)
            if has_conditions:
                gaps = np.array([score - plain[seed] for seed, score in by_seed.items()])
                row["gap"] = float(gaps.mean()) if condition else None
                row["gap_low"], row["gap_high"] = _interval(gaps) if condition else (None, None)
            successes = group.by_seed(condition, step, True)
            if successes:
                rates = np.array(list(successes.values()))
                row["success"] = float(rates.mean())
                row["success_low"], row["success_high"] = _interval(rates)
            if are_returns and (scale := _human_scale(group)):
                row["human_normalised"] = (row["mean"] - scale[0]) / (scale[1] - scale[0])
            row |= {"task": group.task, "method": group.method or "all"}
            rows.append(row | {"limited_by": limited_by and str(limited_by)})
    return rows


def normalised(groups: Sequence[Group], task_cuts: dict[str, Cut], metric: str) -> Scores:
    """Returns normalised scores on the tasks that all methods have, if there are several."""
    by_names = {(group.method, group.task): group for group in groups}
    methods = dict.fromkeys(group.method for group in groups)
    tasks = [task for task in task_cuts if all((method, task) in by_names for method in methods)]
    scales = {
        task: _scale([by_names[method, task] for method in methods], metric) for task in tasks
    }
    scores: Scores = {}
    for method in methods if len(tasks) > 1 else ():
        for condition in by_names[method, tasks[0]].conditions:
            by_seed = [
                by_names[method, task].by_seed(condition, task_cuts[task].step) for task in tasks
            ]
            if all(by_seed):
                scores[method, condition] = []
                for values, (low, high) in zip(by_seed, scales.values()):
                    raw = np.array(list(values.values()))
                    scores[method, condition].append((raw - low) / (high - low or 1))
    return scores


def across_tasks(scores: Scores, steps: str) -> Rows:
    rows = []
    for (method, condition), tasks in scores.items():
        row = {"method": method or "all", "condition": condition or "eval", "tasks": len(tasks)}
        row |= {"runs": sum(map(len, tasks)), "iqm": float(statistics.interquartile_mean(*tasks))}
        row["low"], row["high"] = statistics.stratified_interval(
            statistics.interquartile_mean, tasks
        )
        rows.append(row | {"control_steps": steps})
    return rows


def improvements(scores: Scores, steps: str) -> Rows:
    """Returns, for each pair of methods, the chance that the first beats the second."""
    plain = {method: tasks for (method, condition), tasks in scores.items() if condition == PLAIN}
    rows = []
    for method, rival in itertools.combinations(plain, 2):
        both = [*plain[method], *plain[rival]]
        row = {
            "method": method,
            "beats": rival,
            "probability": float(statistics.improvement(*both)),
        }
        row["low"], row["high"] = statistics.stratified_interval(statistics.improvement, both)
        rows.append(row | {"control_steps": steps})
    return rows


def _interval(values: np.ndarray) -> list[Any]:
    return statistics.mean_interval(values).tolist() if len(values) > 1 else [None, None]


def _scale(groups: list[Group], metric: str) -> tuple[float, float]:
    """Returns the scores that count as 0 and as 1 on the groups' one task."""
    task = names.parse(groups[0].runs[0].run.config.name).task
    if metric.startswith("eval_success"):
        return 0.0, 1.0
    if metric == "eval_return" and (human := _human_scale(groups[0])):
        return human
    if metric == "eval_return" and task.startswith("dm-") and "-manipulation-" not in task:
        return 0.0, _SUITES_BEST
    seen = np.concatenate([run.curves[PLAIN].values for group in groups for run in group.runs])
    return float(seen.min()), float(seen.max())


def _human_scale(group: Group) -> tuple[float, float] | None:
    config = group.runs[0].run.config
    match = _ATARI.fullmatch(names.parse(config.name).task)
    if not match or config.tasks:
        return None
    return atari_scores().get(match[1] or match[2])
