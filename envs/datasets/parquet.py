"""A growing table of rows, kept as Parquet files of a fixed number of rows."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ...wrappers import atomic

_JOURNAL = ".pending"  # hidden, so that other readers never see a row twice


class RowFiles:
    """Rows that do not fill a file yet wait in a journal, where they outlive a crash.

    Each file is named for the number of its first row. That alone tells which rows of the journal
    have reached a full file, so no crash can lose or repeat one.
    """

    def __init__(self, folder: Path, max_rows: int | None) -> None:
        self._folder, self._max_rows = folder, max_rows

    def begin(self) -> None:
        self._filed = _end(self._folder)
        self._total = max(self._filed, _end(self._folder / _JOURNAL))

    def append(self, table: pa.Table) -> None:
        """With no limit on a file's rows, the table is a file of its own."""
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
            for leftover in (self._folder / _JOURNAL).iterdir():
                leftover.unlink()
            (self._folder / _JOURNAL).rmdir()

    def tables(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """All rows, in order."""
        end = 0
        for start, path in _files(self._folder):
            table = pq.read_table(path, columns=columns)
            end = start + len(table)
            yield table
        yield from self._journal(end, columns)

    def _journal(self, filed: int, columns: list[str] | None = None) -> Iterator[pa.Table]:
        for start, path in _files(self._folder / _JOURNAL):
            table = pq.read_table(path, columns=columns)
            if start + len(table) > filed:
                yield table.slice(max(filed - start, 0))

    def _file_full(self) -> None:
        if self._max_rows is not None and self._total - self._filed >= self._max_rows:
            self._file((self._total - self._filed) // self._max_rows * self._max_rows)

    def _file(self, count: int) -> None:
        """Moves the journal's first `count` rows into files."""
        rows = pa.concat_tables(self._journal(self._filed), promote_options="permissive")
        for offset in range(0, count, self._max_rows or count):
            part = rows.slice(offset, min(self._max_rows or count, count - offset))
            _write(self._folder, self._filed, part)
            self._filed += len(part)
        journal = [*_files(self._folder / _JOURNAL), (self._total, self._folder)]
        for (_, path), (end, _) in itertools.pairwise(journal):
            if end <= self._filed:
                path.unlink()


def _files(folder: Path) -> list[tuple[int, Path]]:
    return sorted(
        (int(path.stem.removeprefix("rows-")), path) for path in folder.glob("rows-*.parquet")
    )


def _end(folder: Path) -> int:
    """The number of the row after the last one in a folder."""
    return next((start + pq.read_metadata(path).num_rows for start, path in _files(folder)[-1:]), 0)


def _write(folder: Path, start: int, table: pa.Table) -> None:
    with atomic.replacing(folder / f"rows-{start:012}.parquet") as draft:
        pq.write_table(table, draft)
