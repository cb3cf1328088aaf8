"""A run's metrics.csv: adding rows, and reading it as a spreadsheet may have saved it."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path

from .. import storage

Row = dict[str, float | None]

FILE = "metrics.csv"


def read(path: Path) -> list[Row]:
    """By rising step. Rows of one step are merged. Raises ValueError, with the cause."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    header = next((line for line in text.splitlines() if line.strip(" \t,;")), "")
    splits = {mark: next(csv.reader([header], delimiter=mark), []) for mark in ",;\t"}
    mark = next((mark for mark, cells in splits.items() if "step" in map(_name, cells)), None)
    if mark is None:
        raise ValueError(f"{path} has no column 'step' in its first row.")
    reader, names = csv.reader(io.StringIO(text), delimiter=mark), list(map(_name, splits[mark]))
    lines = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))][1:]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise ValueError(f"{path} has two columns named {repeated[0]!r}.")
    by_step: dict[float, Row] = {}
    for number, cells in lines:
        if len(cells) < len([name for name in names if name]) or any(cells[len(names) :]):
            raise ValueError(
                f"{path}, line {number}, has {len(cells)} cells for {len(names)} columns."
            )
        row = {name: _number(cell) for name, cell in zip(names, cells) if name and cell.strip()}
        for name in [name for name, value in row.items() if value is None]:
            if name in ("step", "control_steps") or name.startswith("eval_"):
                raise ValueError(f"{path}, line {number}: its {name} is no plain number.")
        step = row.get("step")
        if step is None or not math.isfinite(step):
            raise ValueError(f"{path}, line {number}, has no step.")
        by_step.setdefault(step, dict.fromkeys(filter(None, names))).update(row)
    return [by_step[step] for step in sorted(by_step)]


def _name(cell: str) -> str:
    """What follows a slash is the user's name for a condition, and stays as it is."""
    kind, slash, rest = cell.strip().partition("/")
    plain = re.sub(r"[\s_-]+", "_", kind.strip().lower())
    is_ours = plain in ("step", "control_steps", "train_return", "seconds") or plain[:5] == "eval_"
    return plain + slash + rest if is_ours else cell.strip()


def _number(cell: str) -> float | None:
    try:
        number = float(cell.replace(",", ".", 1))
    except ValueError:
        return None
    return int(number) if re.fullmatch(r"\s*-?\d+\s*", cell) else number


def text(columns: Sequence[str], rows: Sequence[Row], with_header: bool = True) -> str:
    writer = csv.DictWriter(buffer := io.StringIO(), columns, lineterminator="\n")
    if with_header:
        writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue()


class Log:
    """A row is on disk when `add` returns. The file is rewritten only for a new column."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE
        self.rows = read(self.path) if self.path.exists() else []
        self._columns: list[str] = []  # none until this process has written the file its own way

    def add(self, row: Row) -> None:
        if row.keys() - set(self._columns):
            self.replace([*self.rows, row])
            return
        with self.path.open("a", encoding="utf-8", newline="") as file:
            file.write(text(self._columns, [row], with_header=False))
        self.rows.append(row)

    def replace(self, rows: list[Row]) -> None:
        columns = list(dict.fromkeys(["step", *(name for row in rows for name in row)]))
        storage.write(self.path, text(columns, rows))
        self.rows, self._columns = rows, columns
