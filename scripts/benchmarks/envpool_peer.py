"""Run by a Python that has EnvPool. It reads numbers of steps, and prints their times."""

import itertools
import sys
import time

import numpy as np


def serve(name: str, copies: int, threads: int, repeat: int) -> None:
    import envpool

    env = envpool.make_dm(name, num_envs=copies, num_threads=threads, seed=0)
    env.reset()
    shape = (256, copies, *env.action_spec().shape)
    actions = itertools.cycle(np.random.default_rng(0).uniform(-1, 1, shape))
    print("ready", flush=True)
    for line in sys.stdin:
        began = time.perf_counter()
        for action in itertools.islice(actions, int(line)):
            for _ in range(repeat):  # its frame_skip sets the physics substeps, and is no repeat
                env.step(action)
        print(time.perf_counter() - began, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], *map(int, sys.argv[2:]))
