import gzip
import pickle

import gymnasium
import numpy as np
import pytest
from checks import TESTS, assert_same
from toys import Counter

import envpair
from envpair import wrappers

CASES = [
    ("dm-cheetah-run", {"num_envs": 3}),
    ("dm-reacher-easy", {"num_envs": 2, "normalize_observations": True}),
    ("dm-hopper-hop", {}),
    ("dm-point_mass-hard", {}),
    ("dm-lqr-lqr_2_1", {}),
    ("pixels-dm-quadruped-escape", {"observations": ["state", "pixels"]}),
    ("pixels-dm-finger-turn_easy", {"distraction": {"difficulty": "hard", "dynamic": True}}),
    ("dm-manipulation-lift_brick_features", {}),
    ("Ant-v4", {}),
    ("Humanoid-v5", {"num_envs": 2, "backend": "process"}),
    ("pixels-Reacher-v5", {}),
    ("CartPole-v1", {}),
    ("pixels-Pendulum-v1", {}),
    ("Acrobot-v1", {}),
    ("FrozenLake-v1", {}),
    ("SawyerShelfMT-v0", {}),
    ("HalfCheetahVel-v0", {}),
]
SMALL = {
    "api": "gymnasium",
    "max_episode_steps": 11,
    "action_repeat": 2,
    "frame_stack": 2,
    "image_size": 24,
    "render_quality": "fast",
}


@pytest.mark.usefixtures("small_sky")
@pytest.mark.parametrize(("name", "fields"), CASES, ids=[name for name, _ in CASES])
def test_a_pickled_state_continues_bit_for_bit_on_another_environment(load, name, fields):
    env, other = (load(name, seed=seed, **SMALL, **fields) for seed in (1, 2))
    env.action_space.seed(0)
    actions = (
        [env.action_space.sample() / 1 for _ in range(18)]
        if "lqr" not in name
        else np.ones((18, 1))
    )
    env.reset()
    for action in actions[:3]:
        env.step(action)
    state = pickle.dumps(env.get_state())
    expected = list(map(env.step, actions[3:]))
    for target in (other, env):
        target.set_state(pickle.loads(state))
        assert_same(list(map(target.step, actions[3:])), expected)
    assert other.seeds == env.seeds


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["serial", "process"])
def test_a_state_moves_between_back_ends(load, backend):
    fields = {"num_envs": 2, "max_episode_steps": 4, "observations": ["pixels"], "image_size": 16}
    env, other = (
        load("dm-walker-walk", seed=0, **fields),
        load("dm-walker-walk", backend=backend, num_workers=1, **fields),
    )
    actions = np.ones((2, 6))
    for source, target in ((env, other), (other, env)):
        source.reset(), source.step(actions)
        target.set_state(source.get_state())
        assert_same(target.current_time_step(), source.current_time_step())
        assert_same(
            *([side.step(actions).observation for _ in range(6)] for side in (target, source))
        )


@pytest.mark.parametrize("name", ["CartPole-v1", "dm-cartpole-balance"])
def test_a_state_from_before_the_first_reset_carries_the_seed(load, name):
    env, other = load(name, seed=1), load(name, seed=2)
    other.set_state(env.get_state())
    assert_same(other.reset(), env.reset())


def test_a_state_passes_through_the_wrapper_classes(load):
    env, other = (
        wrappers.FrameStack(wrappers.TimeLimit(load("Pendulum-v1", seed=seed), 3), 2)
        for seed in (1, 2)
    )
    env.reset(), env.step([1.0])
    other.set_state(pickle.loads(pickle.dumps(env.get_state())))
    assert_same(*([side.step([1.0]) for _ in range(5)] for side in (other, env)))


def test_a_state_of_another_config_is_refused_with_the_field(load):
    with pytest.raises(ValueError, match="action_repeat: 2, not 1"):
        load("CartPole-v1").set_state(load("CartPole-v1", action_repeat=2).get_state())


@pytest.mark.parametrize(
    "factory", [Counter, lambda: gymnasium.wrappers.NormalizeReward(gymnasium.make("CartPole-v1"))]
)
def test_a_source_that_cannot_be_snapshotted_says_so(load, factory):
    with pytest.raises(NotImplementedError, match="cannot be snapshotted"):
        load(factory).get_state()


def test_the_stored_sample_of_format_1_continues_its_episode(load):
    env, fresh = (
        load("dm-pendulum-swingup", api="dm_env", seed=seed, frame_stack=2) for seed in (9, 0)
    )
    env.set_state(
        pickle.loads(gzip.decompress((TESTS / "samples" / "snapshot-1.pickle.gz").read_bytes()))
    )
    fresh.reset(), fresh.step([1.0])
    np.testing.assert_allclose(
        env.step([1.0]).observation, fresh.step([1.0]).observation, rtol=1e-6
    )


@pytest.mark.parametrize("file", ["snapshot-1-varied", "snapshot-2"])
def test_a_stored_snapshot_with_variations_goes_on_as_it_did(load, file):
    stored = pickle.loads(gzip.decompress((TESTS / f"samples/{file}.pickle.gz").read_bytes()))
    env = load(stored["fields"], api="gymnasium")
    env.set_state(stored["state"])
    for expected in stored["next"]:
        seen = env.step([1.0])[0]
        np.testing.assert_allclose(seen["state"], expected["state"], atol=1e-5)
        assert np.abs(seen["pixels"].astype(int) - expected["pixels"]).mean() < 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_every_id_of_gymnasium_is_restored_exactly_or_refused(load):
    from envpair.envs import ids

    restored = 0
    for name in (name for name in ids.names(gymnasium) if name in gymnasium.registry):
        try:
            env = load(name, api="gymnasium", seed=0, backend="serial")
            env.reset(), env.step(env.action_space.sample())
            state = env.get_state()
        except (
            envpair.ConfigError,
            NotImplementedError,
            ImportError,
        ):  # such as Box2D's, if absent
            continue
        actions = [env.action_space.sample() for _ in range(12)]
        first = [env.step(action)[:4] for action in actions]
        env.set_state(state)
        assert_same([env.step(action)[:4] for action in actions], first)
        restored += 1
    assert restored >= 30


def test_a_closure_with_a_counter_is_refused_and_so_is_a_call_from_inside_a_step(load):
    env, calls = load("dm-cartpole-balance", api="dm_env"), []
    env.reset()
    env.task.get_reward = lambda _: calls.append(1) or len(calls)
    with pytest.raises(NotImplementedError, match="get_reward"):
        env.get_state()
    env.task.get_reward = lambda _: env.get_state()
    with pytest.raises(RuntimeError, match="signal"):
        env.step([0.0])


@pytest.mark.parametrize("is_seeded_before", [True, False])
def test_a_restore_brings_back_just_the_seeds_that_were_waiting(load, is_seeded_before):
    env, twin = (load("CartPole-v1", seed=0) for _ in range(2))
    if is_seeded_before:
        env.seed(5), twin.seed(5)
    state = env.get_state()
    env.seed(9), env.set_state(state)
    assert env.reset().observation.tolist() == twin.reset().observation.tolist()
