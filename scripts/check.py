"""`envpair check`: tries envpair's promises on a config."""

from absl import flags

from ..configs.flags import config_from_flags, define_flags
from ..testing.verdicts import verdicts


def define(values: flags.FlagValues) -> None:
    meaning = "The face to check it through: gymnasium, dm_env, tf_agents or sb3."
    flags.DEFINE_string("api", None, meaning, flag_values=values)
    flags.DEFINE_list("promises", None, "Those to check; by default all.", flag_values=values)
    meaning = "The agent steps to which each episode is cut."
    flags.DEFINE_integer("steps", 20, meaning, lower_bound=2, flag_values=values)
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    config = config_from_flags(values)
    config = config.replace(seed=config.seed or 0)
    failed = []
    for verdict in verdicts(config, values.api, values.promises, values.steps, {}):
        print(verdict, flush=True)
        if verdict.outcome == "fails":
            failed.append(verdict.promise)
    if failed:
        raise RuntimeError(f"{config.name} breaks these promises: {', '.join(failed)}.")
