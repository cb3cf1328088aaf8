"""The picture of a run, and the figures of a comparison, sized for a paper's column."""

import contextlib
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import storage
from .metrics import Row

if TYPE_CHECKING:
    from .results import Group
    from .scoring import Cut, Rows, Scores

_WIDTH = 5.5  # inches
_LETTERS = 92  # that fit that width
# Okabe and Ito's colours, which the colour-blind can tell apart; without their faint yellow.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "osD^vPX"
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.4,
    "text.parse_math": False,  # names from users stay text
    "pdf.fonttype": 42,  # publishers refuse the default, type 3
}
_MOST_POINTS = 500  # of a curve


def one_run(rows: Sequence[Row], title: str, path: Path) -> None:
    """Draws the eval returns of one run, with a line for each condition."""
    with _figure([title], panel_height=3) as (figure, (axes,)):
        steps = [row["step"] for row in rows]
        lines: dict[str, Any] = {}
        for name in [name for name in rows[-1] if name.partition("/")[0] == "eval_return"]:
            means = np.array([row.get(name) for row in rows], float)
            style = _style(len(lines)) | {"marker": "o", "markersize": 2}
            (line,) = axes.plot(steps, means, **style)
            condition = name.partition("/")[2]
            lines[condition or "eval"] = line
        axes.set(xlabel="agent steps", ylabel="eval return")
        _add_legend(figure, lines if len(lines) > 1 else {})
        with storage.replacing(path) as draft:
            figure.savefig(draft, format="png", dpi=120)


class Figures:
    """Writes a comparison's figures into a folder. A method has one colour in all of them."""

    def __init__(self, methods: Sequence[str], metric: str, folder: Path) -> None:
        names = sorted({method or "all" for method in methods})
        self._styles = {name: _style(number) for number, name in enumerate(names)}
        self._markers = {name: _MARKERS[i % len(_MARKERS)] for i, name in enumerate(names)}
        self._metric = metric.replace("_", " ")
        self._folder = folder

    def curves(self, groups: Sequence["Group"], cuts: Mapping[str, "Cut"]) -> None:
        """Draws each task's learning curves on the plain eval: the mean and its standard error."""
        from matplotlib.ticker import EngFormatter, MaxNLocator

        tasks = list(dict.fromkeys(group.task for group in groups))
        with _figure(tasks) as (figure, panels):
            lines = {}
            for group in groups:
                axes = panels[tasks.index(group.task)]
                name = group.method or "all"
                steps, values = _by_seed(group)
                mean = values.mean(axis=0)
                marker = self._markers[name] if len(steps) == 1 else ""
                (lines[name],) = axes.plot(steps, mean, marker=marker, **self._styles[name])
                if len(values) > 1:
                    error = values.std(axis=0, ddof=1) / math.sqrt(len(values))
                    colour = self._styles[name]["color"]
                    axes.fill_between(steps, mean - error, mean + error, fc=colour, alpha=0.18)
            for task, axes in zip(tasks, panels):
                axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
                if cuts[task].limited_by:
                    axes.axvline(cuts[task].step, color="grey", linestyle=":", linewidth=0.8)
            figure.supxlabel("control steps", fontsize=8)
            figure.supylabel(f"{self._metric} ± s.e.", fontsize=8)
            self._save(figure, lines, "curves")

    def conditions(self, rows: "Rows") -> None:
        """Draws a panel for each task: each method's mean and interval under each condition."""
        tasks = list(dict.fromkeys(row["task"] for row in rows))
        conditions = list(dict.fromkeys(row["condition"] for row in rows))
        height = 0.7 + 0.13 * len(conditions) * (len(self._styles) + 0.5)
        with _figure(tasks, height, share_rows=True) as (figure, panels):
            marks = {}
            for row in rows:
                axes = panels[tasks.index(row["task"])]
                shift = (list(self._styles).index(row["method"]) + 0.5) / len(self._styles) - 0.5
                place = conditions.index(row["condition"]) + 0.7 * shift
                marks[row["method"]] = self._interval(axes, place, row, "mean")
            for axes in panels:
                _label_rows(axes, conditions)
            figure.supxlabel(f"{self._metric}, with its 95% interval", fontsize=8)
            self._save(figure, marks, "conditions")

    def aggregate(self, aggregate: "Rows", improvement: "Rows") -> None:
        """Draws each method's interquartile mean and probability of improvement, as intervals."""
        plain = [row for row in aggregate if row["condition"] == "eval"]
        pairs = [f"{row['method']} > {row['beats']}" for row in improvement]
        panels = {
            "Interquartile mean of normalised scores": (plain, "iqm", [r["method"] for r in plain]),
            "Probability of improvement": (improvement, "probability", pairs),
        }
        panels = {title: panel for title, panel in panels.items() if panel[0]}
        height = 0.6 + 0.24 * max(len(plain), len(pairs))
        with _figure(list(panels), height, columns=1) as (figure, all_axes):
            for axes, (rows, column, labels) in zip(all_axes, panels.values()):
                for place, row in enumerate(rows):
                    self._interval(axes, place, row, column)
                _label_rows(axes, labels, letters=36)
                if column == "probability":
                    axes.axvline(0.5, color="grey", linestyle=":", linewidth=0.8)
                    axes.set_xlim(-0.02, 1.02)
            self._save(figure, {}, "aggregate")

    def profiles(self, scores: "Scores") -> None:
        """Draws, for each score, the share of a method's runs above it, on the plain eval."""
        from .statistics import profile

        plain = {method or "all": tasks for (method, name), tasks in scores.items() if not name}
        seen = np.concatenate([task for tasks in plain.values() for task in tasks])
        thresholds = np.linspace(min(seen.min(), 0), max(seen.max(), 1), 501)
        with _figure(["Performance profiles"], panel_height=2.2) as (figure, (axes,)):
            lines = {}
            for name, tasks in plain.items():
                (lines[name],) = axes.plot(
                    thresholds, profile(tasks, thresholds), **self._styles[name]
                )
            axes.set(xlabel="normalised score", ylabel="share of runs above it", ylim=(-0.02, 1.02))
            self._save(figure, lines, "profiles")

    def _interval(self, axes: Any, place: float, row: dict[str, Any], column: str) -> Any:
        colour = self._styles[row["method"]]["color"]
        if row["low"] is not None:
            bar = {"linewidth": 5, "alpha": 0.4, "solid_capstyle": "butt"}
            axes.plot([row["low"], row["high"]], [place, place], color=colour, **bar)
        marker = self._markers[row["method"]]
        return axes.plot(row[column], place, marker, color=colour, markersize=4)[0]

    def _save(self, figure: Any, lines: Mapping[str, Any], name: str) -> None:
        _add_legend(figure, dict(sorted(lines.items())) if len(self._styles) > 1 else {})
        for kind in ("pdf", "png"):
            with storage.replacing(self._folder / f"{name}.{kind}") as draft:
                figure.savefig(draft, format=kind, dpi=300)


def _by_seed(group: "Group") -> tuple[np.ndarray, np.ndarray]:
    """Returns the steps that all of a group's runs have scores for, and each seed's scores."""
    curves = [run.curves[""] for run in group.runs]
    steps = np.unique(np.concatenate([curve.steps for curve in curves]))
    steps = steps[steps >= max(curve.steps[0] for curve in curves)]
    steps = steps[steps <= min(curve.steps[-1] for curve in curves)]
    evenly_spread = np.linspace(0, len(steps) - 1, _MOST_POINTS).astype(int)
    steps = steps[np.unique(evenly_spread)]
    reruns: dict[object, list[np.ndarray]] = {}
    for run, curve in zip(group.runs, curves):
        reruns.setdefault(run.run.config.seed, []).append(curve.at(steps))
    return steps, np.array([np.mean(rows, axis=0) for rows in reruns.values()])


def _style(number: int) -> dict[str, Any]:
    turn, colour = divmod(number, len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)]}


def _label_rows(axes: Any, labels: Sequence[str], letters: int = 18) -> None:
    axes.set_yticks(range(len(labels)), [textwrap.fill(label, letters) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(False, axis="y")
    axes.locator_params(axis="x", nbins=4)


@contextlib.contextmanager
def _figure(
    titles: Sequence[str], panel_height: float = 0, columns: int = 0, share_rows: bool = False
) -> Iterator[tuple[Any, list[Any]]]:
    """Yields a figure with a grid of titled panels, in the style of all figures."""
    import matplotlib
    from matplotlib.figure import Figure

    if not columns:
        for_many = 3 if len(titles) < 13 else 4
        columns = {1: 1, 2: 2, 4: 2}.get(len(titles), for_many)
    rows = math.ceil(len(titles) / columns)
    wrapped = [textwrap.wrap(title, int(_LETTERS * 0.75 / columns)) for title in titles]
    panel_height = panel_height or min(_WIDTH / columns * 0.72, 2.6)
    height = rows * (panel_height + 0.13 * max(map(len, wrapped)))
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(_WIDTH, height + 0.2), layout="constrained")
        panels = [figure.add_subplot(rows, columns, place + 1) for place in range(len(titles))]
        for place, (axes, lines) in enumerate(zip(panels, wrapped)):
            axes.set_title("\n".join(lines))
            axes.tick_params(labelleft=not (share_rows and place % columns))
        yield figure, panels


def _add_legend(figure: Any, lines: Mapping[str, Any]) -> None:
    """Puts one legend above the panels, with as much room as its names need."""
    if not lines:
        return
    labels = [textwrap.fill(label, _LETTERS - 12) for label in lines]
    column_width = max(map(len, lines)) + 10
    columns = min(max(_LETTERS // column_width, 1), len(lines))
    blanks = ["-"] * len(lines)  # it would drop a name that starts with _
    legend = figure.legend(
        lines.values(), blanks, loc="outside upper center", ncols=columns, frameon=False
    )
    for text, label in zip(legend.get_texts(), labels):
        text.set_text(label)
    text_lines = sum(len(label.splitlines()) for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.17 * math.ceil(text_lines / columns))
