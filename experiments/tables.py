"""Rows as a table: for a terminal, CSV, Markdown or LaTeX. Names from users stay text."""

import csv
import io
import re
from typing import Any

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
}


def plain(rows: Rows) -> str:
    cells = _cells(rows)
    widths = [max(map(len, column)) for column in zip(*cells)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(line, widths)) for line in cells)
    return "\n".join(line.rstrip() for line in lines)


def comma_separated(rows: Rows) -> str:
    """A spreadsheet would take text that starts with = for a formula."""
    writer = csv.DictWriter(text := io.StringIO(), _columns(rows), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow(
            {k: re.sub(r"^(?=[=+@-])", "'", v) if isinstance(v, str) else v for k, v in row.items()}
        )
    return text.getvalue()


def markdown(rows: Rows) -> str:
    header, *lines = (
        [re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", cell) for cell in line] for line in _cells(rows)
    )
    rule = ["---" if is_text else "---:" for is_text in _text_columns(rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *lines))


def latex(rows: Rows) -> str:
    header, *lines = (
        " & ".join("".join(_LATEX.get(c, c) for c in cell) for cell in line) + r" \\"
        for line in _cells(rows)
    )
    columns = "".join("l" if is_text else "r" for is_text in _text_columns(rows))
    begin = rf"\begin{{tabular}}{{{columns}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *lines, r"\hline", r"\end{tabular}", ""])


def _columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _text_columns(rows: Rows) -> list[bool]:
    return [any(isinstance(row.get(key), str) for row in rows) for key in _columns(rows)]


def _cells(rows: Rows) -> list[list[str]]:
    columns = _columns(rows)
    return [columns, *([_shown(row.get(key)) for key in columns] for row in rows)]


def _shown(value: object) -> str:
    text = "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
    return "".join(character if character.isprintable() else " " for character in text)
