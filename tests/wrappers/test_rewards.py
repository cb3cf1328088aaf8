"""Clipping, scaling, episode statistics and same-step resets, against Gymnasium's wrappers."""

import gymnasium
import numpy as np
import pytest
from checks import TESTS, assert_close, assert_same, random_actions
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from toys import Counter

import envpair

ZERO = np.zeros(1)


@pytest.mark.parametrize(("clip", "expected"), [("sign", [-1, -1, -1]), (1, [-0.4, -0.8, -1])])
def test_train_is_clipped_while_eval_the_statistics_and_datasets_stay_raw(
    load_pair, tmp_path, clip, expected
):
    pair = load_pair(
        Counter,
        api="gymnasium",
        env_kwargs={"length": 3},
        clip_rewards=clip,
        episode_statistics=True,
    )
    envpair.record(pair[0], "raw-v0", root=tmp_path)
    for env, rewards in zip(pair, (expected, [-0.4, -0.8, -1.2])):
        env.set_attr("gain", -0.4)
        env.reset()
        steps = [env.step(ZERO) for _ in range(3)]
        assert_close([step[1] for step in steps], rewards)
        assert_close([steps[-1][4]["episode"][key] for key in "rl"], [-2.4, 3])
    assert_close(envpair.load_dataset("raw-v0", tmp_path)[0].rewards, [-0.4, -0.8, -1.2])


def test_evals_own_field_clips_it(load_pair):
    _, env = load_pair(Counter, api="gymnasium", eval={"clip_rewards": 0.5})
    assert (env.reset(), env.step(ZERO))[1][1] == 0.5


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"])
def test_one_environments_rewards_are_those_of_normalize_reward(load, name):
    env = load(name, api="gymnasium", normalize_rewards=True, max_episode_steps=20, seed=0)
    stock = gymnasium.wrappers.NormalizeReward(gymnasium.make(name, max_episode_steps=20))
    env.reset(), stock.reset(seed=0), stock.action_space.seed(0)
    for _ in range(100):
        action = stock.action_space.sample()
        ours, theirs = env.step(action), stock.step(action)
        assert_close(ours[1], theirs[1])
        if any(theirs[2:4]):
            env.reset(), stock.reset()


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
@pytest.mark.parametrize("name", ["CartPole-v1", "Hopper-v5"])
def test_a_pool_equals_gymnasiums_with_its_wrappers(load, closing, name, mode):
    pool = load(
        name,
        api="gymnasium",
        num_envs=3,
        max_episode_steps=18,
        autoreset_mode=mode,
        normalize_rewards=True,
    )
    makers = [lambda: gymnasium.make(name, max_episode_steps=18)] * 3
    stock = closing(SyncVectorEnv(makers, autoreset_mode=AutoresetMode[mode.upper()]))
    assert pool.metadata["autoreset_mode"] == stock.metadata["autoreset_mode"]
    stock = gymnasium.wrappers.vector.NormalizeReward(stock)
    if not hasattr(stock, "_prev_dones"):
        pytest.skip("This Gymnasium carries a return over from one episode into the next.")
    pool.reset(), stock.reset(seed=list(pool.seeds)), stock.action_space.seed(0)
    finals = 0
    for _ in range(60):
        actions = stock.action_space.sample()
        if mode == "same_step":  # its wrapper takes the step after an end for a reset, in any mode
            stock.accumulated_reward[stock._prev_dones != 0] = 0
            stock._prev_dones[:] = 0
        (*ours, info), (*theirs, their_info) = pool.step(actions), stock.step(actions)
        assert_close(np.column_stack(ours), np.column_stack(theirs))
        assert info.keys() == their_info.keys()
        if "final_obs" in info:
            finals += 1
            assert_same(info["_final_obs"], their_info["_final_obs"])
            for row in np.flatnonzero(info["_final_obs"]):
                assert_close(info["final_obs"][row], their_info["final_obs"][row])
            for key, values in their_info["final_info"].items():
                assert_close(info["final_info"][key], values)
    assert bool(finals) == (mode == "same_step")


def test_a_pools_statistics_are_in_gymnasiums_form(load, closing):
    pool = load("CartPole-v1", api="gymnasium", num_envs=3, episode_statistics=True)
    stock = closing(gymnasium.make_vec("CartPole-v1", 3, "sync"))
    stock = gymnasium.wrappers.vector.RecordEpisodeStatistics(stock)
    pool.reset(), stock.reset(seed=list(pool.seeds))
    ended = 0
    for _ in range(30):
        ours, theirs = (env.step(np.ones(3, int))[4] for env in (pool, stock))
        assert ours.keys() == theirs.keys()
        if theirs:
            ended += 1
            assert_same(ours["_episode"], theirs["_episode"])
            assert_same(*([info["episode"][key] for key in "rl"] for info in (ours, theirs)))
    assert ended > 2


def test_same_step_is_only_for_gymnasium_pools(load):
    with pytest.raises(envpair.ConfigError, match="autoreset_mode"):
        load("CartPole-v1", api="dm_env", num_envs=2, autoreset_mode="same_step")


def test_the_reward_statistics_are_saved_with_the_observations_and_in_snapshots(load, tmp_path):
    fields = {"api": "gymnasium", "normalize_rewards": True, "normalize_observations": True}
    env, restored, loaded = (
        load("Pendulum-v1", episode_statistics=True, max_episode_steps=9, seed=0, **fields)
        for _ in range(3)
    )
    actions = random_actions((1,), 6)
    for action in actions:
        env.step(action)
    restored.set_state(env.get_state())
    env.normalizer.save(tmp_path / "statistics.npz")
    loaded.normalizer.load(tmp_path / "statistics.npz")
    assert loaded.normalizer.reward_var == env.normalizer.reward_var != 1
    for action in actions[:4]:
        ours, theirs = restored.step(action), env.step(action)
        assert_same(ours[:4], theirs[:4])
    assert ours[4]["episode"]["r"] == theirs[4]["episode"]["r"]


def test_the_stored_statistics_of_format_2_open(load):
    """They are of five steps that paid 1 to 5."""
    env = load(Counter, api="gymnasium", normalize_rewards=True, normalize_observations=True)
    env.normalizer.load(TESTS / "samples/normalizer-2.npz")
    stock = gymnasium.wrappers.NormalizeReward(Counter())
    stock.reset()
    for _ in range(5):
        stock.step(ZERO.copy())
    assert_close([env.normalizer.reward_var, env.normalizer.mean[0]], [stock.return_rms.var, 2.5])
