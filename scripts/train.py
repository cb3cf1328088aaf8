"""envpair train"""

import dataclasses

from absl import flags

from ..configs.flags import config_from_flags, define_flags
from .training import require_tf_agents
from .training.settings import Hyperparameters, Schedule


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "root_dir", None, "The run's folder. An existing run resumes.", flag_values=values
    )
    for field in (*dataclasses.fields(Schedule), *dataclasses.fields(Hyperparameters)):
        kind = field.metadata["kind"]
        define_flag = getattr(flags, f"DEFINE_{kind}")
        define_flag(field.name, field.default, field.metadata["help"], flag_values=values)
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    require_tf_agents()
    config = config_from_flags(values)
    hyper, schedule = (
        kind(**{field.name: getattr(values, field.name) for field in dataclasses.fields(kind)})
        for kind in (Hyperparameters, Schedule)
    )
    if not values.root_dir:
        raise ValueError("Name the run's folder with --root_dir.")
    from .training.loop import train

    train(config, hyper, schedule, values.root_dir)
