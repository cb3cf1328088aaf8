"""A run's folder: what the run is, its checkpoints, and its results."""

import csv
import dataclasses
import fcntl
import importlib.metadata
import io
import json
import os
import platform
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...configs.config import EnvConfig, differences
from ...envs.apis import core_of
from ...wrappers import atomic
from ...wrappers.normalize import Normalizer
from ..describe import describe_space
from .settings import Hyperparameters

FORMAT = 1
COLUMNS = ("step", "control_steps", "eval_return", "eval_return_std", "train_return", "seconds")
_PACKAGES = ("envpair", "dm-control", "gymnasium", "mujoco", "numpy", "tensorflow", "tf-agents")


@dataclass
class Progress:
    step: int = 0
    replay_rows: int = 0
    metrics: list[dict[str, Any]] = field(default_factory=list)


def spaces_of(env: Any) -> str:
    core = core_of(env)
    observation, action = (
        ", ".join(describe_space(s)) for s in (core.observation_space, core.action_space)
    )
    return f"observations {observation} and actions {action}"


@dataclass
class Run:
    folder: Path
    config: EnvConfig
    hyper: Hyperparameters
    spaces: str

    @staticmethod
    def exists(folder: str | Path) -> bool:
        return (Path(folder).expanduser() / "run.json").exists()

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        folder = Path(folder).expanduser()
        if not cls.exists(folder):
            raise FileNotFoundError(f"{folder} holds no training run: it has no run.json.")
        stored = json.loads((folder / "run.json").read_bytes())
        if stored.get("format") != FORMAT:
            raise ValueError(
                f"{folder} has format {stored.get('format')}; this envpair reads {FORMAT}."
            )
        config = EnvConfig.from_file(folder / "config.json")
        return cls(folder, config, Hyperparameters(**stored["hyperparameters"]), stored["spaces"])

    def check_same(self, config: EnvConfig, hyper: Hyperparameters) -> None:
        found = differences(vars(self.config), vars(config)) + differences(
            vars(self.hyper), vars(hyper)
        )
        if found:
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
            about["versions"] = {"python": platform.python_version(), **versions}
            atomic.write(self.folder / "config.json", self.config.to_json())
            atomic.write(self.folder / "run.json", json.dumps(about, indent=2))
        lock = os.open(self.folder / "run.json", os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            raise RuntimeError(f"Another process is training in {self.folder}.") from None
        return lock

    def checkpoints(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("checkpoints/step-*"))

    def save(self, learner: Any, normalizer: Normalizer | None, progress: Progress) -> None:
        """A checkpoint appears whole, with the metrics up to it. The last two are kept."""
        draft = self.folder / "checkpoints" / ".partial"
        shutil.rmtree(draft, ignore_errors=True)
        atomic.write(draft / "progress.json", json.dumps(dataclasses.asdict(progress)))
        learner.checkpoint.write(str(draft / "agent"))
        if normalizer:
            normalizer.save(draft / "normalizer.npz")
        draft.rename(draft.with_name(f"step-{progress.step:012}"))
        for old in self.checkpoints()[:-2]:
            shutil.rmtree(old)

    def restore(self, learner: Any, normalizer: Normalizer | None) -> Progress:
        if not self.checkpoints():
            raise FileNotFoundError(f"{self.folder} has no checkpoint yet.")
        latest = self.checkpoints()[-1]
        status = learner.checkpoint.read(str(latest / "agent"))
        status.expect_partial().assert_existing_objects_matched()
        if normalizer:
            normalizer.load(latest / "normalizer.npz")
        return Progress(**json.loads((latest / "progress.json").read_bytes()))

    def report(self, metrics: list[dict[str, Any]]) -> None:
        """Writes metrics.csv and curve.png whole, so that no resume can repeat a row."""
        from matplotlib.figure import Figure

        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(metrics)
        atomic.write(self.folder / "metrics.csv", text.getvalue())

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
        with atomic.replacing(self.folder / "curve.png") as draft:
            figure.savefig(draft, format="png")
