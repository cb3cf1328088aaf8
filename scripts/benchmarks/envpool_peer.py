"""Run by a Python that has EnvPool. It reads numbers of steps, and prints their times."""

import itertools
import json
import sys
import time
from typing import Any

import numpy as np


def serve(name: str, api: str, repeat: int, arguments: dict[str, Any]) -> None:
    import envpool

    env = envpool.make(name, api, seed=0, **arguments)
    env.reset()
    space = env.action_spec() if api == "dm" else env.action_space
    random = np.random.default_rng(0)
    size = (256, arguments["num_envs"], *space.shape)
    drawn = (
        random.integers(space.n, size=size) if hasattr(space, "n") else random.uniform(-1, 1, size)
    )
    actions = itertools.cycle(drawn.astype(np.int32 if hasattr(space, "n") else space.dtype))
    print("ready", flush=True)
    for line in sys.stdin:
        began = time.perf_counter()
        for action in itertools.islice(actions, int(line)):
            for _ in range(repeat):  # its frame_skip sets the physics substeps, and is no repeat
                env.step(action)
        print(time.perf_counter() - began, flush=True)


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1]))
