"""`envpair benchmark`: measures envpair against its peers."""

import importlib
import multiprocessing
import os
import sys
from pathlib import Path

from absl import flags

from .. import storage
from ..configs import rules
from .benchmarks import report
from .benchmarks.measuring import Options, Row, in_a_fresh_process
from .main import quiet_dependencies

SUITES = {  # the module of each
    "state": "stepping",
    "envpool": "stepping",
    "randomize": "stepping",
    "gym": "gymnasium",
    "gym_envpool": "gymnasium",
    "own": "own",
    "atari": "atari",
    "atari_envpool": "atari",
    "pixels": "rendering",
    "fast": "rendering",
    "distractions": "rendering",
    "large": "frames",
    "robots": "frames",
    "gpu": "frames",
    "options": "options",
    "conditions": "options",
    "experiments": "experiments",
    "saving": "experiments",
    "pools": "pools",
    "scaling": "pools",
    "threads": "threads",
    "memory": "memory",
    "recording": "recording",
    "batches": "batches",
}


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_list(
        "suites", None, f"Some of {', '.join(SUITES)}; by default all but gpu.", flag_values=values
    )
    flags.DEFINE_string(
        "envpool_python", None, "The Python of an environment with EnvPool.", flag_values=values
    )
    flags.DEFINE_float(
        "seconds",
        2.0,
        "How long each side of a comparison runs.",
        lower_bound=0.01,
        flag_values=values,
    )
    flags.DEFINE_string(
        "out", None, "A folder for benchmark.json and benchmark.png.", flag_values=values
    )


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    if values.out:
        storage.check_writable(values.out, is_folder=True)
    available = [suite for suite in SUITES if "envpool" not in suite or values.envpool_python]
    suites = rules.several(rules.one_of(*SUITES))(
        "suites", values.suites or [choice for choice in available if choice != "gpu"]
    )
    if not set(suites) <= set(available):
        raise ValueError("A suite against EnvPool needs --envpool_python. docs/speed.md says how.")
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "egl")  # the peers find no headless back end themselves
    options = Options(values.seconds, values.envpool_python)
    rows = []
    print(report.HEADING, flush=True)
    for suite in suites:
        try:
            for row in in_a_fresh_process(_rows, suite, options):
                print(report.line(suite, row), flush=True)
                rows.append((suite, row))
        except ImportError as error:
            if values.suites:
                raise
            print(f"{suite:13} not run: {error}")
    if values.out:
        report.write(Path(values.out), rows)
        print(f"Wrote benchmark.json and benchmark.png in {values.out}.")


def _rows(suite: str, options: Options) -> list[Row]:
    quiet_dependencies()
    multiprocessing.set_start_method(None, force=True)  # the peers' pools start as they usually do
    module = importlib.import_module(f".benchmarks.{SUITES[suite]}", __package__)
    return list(getattr(module, suite)(options))
