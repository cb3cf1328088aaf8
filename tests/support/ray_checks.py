"""What test_ray.py runs in a process of its own. Each check takes `load` on the Ray back end."""

import contextlib
import json
import os
import traceback
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pool_contract
import toys
from checks import assert_same
from gymnasium import spaces

import envpair


def rllibs_default_reader_gets_the_recorded_values(load):
    import ray.data
    from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
    from ray.rllib.offline.offline_prelearner import OfflinePreLearner

    image, vector = spaces.Box(0, 255, (8, 8, 3), np.uint8), spaces.Box(-1, 1, (2,))
    cases = [
        (vector, vector, None),
        (image, spaces.Discrete(3), []),
        (spaces.Dict(image=image, state=vector), vector, None),
        (spaces.Dict(goal=vector, state=vector), vector, []),
    ]
    for number, (observed, actions, compress) in enumerate(cases):
        env = envpair.load(
            toys.Sampler,
            api="gymnasium",
            env_kwargs={"observation_space": observed, "action_space": actions},
        )
        with envpair.record(env, f"set{number}-v0", "rllib", ".", compress_columns=compress):
            env.reset()
            for _ in range(4):
                env.step(env.action_space.sample())
        dataset = envpair.load_dataset(f"set{number}-v0", ".")
        batch = ray.data.read_parquet(str(dataset.path.absolute())).take_batch(4)
        reader = SimpleNamespace(config=AlgorithmConfig())  # a whole one would need PyTorch
        episodes = OfflinePreLearner._map_to_episodes(reader, batch)["episodes"]
        assert len(episodes) == 4
        ours = dataset[0]
        for step, episode in enumerate(episodes):
            expected = ours.observations
            is_dict = isinstance(expected, dict)
            expected = (
                {key: own[step] for key, own in expected.items()} if is_dict else expected[step]
            )
            assert_same(episode.get_observations(0), expected)
            assert_same(episode.get_actions(0), ours.actions[step])


def gins_bindings_reach_the_actors(load):
    import gin

    Path("moon.py").write_text(
        "import gin, gymnasium\n"
        "@gin.configurable\n"
        "def make(g=10.0):\n"
        "    return gymnasium.make('Pendulum-v1', g=g)\n"
    )
    gin.parse_config("import moon\nmoon.make.g = 1.62")
    try:
        assert load("moon:make", api="gymnasium", num_envs=2).get_attr("g") == (1.62, 1.62)
    finally:
        gin.clear_config()


CHECKS = [
    *pool_contract.EVERYWHERE,
    *pool_contract.WITH_WORKERS,
    rllibs_default_reader_gets_the_recorded_values,
    gins_bindings_reach_the_actors,
]


def run_all(path):
    for name in ("RAY_OVERRIDE_RESOURCES", "TPU_DEVICE_PLUGIN_ADDR"):
        os.environ.pop(name, None)
    import ray

    ray.init(address="local", include_dashboard=False, num_gpus=0, resources={"TPU": 0})
    try:
        Path(path).write_text(json.dumps({check.__name__: outcome(check) for check in CHECKS}))
    finally:
        ray.shutdown()


def outcome(check):
    try:
        with contextlib.ExitStack() as pools:
            check(lambda *a, **k: pools.enter_context(envpair.load(*a, backend="ray", **k)))
    except BaseException:  # pytest's own failures are no Exception
        return traceback.format_exc()
    return "passed"
