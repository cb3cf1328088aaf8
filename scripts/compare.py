"""envpair compare"""

import collections
import csv
import io
import json
import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import flags

from .. import storage
from .training.run import Run, fields_of

RESAMPLES = 2000
_SCORES = Path(__file__).with_name("atari_scores.csv")
_CREDIT = "Human-normalised with the random and human scores of DeepMind's dqn_zoo."


class Curve(NamedTuple):
    seed: int | None
    fields: dict[str, str]
    steps: np.ndarray  # control steps
    returns: np.ndarray


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A folder for results.csv and curves.png.", flag_values=values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    if not arguments:
        raise ValueError("Name the folders that hold the runs: envpair compare DIR...")
    if values.out is not None:
        storage.check_writable(values.out, is_folder=True)
    groups = _grouped([curve for folder in _run_folders(arguments) if (curve := _curve(folder))])
    rows = [_row(label, curves) for label, curves in groups.items()]
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cells = [columns, *([_shown(row.get(key)) for key in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for line in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths)).rstrip())
    print("low and high are the 95% bootstrap interval of the mean over seeds.")
    if any(row["seeds"] == 1 for row in rows):
        print("A group with one seed has no interval.")
    if "human_normalised" in columns:
        print(_CREDIT)
    if values.out is not None:
        writer = csv.DictWriter(text := io.StringIO(), columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        storage.write(Path(values.out) / "results.csv", text.getvalue())
        _plot(groups, Path(values.out) / "curves.png")
        print(f"Wrote results.csv and curves.png in {values.out}.")


def interquartile_mean(values: np.ndarray) -> float:
    """The mean without the lowest and the highest quarter, each rounded down, as in rliable."""
    cut = len(values) // 4
    return float(np.sort(values)[cut : len(values) - cut].mean())


def interval(values: np.ndarray) -> np.ndarray:
    """Of the mean over the first axis."""
    weights = np.random.default_rng(0).multinomial(
        len(values), [1 / len(values)] * len(values), RESAMPLES
    )
    return np.percentile(weights @ values / len(values), [2.5, 97.5], axis=0)


def _run_folders(arguments: list[str]) -> list[Path]:
    found: dict[Path, Path] = {}
    for top in (Path(own).expanduser() for own in arguments):
        own = [Path(folder) for folder, _, files in os.walk(top) if "run.json" in files]
        if not own:
            raise FileNotFoundError(f"{top} holds no training run.")
        found |= {folder.resolve(): folder for folder in sorted(own)}
    return list(found.values())


def _curve(folder: Path) -> Curve | None:
    try:
        run = Run.open(folder)
        with storage.reading(folder / "metrics.csv"):
            rows = list(
                csv.DictReader(io.StringIO((folder / "metrics.csv").read_text("utf-8-sig")))
            )
            steps, returns, _ = np.array(
                [[r["control_steps"], r["eval_return"], float(r["seconds"])] for r in rows], float
            ).T
    except ValueError as error:
        warnings.warn(f"{error} That run is left out.", stacklevel=2)
        return None
    config = run.config.replace(
        seed=None, eval={k: v for k, v in run.config.eval.items() if k != "seed"}
    )
    return Curve(run.config.seed, fields_of(config, run.hyper), steps, returns)


def _grouped(curves: list[Curve]) -> dict[str, list[Curve]]:
    if not curves:
        raise ValueError("None of the runs has results yet.")
    differing = [key for key in curves[0].fields if len({own.fields[key] for own in curves}) > 1]
    groups = collections.defaultdict(list)
    for curve in curves:
        words = [f"{key}={curve.fields[key].strip(chr(34))}" for key in differing if key != "name"]
        groups[" ".join([json.loads(curve.fields["name"]), *words])].append(curve)
    return {label: _one_for_each_seed(label, own) for label, own in sorted(groups.items())}


def _one_for_each_seed(label: str, curves: list[Curve]) -> list[Curve]:
    """Runs with one seed are not independent. A copy is left out, and reruns are averaged."""
    by_seed: dict[int | None, list[Curve]] = collections.defaultdict(list)
    for curve in sorted(curves, key=lambda curve: -len(curve.steps)):
        kept = by_seed[curve.seed]
        if not any(np.array_equal(k.returns[: len(curve.steps)], curve.returns) for k in kept):
            kept.append(curve)
    if len(by_seed) < len(curves):
        warnings.warn(f"{label} has runs that share a seed. They count as one.", stacklevel=2)
    merged = []
    for seed in dict.fromkeys(curve.seed for curve in curves):
        steps, returns = _aligned(by_seed[seed])
        merged.append(by_seed[seed][0]._replace(steps=steps, returns=returns.mean(axis=0)))
    return merged


def _aligned(curves: list[Curve]) -> tuple[np.ndarray, np.ndarray]:
    """The steps of the shortest run, and each run's return at them."""
    steps = min((curve.steps for curve in curves), key=lambda own: own[-1])
    return steps, np.array([np.interp(steps, curve.steps, curve.returns) for curve in curves])


def _row(label: str, curves: list[Curve]) -> dict[str, Any]:
    steps, returns = _aligned(curves)
    last = returns[:, -1]
    low, high = interval(last).tolist() if len(last) > 1 else (None, None)
    row = {"group": label, "seeds": len(last), "control_steps": int(steps[-1])}
    row |= {"mean": float(last.mean()), "iqm": interquartile_mean(last), "low": low, "high": high}
    game = label.split()[0].removeprefix("pixels-").lower().removesuffix("-v5")
    for scores in csv.DictReader(io.StringIO(_SCORES.read_text())):
        if game in (prefix + scores["game"].replace("_", "") for prefix in ("atari-", "ale/")):
            random, human = float(scores["random"]), float(scores["human"])
            row["human_normalised"] = (float(last.mean()) - random) / (human - random)
    return row


def _shown(value: Any) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _plot(groups: dict[str, list[Curve]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4 + 0.2 * len(groups)), layout="constrained")
    axes = figure.subplots()
    for label, curves in groups.items():
        steps, returns = _aligned(curves)
        seeds = f"{len(curves)} seed{'s' * (len(curves) > 1)}"
        (line,) = axes.plot(steps, returns.mean(axis=0), label=f"{label} ({seeds})")
        if len(curves) > 1:
            axes.fill_between(
                steps, *interval(returns), color=line.get_color(), alpha=0.2, linewidth=0
            )
    axes.set(xlabel="control steps", ylabel="eval return")
    axes.grid(alpha=0.3)
    for text in figure.legend(loc="outside lower center", fontsize=8).get_texts():
        text.set_parse_math(False)
    with storage.replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=100)
