"""`envpair train`: trains one of the built-in agents."""

import dataclasses
from pathlib import Path
from typing import Any

from absl import flags

from .. import storage
from ..configs.config import EnvConfig, changed
from ..configs.flags import config_from_flags, define_flags, fields_from_flags
from ..experiments.agents.run import TrainedRun
from ..experiments.agents.settings import Hyperparameters, Schedule
from ..experiments.folders import holds_a_run
from . import trained


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "root_dir", None, "The run's folder. An existing run resumes.", flag_values=values
    )
    for field in (*dataclasses.fields(Schedule), *dataclasses.fields(Hyperparameters)):
        define_flag = getattr(flags, f"DEFINE_{field.metadata['kind']}")
        define_flag(field.name, None, field.metadata["help"], flag_values=values)
    flags.DEFINE_string("method", None, "Its name in envpair compare.", flag_values=values)
    trained.define_trust(values)
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    if not values.root_dir:
        raise ValueError("Name the run's folder with --root_dir.")
    folder = Path(values.root_dir).expanduser()
    fields = fields_from_flags(values)
    if holds_a_run(folder) and "name" not in fields and values.preset is None:
        config = changed(TrainedRun.open(folder).config, fields)
        trained.check_trusted(config, values)
    else:
        config = config_from_flags(values)
    hyperparameters, schedule = settings(values)
    start(folder, config, hyperparameters, schedule, values.method)


def settings(values: flags.FlagValues) -> list[dict[str, Any]]:
    """Returns the hyperparameters and the settings of the schedule that the flags give."""
    tables = []
    for kind in (Hyperparameters, Schedule):
        typed = {field.name: values[field.name].value for field in dataclasses.fields(kind)}
        tables.append({name: value for name, value in typed.items() if value is not None})
    return tables


def start(
    folder: Path,
    config: EnvConfig,
    hyperparameters: dict[str, Any],
    timing: dict[str, int],
    method: str | None = None,
) -> None:
    from .training import train

    storage.check_writable(folder, is_folder=True)
    earlier = TrainedRun.open(folder) if holds_a_run(folder) else None
    train(config, hyperparameters, timing, folder, earlier, method)
