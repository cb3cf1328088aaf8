"""The training loop: collect on train, evaluate on eval, and save after each evaluation."""

import contextlib
import time
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import envpair

from ..episodes import NoImages, film, play
from . import specs
from .checkpoints import Progress
from .policies import greedy
from .replay import Frames, row_bytes, row_spec
from .run import Run, spaces_of
from .settings import Hyperparameters, Schedule


def train(
    config: envpair.EnvConfig,
    given: dict[str, Any],
    timing: dict[str, int],
    root_dir: str,
    earlier: Run | None,
) -> None:
    """`given` are hyperparameters, and `timing` the schedule's. An `earlier` run has the rest."""
    if earlier:
        config = config.replace(seed=earlier.config.seed) if config.seed is None else config
        given, timing = vars(earlier.hyper) | given, earlier.schedule | timing
    schedule, folder = Schedule(**timing), Path(root_dir).expanduser()
    with contextlib.ExitStack() as stack:
        pair = envpair.load_pair(config, api="dm_env", episode_statistics=True)  # for raw returns
        env, evaluation = map(stack.enter_context, pair)
        hyper, observed = Hyperparameters.fitted(given, env), env.observation_spec()
        if spaces_of(evaluation) != spaces_of(env):
            raise ValueError(f"Train has {spaces_of(env)}, but eval has {spaces_of(evaluation)}.")
        stored = Frames(observed, config).spec if hyper.agent == "drqv2" else observed
        hyper.check_room(observed, row_bytes(row_spec(stored, env.action_spec())), folder)
        config = env.config.replace(episode_statistics=config.episode_statistics)
        run = Run(folder, config, hyper, spaces_of(env), timing, specs.Interface.of(env))
        stack.enter_context(run.claimed())
        _Trainer(run, env, evaluation, schedule).train()


class _Batched:
    """The agents take TF-Agents' time steps, with a leading axis even for one copy."""

    def __init__(self, env: Any, time_step: Any) -> None:
        self._env, self._time_step, self._is_pool = env, time_step, env.config.num_envs is not None
        self._bounds = specs.bounds(env.action_spec())
        self.seconds = 0.0  # that the environment has taken

    def reset(self, seed: int | None) -> Any:
        return self._converted(self._env.reset(seed))

    def step(self, actions: Any) -> Any:
        actions, began = np.clip(actions, *self._bounds), time.perf_counter()  # PPO's have none
        step = self._env.step(actions if self._is_pool else actions[0])
        self.seconds += time.perf_counter() - began
        return self._converted(step)

    def returns(self) -> list[float]:
        """Of the episodes, or whole games, that the last step has ended: raw, as eval's are."""
        infos = self._env.get_info() if self._is_pool else [self._env.get_info()]
        return [info["episode"]["r"] for info in infos if "episode" in info]

    def _converted(self, step: Any) -> Any:
        kind, reward, discount, observation = step
        if not self._is_pool:
            kind, reward, discount = [kind], [reward or 0], [1 if discount is None else discount]
            observation = specs.each(lambda array: array[None], observation)
        numbers = np.array(reward, np.float32), np.array(discount, np.float32)
        return self._time_step(np.array(kind, np.int32), *numbers, observation)


class _Trainer:
    def __init__(self, run: Run, env: Any, evaluation: Any, schedule: Schedule) -> None:
        # TensorFlow takes seconds to load, so every mistake has been refused by now.
        from .learning import TimeStep, learner_for, method_for, tf

        self._run, self._evaluation, self._schedule, self._tf = run, evaluation, schedule, tf
        self._env, self._normalizer, seed = _Batched(env, TimeStep), env.normalizer, env.config.seed
        tf.keras.utils.set_random_seed(seed)
        self._learner, self._progress = learner_for(env, run.hyper), Progress()
        if run.checkpoints.kept():
            self._progress = run.checkpoints.restore(self._learner, env.normalizer)
        if self._progress.step:  # new episodes and new noise, not those of the run's start again
            seed = int(np.random.SeedSequence([seed, self._progress.step]).generate_state(1)[0])
            tf.random.set_seed(seed)
        self._first_seed = seed if self._progress.step else None
        rows = self._progress.replay_rows
        self._method = method_for(self._learner, run.hyper, env, run.folder / "replay", rows, seed)
        self._policy = greedy(self._learner, env.observation_spec())
        self._events = tf.summary.create_file_writer(str(run.folder / "tensorboard"))
        earlier_seconds = self._progress.metrics[-1]["seconds"] if self._progress.metrics else 0
        self._began = time.monotonic() - earlier_seconds
        self._returns: list[float] = []  # of the train episodes since the last evaluation

    def train(self) -> None:
        progress, schedule, run = self._progress, self._schedule, self._run
        if progress.metrics:
            print(f"Resuming {run.folder} from step {progress.step}.", flush=True)
            run.keep_later_rows(progress.metrics)
            run.report(progress.metrics)
        else:
            self._evaluate()
        now, began = self._env.reset(self._first_seed), time.monotonic()
        with tqdm(total=schedule.steps, initial=progress.step, unit=" steps", mininterval=1) as bar:
            bar.set_postfix_str(self._last_return())
            while progress.step < schedule.steps:
                due = min(
                    (progress.step // schedule.eval_interval + 1) * schedule.eval_interval,
                    schedule.steps,
                )
                while progress.step < due:
                    acted = self._method.act(now, progress.step)
                    then = self._env.step(np.asarray(acted.action))
                    taken = int(np.count_nonzero(~now.is_last()))  # a reset is no step
                    progress.step += taken
                    self._method.learn(now, acted, then, progress.step)
                    self._returns += self._env.returns() if then.is_last().any() else []
                    now = then
                    bar.update(taken)
                self._evaluate()
                bar.set_postfix_str(self._last_return())
        share = self._env.seconds / (time.monotonic() - began)
        with contextlib.suppress(NoImages):
            film(self._evaluation, self._policy, 1, str(run.folder / "eval.mp4"), "video")
        print(f"Step {progress.step}: {self._last_return()}. See {run.folder}.")
        print(f"The train environment took {share:.0%} of the time.")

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
        self._run.checkpoints.save(self._learner, self._normalizer, progress)
        with self._events.as_default(step=progress.step):
            for name in ("eval_return", "train_return", "control_steps"):
                if row[name] is not None:
                    self._tf.summary.scalar(name, row[name])
        self._events.flush()
        self._run.report(progress.metrics)
