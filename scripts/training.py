"""The training loop: collect on train, evaluate on eval, and save after each evaluation."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import envpair
from envpair.configs import seeds
from envpair.envs.evaluation import NoImages

from ..experiments.agents import require, specs, usual_framework
from ..experiments.agents.protocol import FACES, new_agent
from ..experiments.agents.replay import Frames, row_bytes, row_spec
from ..experiments.agents.run import TrainedRun, spaces_of
from ..experiments.agents.settings import Hyperparameters, Schedule
from ..experiments.metrics import FILE, read
from ..experiments.policies import greedy


def train(
    config: envpair.EnvConfig,
    hyperparameters: dict[str, Any],
    timing: dict[str, int],
    folder: Path,
    earlier: TrainedRun | None,
    method: str | None,
) -> None:
    """Trains an agent in a run's folder.

    `timing` has the settings of the schedule. Any that it lacks come from the `earlier` run.
    """
    if earlier:
        config = config.replace(seed=earlier.config.seed) if config.seed is None else config
        hyperparameters = vars(earlier.hyper) | hyperparameters
        timing = earlier.schedule | timing
    schedule = Schedule(**timing)
    hyperparameters = {"framework": usual_framework()} | hyperparameters
    require(Hyperparameters(**hyperparameters).framework)
    api: Any = FACES[hyperparameters["framework"]]
    with contextlib.ExitStack() as stack:
        pair = envpair.load_pair(config, api=api, episode_statistics=True)  # for raw returns
        env, evaluation = map(stack.enter_context, pair)
        conditions = {
            name: stack.enter_context(side) for name, side in envpair.load_evals(env).items()
        }
        interface = specs.Interface.of(env)
        hyper = Hyperparameters.fitted(hyperparameters, interface)
        spaces = spaces_of(interface)
        for name, other in {"eval": evaluation, **conditions}.items():
            if (theirs := spaces_of(specs.Interface.of(other))) != spaces:
                raise ValueError(f"Train has {spaces}, but {name} has {theirs}.")
        _check_room(hyper, interface, folder)
        about = {"spaces": spaces, "specs": specs.to_json(interface[1:]), "schedule": timing}
        run = stack.enter_context(envpair.Run(folder, env, hyper, method=method, **about))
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
        self._run = run
        self._schedule = schedule
        interface = specs.Interface.of(env)
        seed = env.config.seed
        # A framework takes seconds to load, so every mistake has been refused by now.
        self._agent = new_agent(interface, hyper, seed)
        run.keep(agent=self._agent)
        self._agent.begin(env, run.folder, run.step, seeds.for_resume(seed, run.step))
        self._policy = greedy(self._agent, interface.observations)
        self._step = run.step
        self._returns: list[float] = []  # of the train episodes since the last evaluation
        rows = read(run.folder / FILE) if (run.folder / FILE).exists() else []
        self._scores: dict[str, Any] = rows[-1] if rows else {}

    def train(self) -> None:
        run = self._run
        schedule = self._schedule
        if self._scores:
            print(f"Resuming {run.folder} from step {run.step}.", flush=True)
        else:
            self._evaluate()
        with tqdm(total=schedule.steps, initial=run.step, unit=" steps", mininterval=1) as bar:

            def report(steps: int, returns: list[float]) -> None:
                self._step += steps
                self._returns += returns
                bar.update(steps)

            while self._step < schedule.steps:
                bar.set_postfix_str(self._last_return())
                due = (self._step // schedule.eval_interval + 1) * schedule.eval_interval
                self._agent.learn(min(due, schedule.steps), report)
                self._evaluate()
        with contextlib.suppress(NoImages):
            envpair.evaluate(self._policy, run.evals[None], 1, video=run.folder / "eval.mp4")
        print(f"Step {run.step}: {self._last_return()}. See {run.folder}.")
        for name in filter(None, run.evals):
            mean, gap = (self._scores[f"eval_{key}/{name}"] for key in ("return", "gap"))
            print(f"  {name}: {mean:.2f}, a gap of {gap:+.2f}")

    def _last_return(self) -> str:
        return f"eval return {self._scores['eval_return']:.2f}"

    def _evaluate(self) -> None:
        self._scores = self._run.scores(self._policy, self._schedule.eval_episodes)[1]
        train_return = float(np.mean(self._returns)) if self._returns else None
        self._run.checkpoint(self._step, **self._scores, train_return=train_return)
        self._returns = []
        self._run.draw()
