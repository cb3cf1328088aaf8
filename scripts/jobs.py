"""One run of a sweep, in a process of its own: here, or on a node of a Ray cluster."""

import contextlib
import inspect
import json
import logging
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .. import storage
from ..configs import names, trust, working_folder
from ..configs.config import EnvConfig, differences
from ..configs.errors import require_extra
from ..envs.vector.inheritance import WithInheritance
from ..envs.vector.process import kill_when_closed
from ..experiments.folders import JOB_FILE, deciding_fields

Job = dict[str, Any]  # plain data
Start = Callable[[Job], str]  # it waits for the run, and gives the cause if that has failed

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "TF_NUM_INTRAOP_THREADS": "1"}  # as the runs share the cores
_DONE = ".done"
_RETRIES = 3  # after the loss of a node


def is_done(job: Job) -> bool:
    """Whether this job has already ended well. A job with more steps counts as another."""
    done = _stored(job, _DONE)
    return bool(done) and not _differences(done, job) and done["schedule"] == job["schedule"]


def check_folder(job: Job) -> None:
    """Refuses a job whose folder another has used, as its results would pass for this one's."""
    earlier = _stored(job, JOB_FILE) or _stored(job, _DONE)
    if earlier and (mismatches := _differences(earlier, job)):
        raise ValueError(
            f"{job['folder']} holds another run. This sweep has {'; '.join(mismatches)}. Give it "
            "another --root_dir or --method, or vary that with --grid."
        )


def _stored(job: Job, name: str) -> Job:
    path = Path(job["folder"]) / name
    with storage.reading(path):
        return json.loads(path.read_bytes()) if path.exists() else {}


def _differences(earlier: Job, job: Job) -> list[str]:
    def settings(of: Job) -> dict[str, Any]:
        fields = deciding_fields(EnvConfig.from_json(json.dumps(of["config"])))
        return fields | of["hyperparameters"] | {"function": of["function"]}

    stored = settings(earlier)
    proposed = settings(job)
    absent = dict.fromkeys([*stored, *proposed])
    return differences(absent | stored, absent | proposed)


def carry_out(job: Job) -> int:
    """Runs a job, and returns its exit status.

    Its output goes into a log beside the run's folder.
    """
    from . import main

    folder = Path(job["folder"])
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".log").open("ab") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    main.quiet_dependencies()
    try:
        folder.mkdir(exist_ok=True)
        storage.check_self_contained(folder)
        unlock = storage.lock(folder, None, ".job.lock")  # another sweep may be on the same job
        check_folder(job)
        if not is_done(job):
            (folder / _DONE).unlink(missing_ok=True)
            storage.write(folder / JOB_FILE, json.dumps(job))
            _train(folder, job)
            storage.write(folder / _DONE, json.dumps(job))
        unlock()
        return 0
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _train(folder: Path, job: Job) -> None:
    from . import train

    config = EnvConfig.from_json(json.dumps(job["config"]))
    working_folder.search_for([*trust.code_in(vars(config)), *filter(None, [job["function"]])])
    if job["function"]:
        function = names.find("function", job["function"])
        taken = inspect.signature(function).parameters
        fields = {key: vars(config)[key] for key in job["grid_fields"] if key in taken}
        function(folder, config, **job["keywords"], **fields)
    else:
        train.start(folder, config, job["hyperparameters"], job["schedule"])


def _cause(job: Job, status: int) -> str:
    log = Path(job["folder"]).with_suffix(".log")
    if status == 1 and log.exists():
        return log.read_text(errors="replace").strip().rpartition("\n")[2]
    return f"its process ended with the status {status}." if status else ""


@contextlib.contextmanager
def local() -> Iterator[Start]:
    """Runs jobs as local processes, which the system kills when this one ends in any way."""
    running: list[subprocess.Popen[bytes]] = []

    def start(job: Job) -> str:
        their_lifeline, lifeline = os.pipe()
        with open(their_lifeline, "rb"), open(lifeline, "wb"):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                env=_ONE_THREAD | os.environ,
                pass_fds=[their_lifeline],
                start_new_session=True,  # so that whatever it starts dies with it
            )
            running.append(process)
            kill_when_closed(their_lifeline, process.pid)
            process.communicate(pickle.dumps(WithInheritance(job)))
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
        remote: Any = ray.remote(max_calls=1, max_retries=_RETRIES)(_in_folder)

        def start(job: Job) -> str:
            try:
                result = remote.remote(WithInheritance(job), os.getcwd())
                return _cause(job, ray.get(result))
            except ray.exceptions.RayError as error:
                return f"Ray has lost it: {type(error).__name__}."

        yield start


def _in_folder(job: Job, folder: str) -> int:
    """Runs a job in the sweep's working folder, with the user's modules, if this node has it."""
    with contextlib.suppress(OSError):
        os.chdir(folder)
    return carry_out(job)


if __name__ == "__main__":
    sys.exit(carry_out(pickle.load(sys.stdin.buffer)))
