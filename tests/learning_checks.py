"""Trains with the default flags, and checks that each agent learns: `make learn`.

It takes about an hour on two cores, so it is no part of `make test`. A run that was cut short
resumes. The folder gets every run, and a report of `envpair compare` for each check. Words after
the folder keep only the checks whose names have one of them.
"""

import csv
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ENVPAIR = str(Path(sys.executable).with_name("envpair"))
PIXELS = "--preset=drq --render_quality=fast --steps=25000"
WITH_TORCH = str(Path(os.environ.get("COMPAT_HOME", "build/compat"), "torch/bin/envpair"))
LOOKS = '{"colors":0.5,"textures":0.3,"lights":0.5,"camera":0.3}'
# The study of docs/generalisation.md.
STUDY = "--preset=drq --render_quality=fast --env=cartpole-swingup --steps=24000 --evals=dmc_gb"
STUDY += ' --eval_interval=3000 --eval={"randomize":{}}'


class Check(NamedTuple):
    flags: str
    seeds: range
    goal: float | None  # that most seeds must reach
    command: str = ENVPAIR


CHECKS = {
    "drqv2-cartpole": Check(f"{PIXELS} --env=cartpole-swingup", range(3), 600),
    "drqv2-cup": Check(f"{PIXELS} --env=ball_in_cup-catch", range(1), None),
    "dqn-cartpole": Check("--env=CartPole-v1", range(5), 195),
    "sac-pendulum": Check("--env=Pendulum-v1", range(3), -250),
    "ppo-cartpole": Check("--env=CartPole-v1 --agent=ppo --num_envs=8", range(3), 195),
    "torch-sac-pendulum": Check("--env=Pendulum-v1 --steps=8000", range(3), -250, WITH_TORCH),
    "drqv2-study-clean": Check(STUDY, range(1), None),
    "drqv2-study-looks": Check(f"{STUDY} --randomize={LOOKS}", range(1), None),
    "sac-balance": Check("--env=dm-cartpole-balance", range(3), 700),
}


def envpair(*words, command=ENVPAIR):
    one_thread = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
    one_thread["OMP_NUM_THREADS"] = "1"
    done = subprocess.run(
        [command, *words], capture_output=True, text=True, env=os.environ | one_thread
    )
    if done.returncode:
        sys.exit(f"envpair {' '.join(words)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def best_return(run, *flags):
    out = run.with_suffix(".json")
    envpair("evaluate", f"--root_dir={run}", "--checkpoint=best", f"--out={out}", *flags)
    returns = json.loads(out.read_text())["returns"]
    return sum(returns) / len(returns)


def train(run, check, seed):
    """Prints how it went. True if it reached the goal, and for pixels kept that on exact frames."""
    printed = envpair(
        "train", *check.flags.split(), f"--seed={seed}", f"--root_dir={run}", command=check.command
    )
    with (run / "metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    returns = {int(row["step"]): float(row["eval_return"]) for row in rows}
    reached = [step for step, value in returns.items() if value >= (check.goal or float("inf"))]
    lines = [
        f"{run}: goal at step {min(reached, default=None)}, best {max(returns.values()):.0f},"
        f" last {returns[max(returns)]:.0f}, {float(rows[-1]['seconds']) / 60:.0f} minutes.",
        printed.splitlines()[-1],
    ]
    transfers = True
    if PIXELS in check.flags:
        flags = "--render_quality=fast", "--render_quality=exact", "--distraction=easy"
        fast, exact, distracted = (best_return(run, flag) for flag in flags)
        lines.append(f"Best: {fast:.0f} fast, {exact:.0f} exact, {distracted:.0f} distracted.")
        transfers = exact >= 0.9 * fast
    print("\n  ".join(lines), flush=True)
    return bool(reached) and transfers


def main(folder, *words):
    chosen = {n: check for n, check in CHECKS.items() if not words or any(w in n for w in words)}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = {
            name: [pool.submit(train, Path(folder, name, str(s)), check, s) for s in check.seeds]
            for name, check in chosen.items()
        }
    failed = []
    for name, check in chosen.items():
        reached = sum(run.result() for run in runs[name])
        print(envpair("compare", f"{folder}/{name}", f"--out={folder}/{name}"))
        failed += [name] * (check.goal is not None and reached <= len(check.seeds) / 2)
    print(f"FAILED: {', '.join(failed)}" if failed else "All agents learn.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
