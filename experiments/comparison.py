"""`compare`: the tables and the figures of many runs."""

import os
from collections.abc import Sequence
from pathlib import Path

from .. import storage
from ..configs import rules
from . import plots, results, scoring, tables
from .tables import Rows

_ACROSS = (
    "Across the tasks that all methods have: the interquartile mean of normalised scores,\n"
    "with its 95% stratified bootstrap interval. A return is normalised by a human's on Atari,\n"
    "by 1,000 on dm_control's suite, and elsewhere by the lowest and highest in these runs."
)
_CREDIT = "Human-normalised with the random and human scores of DeepMind's dqn_zoo."
_IN_THE_NOTES = ("task", "method", "limited_by", "success_low", "success_high")


class Comparison:
    """What `compare` has found. It prints as text, and a notebook shows it as tables.

    Each of the three lists has a dict for each row, as `pandas.DataFrame` takes them.

    Attributes:
        results: For each task, method and condition: the mean over seeds and its 95% interval.
        aggregate: For each method and condition: the interquartile mean across tasks.
        improvement: For each two methods: the chance that a run of one beats a run of the other.
        notes: How the methods were named, and which runs have limited a task's step.
    """

    def __init__(
        self, runs: list[results.Results], by: Sequence[str] | None, step: int | None, metric: str
    ) -> None:
        groups, keys = results.grouped(runs, by)
        self._metric = metric
        self._cuts = scoring.cuts(groups, step)
        self._groups = scoring.at_their_cuts(groups, self._cuts)
        self._scores = scoring.normalised(self._groups, self._cuts, metric)
        steps = sorted({int(cut.step) for cut in self._cuts.values()})
        span = f"{steps[0]} to {steps[-1]}" if len(steps) > 1 else str(steps[0])
        self.results: Rows = scoring.by_task(self._groups, self._cuts, metric == "eval_return")
        self.aggregate: Rows = scoring.across_tasks(self._scores, span)
        self.improvement: Rows = scoring.improvements(self._scores, span)
        self.notes = [f"Methods are told apart by {', '.join(keys)}."] if keys else []
        self.notes += [
            f"{task} is scored at control step {cut.step:.0f}, where {cut.limited_by} has stopped."
            for task, cut in self._cuts.items()
            if cut.limited_by
        ]

    def __str__(self) -> str:
        shown = [{k: v for k, v in row.items() if k not in _IN_THE_NOTES} for row in self.results]
        lines = [
            tables.plain(shown),
            "low and high are Student's 95% interval for the mean over seeds.",
        ]
        if any(row["seeds"] == 1 for row in shown):
            lines.append("A group with one seed has no interval.")
        lines += self.notes
        if self.aggregate:
            lines += ["", _ACROSS, tables.plain(self.aggregate)]
        elif len(self._cuts) > 1:
            lines.append(
                "The methods have fewer than two tasks in common, so there is no aggregate."
            )
        if self.improvement:
            lines += ["", "The probability of improvement:", tables.plain(self.improvement)]
        if any("human_normalised" in row for row in shown):
            lines.append(_CREDIT)
        return "\n".join(lines)

    def markdown(self) -> str:
        """Returns the tables for a paper, in Markdown."""
        notes = "".join(f"\n{tables.markdown_text(note)}\n" for note in self.notes)
        return "\n".join(map(tables.markdown, self._tables())) + notes

    def latex(self) -> str:
        """Returns the tables in LaTeX: a `tabular` for each, which needs the package booktabs."""
        notes = "".join(f"% {tables.printable(note)}\n" for note in self.notes)
        return notes + "\n\\bigskip\n\n".join(map(tables.latex, self._tables()))

    _repr_markdown_ = markdown

    def write(self, out: str | os.PathLike[str]) -> None:
        """Writes the tables as CSV, Markdown and LaTeX, and each figure as PDF and PNG.

        Args:
            out: The folder to write them in.
        """
        folder = Path(out).expanduser()
        for name in ("results", "aggregate", "improvement"):
            if rows := getattr(self, name):
                storage.write(folder / f"{name}.csv", tables.comma_separated(rows))
        storage.write(folder / "results.md", self.markdown())
        storage.write(folder / "results.tex", self.latex())
        figures = plots.Figures([group.method for group in self._groups], self._metric, folder)
        figures.curves(self._groups, self._cuts)
        if any(row.get("condition", "eval") != "eval" for row in self.results):
            figures.conditions(self.results)
        if self._scores:
            figures.aggregate(self.aggregate, self.improvement)
            figures.profiles(self._scores)

    def _tables(self) -> list[tables.Table]:
        plain = [row for row in self.results if row.get("condition", "eval") == "eval"]
        name = self._metric.replace("_", " ")
        paper_tables = [tables.by_method(f"The {name}", plain, ["task"])]
        if successes := [row for row in plain if "success" in row]:
            paper_tables.append(
                tables.by_method("The success rate", successes, ["task"], "success")
            )
        if len(plain) < len(self.results):
            title = f"The {name} under each condition"
            paper_tables.append(tables.by_method(title, self.results, ["task", "condition"]))
        if self.aggregate:
            title = "The interquartile mean of normalised scores"
            paper_tables.append(
                tables.with_bounds(title, self.aggregate, ["method", "condition"], "iqm")
            )
        if self.improvement:
            title = "The probability of improvement"
            paper_tables.append(
                tables.with_bounds(title, self.improvement, ["method", "beats"], "probability")
            )
        return paper_tables


def compare(
    folders: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    by: str | Sequence[str] | None = None,
    step: int | None = None,
    metric: str = "eval_return",
    out: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Compares the runs beneath some folders, as `envpair compare` does.

    All methods of a task are scored at one step. It warns of each run that it cannot use.

    Examples:
        >>> import envpair, tempfile
        >>> root = tempfile.mkdtemp()
        >>> for seed in range(2):
        ...     with envpair.Run(f"{root}/{seed}", "CartPole-v1", seed=seed, method="ours") as run:
        ...         run.log(100, eval_return=10 + seed)
        >>> [(row["method"], row["mean"]) for row in compare(root).results]
        [('ours', 10.5)]

    Args:
        folders: One folder, or several.
        by: The hyperparameters and fields that make a method, whatever else differs.
        step: The control step to score at. By default it is the last that a task's runs all reach.
        metric: Any logged column.
        out: A folder for the tables and the figures.

    Returns:
        The tables.

    Raises:
        FileNotFoundError: A folder holds no run.
        ValueError: No run has the metric, or was evaluated around the step.
    """
    if out is not None:
        storage.check_writable(out, is_folder=True)
    if isinstance(by, str):
        by = [key.strip() for key in by.split(",")]
    step = rules.optional(rules.integer(0, 2**62))("step", step)
    tops = [folders] if isinstance(folders, str | os.PathLike) else folders
    comparison = Comparison(results.read(tops, rules.text("metric", metric)), by, step, metric)
    if out is not None:
        comparison.write(out)
    return comparison
