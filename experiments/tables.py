"""Rows as a table: for a terminal, CSV, Markdown or LaTeX. Names from users stay text."""

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Rows = list[dict[str, Any]]

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # which, at the start of a row, the line break before it would take
    "*": "{*}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "\N{MINUS SIGN}": "$-$",
}


class Table(NamedTuple):
    """A table for a paper. Its first `labels` columns are text, and the others numbers."""

    title: str
    header: list[str]
    lines: list[list[str]]
    labels: int


def by_method(title: str, rows: Rows, labels: Sequence[str], column: str = "mean") -> Table:
    """Returns a table with a column for each method, and a line for each value of `labels`."""
    methods = list(dict.fromkeys(row["method"] for row in rows))
    by_line: dict[tuple[str, ...], dict[str, Any]] = {}
    for row in rows:
        by_line.setdefault(tuple(row[label] for label in labels), {})[row["method"]] = row
    high = "high" if column == "mean" else f"{column}_high"
    lines = []
    for names, by_name in by_line.items():
        means = {method: row[column] for method, row in by_name.items()}
        halves = {m: row[high] - means[m] for m, row in by_name.items() if row[high] is not None}
        digits = _digits([*means.values(), *halves.values()])
        cells = {method: _fixed(mean, digits) for method, mean in means.items()}
        for method, half in halves.items():
            cells[method] += f" ± {_fixed(half, digits)}"
        step = next(iter(by_name.values()))["control_steps"]
        lines.append([*names, f"{step:,}", *(cells.get(method, "-") for method in methods)])
    counts = [row["seeds"] for row in rows]
    seeds = str(min(counts)) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
    title = f"{title}: the mean over {seeds} seeds, ± Student's 95% interval."
    return Table(
        title, [*map(str.capitalize, labels), "Control steps", *methods], lines, len(labels)
    )


def with_bounds(title: str, rows: Rows, labels: Sequence[str], column: str) -> Table:
    """Returns a table with a line for each row, and its interval's two bounds written out."""
    lines = []
    for row in rows:
        cell = _fixed(row[column], 2)
        if row["low"] is not None:
            cell += f" [{_fixed(row['low'], 2)}, {_fixed(row['high'], 2)}]"
        steps = re.sub(r"\d+", lambda number: f"{int(number[0]):,}", row["control_steps"])
        lines.append([*(row[label] for label in labels), steps, cell])
    header = [
        *map(str.capitalize, labels),
        "Control steps",
        column.capitalize().replace("Iqm", "IQM"),
    ]
    return Table(
        f"{title}, with its 95% stratified bootstrap interval.", header, lines, len(labels)
    )


def _digits(numbers: Sequence[float]) -> int:
    """Returns the decimals that show three digits of the largest number."""
    largest = max(map(abs, numbers))
    return max(2 - math.floor(math.log10(largest)), 0) if largest else 0


def _fixed(number: float, digits: int) -> str:
    return f"{number:z,.{digits}f}".replace("-", "\N{MINUS SIGN}")


def plain(rows: Rows) -> str:
    cells = _cells(rows)
    widths = [max(map(len, column)) for column in zip(*cells)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(line, widths)) for line in cells)
    return "\n".join(line.rstrip() for line in lines)


def comma_separated(rows: Rows) -> str:
    """Returns rows as CSV. Text that a spreadsheet would take for a formula is marked as text."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _columns(rows), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({key: _not_a_formula(cell) for key, cell in row.items()})
    return text.getvalue()


def _not_a_formula(cell: object) -> object:
    if isinstance(cell, str) and cell.startswith(("=", "+", "@", "-")):
        return "'" + cell
    return cell


def markdown(table: Table) -> str:
    header, *lines = (list(map(markdown_text, line)) for line in (table.header, *table.lines))
    rule = ["---"] * table.labels + ["---:"] * (len(header) - table.labels)
    body = "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *lines))
    return f"{markdown_text(table.title)}\n\n{body}"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def latex(table: Table) -> str:
    """Returns a booktabs `tabular`, under a comment that can serve as its caption."""

    def line(cells: list[str]) -> str:
        texts = ("".join(_LATEX.get(c, c) for c in printable(cell)) for cell in cells)
        return " & ".join(texts) + r" \\"

    body: list[str] = []
    for before, cells in zip([[""], *table.lines], table.lines):
        is_same = table.labels > 1 and cells[0] == before[0]
        if table.labels > 1 and body and not is_same:
            body.append(r"\addlinespace")
        body.append(line(["", *cells[1:]] if is_same else cells))
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    top = [f"% {printable(table.title)}", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    bottom = [r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join([*top, line(table.header), r"\midrule", *body, *bottom])


def _columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _cells(rows: Rows) -> list[list[str]]:
    columns = _columns(rows)
    cells = [[_shown(row.get(key)) for key in columns] for row in rows]
    return [columns, *cells]


def _shown(value: object) -> str:
    text = f"{value:.2f}" if isinstance(value, float) else str(value)
    if value is None:
        text = "-"
    return printable(text)


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
