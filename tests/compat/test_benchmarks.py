"""Other people's benchmarks, against the packages' own numbers."""

import importlib.util
import pickle

import av
import benchmarks
import numpy as np
import pytest

import envpair
from envpair.protocol import nests

REACH = {"env_name": "reach-v3", "seed": 0}
MUJOCO = {  # by package: the name, and its keywords
    "metaworld": ("metaworld:Meta-World/MT1", REACH),
    "gymnasium_robotics": ("gymnasium_robotics:FetchPush-v4", {}),
    "ogbench": ("ogbench:cube-single-v0", {}),
    "robosuite": (benchmarks.robosuite_lift, {}),
    "myosuite": ("myosuite:myoElbowPose1D6MRandom-v0", {}),
}
OTHERS = {
    "minigrid": ("minigrid:MiniGrid-DoorKey-5x5-v0", {}),
    "Box2D": ("LunarLander-v3", {}),
    "highway_env": ("highway_env:highway-fast-v0", {}),
    "crafter": (benchmarks.crafter, {}),
}


def each(table):
    present = {package: row for package, row in table.items() if importlib.util.find_spec(package)}
    return pytest.mark.parametrize(("name", "keywords"), present.values(), ids=present)


def needs(package):
    return pytest.mark.skipif(
        not importlib.util.find_spec(package), reason="it is in another environment"
    )


def numbers(space, observation):
    leaves = [
        nests.at(observation, path) for path, leaf in nests.leaves(space) if nests.is_array(leaf)
    ]
    return np.concatenate(leaves, axis=None, dtype=float)


@each(MUJOCO | OTHERS)
def test_the_numbers_are_the_packages_own(load, name, keywords):
    from envpair.wrappers.global_streams import Streams

    env = load(name, api="gymnasium", env_kwargs=keywords, seed=3)
    with Streams(3):
        stock = benchmarks.own_version(name, keywords)
    with Streams(3):  # the global streams, as envpair seeds them
        if hasattr(stock.unwrapped, "rng"):  # robosuite's, which its reset leaves alone
            stock.unwrapped.rng.bit_generator.state = np.random.PCG64(3).state
        theirs = [stock.reset(seed=3)]
        actions = [env.action_space.sample() for _ in range(5)]
        theirs += [stock.step(action.copy()) for action in actions]
    for ours, expected in zip([env.reset(), *map(env.step, actions)], theirs):
        space = env.observation_space
        np.testing.assert_allclose(numbers(space, ours[0]), numbers(space, expected[0]), 1e-6, 1e-6)
        assert ours[1:-1] == pytest.approx(expected[1:-1])
        if any(expected[2:4]):
            break


@each(MUJOCO | OTHERS)
def test_a_pool_gives_pixels_a_video_and_a_dataset(load_pair, tmp_path, name, keywords):
    fields = {
        "observations": ["state", "pixels"],
        "image_size": 32,
        "render_size": 48,
        "max_episode_steps": 3,
    }
    train, evaluation = load_pair(
        name,
        api="gymnasium",
        env_kwargs=keywords,
        num_envs=2,
        backend="process",
        eval={"num_envs": None},
        **fields,
    )
    envpair.record(train, "a-v0", root=tmp_path)
    assert train.reset()[0]["pixels"].std() > 3
    for _ in range(3):
        train.step(train.action_space.sample())
    assert len(envpair.load_dataset("a-v0", tmp_path)) >= 2
    result = envpair.evaluate(
        lambda _: evaluation.action_space.sample(), evaluation, 1, video=tmp_path / "a.mp4"
    )
    with av.open(str(result.video)) as container:
        assert len(list(container.decode(video=0))) == result.lengths[0] + 1


@each(MUJOCO)
def test_on_mujoco_there_are_fast_frames_depth_variations_and_snapshots(load, name, keywords):
    fields = {
        "api": "gymnasium",
        "env_kwargs": keywords,
        "observations": ["state", "pixels", "depth"],
        "seed": 0,
    }
    fields |= {
        "randomize": {"body_mass": [0.9, 1.1]},
        "distraction": {"color": True, "camera": True},
    }
    exact, fast = (load(name, render_quality=quality, **fields) for quality in ("exact", "fast"))
    frames = [env.reset()[0]["pixels"].astype(int) for env in (exact, fast)]
    assert np.abs(frames[0] - frames[1]).mean() < 4 and frames[0].std() > 3
    actions = [fast.action_space.sample() for _ in range(6)]
    list(map(fast.step, actions[:3]))
    state = pickle.loads(pickle.dumps(fast.get_state()))
    first = [numbers(fast.observation_space, fast.step(action)[0]) for action in actions]
    fast.reset(), fast.set_state(state)
    np.testing.assert_array_equal(
        [numbers(fast.observation_space, fast.step(a)[0]) for a in actions], first
    )


@needs("ogbench")
def test_the_seed_decides_ogbenchs_mazes(load):
    first, again, other = (
        load("ogbench:pointmaze-medium-v0", api="gymnasium", seed=s).reset()[0] for s in (0, 0, 1)
    )
    assert (first == again).all() and (first != other).any()


@needs("metaworld")
def test_mt10_is_one_pool(load_pair):
    from metaworld.env_dict import MT10_V3

    tasks = [{"env_kwargs": {"env_name": name, "seed": 0}} for name in MT10_V3]
    _, evaluation = load_pair(
        MUJOCO["metaworld"][0], api="gymnasium", tasks=tasks, max_episode_steps=5, backend="serial"
    )
    result = envpair.evaluate(lambda _: np.zeros((10, 4)), evaluation)
    assert list(result.by_task) == list(range(10)) and result.success_rate == 0
    assert len(set(result.returns)) > 5
