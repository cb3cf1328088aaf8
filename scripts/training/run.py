"""A run's folder: what the run is, and its results."""

import contextlib
import csv
import importlib.metadata
import io
import itertools
import json
import os
import platform
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envpair import EnvConfig, storage

from . import specs
from .checkpoints import Checkpoints
from .settings import Hyperparameters

FORMAT = 2
COLUMNS = ("step", "control_steps", "eval_return", "eval_return_std", "train_return", "seconds")
_PACKAGES = ("envpair", "dm-control", "gymnasium", "mujoco", "numpy", "tensorflow", "tf-agents")


def spaces_of(env: Any, with_bounds: bool = True) -> str:
    """Of the dm_env face. The actions always come with their bounds."""
    observations = specs.describe(env.observation_spec(), with_bounds)
    return f"observations {observations} and actions {specs.describe(env.action_spec())}"


def fields_of(config: EnvConfig, hyper: Hyperparameters) -> dict[str, str]:
    """All that makes a run what it is, spelt as it is stored."""
    fields = json.loads(config.to_json()) | vars(hyper)
    return {
        key: json.dumps(value, sort_keys=True) for key, value in fields.items() if key != "format"
    }


@dataclass
class Run:
    folder: Path
    config: EnvConfig
    hyper: Hyperparameters
    spaces: str
    schedule: dict[str, int]  # the flags that it was started with
    interface: specs.Interface | None  # None where format 1 does not say enough

    @staticmethod
    def exists(folder: str | os.PathLike[str]) -> bool:
        return (Path(folder).expanduser() / "run.json").exists()

    @classmethod
    def open(cls, root_dir: str | os.PathLike[str]) -> "Run":
        folder = Path(root_dir).expanduser()
        if not cls.exists(folder):
            raise FileNotFoundError(f"{folder} holds no training run: it has no run.json.")
        config = EnvConfig.from_file(folder / "config.json")
        try:
            stored = json.loads((folder / "run.json").read_bytes())
            if stored["format"] in range(1, FORMAT + 1):
                hyper, spaces = Hyperparameters(**stored["hyperparameters"]), stored["spaces"]
                if stored["format"] == 1:
                    found = specs.from_description(spaces)
                else:
                    found = specs.from_json(stored["specs"])
                interface = found and specs.Interface(config, *found)
                return cls(folder, config, hyper, spaces, stored.get("schedule", {}), interface)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{folder / 'run.json'} is damaged: {error}") from None
        raise ValueError(
            f"{folder} has format {stored['format']}; this envpair reads up to {FORMAT}."
        )

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.folder)

    def check_same(self, config: EnvConfig, hyper: Hyperparameters) -> None:
        ours, theirs = fields_of(self.config, self.hyper), fields_of(config, hyper)
        if found := [
            f"{key}: {theirs[key]}, not {own}" for key, own in ours.items() if theirs[key] != own
        ]:
            raise ValueError(
                f"{self.folder} holds another run. This command has {'; '.join(found)}. "
                "Use another --root_dir, or the run's own flags."
            )

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Locks the folder, and only then looks at what it holds. It makes the run if need be."""
        self.folder.mkdir(parents=True, exist_ok=True)
        unlock = storage.lock(self.folder, "process that is training")
        try:
            self._check_resumable() if self.exists(self.folder) else self._create()
            yield
        finally:
            unlock()

    def _check_resumable(self) -> None:
        Run.open(self.folder).check_same(self.config, self.hyper)
        if (self.folder / "metrics.csv").exists() and not self.checkpoints.kept():
            raise FileNotFoundError(
                f"{self.folder} has results but no checkpoint, so it cannot go on, and starting "
                "again would overwrite them. Put checkpoints/ back, or use a new --root_dir."
            )

    def _create(self) -> None:
        ours = {"config.json"}  # left by a kill between the two writes below
        if any(path.name[0] != "." and path.name not in ours for path in self.folder.glob("*")):
            raise FileExistsError(f"{self.folder} holds other files. Use a new --root_dir.")
        if (self.folder / "config.json").exists():
            self.check_same(EnvConfig.from_file(self.folder / "config.json"), self.hyper)
        assert self.interface
        versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
        about = {
            "format": FORMAT,
            "hyperparameters": vars(self.hyper),
            "spaces": self.spaces,
            "specs": specs.to_json(self.interface[1:]),
            "schedule": self.schedule,
            "versions": {"python": platform.python_version(), **versions},
        }
        storage.write(self.folder / "config.json", self.config.to_json())
        storage.write(self.folder / "run.json", json.dumps(about, indent=2))

    def keep_later_rows(self, metrics: list[dict[str, Any]]) -> None:
        """Where the run goes back to an earlier checkpoint, the results so far keep a file."""
        path = self.folder / "metrics.csv"
        if path.exists() and len(path.read_bytes().splitlines()) > 1 + len(metrics):
            names = (self.folder / f"metrics.{number}.csv" for number in itertools.count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
            warnings.warn(f"The results past the checkpoint are kept in {kept}.", stacklevel=2)

    def report(self, metrics: list[dict[str, Any]]) -> None:
        """Writes metrics.csv and curve.png whole, so that no resume can repeat a row."""
        from matplotlib.figure import Figure

        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(metrics)
        storage.write(self.folder / "metrics.csv", text.getvalue())

        steps, means, spreads = (
            [row[key] for row in metrics] for key in ("step", "eval_return", "eval_return_std")
        )
        figure = Figure(figsize=(6, 3.5), layout="constrained")
        axes = figure.subplots()
        axes.errorbar(steps, means, spreads, marker="o", markersize=3, ecolor="lightsteelblue")
        axes.set_title(
            f"{self.hyper.agent.upper()} on {self.config.name}, seed {self.config.seed}",
            parse_math=False,
        )
        axes.set(xlabel="agent steps", ylabel="eval return")
        axes.grid(alpha=0.3)
        figure.savefig(picture := io.BytesIO(), format="png")
        storage.write(self.folder / "curve.png", picture.getvalue())
