"""Trains with the default flags, and checks that each agent learns: `make learn`.

It takes over twenty minutes on two cores, so it is no part of `make test`. A run that was cut short
resumes. The folder gets every run, and learning.png with all the curves.
"""

import csv
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

ENVPAIR = str(Path(sys.executable).with_name("envpair"))


class Check(NamedTuple):
    agent: str
    env: str
    seeds: range
    goal: float | None  # None: twice the return of random actions
    flags: tuple = ()


CHECKS = [
    Check("dqn", "CartPole-v1", range(5), 195),
    Check("sac", "Pendulum-v1", range(3), -250),
    Check("ppo", "CartPole-v1", range(3), 195, ("--num_envs=8",)),
    Check("sac", "dm-cartpole-balance", range(3), None),
]


def envpair(*words):
    one_thread = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
    done = subprocess.run(
        [ENVPAIR, *words], capture_output=True, text=True, env=os.environ | one_thread
    )
    if done.returncode:
        sys.exit(f"envpair {' '.join(words)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def curve(folder, check, seed):
    run = folder / f"{check.agent}-{check.env}-{seed}"
    flags = f"--agent={check.agent}", f"--env={check.env}", f"--seed={seed}", *check.flags
    envpair("train", *flags, f"--root_dir={run}")
    with (run / "metrics.csv").open() as file:
        return {int(row["step"]): float(row["eval_return"]) for row in csv.DictReader(file)}


def random_return(env):
    summary = envpair("rollout", f"--env={env}", "--episodes=20", "--seed=0")
    return float(re.search(r"return (\S+)", summary)[1])


def judge(check, curves, axes):
    """Prints and plots the curves. True if most of them reach the goal."""
    goal = 2 * random_return(check.env) if check.goal is None else check.goal
    title, reached = " ".join([check.agent.upper(), check.env, *check.flags]), 0
    print(f"{title}: goal {goal:g}")
    for seed, returns in zip(check.seeds, curves):
        first = next((step for step, value in returns.items() if value >= goal), None)
        reached += first is not None
        print(f"  seed {seed}: reached at step {first}, last {returns[max(returns)]:.0f}")
        axes.plot(list(returns), list(returns.values()), label=f"seed {seed}")
    axes.axhline(goal, color="black", linestyle=":", label="goal")
    axes.set(title=title, xlabel="agent steps", ylabel="eval return")
    axes.legend(fontsize=7)
    return reached > len(check.seeds) / 2


def main(folder):
    figure = Figure(figsize=(10, 6), layout="constrained")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = [[pool.submit(curve, folder, check, s) for s in check.seeds] for check in CHECKS]
        passed = [
            judge(check, [run.result() for run in own], axes)
            for check, own, axes in zip(CHECKS, runs, figure.subplots(2, 2).flat)
        ]
    figure.savefig(folder / "learning.png", dpi=80)
    print("All agents learn." if all(passed) else "FAILED", f"See {folder / 'learning.png'}.")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
