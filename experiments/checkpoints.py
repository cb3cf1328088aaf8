"""A run's checkpoints: the last two, and the best. Each is a folder that appears whole."""

import json
import math
import re
import shutil
import urllib.parse
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from .. import storage
from ..migrations import runs
from . import parts, trees
from .metrics import Row

FOLDER = "checkpoints"
_NAME = re.compile(r"step-(\d{12,})(\.old)?")  # it is old while another of its step takes its place
_PROGRESS = "progress.json"
_STATISTICS = "normalizer.npz"
_STREAMS = "streams.npz"

T = TypeVar("T")


@dataclass
class Checkpoint:
    """A run's saved state at one step.

    Attributes:
        row: What the run has logged at that step, with its scores if it has evaluated.
        parts: By name, the notes of each part that is kept.
    """

    path: Path
    step: int
    row: Row
    parts: dict[str, dict[str, Any]]

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        with storage.reading(path / _PROGRESS):
            progress = runs.upgraded_progress(json.loads((path / _PROGRESS).read_bytes()))
            row = {name: value for name, value in progress["row"].items() if value is not None}
            return cls(path, progress["step"], row, progress["parts"])

    @property
    def statistics(self) -> Path | None:
        """The file of the normalisation statistics, if the run had any."""
        return self.path / _STATISTICS if (self.path / _STATISTICS).exists() else None

    def streams(self) -> dict[str, Any] | None:
        return trees.read(self.path / _STREAMS) if (self.path / _STREAMS).exists() else None

    def check(self) -> "Checkpoint":
        """Returns the checkpoint.

        Raises ValueError if one of envpair's own files in it is damaged.
        """
        of_parts = [_file(self.path, name) for name, notes in self.parts.items() if not notes]
        for path in (*of_parts, *self.path.glob("*.npz")):
            storage.check_archive(path)
        return self

    def restore(self, name: str, part: Any) -> Any:
        """Returns a part as this checkpoint has it. Raises ValueError if it is damaged or unfit."""
        if isinstance(part, parts.SelfSaving):
            with storage.reading(self.path / name):
                part.restore(self.path, self.parts[name])
            return part
        state = trees.read(_file(self.path, name))
        try:
            return parts.restored(part, state)
        except (ValueError, RuntimeError, AssertionError, KeyError, AttributeError) as error:
            raise ValueError(f"The saved {name} in {self.path} does not fit: {error}") from None


class Checkpoints:
    def __init__(self, run_folder: Path) -> None:
        self.folder = run_folder / FOLDER

    def kept(self) -> dict[int, Path]:
        """Returns the folder of each checkpoint, by rising step."""
        paths = sorted(self.folder.iterdir(), reverse=True) if self.folder.is_dir() else []
        by_step = {int(m[1]): path for path in paths if (m := _NAME.fullmatch(path.name))}
        return dict(sorted(by_step.items()))

    def last(self, use: Callable[[Checkpoint], T]) -> T | None:
        """Calls `use` on the last checkpoint, or if that is damaged, on the one before it."""
        kept = list(self.kept().values())
        while kept:
            try:
                return use(Checkpoint.read(kept[-1]).check())
            except storage.DamagedFile as error:
                damage = f"The checkpoint {kept.pop()} is damaged: {error}"
                if not kept:
                    raise storage.DamagedFile(damage) from None
                warnings.warn(f"{damage} Using {kept[-1].name}.", stacklevel=3)
        return None

    def choose(self, which: str | int, use: Callable[[Checkpoint], T]) -> T:
        """Calls `use` on the "last" checkpoint, the "best" one, or that of a step."""
        kept = self.kept()
        if not kept:
            raise FileNotFoundError(f"{self.folder.parent} has no checkpoint yet.")
        if which == "last":
            return self.last(use)  # type: ignore[return-value]
        step = int(which) if str(which).isdecimal() else None
        if which == "best":
            step = self._best()
        if step not in kept:
            choices = ", ".join(map(str, ["last", "best", *kept]))
            raise ValueError(f"checkpoint={which!r} is not allowed: use one of {choices}.")
        return use(Checkpoint.read(kept[step]).check())

    def save(
        self, row: Row, kept: Mapping[str, Any], statistics: bytes | None, before: Checkpoint | None
    ) -> Checkpoint:
        """Saves a checkpoint at the step of a row of metrics.

        A part that is not in `kept` is copied from the checkpoint `before`.
        """
        step = int(row["step"])
        draft = self.folder / ".partial"
        shutil.rmtree(draft, ignore_errors=True)
        notes: dict[str, dict[str, Any]] = {}
        storage.write(draft / _STREAMS, trees.to_bytes(parts.global_streams()))
        if statistics is None and before and before.statistics:
            statistics = before.statistics.read_bytes()
        if statistics:
            storage.write(draft / _STATISTICS, statistics)
        for name in before.parts.keys() - kept.keys() if before else ():
            storage.write(_file(draft, name), _file(before.path, name).read_bytes())  # type: ignore[union-attr]
            notes[name] = {}
        for name, part in kept.items():
            if isinstance(part, parts.SelfSaving):
                notes[name] = part.save(draft)
            else:
                storage.write(_file(draft, name), part_bytes(name, part))
                notes[name] = {}
        storage.write(draft / _PROGRESS, json.dumps({"step": step, "row": row, "parts": notes}))
        final = self.folder / f"step-{step:012}"
        self._put_in_place(draft, final)
        self._prune(step)
        return Checkpoint(final, step, row, notes)

    def _put_in_place(self, draft: Path, final: Path) -> None:
        old = final.with_suffix(".old")
        if final.exists():
            self._remove(old)
            final.rename(old)
        draft.rename(final)
        self._remove(old)

    def _prune(self, step: int) -> None:
        """Removes all checkpoints but the last two and the best, and any that lie after `step`."""
        for later, path in reversed(self.kept().items()):
            if later > step:
                self._remove(path)
        kept = self.kept()
        for earlier in set(list(kept)[:-2]) - {self._best()}:
            self._remove(kept[earlier])

    def _best(self) -> int | None:
        scores = []
        for step, path in self.kept().items():
            try:
                score = Checkpoint.read(path).row.get("eval_return", math.nan)
            except storage.DamagedFile:
                continue
            scores += [] if math.isnan(score) else [(score, step)]
        return max(scores)[1] if scores else None

    def _remove(self, path: Path) -> None:
        """Removes a checkpoint. It is hidden first, so that half a checkpoint is never seen."""
        hidden = self.folder / ".removed"
        if path.exists():
            shutil.rmtree(hidden, ignore_errors=True)
            path.rename(hidden)
            shutil.rmtree(hidden, ignore_errors=True)


def part_bytes(name: str, part: Any) -> bytes:
    try:
        return trees.to_bytes(parts.state_of(part))
    except TypeError as error:
        raise TypeError(
            f"A run cannot keep {name}: {error}. It takes modules, optimisers, variables, and "
            "nests of arrays and numbers, from PyTorch, TensorFlow, JAX and NumPy."
        ) from None


def _file(checkpoint: Path, name: str) -> Path:
    return checkpoint / "parts" / f"{urllib.parse.quote(name, safe='')}.npz"
