"""The training loop: collect on train, evaluate on eval, and save after each evaluation."""

import contextlib
import time
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import envpair
from envpair.configs import seeds
from envpair.envs.evaluation import NoImages

from . import require, specs, usual_framework
from .checkpoints import Checkpoints, Progress
from .policies import greedy
from .protocol import FACES, new_agent
from .replay import Frames, row_bytes, row_spec
from .run import TrainedRun, spaces_of
from .settings import Hyperparameters, Schedule


def train(
    config: envpair.EnvConfig,
    given: dict[str, Any],
    timing: dict[str, int],
    folder: Path,
    earlier: TrainedRun | None,
) -> None:
    """`given` are hyperparameters, and `timing` the schedule's. An `earlier` run has the rest."""
    if earlier:
        config = config.replace(seed=earlier.config.seed) if config.seed is None else config
        given, timing = vars(earlier.hyper) | given, earlier.schedule | timing
    schedule, given = Schedule(**timing), {"framework": usual_framework()} | given
    require(Hyperparameters(**given).framework)
    api: Any = FACES[given["framework"]]
    with contextlib.ExitStack() as stack:
        pair = envpair.load_pair(config, api=api, episode_statistics=True)  # for raw returns
        env, evaluation = map(stack.enter_context, pair)
        conditions = {
            name: stack.enter_context(one) for name, one in envpair.load_evals(env).items()
        }
        interface = specs.Interface.of(env)
        hyper, spaces = Hyperparameters.fitted(given, interface), spaces_of(interface)
        for name, other in {"eval": evaluation, **conditions}.items():
            if (theirs := spaces_of(specs.Interface.of(other))) != spaces:
                raise ValueError(f"Train has {spaces}, but {name} has {theirs}.")
        _check_room(hyper, interface, folder)
        about = {"spaces": spaces, "specs": specs.to_json(interface[1:]), "schedule": timing}
        config = env.config.replace(episode_statistics=config.episode_statistics)
        run = stack.enter_context(envpair.Run(folder, config, hyper, **about))
        if (folder / "metrics.csv").exists() and not Checkpoints(folder).kept():
            raise FileNotFoundError(
                f"{folder} has results but no checkpoint, so it cannot go on, and starting "
                "again would overwrite them. Put checkpoints/ back, or use a new --root_dir."
            )
        run.evals.update([(None, evaluation), *conditions.items()])
        _Trainer(run, env, hyper, schedule).train()


def _check_room(hyper: Hyperparameters, interface: specs.Interface, folder: Path) -> None:
    config, observed, actions = interface
    stored = Frames(observed, config).spec if hyper.agent == "drqv2" else observed
    both_ends = 1 + (hyper.framework == "torch")  # SB3 stores the next observation too
    hyper.check_room(observed, both_ends * row_bytes(row_spec(stored, actions)), folder)


class _Trainer:
    def __init__(
        self, run: envpair.Run, env: Any, hyper: Hyperparameters, schedule: Schedule
    ) -> None:
        self._run, self._env, self._schedule, seed = run, env, schedule, env.config.seed
        interface, self._checkpoints = specs.Interface.of(env), Checkpoints(run.folder)
        # A framework takes seconds to load, so every mistake has been refused by now.
        self._agent, self._progress = new_agent(interface, hyper, seed), Progress()
        if self._checkpoints.kept():
            self._progress = self._checkpoints.restore(self._agent, env.normalizer)
        step, rows = self._progress.step, self._progress.replay_rows
        # After a resume: new episodes and new noise, not those of the run's start again.
        self._agent.begin(
            env, run.folder, step, rows, seeds.for_resume(seed, step) if step else seed
        )
        self._policy = greedy(self._agent, interface.observations)
        earlier_seconds = self._progress.metrics[-1]["seconds"] if self._progress.metrics else 0
        self._began = time.monotonic() - earlier_seconds
        self._returns: list[float] = []  # of the train episodes since the last evaluation

    def train(self) -> None:
        progress, schedule, run = self._progress, self._schedule, self._run
        if progress.metrics:
            print(f"Resuming {run.folder} from step {progress.step}.", flush=True)
            run.go_back(progress.metrics)
        else:
            self._evaluate()
        with tqdm(total=schedule.steps, initial=progress.step, unit=" steps", mininterval=1) as bar:

            def report(steps: int, returns: list[float]) -> None:
                progress.step += steps
                self._returns += returns
                bar.update(steps)

            while progress.step < schedule.steps:
                bar.set_postfix_str(self._last_return())
                due = (progress.step // schedule.eval_interval + 1) * schedule.eval_interval
                self._agent.learn(min(due, schedule.steps), report)
                self._evaluate()
        with contextlib.suppress(NoImages):
            envpair.evaluate(self._policy, run.evals[None], 1, video=run.folder / "eval.mp4")
        print(f"Step {progress.step}: {self._last_return()}. See {run.folder}.")
        for name in filter(None, run.evals):
            mean, gap = (progress.metrics[-1][f"eval_{key}/{name}"] for key in ("return", "gap"))
            print(f"  {name}: {mean:.2f}, a gap of {gap:+.2f}")

    def _last_return(self) -> str:
        return f"eval return {self._progress.metrics[-1]['eval_return']:.2f}"

    def _evaluate(self) -> None:
        """The checkpoint comes first, so that no row is ever without one."""
        progress, run = self._progress, self._run
        row: dict[str, Any] = {
            "step": progress.step,
            "control_steps": progress.step * run.config.action_repeat,
        }
        row |= run.scores(self._policy, self._schedule.eval_episodes)[1]
        row |= {
            "train_return": float(np.mean(self._returns)) if self._returns else None,
            "seconds": round(time.monotonic() - self._began, 1),
        }
        self._returns, progress.replay_rows = [], self._agent.rows
        progress.metrics.append(row)
        self._checkpoints.save(self._agent, self._env.normalizer, progress)
        run.log(**row)
        self._agent.note(row)
        run.draw()
