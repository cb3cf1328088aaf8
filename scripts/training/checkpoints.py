"""A run's checkpoints: the last two, and the best."""

import dataclasses
import json
import re
import shutil
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from envpair import storage


@dataclass
class Progress:
    step: int = 0
    replay_rows: int = 0
    metrics: list[dict[str, Any]] = field(default_factory=list)


class Checkpoints:
    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / "checkpoints"

    def kept(self) -> dict[int, Path]:
        """By step, oldest first."""
        paths = sorted(self._folder.iterdir()) if self._folder.is_dir() else []
        return {
            int(p.name[5:]): p
            for p in paths
            if re.fullmatch(r"step-\d{12,}", p.name) and p.is_dir()
        }

    def save(self, agent: Any, normalizer: Any, progress: Progress) -> None:
        """A checkpoint appears whole, with the metrics up to it."""
        draft, final = self._folder / ".partial", self._folder / f"step-{progress.step:012}"
        shutil.rmtree(draft, ignore_errors=True)
        storage.write(draft / "progress.json", json.dumps(dataclasses.asdict(progress)))
        agent.save(draft)
        if normalizer:
            normalizer.save(draft / "normalizer.npz")
        for step, damaged in self.kept().items():  # the run has gone back past these
            if step >= progress.step:
                shutil.rmtree(damaged)
        draft.rename(final)
        kept = self.kept()
        for step in set(list(kept)[:-2]) - {_best(progress, kept)}:
            shutil.rmtree(kept[step])

    def restore(self, agent: Any, normalizer: Any, which: str | int = "last") -> Progress:
        """`which` is "last", "best" or a step. A damaged last one gives way to the one before."""
        kept = self.kept()
        if not kept:
            raise FileNotFoundError(f"{self._folder.parent} has no checkpoint yet.")
        if str(which).isdecimal() and int(which) in kept:
            return _read(kept[int(which)], agent, normalizer)
        if which not in ("last", "best"):
            choices = ", ".join(map(str, ["last", "best", *kept]))
            raise ValueError(f"checkpoint={which!r} is not allowed: use one of {choices}.")
        while True:
            try:
                if which == "last":
                    return _read(kept[max(kept)], agent, normalizer)
                progress = _read(kept[max(kept)], None, None)
                break
            except ValueError as error:
                del kept[max(kept)]
                if not kept:
                    raise
                warnings.warn(f"{error} Using the one of step {max(kept)}.", stacklevel=2)
        return _read(kept[_best(progress, kept)], agent, normalizer)


def _best(progress: Progress, kept: dict[int, Path]) -> int:
    return max(
        (row["eval_return"], row["step"]) for row in progress.metrics if row["step"] in kept
    )[1]


def _read(path: Path, agent: Any, normalizer: Any) -> Progress:
    reading = "progress.json"
    try:
        progress = Progress(**json.loads((path / reading).read_bytes()))
        reading = "normalizer.npz"
        if normalizer:
            normalizer.load(path / reading)
        reading = "agent"
        if agent:  # it comes last, as it can take only one checkpoint
            agent.restore(path)
    except (OSError, ValueError, TypeError):
        raise ValueError(
            f"The checkpoint {path} is damaged: its {reading} cannot be read."
        ) from None
    return progress
