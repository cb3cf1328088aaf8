"""Reading many runs, and putting them into groups that differ only in their seeds."""

import collections
import json
import math
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import folders, metrics
from .folders import Description

PLAIN = ""  # in place of a condition's name


class Curve(NamedTuple):
    seed: int | None
    task: str
    fields: dict[str, str]
    steps: np.ndarray  # control steps
    returns: dict[str, np.ndarray]  # by condition


class Group(NamedTuple):
    task: str
    method: str  # the fields in which it differs from the task's other groups
    steps: np.ndarray  # those of its shortest run
    returns: dict[str, np.ndarray]  # by condition, with a row for each seed

    @property
    def label(self) -> str:
        return f"{self.task} {self.method}".strip()


def groups_in(tops: Sequence[str | os.PathLike[str]]) -> list[Group]:
    """It warns of each run that it leaves out."""
    curves = [curve for folder in _run_folders(tops) if (curve := _curve(folder))]
    if not curves:
        raise ValueError("None of the runs has results yet.")
    values = collections.defaultdict(set)
    keys = list(dict.fromkeys(key for curve in curves for key in curve.fields))
    for curve in curves:
        for key in keys:
            values[key, curve.task].add(curve.fields.get(key))
    differing = [
        key for key in keys if key in {k for (k, _), seen in values.items() if len(seen) > 1}
    ]
    grouped = collections.defaultdict(list)
    for curve in curves:
        words = [f"{key}={curve.fields[key]}" for key in differing if key in curve.fields]
        grouped[curve.task, " ".join(words)].append(curve)
    return [_group(*names, members) for names, members in sorted(grouped.items())]


def _run_folders(tops: Sequence[str | os.PathLike[str]]) -> list[Path]:
    found: dict[Path, Path] = {}
    for top in (Path(one).expanduser() for one in tops):
        if not (beneath := list(_walk(top)) if top.is_dir() else []):
            raise FileNotFoundError(f"{top} holds no training run.")
        found |= {folder.resolve(): folder for folder in sorted(beneath)}
    return list(found.values())


def _walk(top: Path) -> Iterator[Path]:
    seen = set()
    for folder, inner, files in os.walk(top, followlinks=True, onerror=_leave_out):
        if (real := os.path.realpath(folder)) in seen:
            inner.clear()
        elif folders.FILE in files or metrics.FILE in files:
            yield Path(folder)
        seen.add(real)


def _leave_out(cause: object) -> None:
    warnings.warn(f"{str(cause).rstrip('.')}. That run is left out.", stacklevel=2)


def _curve(folder: Path) -> Curve | None:
    try:
        run, path = Description.read(folder), folder / metrics.FILE
        rows = [row for row in metrics.read(path) if row.get("eval_return") is not None]
        if not rows:
            raise ValueError(f"{path} has no eval_return yet.")
        columns = [name for name in rows[0] if name.partition("/")[0] == "eval_return"]
        columns = [name for name in columns if all(row[name] is not None for row in rows)]
        for row in rows:
            for name in columns:
                if not math.isfinite(row[name] or 0):
                    raise ValueError(f"{path}: {name} is {row[name]} at step {row['step']}.")
    except (ValueError, OSError) as error:
        _leave_out(error)
        return None
    fields = folders.placed_anywhere(run.config)
    fields["eval"].pop("seed", None)
    settings = {k: v for k, v in fields.items() if k not in ("name", "seed", "evals")}
    settings |= {k: v for k, v in run.hyperparameters.items() if k != "seed"}
    spelt = {
        key: value
        if isinstance(value, str)
        else json.dumps(value, sort_keys=True, ensure_ascii=False)
        for key, value in settings.items()
    }
    steps = [
        row.get("control_steps") or (row["step"] or 0) * run.config.action_repeat for row in rows
    ]
    returns = {
        name.partition("/")[2]: np.array([row[name] for row in rows], float) for name in columns
    }
    return Curve(run.config.seed, run.config.name, spelt, np.array(steps, float), returns)


def _group(task: str, method: str, curves: list[Curve]) -> Group:
    """Runs with one seed are not independent. A copy is left out, and reruns are averaged."""
    by_seed: dict[int | None, list[Curve]] = {curve.seed: [] for curve in curves}
    for curve in sorted(curves, key=lambda curve: -len(curve.steps)):
        kept, plain = by_seed[curve.seed], curve.returns[PLAIN]
        if not any(np.array_equal(one.returns[PLAIN][: len(plain)], plain) for one in kept):
            kept.append(curve)
    if len(by_seed) < len(curves):
        label = f"{task} {method}".strip()
        warnings.warn(f"{label} has runs that share a seed. They count as one.", stacklevel=2)
    curves = [curve for kept in by_seed.values() for curve in kept]
    steps = min((curve.steps for curve in curves), key=lambda steps: steps[-1])
    conditions = dict.fromkeys(name for curve in curves for name in curve.returns)
    returns = {}
    for name in conditions:
        if all(name in curve.returns for curve in curves):
            rows = (
                [np.interp(steps, one.steps, one.returns[name]) for one in kept]
                for kept in by_seed.values()
            )
            returns[name] = np.array([np.mean(reruns, axis=0) for reruns in rows])
        else:
            warnings.warn(f"Only some runs of {task} have the condition {name!r}.", stacklevel=2)
    return Group(task, method, steps, returns)
