"""The files that describe a run: its config, hyperparameters, task and method."""

import contextlib
import dataclasses
import functools
import importlib.metadata
import json
import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import storage
from ..configs import rules
from ..configs.config import EnvConfig, Matter, differences, fields_of
from ..migrations import runs

FILE = "run.json"
JOB_FILE = ".job.json"  # in which a sweep tells the run its method, its task and its grid's values
_IDLE_FIELDS = {*fields_of(Matter.PLACE), "episode_statistics"}  # they change no number
# Hyperparameters that say how long a run goes on or where, and nothing of what it learns.
INCIDENTAL = frozenset(
    [
        "budget",
        "max_steps",
        "n_timesteps",
        "num_environment_steps",
        "num_frames",
        "num_iterations",
        "num_train_frames",
        "num_train_steps",
        "steps",
        "timesteps",
        "total_frames",
        "total_steps",
        "total_timesteps",
        "train_steps",
        "checkpoint_dir",
        "cuda",
        "device",
        "gpu",
        "log_dir",
        "logdir",
        "model_dir",
        "num_workers",
        "out_dir",
        "output_dir",
        "root_dir",
        "run_dir",
        "run_id",
        "run_name",
        "save_dir",
        "tensorboard_log",
        "work_dir",
        "workdir",
    ]
)
_PACKAGES = (
    "envpair dm-control gymnasium jax mujoco numpy stable-baselines3 tensorflow tf-agents torch"
)
_DEFINE_FLAGS = ("absl", "chex", "dm_control", "jax", "tensorflow")  # such as --verbosity
_DEEPEST = 8  # of the objects inside a hyperparameter


def holds_a_run(folder: str | os.PathLike[str]) -> bool:
    return (Path(folder).expanduser() / FILE).exists()


@dataclass
class Description:
    """A run's config.json and run.json.

    Attributes:
        about: All of run.json, with whatever the trainer has added.
    """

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
            if about["format"] in range(1, runs.FORMAT + 1):
                return cls(folder, config, runs.upgraded_about(about))
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{folder / FILE} is damaged: {error}") from None
        raise ValueError(
            f"{folder} has format {about['format']}; this envpair reads up to {runs.FORMAT}."
        )

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return self.about["hyperparameters"]

    def write(self) -> None:
        """Writes the two files. run.json comes last, as it is what makes the folder a run."""
        about = {"format": runs.FORMAT, **self.about, "versions": _versions()}
        storage.write(self.folder / "config.json", self.config.to_json())
        storage.write(self.folder / FILE, json.dumps(about, indent=2, ensure_ascii=False))

    def check_same(self, other: "Description") -> None:
        """Raises ValueError unless `other` describes the same run, and so may resume it."""
        mismatches = differences(deciding_fields(self.config), deciding_fields(other.config))
        stored = essential(self.hyperparameters)
        proposed = essential(other.hyperparameters)
        keys = sorted(runs.comparable(stored, proposed, self.about))
        before = {key: stored.get(key) for key in keys}
        after = {key: proposed.get(key) for key in keys}
        mismatches += differences(before, after)
        names = [key for key in ("method", "task") if self.about[key] and other.about[key]]
        mismatches += differences({key: self.about[key] for key in names}, other.about)
        if mismatches:
            raise ValueError(
                f"{self.folder} holds another run. This one has {'; '.join(mismatches)}. "
                "Use another folder, or the run's own settings."
            )


def deciding_fields(config: EnvConfig) -> dict[str, Any]:
    """Returns the config's fields, without those that only say where it runs."""
    fields = {key: value for key, value in vars(config).items() if key not in _IDLE_FIELDS}
    return fields | {"eval": {k: v for k, v in config.eval.items() if k not in _IDLE_FIELDS}}


def essential(hyperparameters: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the hyperparameters that can affect results: those not in `INCIDENTAL`.

    Those in nested tables get names with dots.
    """
    flattened: dict[str, Any] = {}
    for key, value in hyperparameters.items():
        if isinstance(value, Mapping) and value:
            flattened |= {f"{key}.{inner}": item for inner, item in essential(value).items()}
        elif key not in INCIDENTAL:
            flattened[key] = value
    return flattened


def plain_hyperparameters(hyperparameters: Any) -> dict[str, Any]:
    """Returns a mapping, a dataclass or a namespace, as JSON will give it back."""
    if hasattr(hyperparameters, "flag_values_dict"):  # absl's FLAGS
        hyperparameters = _flags_of_the_script(hyperparameters)
    elif hyperparameters is not None and not hasattr(hyperparameters, "items"):
        hyperparameters = getattr(hyperparameters, "__dict__", hyperparameters)
    table = dict(hyperparameters.items()) if hasattr(hyperparameters, "items") else hyperparameters
    return _plain(rules.keywords("hyperparameters", table or {}), _DEEPEST)


def _flags_of_the_script(flags: Any) -> dict[str, Any]:
    """Returns the values of absl flags, without those that libraries define as they are loaded."""
    of_libraries = {
        flag.name
        for module, defined in flags.flags_by_module_dict().items()
        if module.partition(".")[0] in _DEFINE_FLAGS
        for flag in defined
    }
    return {name: flags[name].value for name in flags if flags[name].name not in of_libraries}


def _plain(value: Any, depth: int) -> Any:
    """Returns a value as plain data.

    An object is described by its class and its settings, and never by its address.
    """
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, type) or hasattr(value, "__qualname__"):
        return value.__name__
    if not depth:
        return type(value).__name__
    if hasattr(value, "tolist"):
        return _plain(value.tolist(), depth)
    if hasattr(value, "items"):
        return {str(key): _plain(item, depth - 1) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted((_plain(item, depth - 1) for item in value), key=str)
    if rules.is_list(value):
        return [_plain(item, depth - 1) for item in value]
    if isinstance(value, functools.partial):
        settings = {"function": value.func, "args": value.args, **value.keywords}
    elif hasattr(value, "get_config"):  # as Keras' objects have
        settings = value.get_config()
    elif dataclasses.is_dataclass(value) or " at 0x" in str(value):
        settings = {k: v for k, v in getattr(value, "__dict__", {}).items() if k[0] != "_"}
    else:
        return str(value)
    return {"class": type(value).__name__} | _plain(settings, depth)


@functools.cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES.split():
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions
