"""Reading a run of `envpair train` back from its folder."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...configs.config import EnvConfig
from ..checkpoints import Checkpoints
from ..folders import FILE, Description
from . import specs
from .settings import Hyperparameters


def spaces_of(env: Any, with_bounds: bool = True) -> str:
    """Describes an environment's spaces, from its dm_env specs.

    Observations have their bounds only `with_bounds`. Actions always do.
    """
    observations = specs.describe(env.observation_spec(), with_bounds)
    return f"observations {observations} and actions {specs.describe(env.action_spec())}"


@dataclass
class TrainedRun:
    folder: Path
    config: EnvConfig
    hyper: Hyperparameters
    schedule: dict[str, int]  # the flags that it was started with
    interface: specs.Interface | None  # None where format 1 does not say enough

    @classmethod
    def open(cls, root_dir: str | os.PathLike[str]) -> "TrainedRun":
        run = Description.read(root_dir)
        if "spaces" not in run.about:
            raise ValueError(
                f"{run.folder} was written by your own loop, whose agent envpair does not know."
            )
        try:
            if run.about["format"] == 1:
                stored_specs = specs.from_description(run.about["spaces"])
            else:
                stored_specs = specs.from_json(run.about["specs"])
            hyper = Hyperparameters(**run.hyperparameters)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{run.folder / FILE} is damaged: {error}") from None
        interface = stored_specs and specs.Interface(run.config, *stored_specs)
        return cls(run.folder, run.config, hyper, run.about.get("schedule", {}), interface)

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.folder)
