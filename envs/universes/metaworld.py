"""The tasks of Meta-World's ML benchmarks, for which it registers only vector environments."""

from typing import Any

import gymnasium


def hidden_goal(env_name: str, seed: int = 0) -> gymnasium.Env:
    """Returns a task whose goal is not observed.

    Each episode draws one of the 50 that `seed` chooses.
    """
    import metaworld
    from metaworld.wrappers import RandomTaskSelectWrapper

    benchmark = metaworld.ML1(env_name, seed=seed)
    env = benchmark.train_classes[env_name](render_mode="rgb_array")
    limited: gymnasium.Env[Any, Any] = gymnasium.wrappers.TimeLimit(env, env.max_path_length)
    return RandomTaskSelectWrapper(limited, benchmark.train_tasks)
