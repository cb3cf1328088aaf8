"""Small Gymnasium environments with known behaviour. Pool workers import this module too."""

import os
import signal
import sys
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Counter(gymnasium.Env):
    """Observes (steps taken, a draw made at the reset), in a buffer that it reuses."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = spaces.Box(-2, 4, (1,), np.float32)

    def __init__(self, length=5, terminates=True):
        self.length, self.terminates = length, terminates
        self.gain, self.fault, self.delay = 1.0, None, 0.0
        self.actions = []
        self.buffer = np.zeros(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.buffer[:] = 0, self.np_random.uniform()
        return self.buffer, {"options": options}

    def step(self, action):
        if self.delay:
            time.sleep(self.delay)
        if self.fault:
            fault, self.fault = self.fault, None
            getattr(self, fault)()
        self.actions.append(action.copy())
        action *= 0.5  # as careless environments do
        self.buffer[0] += 1
        over = self.buffer[0] >= self.length
        info = {"buffer": self.buffer}
        return (
            self.buffer,
            self.gain * self.buffer[0],
            over and self.terminates,
            over and not self.terminates,
            info,
        )

    def add(self, a, b=0):
        return self.gain + a + b

    def pid(self):
        return os.getpid()

    def imported(self, module):
        return module in sys.modules

    def nap(self, seconds):
        time.sleep(seconds)
        return seconds

    def fail(self):
        raise Picky(7, "broke")

    def die(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def hang(self):
        time.sleep(600)


class Fixed(gymnasium.Env):
    """Gives what it was told to, whatever its spaces say."""

    metadata, render_mode = {"render_modes": ["rgb_array"]}, "rgb_array"

    def __init__(self, space=None, value=0, action_space=None, picture=None, reward=0.0):
        self.observation_space = space or spaces.Discrete(2)
        self.action_space = action_space or spaces.Discrete(2)
        self.value, self.picture, self.reward, self.info = value, picture, reward, {}

    def reset(self, *, seed=None, options=None):
        return self.value, self.info

    def step(self, action):
        self.action = action
        return self.value, self.reward, False, False, self.info

    def render(self):
        return self.picture


class Picky(Exception):
    """Plain pickle cannot rebuild it."""

    def __init__(self, code, what):
        super().__init__(f"{what} with code {code}")


class Sampler(gymnasium.Env):
    """Observes samples of any space, and takes actions of any space."""

    def __init__(self, observation_space, action_space=None):
        self.observation_space = observation_space
        self.action_space = action_space or spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.steps = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.steps += 1
        return self.observation_space.sample(), 1.0, self.steps == 4, False, {}


def nested_space():
    return spaces.Dict(
        {
            "z/slash": spaces.Box(-1, 1, (2, 2)),
            "choice": spaces.Discrete(3, start=-1),
            "small": spaces.Box(0, 255, (3,), np.uint8),
            "pair": spaces.Tuple((spaces.MultiBinary(3), spaces.MultiDiscrete([2, 5]))),
            "inner": spaces.Dict({"scalar": spaces.Box(0, 1, ())}),
        }
    )


gymnasium.register("Counter-v0", Counter)
