"""The rows of a comparison's tables."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..configs import names
from . import statistics
from .results import PLAIN, Group
from .suites import atari_scores

Rows = list[dict[str, Any]]
Scores = dict[tuple[str, str], list[np.ndarray]]  # by method and condition, an array for each task

_SUITES_BEST = 1000.0


def by_task(groups: Sequence[Group]) -> Rows:
    has_conditions = any(len(group.returns) > 1 for group in groups)
    rows = []
    for group in groups:
        for condition, returns in group.returns.items():
            last = returns[:, -1]
            row: dict[str, Any] = {"group": group.label}
            row |= {"condition": condition or "eval"} if has_conditions else {}
            row |= {"seeds": len(last), "control_steps": int(group.steps[-1])}
            row |= {"mean": float(last.mean()), "iqm": float(statistics.interquartile_mean(last))}
            row |= dict(zip(("low", "high"), _interval(last)))
            if has_conditions:
                gaps = last - group.returns[PLAIN][:, -1]
                gap = (float(gaps.mean()), *_interval(gaps)) if condition else [None] * 3
                row |= dict(zip(("gap", "gap_low", "gap_high"), gap))
            if scale := _human_scale(group.task):
                row["human_normalised"] = (row["mean"] - scale[0]) / (scale[1] - scale[0])
            rows.append(row)
    return rows


def normalised(groups: Sequence[Group]) -> Scores:
    """The last scores on the tasks that all methods have; none unless there are several."""
    found = {(group.method, group.task): group for group in groups}
    methods = dict.fromkeys(group.method for group in groups)
    tasks = [
        t for t in dict.fromkeys(g.task for g in groups) if all((m, t) in found for m in methods)
    ]
    scales = {task: _scale(task, [found[method, task] for method in methods]) for task in tasks}
    scores: Scores = {}
    for method in methods if len(tasks) > 1 else ():
        for condition in found[method, tasks[0]].returns:
            if all(condition in found[method, task].returns for task in tasks):
                scores[method, condition] = [
                    (found[method, task].returns[condition][:, -1] - low) / (high - low or 1)
                    for task, (low, high) in scales.items()
                ]
    return scores


def across_tasks(scores: Scores) -> Rows:
    rows = []
    for (method, condition), tasks in scores.items():
        low, high = statistics.stratified_interval(statistics.interquartile_mean, tasks)
        row = {"method": method or "all", "condition": condition or "eval", "tasks": len(tasks)}
        row |= {"runs": sum(map(len, tasks)), "iqm": float(statistics.interquartile_mean(*tasks))}
        rows.append(row | {"low": low, "high": high})
    return rows


def improvements(scores: Scores) -> Rows:
    """For each two methods, on the plain eval."""
    plain = {method: tasks for (method, condition), tasks in scores.items() if condition == PLAIN}
    rows = []
    for one, other in itertools.combinations(plain, 2):
        both = [*plain[one], *plain[other]]
        low, high = statistics.stratified_interval(statistics.improvement, both)
        chance = float(statistics.improvement(*both))
        rows.append(
            {"method": one, "beats": other, "probability": chance, "low": low, "high": high}
        )
    return rows


def _interval(values: np.ndarray) -> list[Any]:
    return statistics.mean_interval(values).tolist() if len(values) > 1 else [None, None]


def _scale(task: str, groups: list[Group]) -> tuple[float, float]:
    """The scores that count as 0 and as 1."""
    if human := _human_scale(task):
        return human
    if names.parse(task).task.startswith("dm-") and "-manipulation-" not in task:
        return 0.0, _SUITES_BEST
    seen = np.concatenate([group.returns[PLAIN] for group in groups], axis=None)
    return float(seen.min()), float(seen.max())


def _human_scale(task: str) -> tuple[float, float] | None:
    name = names.parse(task).task
    game = name.removeprefix("atari-").removeprefix("ALE/").removesuffix("-v5")
    return atari_scores().get(game) if name.startswith(("atari-", "ALE/")) else None
