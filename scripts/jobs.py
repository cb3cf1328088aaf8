"""One run of a sweep, in a process of its own: here, or on a node of a Ray cluster."""

import contextlib
import json
import logging
import os
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .. import storage
from ..configs import names, trust, working_folder
from ..configs.config import EnvConfig
from ..configs.errors import require_extra

Job = dict[str, Any]  # plain data
Start = Callable[[Job], str]  # it waits for the run, and gives the cause if that has failed

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "TF_NUM_INTRAOP_THREADS": "1"}  # as the runs share the cores
_RETRIES = 3  # after the loss of a node


def is_done(job: Job) -> bool:
    """Whether this very job has ended well. With more steps it is another, which goes on."""
    mark = Path(job["folder"]) / ".done"
    return mark.exists() and mark.read_text() == _mark(job)


def _mark(job: Job) -> str:
    return json.dumps({key: value for key, value in job.items() if key != "folder"}, sort_keys=True)


def carry_out(job: Job) -> int:
    """Its output goes into a log beside the run's folder."""
    from . import main, train

    folder = Path(job["folder"])
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".log").open("ab") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    main.quiet_dependencies()
    try:
        config = EnvConfig.from_json(json.dumps(job["config"]))
        working_folder.search_for([*trust.code_in(vars(config)), *filter(None, [job["function"]])])
        if job["function"]:
            names.find("function", job["function"])(folder, config)
        else:
            train.start(folder, config, job["hyperparameters"], job["schedule"])
        storage.write(folder / ".done", _mark(job))
        return 0
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _cause(job: Job, status: int) -> str:
    log = Path(job["folder"]).with_suffix(".log")
    if status == 1 and log.exists():
        return log.read_text(errors="replace").strip().rpartition("\n")[2]
    return f"its process ended with the status {status}." if status else ""


@contextlib.contextmanager
def local() -> Iterator[Start]:
    running: list[subprocess.Popen[bytes]] = []

    def start(job: Job) -> str:
        command = [sys.executable, "-P", "-m", __name__]
        running.append(
            process := subprocess.Popen(
                command, stdin=subprocess.PIPE, env=_ONE_THREAD | os.environ
            )
        )
        process.communicate(json.dumps(job).encode())
        return _cause(job, process.returncode)

    try:
        yield start
    finally:
        for process in running:
            process.kill()


@contextlib.contextmanager
def on_ray(address: str) -> Iterator[Start]:
    require_extra("ray", "ray")
    import ray

    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            stack.callback(ray.shutdown)
        remote = ray.remote(max_calls=1, max_retries=_RETRIES)(_in_folder)

        def start(job: Job) -> str:
            try:
                return _cause(job, ray.get(remote.remote(job, os.getcwd())))
            except ray.exceptions.RayError as error:
                return f"Ray has lost it: {type(error).__name__}."

        yield start


def _in_folder(job: Job, folder: str) -> int:
    """The sweep's working folder, where the user's modules lie, if this node has it."""
    with contextlib.suppress(OSError):
        os.chdir(folder)
    return carry_out(job)


if __name__ == "__main__":
    sys.exit(carry_out(json.load(sys.stdin)))
