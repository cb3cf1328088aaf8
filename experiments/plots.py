"""The pictures of a run, and of a comparison."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import storage
from .metrics import Row

if TYPE_CHECKING:
    from .results import Group

_PANEL = 4.2, 3.0  # inches
_LETTERS_PER_INCH = 11
_DASHES = ("-", "--", ":", "-.")


def one_run(rows: Sequence[Row], title: str, path: Path) -> None:
    figure, (axes,) = _figure([title], 1, width=6)
    steps, lines = [row["step"] for row in rows], {}
    for name in [name for name in rows[-1] if name.partition("/")[0] == "eval_return"]:
        means = np.array([row.get(name) for row in rows], float)
        (lines[name.partition("/")[2] or "eval"],) = axes.plot(
            steps, means, marker="o", markersize=3
        )
        if name == "eval_return":
            spread = np.array([row.get("eval_return_std") for row in rows], float)
            axes.fill_between(steps, means - spread, means + spread, alpha=0.2, linewidth=0)
    axes.set(xlabel="agent steps", ylabel="eval return")
    _save(figure, lines if len(lines) > 1 else {}, path)


def curves(groups: Sequence["Group"], path: Path) -> None:
    """A panel for each task, and a line for each method and condition."""
    from .statistics import mean_interval

    tasks = list(dict.fromkeys(group.task for group in groups))
    figure, panels = _figure(tasks, min(len(tasks), max(3, math.isqrt(len(tasks)))), width=7)
    styles, lines = dict[str, dict[str, str]](), {}
    for group in groups:
        axes = panels[tasks.index(group.task)]
        axes.set(xlabel="control steps", ylabel="eval return")
        for condition, returns in group.returns.items():
            label = _label(group.method, condition)
            style = styles.setdefault(label, _style(len(styles)))
            marker = "o" if len(group.steps) == 1 else ""
            (lines[label],) = axes.plot(group.steps, returns.mean(axis=0), marker=marker, **style)
            if len(returns) > 1:
                band = {"color": style["color"], "alpha": 0.15, "linewidth": 0}
                axes.fill_between(group.steps, *mean_interval(returns), **band)
    for task, axes in zip(tasks, panels):  # with few seeds, a band can be far wider than the data
        seen = np.concatenate(
            [r for g in groups if g.task == task for r in g.returns.values()], None
        )
        margin = 0.15 * np.ptp(seen) or 1
        axes.set_ylim(seen.min() - margin, seen.max() + margin)
    _save(figure, lines, path)


def profiles(scores: Mapping[tuple[str, str], Sequence[np.ndarray]], path: Path) -> None:
    from .statistics import profile

    figure, (axes,) = _figure(["Performance profiles"], 1, width=6)
    seen = np.concatenate([task for tasks in scores.values() for task in tasks])
    thresholds, lines = np.linspace(min(seen.min(), 0), max(seen.max(), 1), 501), {}
    for number, (names, tasks) in enumerate(scores.items()):
        (lines[_label(*names)],) = axes.plot(
            thresholds, profile(tasks, thresholds), **_style(number)
        )
    axes.set(xlabel="normalised score", ylabel="share of runs above it", ylim=(-0.02, 1.02))
    _save(figure, lines, path)


def _label(method: str, condition: str) -> str:
    return ", ".join(filter(None, (method, condition))) or "eval"


def _style(number: int) -> dict[str, str]:
    return {"color": f"C{number % 10}", "linestyle": _DASHES[number // 10 % len(_DASHES)]}


def _figure(titles: Sequence[str], columns: int, width: float) -> tuple[Any, list[Any]]:
    from matplotlib.figure import Figure

    rows, width = -(-len(titles) // columns), max(width, columns * _PANEL[0])
    wrapped = [
        textwrap.wrap(title, int(width / columns * _LETTERS_PER_INCH * 0.8)) for title in titles
    ]
    height = rows * (_PANEL[1] + 0.2 * max(map(len, wrapped)))
    figure = Figure(figsize=(width, height + 0.3), layout="constrained")
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(len(titles))]
    for axes, lines in zip(panels, wrapped):
        axes.set_title("\n".join(lines), parse_math=False, fontsize=10)
        axes.grid(alpha=0.3)
    return figure, panels


def _save(figure: Any, lines: Mapping[str, Any], path: Path) -> None:
    """The legend gets as much room as its names need."""
    if lines:
        letters = int(figure.get_figwidth() * _LETTERS_PER_INCH)
        labels = [textwrap.fill(label, letters) for label in lines]
        legend = figure.legend(
            lines.values(), ["-"] * len(lines), loc="outside lower center", fontsize=8
        )
        for text, label in zip(legend.get_texts(), labels):  # it would drop one that starts with _
            text.set(text=label, parse_math=False)
        figure.set_figheight(
            figure.get_figheight() + sum(0.05 + 0.14 * len(one.splitlines()) for one in labels)
        )
    with storage.replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=100)
