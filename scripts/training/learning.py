"""How an agent acts, and learns from what it sees: from a replay buffer, or from rollouts."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces
from tf_agents.trajectories import PolicyStep, TimeStep, Trajectory, trajectory

from ...envs.environment import Environment
from ...wrappers import nests
from .agents import Learner
from .replay import Replay
from .settings import Hyperparameters


class OffPolicy:
    """DQN and SAC. A time limit keeps its discount, so their targets bootstrap through it."""

    def __init__(
        self,
        learner: Learner,
        hyper: Hyperparameters,
        core: Environment,
        folder: Path,
        rows: int,
        seed: int,
    ) -> None:
        self._learner, self._hyper = learner, hyper
        self._random = np.random.default_rng(seed)
        self._sampler = spaces.Tuple([core.action_space], seed=seed)[0]
        kind, number = spaces.Box(0, 2, (), np.int32), nests.unbounded(())
        fields = {
            "step_type": kind,
            "observation": core.observation_space,
            "action": core.action_space,
        }
        fields |= {"next_step_type": kind, "reward": number, "discount": number}
        self._replay = Replay(
            folder, nests.dict_space(fields), len(core.ids), hyper.replay_capacity, rows
        )
        self._owed = 0.0  # updates

    @property
    def rows(self) -> int:
        return self._replay.rows

    def act(self, now: TimeStep, step: int) -> PolicyStep:
        if step < self._hyper.initial_steps:
            return PolicyStep(np.array([self._sampler.sample() for _ in now.step_type]))
        if self._hyper.agent == "dqn":
            self._learner.epsilon.assign(
                max(1 - step / self._hyper.epsilon_steps, self._hyper.epsilon)
            )
        return self._learner.explore(now)

    def learn(self, now: TimeStep, acted: PolicyStep, then: TimeStep, step: int) -> None:
        self._replay.add(trajectory.from_transition(now, acted, then)._asdict())
        if step >= self._hyper.initial_steps:
            self._owed += self._hyper.updates_per_step * np.count_nonzero(~now.is_last())
        while self._owed >= 1:
            self._owed -= 1
            if (pairs := self._replay.sample(self._hyper.batch_size, self._random)) is not None:
                self._learner.update(Trajectory(**pairs, policy_info=()))


class OnPolicy:
    """PPO."""

    rows = 0

    def __init__(self, learner: Learner, hyper: Hyperparameters) -> None:
        self._learner, self._hyper = learner, hyper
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
