"""A run's metrics.csv: adding rows, and reading it as a spreadsheet may have saved it."""

import collections
import csv
import io
import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .. import storage

Row = dict[str, float]  # without the columns in which it has nothing
FILE = "metrics.csv"
_APPENDING = ".appending"  # while this file exists, a last line that does not end is half a row
_STEPS = ("step", "control_steps")
_OURS = (
    *_STEPS,
    "seconds",
    "train_return",
    "eval_return",
    "eval_return_std",
    "eval_success",
    "eval_gap",
)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")  # 12,500: thousands, or a decimal comma


def read(path: Path, keeps_text: bool = False) -> list[Row]:
    """Returns the rows by rising step; those of one step are merged.

    Text in a column of the user's own, such as a remark, is left out unless it `keeps_text`.
    Raises ValueError, with the cause.
    """
    names, lines = _table(path)
    cells = [cell for _, line in lines for cell in line]
    decimal_mark = _decimal_mark(cells) if "," in "".join(cells) else "."
    by_step: dict[float, Row] = {}
    for number, line in lines:
        row: dict[str, Any] = {}
        for name, cell in zip(names, line):
            if name and cell and not cell.isspace():
                try:
                    row[name] = _number(cell.strip(), decimal_mark, is_whole=name in _STEPS)
                except _Ambiguous as cause:
                    raise ValueError(f"{path}, line {number}: its {name} {cause}") from None
                except ValueError:
                    if name in _STEPS or name.startswith("eval_"):
                        cause_text = f"its {name} is no plain number."
                        raise ValueError(f"{path}, line {number}: {cause_text}") from None
                    if keeps_text and name not in _OURS:
                        row[name] = " ".join(cell.split())  # on one line
        if "step" not in row:
            raise ValueError(f"{path}, line {number}, has no step.")
        by_step.setdefault(row["step"], {}).update(row)
    return [by_step[step] for step in sorted(by_step)]


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Returns the columns' names, and each line's number and cells."""
    content = path.read_bytes()
    if (path.parent / _APPENDING).exists():
        content = content[: content.rfind(b"\n") + 1]
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    header = next((line for line in io.StringIO(text, None) if line.strip(" \t,;\n")), "")
    splits = {}
    for delimiter in ",;\t":
        first_row = next(csv.reader([header], delimiter=delimiter), [])
        splits[delimiter] = _names(first_row)
    mark = next((mark for mark, names in splits.items() if "step" in names), None)
    if mark is None:
        raise ValueError(f"{path} has no column 'step' in its first row.")
    names = splits[mark]
    counts = collections.Counter(filter(None, names))
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"{path} has two columns named {repeated[0]!r}.")
    reader = csv.reader(io.StringIO(text, None), delimiter=mark)
    lines = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))][1:]
    for number, cells in lines:
        if len(cells) < len(counts) or any(cells[len(names) :]):
            raise ValueError(
                f"{path}, line {number}, has {len(cells)} cells for {len(names)} columns."
            )
    return names, lines


def _names(cells: list[str]) -> list[str]:
    """Returns the columns' names.

    A heading such as "Eval return" stands for envpair's eval_return, unless the file has both.
    """
    names = [cell.strip() for cell in cells]
    present = set(names)
    for place, name in enumerate(names):
        kind, slash, condition = name.partition("/")
        ours = re.sub(r"[\s_-]+", "_", kind.strip().lower())
        if ours in _OURS and ours + slash + condition not in present:
            names[place] = ours + slash + condition
    return names


class _Ambiguous(ValueError):
    """A cell could be either of two numbers, as "1,234" could."""


def _decimal_mark(cells: Iterable[str]) -> str | None:
    """Returns the decimal mark that the file's unambiguous numbers show, if they agree."""
    marks = set()
    for cell in cells:
        match = re.fullmatch(r"\s*-?(\d+)([.,])(\d+)([eE][-+]?\d+)?\s*", cell)
        if not match:
            continue
        whole, mark, fraction, exponent = match.groups()
        may_mark_thousands = len(fraction) == 3 and len(whole) <= 3 and whole != "0"
        if exponent or not may_mark_thousands:
            marks.add(mark)
    return marks.pop() if len(marks) == 1 else None


def _number(cell: str, decimal_mark: str | None, is_whole: bool) -> float:
    if "," in cell and _GROUPED.fullmatch(cell):
        if is_whole or decimal_mark == "." or cell.count(",") > 1:
            return int(cell.replace(",", ""))
        if decimal_mark is None:
            raise _Ambiguous(f"{cell} is ambiguous. Save it with no separator of thousands.")
    if is_whole and _GROUPED.fullmatch(cell.replace(".", ",")):
        raise _Ambiguous(f"{cell} is ambiguous. Save it with no separator of thousands.")
    number = float(cell.replace(",", ".", 1))
    if is_whole and not math.isfinite(number):
        raise ValueError(cell)
    return int(cell) if cell.removeprefix("-").isdecimal() else number


def _lines(rows: Iterable[Sequence[object]]) -> bytes:
    csv.writer(buffer := io.StringIO(), lineterminator="\n").writerows(rows)
    return buffer.getvalue().encode()


class Log:
    """Keeps metrics.csv whole: a row is either on disk when `add` returns, or not there at all."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE
        self.rows = read(self.path, keeps_text=True) if self.path.exists() else []
        self._columns: dict[str, None] = {}  # none until this process has written the file its way

    def add(self, row: Row, columns: Iterable[str] = ()) -> None:
        """Appends a row. `columns` may name more than the row has."""
        added = [name for name in dict.fromkeys([*columns, *row]) if name not in self._columns]
        if not self._columns:
            self.replace([*self.rows, row], added)
            return
        widened = self._columns | dict.fromkeys(added) if added else self._columns
        line = _lines([[row.get(name) for name in widened]])
        if added:
            body = self.path.read_bytes().partition(b"\n")[2]
            padded = body.replace(b"\n", b"," * len(added) + b"\n")
            storage.write(self.path, _lines([list(widened)]) + padded + line)
        else:
            self._append(line)
        self._columns = widened
        self.rows.append(row)

    def replace(self, rows: list[Row], more_columns: Iterable[str] = ()) -> None:
        stored = _table(self.path)[0] if self.path.exists() else []
        names = [
            "step",
            *filter(None, stored),
            *more_columns,
            *(name for row in rows for name in row),
        ]
        columns = dict.fromkeys(names)
        cells = ([row.get(name) for name in columns] for row in rows)
        storage.write(self.path, _lines([list(columns)]) + _lines(cells))
        (self.path.parent / _APPENDING).unlink(missing_ok=True)
        self.rows = rows
        self._columns = columns

    def _append(self, line: bytes) -> None:
        mark = self.path.parent / _APPENDING
        mark.touch()
        size = self.path.stat().st_size
        try:
            with self.path.open("ab") as file:
                file.write(line)
        except BaseException:
            os.truncate(self.path, size)
            raise
        mark.unlink()
