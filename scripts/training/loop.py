"""The training loop: collect on train, evaluate on eval, and save after each evaluation."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...configs import seeds
from ...configs.config import EnvConfig
from ...envs import loaders
from ...envs.apis import core_of, face_class
from ..episodes import film, play
from .run import Progress, Run, spaces_of
from .settings import Hyperparameters, Schedule


def train(config: EnvConfig, hyper: Hyperparameters, schedule: Schedule, root_dir: str) -> None:
    earlier = Run.open(root_dir) if Run.exists(root_dir) else None
    if earlier and config.seed is None:
        config = config.replace(seed=earlier.config.seed)
    with contextlib.ExitStack() as stack:
        env, evaluation = map(stack.enter_context, loaders.load_pair(config, api="gymnasium"))
        core = core_of(env)
        hyper = hyper.fitted(core.observation_space, core.action_space)
        if spaces_of(evaluation) != spaces_of(env):
            raise ValueError(f"Train has {spaces_of(env)}, but eval has {spaces_of(evaluation)}.")
        if earlier:
            earlier.check_same(env.config, hyper)
        run = earlier or Run(Path(root_dir).expanduser(), env.config, hyper, spaces_of(env))
        stack.callback(os.close, run.claim())
        _Trainer(run, env, evaluation, schedule).train()


class _Trainer:
    def __init__(self, run: Run, env: Any, evaluation: Any, schedule: Schedule) -> None:
        # TensorFlow takes seconds to load, so every mistake has been refused by now.
        from .agents import Learner, tf
        from .learning import OffPolicy, OnPolicy

        self._run, self._evaluation, self._schedule, self._tf = run, evaluation, schedule, tf
        core = core_of(env)
        core.batched = True  # the agents take a leading axis, of one copy too
        self._env = face_class("tf_agents", batched=True)(core)
        seed = env.config.seed
        tf.keras.utils.set_random_seed(seed)
        self._learner = Learner(env, run.hyper)
        self._progress = (
            run.restore(self._learner, env.normalizer) if run.checkpoints() else Progress()
        )
        if self._progress.step:  # new episodes and new noise, not those of the run's start again
            seed = next(seeds.derive(seed, seeds.Stream.RESTARTS, skip=self._progress.step))
            self._env.seed(seed)
            tf.random.set_seed(seed)
        self._method: OnPolicy | OffPolicy = OnPolicy(self._learner, run.hyper)
        if run.hyper.agent != "ppo":
            rows = self._progress.replay_rows
            self._method = OffPolicy(
                self._learner, run.hyper, core, run.folder / "replay", rows, seed
            )
        self._policy = self._learner.greedy(evaluation)
        self._events = tf.summary.create_file_writer(str(run.folder / "tensorboard"))
        earlier_seconds = self._progress.metrics[-1]["seconds"] if self._progress.metrics else 0
        self._began = time.monotonic() - earlier_seconds
        self._returns: list[float] = []  # of the train episodes since the last evaluation

    def train(self) -> None:
        progress, schedule, run = self._progress, self._schedule, self._run
        if progress.metrics:
            print(f"Resuming {run.folder} from step {progress.step}.", flush=True)
            run.report(progress.metrics)
        else:
            self._evaluate()
        now = self._env.reset()
        totals = np.zeros(len(now.step_type))
        with tqdm(total=schedule.steps, initial=progress.step, unit=" steps", mininterval=1) as bar:
            bar.set_postfix_str(self._last_return())
            while progress.step < schedule.steps:
                due = min(
                    (progress.step // schedule.eval_interval + 1) * schedule.eval_interval,
                    schedule.steps,
                )
                while progress.step < due:
                    acted = self._method.act(now, progress.step)
                    then = self._env.step(self._learner.within_bounds(np.asarray(acted.action)))
                    taken = int(np.count_nonzero(~now.is_last()))  # a reset is no step
                    progress.step += taken
                    self._method.learn(now, acted, then, progress.step)
                    totals = np.where(then.is_first(), 0, totals + then.reward)
                    self._returns += totals[then.is_last()].tolist()
                    now = then
                    bar.update(taken)
                self._evaluate()
                bar.set_postfix_str(self._last_return())
        if self._evaluation.render_mode is not None:
            film(self._evaluation, self._policy, 1, str(run.folder / "eval.mp4"), "video")
        print(f"Step {progress.step}: {self._last_return()}. See {run.folder}.")

    def _last_return(self) -> str:
        return f"eval return {self._progress.metrics[-1]['eval_return']:.2f}"

    def _evaluate(self) -> None:
        progress = self._progress
        returns = play(self._evaluation, self._policy, self._schedule.eval_episodes).returns
        row = {
            "step": progress.step,
            "control_steps": progress.step * self._run.config.action_repeat,
            "eval_return": float(np.mean(returns)),
            "eval_return_std": float(np.std(returns)),
            "train_return": float(np.mean(self._returns)) if self._returns else None,
            "seconds": round(time.monotonic() - self._began, 1),
        }
        self._returns = []
        progress.metrics.append(row)
        progress.replay_rows = self._method.rows
        self._run.save(self._learner, self._env.normalizer, progress)
        with self._events.as_default(step=progress.step):
            for name in ("eval_return", "train_return", "control_steps"):
                if row[name] is not None:
                    self._tf.summary.scalar(name, row[name])
        self._events.flush()
        self._run.report(progress.metrics)
