"""Other people's benchmarks, as docs/benchmarks.md loads them."""

import gymnasium


def robosuite_lift():
    import robosuite
    from robosuite.wrappers import GymWrapper

    return GymWrapper(
        robosuite.make("Lift", robots="Panda", has_offscreen_renderer=False, use_camera_obs=False)
    )


class Crafter(gymnasium.Env):
    """Crafter with Gymnasium's API. It draws each world's seed, where Crafter counts episodes."""

    metadata = {"render_modes": ["rgb_array"]}
    render_mode = "rgb_array"

    def __init__(self):
        import crafter

        self._make = crafter.Env
        self.game = self._make()
        self.observation_space = gymnasium.spaces.Box(0, 255, (64, 64, 3), "uint8")
        self.action_space = gymnasium.spaces.Discrete(self.game.action_space.n)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.game = self._make(seed=int(self.np_random.integers(2**31)))
        return self.game.reset(), {}

    def step(self, action):
        observation, reward, is_over, info = self.game.step(action)
        is_dead = info["discount"] == 0
        return observation, reward, is_dead, is_over and not is_dead, info

    def render(self):
        return self.game.render()


def own_version(name, keywords):
    return name() if callable(name) else gymnasium.make(name, **keywords)


def minatar():
    from minatar.gym import BaseEnv

    return BaseEnv("breakout", render_mode="rgb_array")
