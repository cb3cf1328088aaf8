"""A growing table of rows, kept as Parquet files of a fixed number of rows."""

import bisect
import itertools
import os
import re
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ... import storage

TENSOR = "ray.data.arrow_tensor_v2"  # the one extension type that a dataset holds
_JOURNAL = ".pending"  # hidden, so that other readers never see a row twice
_NAME = re.compile(r"rows-(\d{12,})\.parquet")


class RowFiles:
    """A table in Parquet files.

    Rows that do not fill a file yet wait in a journal, where they outlive a crash.

    Each file is named for the number of its first row. That alone tells which rows of the journal
    have reached a full file, so no crash can lose or repeat one.
    """

    def __init__(self, folder: Path, max_rows: int | None) -> None:
        self._folder = folder
        self._max_rows = max_rows
        self._listed: dict[Path, list[int]] = {}  # the first row of each file, by folder
        self._open: tuple[int, pa.Table] | None = None  # the file that was read last

    def begin(self) -> None:
        self._filed = _end(self._folder)
        self._total = self.count()

    def count(self) -> int:
        while True:
            try:
                return max(_end(self._folder / _JOURNAL), _end(self._folder))
            except FileNotFoundError:  # a recorder has just filed the journal's rows
                continue

    def append(self, table: pa.Table) -> None:
        """Adds rows. With no limit on a file's rows, they become a file of their own."""
        folder = self._folder if self._max_rows is None else self._folder / _JOURNAL
        self._file_full()  # first: if this fails, the table has not been taken
        _write(folder, self._total, table)
        self._total += len(table)
        self._filed = self._total if self._max_rows is None else self._filed

    def finish(self) -> None:
        self._file_full()
        if self._total > self._filed:
            self._file(self._total - self._filed)
        if (self._folder / _JOURNAL).exists():
            shutil.rmtree(self._folder / _JOURNAL)

    def rows(self, start: int, end: int) -> pa.Table:
        """Returns the rows from `start` to `end`. Raises DamagedFile if some are in no file."""
        parts = []
        while start < end:
            first, table = self._holding(start)
            parts.append(table.slice(start - first, end - start))
            start += len(parts[-1])
        return pa.concat_tables(parts, promote_options="permissive") if parts[1:] else parts[0]

    def rest_of_file(self, row: int) -> pa.Table:
        first, table = self._holding(row)
        return table.slice(row - first)

    def _holding(self, row: int) -> tuple[int, pa.Table]:
        """Finds the file that holds a row.

        Rows only ever move from the journal to a file, so a new listing finds those that did.
        """
        if self._open and 0 <= row - self._open[0] < len(self._open[1]):
            return self._open
        for attempt in itertools.count():
            for folder, files in self._listed.items():
                place = bisect.bisect_right(files, row)
                table = _read(folder / _name(files[place - 1])) if place else None
                if table is not None and row < files[place - 1] + len(table):
                    self._open = files[place - 1], table
                    return self._open
            before = self._listed
            self._listed = {home: _starts(home) for home in (self._folder / _JOURNAL, self._folder)}
            if attempt and self._listed == before:
                break
        later = [f"to row {first - 1}" for first in self._listed[self._folder] if first > row]
        raise storage.DamagedFile(
            f"{self._folder} has a gap from row {row} {next(iter(later), 'on')}: {_name(row)}, "
            "or the file that held that row, is missing."
        )

    def _file_full(self) -> None:
        if self._max_rows is not None and self._total - self._filed >= self._max_rows:
            self._file((self._total - self._filed) // self._max_rows * self._max_rows)

    def _file(self, count: int) -> None:
        """Moves the journal's first `count` rows into files."""
        rows = self.rows(self._filed, self._filed + count)
        for offset in range(0, count, self._max_rows or count):
            part = rows.slice(offset, min(self._max_rows or count, count - offset))
            _write(self._folder, self._filed, part)
            self._filed += len(part)
        for start, end in itertools.pairwise([*_starts(self._folder / _JOURNAL), self._total]):
            if end <= self._filed:
                (self._folder / _JOURNAL / _name(start)).unlink()


def _name(start: int) -> str:
    return f"rows-{start:012}.parquet"


def _starts(folder: Path) -> list[int]:
    try:
        matches = map(_NAME.fullmatch, os.listdir(folder))
        return sorted(int(match[1]) for match in matches if match)
    except FileNotFoundError:
        return []


def _read(path: Path) -> pa.Table | None:
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return None
    with file, storage.reading(path):
        parquet = pq.ParquetFile(file)
        for column in parquet.schema_arrow:
            _check_plain(column.type)
        return parquet.read(use_threads=False)


def _check_plain(kind: pa.DataType) -> None:
    """Refuses a column of an extension type.

    Once Ray has registered its types, reading a value of one of them unpickles it.
    """
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name != TENSOR:
            raise ValueError(f"it has a column of {kind.extension_name}, which could run code.")
        kind = kind.storage_type
    for place in range(kind.num_fields):
        _check_plain(kind.field(place).type)


def _end(folder: Path) -> int:
    """Returns the number of the row after the last one in a folder."""
    for start in _starts(folder)[-1:]:
        with (folder / _name(start)).open("rb") as file, storage.reading(file.name):
            return start + pq.read_metadata(file).num_rows
    return 0


def _write(folder: Path, start: int, table: pa.Table) -> None:
    with storage.replacing(folder / _name(start)) as draft:
        pq.write_table(table, draft)
