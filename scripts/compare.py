"""envpair compare"""

from pathlib import Path

from absl import flags

from .. import storage
from ..experiments import comparison, plots, results, tables

_ACROSS = (
    "Across the tasks that all methods have: the interquartile mean of normalised scores,\n"
    "with its 95% stratified bootstrap interval. A score is normalised by a human's on Atari,\n"
    "by 1,000 on dm_control's suite, and elsewhere by the lowest and highest return in these runs."
)
_CREDIT = "Human-normalised with the random and human scores of DeepMind's dqn_zoo."


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A folder for the tables and the plots.", flag_values=values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    if not arguments:
        raise ValueError("Name the folders that hold the runs: envpair compare DIR...")
    if values.out is not None:
        storage.check_writable(values.out, is_folder=True)
    groups = results.groups_in(arguments)
    scores, rows = comparison.normalised(groups), comparison.by_task(groups)
    found = {"results": rows, "aggregate": comparison.across_tasks(scores)}
    found["improvement"] = comparison.improvements(scores)
    print(tables.plain(rows))
    print("low and high are Student's 95% interval for the mean over seeds.")
    if any(row["seeds"] == 1 for row in rows):
        print("A group with one seed has no interval.")
    if scores:
        print(f"\n{_ACROSS}\n{tables.plain(found['aggregate'])}")
    elif len({group.task for group in groups}) > 1:
        print(
            "The methods have fewer than two tasks in common, so nothing is summed up across tasks."
        )
    if found["improvement"]:
        print(f"\nThe probability of improvement:\n{tables.plain(found['improvement'])}")
    if any("human_normalised" in row for row in rows):
        print(_CREDIT)
    if values.out is not None:
        _write({name: one for name, one in found.items() if one}, Path(values.out))
        plots.curves(groups, Path(values.out) / "curves.png")
        if scores:
            plots.profiles(scores, Path(values.out) / "profiles.png")
        print(f"Wrote the tables and the plots in {values.out}.")


def _write(found: dict[str, tables.Rows], folder: Path) -> None:
    for name, rows in found.items():
        storage.write(folder / f"{name}.csv", tables.comma_separated(rows))
    storage.write(folder / "results.md", "\n".join(map(tables.markdown, found.values())))
    storage.write(folder / "results.tex", "\n".join(map(tables.latex, found.values())))
