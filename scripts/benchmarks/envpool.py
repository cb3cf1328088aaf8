"""EnvPool as a contender. It needs another NumPy, so it runs in a process of its own."""

import contextlib
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .measuring import THREADS, Contender, Options


@contextlib.contextmanager
def envpool(
    options: Options, name: str, api: str = "gymnasium", repeat: int = 1, **arguments: object
) -> Iterator[Contender]:
    script = Path(__file__).with_name("envpool_peer.py")
    order = json.dumps([name, api, repeat, {"num_threads": THREADS} | arguments])
    command = [str(options.envpool_python), "-I", str(script), order]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    ) as peer:

        def answer() -> str:
            assert peer.stdout
            if reply := peer.stdout.readline():
                return reply
            raise RuntimeError(
                f"EnvPool does not run in {options.envpool_python}. Install it there."
            )

        def run(steps: int) -> float:
            print(steps, file=peer.stdin, flush=True)
            return float(answer())

        answer()
        yield run
