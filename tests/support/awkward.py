"""Small sources with the habits of other people's environments."""

import os
import random

import dm_env
import gymnasium
import numpy as np
from gymnasium import spaces

import envpair


class Drift(gymnasium.Env):
    """A well-behaved point that drifts, with no time limit. The others change one thing each."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    render_mode = "rgb_array"
    dt = 0.01  # a substep

    def __init__(self):
        self.observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)

    def start(self, seed):
        return self.np_random.uniform(-1, 1, 2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.start(seed)
        return self.seen(), {}

    def step(self, action):
        self.place += 0.1 * action
        return self.seen(), -3 * float(np.abs(self.place).sum()), False, False, {}

    def seen(self):
        return self.place

    def render(self):
        return np.full((8, 8, 3), int(abs(self.place[0]) * 99) % 256, np.uint8)


class IgnoresTheSeed(Drift):
    """As Meta-World, it seeds its generators once and for all."""

    def __init__(self):
        super().__init__()
        self.np_random = np.random.default_rng(0)
        self.goals = {"noise": np.random.RandomState(0), "box": spaces.Box(-1, 1, (2,), seed=0)}

    def reset(self, *, seed=None, options=None):
        self.place = self.start(None) + self.goals["noise"].rand(2) + self.goals["box"].sample()
        return self.seen(), {}


class EntropyWithoutASeed(Drift):
    """As gym-aloha."""

    def start(self, seed):
        return np.random.RandomState(seed).uniform(-1, 1, 2)


class GlobalDraws(Drift):
    def start(self, seed):
        return np.random.randn(2) + random.random()


class PositionControl(Drift):
    """As PushT, whose action is a place, far from 0."""

    def __init__(self):
        super().__init__()
        self.action_space = spaces.Box(100, 500, (2,), np.float32)

    def step(self, action):
        return super().step(action / 100 - self.place)


class OddKeys(Drift):
    def __init__(self):
        super().__init__()
        parts = [(7, self.observation_space), ("a/b", spaces.Box(0, 1, (3, 3, 2), bool))]
        self.observation_space = spaces.Dict(parts)

    def seen(self):
        return {7: self.place, "a/b": np.full((3, 3, 2), self.place[0] > 0)}

    def step(self, action):
        *step, _ = super().step(action)
        info = {3: (self.place, "text"), "ragged": [0] * int(abs(self.place[0]) * 5), "none": None}
        return *step, info


class HoldsDmControl(gymnasium.Env):
    """As gym-aloha, a Gymnasium environment around one of dm_control's."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def __init__(self):
        import own_tasks

        self.simulator = own_tasks.zoo()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.hstack(list(self.simulator.reset().observation.values())), {}

    def step(self, action):
        step = self.simulator.step(action)
        return np.hstack(list(step.observation.values())), step.reward, False, step.last(), {}


class Walk(dm_env.Environment):
    """A dm_env that seeds itself in its constructor."""

    def __init__(self):
        self.random = np.random.RandomState(1)

    def reset(self):
        return dm_env.restart(self.random.rand(1))

    def step(self, action):
        seen = self.random.rand(1)
        ending = dm_env.termination if seen[0] > 0.8 else dm_env.transition
        return ending(float(3 * seen[0] * action[0]), seen)

    def observation_spec(self):
        return dm_env.specs.Array((1,), float)

    def action_spec(self):
        return dm_env.specs.BoundedArray((1,), np.float32, -1, 1)


class Jitter(envpair.Layer):
    """It draws from a global stream as it is built and as it observes, and halves the rewards."""

    def __init__(self, source):
        super().__init__(source)
        np.random.rand()

    def advance(self, action):
        step_type, reward, discount = self.source.advance(action)
        return step_type, reward / 2, discount

    def observe(self, channel):
        value = self.source.observe(channel)
        return value + 0.01 * np.random.rand() if isinstance(value, np.ndarray) else value


# Each of these breaks a promise.


class Entropy(Drift):
    def start(self, seed):
        return np.frombuffer(os.urandom(2), np.uint8) / 255


class FixedSequence(Drift):
    episodes = 0

    def start(self, seed):
        self.episodes += 1
        return np.sin([self.episodes, 2.0 * self.episodes])


class SharesItsState(Drift):
    shared = np.zeros(2)

    def start(self, seed):
        self.shared[:] = super().start(seed)
        return self.shared


class Tires(Drift):
    episodes = 0

    def start(self, seed):
        self.episodes += 1
        return super().start(seed) + self.episodes


class DrawsAsItRenders(Drift):
    def render(self):
        self.np_random.uniform()
        return super().render()


class ForgetsItsGenerator(Drift):
    def __init__(self):
        super().__init__()
        self.noise = np.random.default_rng()

    def start(self, seed):
        return self.noise.uniform(size=2)

    def get_state(self):
        return self.place

    def set_state(self, state):
        self.place = state


def scaled_inside():
    return gymnasium.wrappers.TransformReward(Drift(), lambda reward: reward / 10)
