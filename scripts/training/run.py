"""A run's folder: what the run is, and its results."""

import csv
import fcntl
import importlib.metadata
import io
import json
import os
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envpair import EnvConfig

from . import files, specs
from .checkpoints import Checkpoints
from .settings import Hyperparameters

FORMAT = 1
COLUMNS = ("step", "control_steps", "eval_return", "eval_return_std", "train_return", "seconds")
_PACKAGES = ("envpair", "dm-control", "gymnasium", "mujoco", "numpy", "tensorflow", "tf-agents")


def spaces_of(env: Any) -> str:
    """Of the dm_env face."""
    observation, action = map(specs.describe, (env.observation_spec(), env.action_spec()))
    return f"observations {observation} and actions {action}"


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

    @staticmethod
    def exists(folder: str | os.PathLike[str]) -> bool:
        return (Path(folder).expanduser() / "run.json").exists()

    @classmethod
    def open(cls, root_dir: str | os.PathLike[str]) -> "Run":
        folder = Path(root_dir).expanduser()
        if not cls.exists(folder):
            raise FileNotFoundError(f"{folder} holds no training run: it has no run.json.")
        try:
            stored = json.loads((folder / "run.json").read_bytes())
            if stored["format"] == FORMAT:
                hyper = Hyperparameters(**stored["hyperparameters"])
                rest = hyper, stored["spaces"], stored.get("schedule", {})
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{folder / 'run.json'} is damaged: {error}") from None
        if stored["format"] != FORMAT:
            raise ValueError(
                f"{folder} has format {stored['format']}; this envpair reads {FORMAT}."
            )
        return cls(folder, EnvConfig.from_file(folder / "config.json"), *rest)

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

    def claim(self) -> int:
        """Makes the folder if need be, and locks it. Closing the descriptor gives it up."""
        if not self.exists(self.folder):
            ours = {"config.json"}  # left by a kill between the two writes below
            if any(path.name[0] != "." and path.name not in ours for path in self.folder.glob("*")):
                raise FileExistsError(f"{self.folder} holds other files. Use a new --root_dir.")
            if (self.folder / "config.json").exists():
                self.check_same(EnvConfig.from_file(self.folder / "config.json"), self.hyper)
            versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
            about = {"format": FORMAT, "hyperparameters": vars(self.hyper), "spaces": self.spaces}
            about["schedule"] = self.schedule
            about["versions"] = {"python": platform.python_version(), **versions}
            files.write(self.folder / "config.json", self.config.to_json())
            files.write(self.folder / "run.json", json.dumps(about, indent=2))
        lock = os.open(self.folder / "run.json", os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            raise RuntimeError(f"Another process is training in {self.folder}.") from None
        return lock

    def report(self, metrics: list[dict[str, Any]]) -> None:
        """Writes metrics.csv and curve.png whole, so that no resume can repeat a row."""
        from matplotlib.figure import Figure

        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(metrics)
        files.write(self.folder / "metrics.csv", text.getvalue())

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
        files.write(self.folder / "curve.png", picture.getvalue())
