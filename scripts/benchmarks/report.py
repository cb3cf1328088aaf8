"""The benchmark's table, as text, JSON and a plot."""

import json
import platform
from pathlib import Path

from ... import storage
from ...envs.backends import usable_cores
from .measuring import Row

HEADING = (
    f"{'suite':13} {'case':26} {'peer':26} "
    f"{'envpair':>9} {'peer':>9} {'unit':17} {'ratio':>7}  target"
)


def line(suite: str, row: Row) -> str:
    target = f"at most {row.at_most:g}" if row.at_most else f"at least {row.at_least or 0:g}"
    verdict = "" if row.met is None else f"{target}: {'met' if row.met else 'MISSED'}"
    ours, theirs = (f"{n:,.0f}" if n >= 1000 else f"{n:.4g}" for n in (row.ours, row.theirs))
    numbers = f"{ours:>9} {theirs:>9} {row.unit:17} {row.ratio:6.2f}x"
    return f"{suite:13} {row.case:26} {row.peer:26} {numbers}  {verdict}".rstrip()


def write(folder: Path, rows: list[tuple[str, Row]]) -> None:
    from matplotlib.figure import Figure

    machine = {
        "system": platform.platform(),
        "cores": usable_cores(),
        "python": platform.python_version(),
    }
    table = [
        {"suite": suite, **row._asdict(), "ratio": row.ratio, "met": row.met} for suite, row in rows
    ]
    storage.write(
        folder / "benchmark.json",
        json.dumps({"format": 1, "machine": machine, "rows": table}, indent=2),
    )

    figure = Figure(figsize=(9, 1 + 0.25 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colors = [
        {None: "lightsteelblue", True: "seagreen", False: "firebrick"}[row.met] for _, row in rows
    ]
    bars = axes.barh(range(len(rows)), [row.ratio for _, row in rows], color=colors)
    axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.set_yticks(
        range(len(rows)), [f"{suite}: {row.case} / {row.peer}" for suite, row in rows], fontsize=8
    )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="ratio (green: target met; red: missed)", ylim=(len(rows), -1))
    figure.savefig(folder / "benchmark.png")
