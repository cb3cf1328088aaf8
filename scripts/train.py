"""envpair train"""

import dataclasses
from typing import Any

from absl import flags

from .. import storage
from ..configs.config import changed
from ..configs.flags import config_from_flags, define_flags, fields_from_flags
from . import trained
from .training import require_tf_agents
from .training.run import Run
from .training.settings import Hyperparameters, Schedule


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "root_dir", None, "The run's folder. An existing run resumes.", flag_values=values
    )
    for field in (*dataclasses.fields(Schedule), *dataclasses.fields(Hyperparameters)):
        define_flag = getattr(flags, f"DEFINE_{field.metadata['kind']}")
        define_flag(field.name, None, field.metadata["help"], flag_values=values)
    trained.define_trust(values)
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    require_tf_agents()
    if not values.root_dir:
        raise ValueError("Name the run's folder with --root_dir.")
    storage.check_writable(values.root_dir, is_folder=True)
    earlier = Run.open(values.root_dir) if Run.exists(values.root_dir) else None
    given = fields_from_flags(values)
    if earlier and "name" not in given and values.preset is None:
        config = changed(earlier.config, given)
        trained.check_trusted(config, values)
    else:
        config = config_from_flags(values)
    from .training.loop import train

    train(
        config, _given(values, Hyperparameters), _given(values, Schedule), values.root_dir, earlier
    )


def _given(values: flags.FlagValues, kind: Any) -> dict[str, Any]:
    found = {field.name: values[field.name].value for field in dataclasses.fields(kind)}
    return {name: value for name, value in found.items() if value is not None}
