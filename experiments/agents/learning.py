"""How an agent acts, and learns from what it sees: from a replay buffer, or from rollouts."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces
from tf_agents.trajectories import PolicyStep, TimeStep, Trajectory, trajectory

from ...protocol import Nest
from ...protocol.specs import to_space
from .drqv2 import DrQV2
from .learners import Learner
from .replay import FrameReplay, Frames, Replay, row_spec
from .settings import Hyperparameters


def learner_for(env: Any, hyper: Hyperparameters) -> Any:
    return (DrQV2 if hyper.agent == "drqv2" else Learner)(env, hyper)


def method_for(
    learner: Any, hyper: Hyperparameters, env: Any, folder: Path, rows: int, seed: int
) -> Any:
    if hyper.agent == "ppo":
        return OnPolicy(learner, hyper)
    observed = env.observation_spec()
    actions = env.action_spec()
    size = len(env.seeds), hyper.replay_capacity, rows
    if hyper.agent == "drqv2":
        replay = FrameReplay(folder, Frames(observed, env.config), actions, *size)
        return FromFrames(learner, hyper, replay, actions, seed)
    return OffPolicy(
        learner, hyper, Replay(folder, row_spec(observed, actions), *size), actions, seed
    )


class OffPolicy:
    """Learns from a replay buffer, for DQN and SAC.

    A step that a time limit ends keeps its discount, so the targets bootstrap through it.
    """

    def __init__(
        self, learner: Any, hyper: Hyperparameters, replay: Any, actions: Nest, seed: int
    ) -> None:
        self._learner = learner
        self._hyper = hyper
        self._replay = replay
        self._random = np.random.default_rng(seed)
        self._sampler = spaces.Tuple([to_space(actions)], seed=seed)[0]
        self._owed = 0.0  # updates

    @property
    def rows(self) -> int:
        return self._replay.rows

    def act(self, now: TimeStep, step: int) -> PolicyStep:
        if step < self._hyper.initial_steps:
            return PolicyStep(np.array([self._sampler.sample() for _ in now.step_type]))
        return self._explore(now, step)

    def learn(self, now: TimeStep, acted: PolicyStep, then: TimeStep, step: int) -> None:
        self._replay.add(trajectory.from_transition(now, acted, then)._asdict())
        if step >= self._hyper.initial_steps:
            self._owed += self._hyper.updates_per_step * np.count_nonzero(~now.is_last())
        while self._owed >= 1:
            self._owed -= 1
            self._update(step)

    def _explore(self, now: TimeStep, step: int) -> PolicyStep:
        if self._hyper.agent == "dqn":
            self._learner.epsilon.assign(
                max(1 - step / self._hyper.epsilon_steps, self._hyper.epsilon)
            )
        return self._learner.explore(now)

    def _update(self, step: int) -> None:
        if (pairs := self._replay.sample(self._hyper.batch_size, self._random)) is not None:
            self._learner.update(Trajectory(**pairs, policy_info=()))


class FromFrames(OffPolicy):
    """Learns from a replay buffer of single frames, for DrQ-v2."""

    def _explore(self, now: TimeStep, step: int) -> PolicyStep:
        return PolicyStep(self._learner.explore(now.observation, step, self._random))

    def _update(self, step: int) -> None:
        hyper = self._hyper
        if batch := self._replay.returns(hyper.batch_size, hyper.n_step, hyper.gamma, self._random):
            self._learner.update(batch, step, self._random)


class OnPolicy:
    """Learns from rollouts, for PPO."""

    rows = 0

    def __init__(self, learner: Learner, hyper: Hyperparameters) -> None:
        self._learner = learner
        self._hyper = hyper
        self._rollout: list[Any] = []

    def act(self, now: TimeStep, step: int) -> PolicyStep:
        return self._learner.explore(now)

    def learn(self, now: TimeStep, acted: PolicyStep, then: TimeStep, step: int) -> None:
        # TF-Agents' PPO cuts the return at every episode's end. At a time limit, whose discount is
        # not 0, the value of what would have followed goes into the reward instead.
        carried = then.is_last() * then.discount
        if carried.any():
            then = then._replace(
                reward=then.reward + self._hyper.gamma * carried * self._learner.values(then)
            )
        self._rollout.append(trajectory.from_transition(now, acted, then))
        # The last step of a rollout only gives the value to bootstrap from.
        if (len(self._rollout) - 1) * len(now.step_type) >= self._hyper.rollout_steps:
            self._learner.update(
                tf.nest.map_structure(lambda *steps: np.stack(steps, axis=1), *self._rollout)
            )
            self._rollout = []
