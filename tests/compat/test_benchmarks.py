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
    "crafter": (benchmarks.Crafter, {}),
}
FOR_THE_PROMISES = {
    "gym_aloha": ("gym_aloha:gym_aloha/AlohaTransferCube-v0", {"obs_type": "pixels_agent_pos"}),
    "gym_pusht": ("gym_pusht:gym_pusht/PushT-v0", {}),
    "minatar": (benchmarks.minatar, {}),
    "popgym": ("popgym:popgym-RepeatPreviousEasy-v0", {}),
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
    stock = Streams(3).run(benchmarks.own_version, name, keywords)
    actions = [env.action_space.sample() for _ in range(5)]
    if hasattr(stock.unwrapped, "rng"):  # robosuite's, which its reset leaves alone
        stock.unwrapped.rng.bit_generator.state = np.random.PCG64(3).state
    if "Meta-World" in str(name):  # which ignores a reset's seed
        stock.unwrapped.seed(3)
    theirs = Streams(3).run(  # the global streams, as envpair seeds them
        lambda: [stock.reset(seed=3), *(stock.step(action.copy()) for action in actions)]
    )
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


@each(MUJOCO | OTHERS | FOR_THE_PROMISES)
def test_the_promises_hold(name, keywords):
    def check():
        return envpair.testing.check_promises(name, env_kwargs=keywords, seed=0, steps=4)

    if name is benchmarks.minatar:  # its sticky action outlasts a reset, and it draws in floats
        with pytest.raises(AssertionError, match=r"^evaluation +fails.*\nlooks +fails.*uint8.*$"):
            check()
    else:
        print(*check(), sep="\n")


@needs("gym_aloha")
def test_a_held_dm_control_environment_has_cameras_looks_and_snapshots(load):
    name, keywords = FOR_THE_PROMISES["gym_aloha"]
    fields = {"api": "gymnasium", "env_kwargs": keywords, "observations": ["pixels"], "seed": 0}
    variants = {"camera": "top"}, {"camera": "angle"}, {"camera": "top", "randomize": {"colors": 1}}
    envs = [load(name, **fields, **variant) for variant in variants]
    assert len({env.reset()[0].tobytes() for env in envs}) == 3
    assert envs[0].get_state()


@needs("shimmy")
def test_an_old_gym_environment_loads_through_shimmy_as_its_refusal_says(load):
    import gym
    from shimmy import GymV21CompatibilityV0

    class Old(gym.Env):
        observation_space = action_space = gym.spaces.Discrete(9)

        def seed(self, seed):
            self.start = seed

        def reset(self):
            return self.start

        def step(self, action):
            return action, 1.0, True, {}

    with pytest.raises(envpair.ConfigError, match="GymV21CompatibilityV0"):
        load(Old, api="gymnasium")
    env = load(lambda: GymV21CompatibilityV0(env=Old()), api="gymnasium", seed=3)
    assert env.reset()[0] == 3 and env.step(5)[:3] == (5, 1.0, True)


@needs("gym_pusht")
def test_pusht_plays_at_its_declared_rate(load):
    assert load(FOR_THE_PROMISES["gym_pusht"][0], api="gymnasium").metadata["render_fps"] == 10


@needs("metaworld")
def test_the_suites_have_meta_worlds_own_tasks(load, load_pair):
    from metaworld import env_dict

    def names(tasks):
        return sorted(dict(task)["env_kwargs"]["env_name"] for task in tasks)

    for suite, theirs in (("mt10", env_dict.MT10_V3), ("mt50", env_dict.MT50_V3)):
        assert names(map(vars, envpair.suite(suite))) == sorted(theirs)
    for suite, theirs in (("ml10", env_dict.ML10_V3), ("ml45", env_dict.ML45_V3)):
        (config,) = envpair.suite(suite)
        assert names(config.tasks) == sorted(theirs["train"])
        assert names(config.eval["tasks"]) == sorted(theirs["test"])
    train, evaluation = load_pair(envpair.suite("ml10")[0], api="gymnasium")
    seen = evaluation.reset()[0]
    assert (train.num_envs, len(seen)) == (10, 5) and not seen[:, -3:].any()  # the goal is hidden
    with pytest.raises(envpair.ConfigError, match="mt10"):
        load("metaworld:Meta-World/MT10", api="gymnasium")


@needs("metaworld")
def test_the_scripted_experts_succeed_as_in_meta_worlds_own_evaluation(load_pair):
    import gymnasium
    from metaworld.evaluation import evaluation as their_evaluation
    from metaworld.policies import ENV_POLICY_MAP

    tasks = [{"env_kwargs": config.env_kwargs} for config in envpair.suite("mt10")]
    names = [task["env_kwargs"]["env_name"] for task in tasks]
    experts = [ENV_POLICY_MAP[name]() for name in names]

    class Agent:
        def eval_action(self, seen):
            rows = zip(experts, np.array(seen, float))
            return np.array([expert.get_action(row) for expert, row in rows]).clip(-1, 1)

        def reset(self, ended):
            pass

    _, pool = load_pair(MUJOCO["metaworld"][0], api="gymnasium", tasks=tasks, seed=0)
    ours = envpair.evaluate(Agent().eval_action, pool, 200).by_task
    stock = gymnasium.make_vec("Meta-World/MT10", vector_strategy="sync", seed=0)
    theirs = their_evaluation(Agent(), stock, num_episodes=20)[2]
    rates = [(ours[task].success_rate, theirs[name]) for task, name in enumerate(names)]
    print(rates)
    assert all(abs(mine - other) <= 0.2 for mine, other in rates)  # the two draw other goals
    assert abs(np.subtract(*np.mean(rates, axis=0))) <= 0.04
