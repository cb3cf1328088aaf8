"""`envpair compare`: makes the tables and the figures of many runs."""

from absl import flags

from ..experiments.comparison import compare


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A folder for the tables and the figures.", flag_values=values)
    meaning = "What makes a method, such as agent,learning_rate. By default it is derived."
    flags.DEFINE_string("by", None, meaning, flag_values=values)
    meaning = "The control step to score at. Default: the last that a task's runs all reach"
    flags.DEFINE_integer("step", None, meaning, flag_values=values)
    flags.DEFINE_string("metric", "eval_return", "Any logged column.", flag_values=values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    if not arguments:
        raise ValueError("Name the folders that hold the runs: envpair compare DIR...")
    print(compare(arguments, by=values.by, step=values.step, metric=values.metric, out=values.out))
    if values.out is not None:
        print(f"Wrote the tables and the figures in {values.out}.")
