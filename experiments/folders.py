"""What a run's folder says that the run is."""

import importlib.metadata
import json
import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import storage
from ..configs.config import EnvConfig, Matter, differences, fields_of

FORMAT = 2
FILE = "run.json"
PLACEMENT_FIELDS = fields_of(Matter.PLACE)
_PACKAGES = ("envpair", "dm-control", "gymnasium", "mujoco", "numpy", "tensorflow", "tf-agents")


def holds_a_run(folder: str | os.PathLike[str]) -> bool:
    return (Path(folder).expanduser() / FILE).exists()


@dataclass
class Description:
    """`about` is all of run.json, with whatever the trainer has added."""

    folder: Path
    config: EnvConfig
    about: dict[str, Any]

    @classmethod
    def read(cls, root_dir: str | os.PathLike[str]) -> "Description":
        folder = Path(root_dir).expanduser()
        if not holds_a_run(folder):
            raise FileNotFoundError(f"{folder} holds no training run: it has no {FILE}.")
        storage.check_self_contained(folder)
        config = EnvConfig.from_file(folder / "config.json")
        try:
            about = json.loads((folder / FILE).read_bytes())
            if about["format"] in range(1, FORMAT + 1):
                if "spaces" in about:  # one of `envpair train`, which had only TF-Agents at first
                    about["hyperparameters"].setdefault("framework", "tf")
                return cls(
                    folder, config, about | {"hyperparameters": {**about["hyperparameters"]}}
                )
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{folder / FILE} is damaged: {error}") from None
        raise ValueError(
            f"{folder} has format {about['format']}; this envpair reads up to {FORMAT}."
        )

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return self.about["hyperparameters"]

    def write(self) -> None:
        found = ((name, _version(name)) for name in (*_PACKAGES, "torch", "stable-baselines3"))
        versions = {"python": platform.python_version()} | {k: v for k, v in found if v}
        about = {"format": FORMAT, **self.about, "versions": versions}
        storage.write(self.folder / "config.json", self.config.to_json())
        storage.write(self.folder / FILE, json.dumps(about, indent=2, ensure_ascii=False))

    def check_same(self, config: EnvConfig, hyperparameters: Mapping[str, Any]) -> None:
        """An older run of `envpair train` may lack some of today's hyperparameters."""
        ours, theirs = (placed_anywhere(one) for one in (self.config, config))
        found = differences(ours, theirs)
        absent = (
            {}
            if "spaces" in self.about
            else dict.fromkeys([*self.hyperparameters, *hyperparameters])
        )
        found += differences(absent | self.hyperparameters, absent | dict(hyperparameters))
        if found:
            raise ValueError(
                f"{self.folder} holds another run. This one has {'; '.join(found)}. Use another "
                "folder, or the run's own settings."
            )


def placed_anywhere(config: EnvConfig) -> dict[str, Any]:
    fields = {key: value for key, value in vars(config).items() if key not in PLACEMENT_FIELDS}
    return fields | {"eval": {k: v for k, v in config.eval.items() if k not in PLACEMENT_FIELDS}}


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None
