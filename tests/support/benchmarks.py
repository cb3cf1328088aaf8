"""Other people's benchmarks, as docs/benchmarks.md loads them."""

import gymnasium


def robosuite_lift():
    import robosuite
    from robosuite.wrappers import GymWrapper

    return GymWrapper(
        robosuite.make("Lift", robots="Panda", has_offscreen_renderer=False, use_camera_obs=False)
    )


def crafter():
    import crafter
    from shimmy import GymV21CompatibilityV0

    env = crafter.Env(seed=0)
    env.seed = lambda seed: vars(env).update(_seed=seed, _episode=0)
    env.render = lambda mode=None, size=None, draw=env.render: draw(
        size if mode in (None, "rgb_array") else mode
    )
    return GymV21CompatibilityV0(env=env, render_mode="rgb_array")


def own_version(name, keywords):
    return name() if callable(name) else gymnasium.make(name, **keywords)


def minatar():
    from minatar.gym import BaseEnv

    return BaseEnv("breakout", render_mode="rgb_array")
