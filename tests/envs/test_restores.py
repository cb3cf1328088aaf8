"""What a restore, an evaluation or a recording must keep, beside the simulator's own state."""

import pickle

import awkward
import numpy as np
import pytest
import toys
from checks import assert_same
from gymnasium import spaces

import envpair
from envpair.wrappers.global_streams import Streams

SMALL = {"render_quality": "fast", "image_size": 40, "seed": 0}  # large enough to be kept in place


def idle(_):
    return np.zeros(1, np.float32)


def test_a_restore_brings_back_a_seed_that_was_waiting_and_drops_a_later_one(load):
    env, expected = (load("Pendulum-v1", seed=0) for _ in range(2))
    env.reset()
    without = env.get_state()
    env.seed(5)
    waiting = env.get_state()
    env.set_state(without)
    expected.reset()
    assert_same(env.reset().observation, expected.reset().observation)
    env.set_state(waiting)
    assert_same(env.reset().observation, expected.reset(seed=5).observation)


def test_a_restore_brings_back_the_current_time_step(load):
    env = load("pixels-dm-cartpole-swingup", **SMALL)
    before_any = env.get_state()
    env.reset()
    saved = env.step([1.0])
    state = env.get_state()
    for _ in range(20):
        env.step([1.0])
    env.set_state(state)
    assert_same(env.current_time_step(), saved)
    env.step([1.0])
    env.set_state(before_any)
    with pytest.raises(ValueError):
        env.current_time_step()


def test_a_reset_of_one_copy_leaves_the_others_current_frames(load):
    pool = load("pixels-dm-cartpole-swingup", num_envs=3, **SMALL)
    expected = pool.reset().observation
    expected[1:] = pool.reset_envs([1, 2]).observation
    assert_same(pool.current_time_step().observation, expected)


def test_copies_that_are_restored_in_another_order_get_their_own_stacks(load):
    pool = load("Pendulum-v1", api="gymnasium", num_envs=2, frame_stack=3, seed=0)
    pool.reset()
    state = pool.get_state()
    expected = pool.step(np.zeros((2, 1)))[0]
    pool.set_state(state, env_ids=[1, 0])
    assert_same(pool.step(np.zeros((2, 1)))[0], expected[::-1])


def test_a_snapshot_can_be_pickled_though_its_config_holds_a_lambda(load):
    env = load("Hopper-v5", api="gymnasium", wrappers=[lambda inner: inner], seed=0)
    env.reset()
    state = pickle.loads(pickle.dumps(env.get_state()))
    expected = env.step([1.0] * 3)[0]
    env.set_state(state)
    assert_same(env.step([1.0] * 3)[0], expected)


def test_an_evaluation_ends_the_episode_and_leaves_the_noise_as_it_was(load):
    fields = {"api": "dm_env", "seed": 0, "max_episode_steps": 3, "observation_noise": 0.1}
    env, expected = (load("Pendulum-v1", **fields) for _ in range(2))
    env.reset()
    expected.reset()
    envpair.evaluate(idle, env, episodes=2)
    assert_same(env.step([0.0]).observation, expected.reset().observation)


def test_an_evaluation_that_fails_leaves_no_episode_under_way(load):
    env = load("Pendulum-v1", api="dm_env")
    with pytest.raises(ZeroDivisionError):
        envpair.evaluate(lambda _: 1 / 0, env)
    assert env.step([0.0]).first()


def test_only_an_eval_environment_films_an_evaluation(load, tmp_path):
    with pytest.raises(ValueError, match="Only an eval environment"):
        envpair.evaluate(idle, load("Pendulum-v1", api="gymnasium"), video=tmp_path / "a.mp4")


def test_with_no_autoreset_a_step_is_refused_only_after_an_ending(load):
    fields = {"num_envs": 2, "autoreset_mode": "disabled", "max_episode_steps": 2}
    pool = load("Pendulum-v1", api="gymnasium", **fields)
    pool.reset()
    for _ in range(2):
        pool.step(np.zeros((2, 1)))
    with pytest.raises(RuntimeError):
        pool.step(np.zeros((2, 1)))
    pool.reset_envs([0])
    pool.send(np.zeros((1, 1)), env_ids=[0])
    assert pool.recv()[0].tolist() == [0]


def test_an_unseeded_generator_in_a_later_reset_follows_the_seed(load):
    first, again = (load(awkward.EntropyWithoutASeed, api="gymnasium", seed=0) for _ in range(2))
    assert_same(*([env.reset()[0] for _ in range(3)] for env in (first, again)))


def test_an_environment_inside_another_has_streams_of_its_own():
    outer = Streams(0)
    inner = Streams(1)
    drawn = outer.run(lambda: [inner.run(np.random.rand), outer.run(np.random.rand)])
    assert drawn == [Streams(1).run(np.random.rand), Streams(0).run(np.random.rand)]


def test_the_seed_still_decides_after_a_user_has_set_numpys_generator(load):
    env = load(awkward.GlobalDraws, api="gymnasium")
    expected = env.reset(seed=0)[0]
    before = np.random.get_bit_generator()
    np.random.set_bit_generator(np.random.PCG64(1))
    try:
        assert_same(env.reset(seed=0)[0], expected)
    finally:
        np.random.set_bit_generator(before)


def test_a_restored_game_keeps_its_sums_across_a_lost_life(load):
    config = envpair.preset("sb3", "Breakout", seed=0, episode_statistics=True)
    env, restored = (load(config, api="gymnasium") for _ in range(2))
    env.reset()
    while not env.step(1)[2]:  # up to the first lost life
        pass
    restored.set_state(env.get_state())
    lengths = []
    for side in (env, restored):
        info = {}
        while "episode" not in info:
            info = side.step(1)[4]
        lengths.append(info["episode"]["l"])
    assert lengths[0] == lengths[1]


def test_a_stack_by_name_takes_a_dicts_key_before_the_channels_name(load):
    space = spaces.Dict(state=spaces.Box(0, 1, (2,)), goal=spaces.Box(0, 1, (2,)))
    env = load(lambda: toys.Sampler(space), api="gymnasium", frame_stack={"state": 3})
    assert {key: len(part) for key, part in env.reset()[0].items()} == {"goal": 2, "state": 6}
