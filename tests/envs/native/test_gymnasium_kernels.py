"""Each of Gymnasium's kernels against Gymnasium itself."""

import pickle

import gymnasium
import numpy as np
import pytest
from checks import assert_close, assert_same

import envpair
from envpair.envs import native
from envpair.envs.apis import core_of
from envpair.envs.universes.sources.gymnasium import GymnasiumSource

HEALTH = {"healthy_reward": 2.5, "terminate_when_unhealthy": False}
WEIGHTS = {"forward_reward_weight": 2.0, "ctrl_cost_weight": 0.3, "reset_noise_scale": 0.05}
PLACED = {"exclude_current_positions_from_observation": False}
KEYWORDS = [
    ("HalfCheetah-v5", WEIGHTS | PLACED | {"frame_skip": 2}),
    ("Hopper-v5", WEIGHTS | HEALTH | PLACED | {"healthy_angle_range": (-0.05, 0.05)}),
    ("Hopper-v5", {"healthy_state_range": (-2, 2), "healthy_z_range": (1.2, 2)}),
    ("Hopper-v4", WEIGHTS | HEALTH),
    ("Walker2d-v5", WEIGHTS | PLACED | {"healthy_z_range": (1.2, 1.3)}),
    ("Ant-v5", WEIGHTS | HEALTH | PLACED | {"main_body": "aux_1", "contact_force_range": (-3, 2)}),
    ("Ant-v5", {"include_cfrc_ext_in_observation": False, "contact_cost_weight": 0.1}),
    ("Ant-v4", {"use_contact_forces": True, "healthy_z_range": (0.5, 0.8)}),
    ("Humanoid-v5", WEIGHTS | HEALTH | PLACED | {"include_cvel_in_observation": False}),
    ("Humanoid-v5", {"contact_cost_range": (0.01, 0.02), "include_cinert_in_observation": False}),
    ("HumanoidStandup-v5", {"uph_cost_weight": 2.0, "impact_cost_weight": 1e-4} | PLACED),
    ("Swimmer-v5", WEIGHTS | PLACED),
    ("Reacher-v5", {"reward_dist_weight": 2.0, "reward_control_weight": 0.5}),
    ("Pusher-v5", {"reward_near_weight": 2.0, "reward_dist_weight": 0.1}),
    ("InvertedDoublePendulum-v5", {"healthy_reward": 3.0}),
    ("CartPole-v1", {"sutton_barto_reward": True}),
    ("Pendulum-v1", {"g": 3.0}),
    ("MountainCar-v0", {"goal_velocity": 0.01}),
]


@pytest.fixture
def compiled_only(monkeypatch):
    monkeypatch.setattr(GymnasiumSource, "advance", lambda *_: pytest.fail("it left the kernel"))


def follow(pool, stock, steps, policy=None):
    """Returns how many episodes terminated."""
    ours, theirs, ended = pool.reset(), stock.reset(seed=list(pool.seeds)), 0
    stock.action_space.seed(0)
    for _ in range(steps):
        assert list(ours[-1]) == list(theirs[-1])
        for our_part, their_part in zip(
            [*ours[:-1], *ours[-1].values()], [*theirs[:-1], *theirs[-1].values()]
        ):
            assert_close(our_part, their_part)
        actions = policy(ours[0]) if policy else stock.action_space.sample()
        ours, theirs = pool.step(actions), stock.step(actions)
        ended += theirs[2].sum()
    return ended


@pytest.mark.parametrize(
    ("name", "keywords"), [*((name, {}) for name in native.GYMNASIUM), *KEYWORDS]
)
def test_a_pool_equals_gymnasiums_over_seeds_and_episode_ends(
    load, closing, compiled_only, name, keywords
):
    pool = load(
        name, api="gymnasium", num_envs=3, seed=5, max_episode_steps=45, env_kwargs=keywords
    )
    stock = closing(gymnasium.make_vec(name, 3, "sync", max_episode_steps=45, **keywords))
    follow(pool, stock, 100)
    for ours, theirs in zip(pool.call(lambda env: env.unwrapped), stock.envs):
        theirs = theirs.unwrapped
        if hasattr(theirs, "data"):
            assert_same(ours.state_vector(), theirs.state_vector())
        else:
            assert_same(np.array(ours.state), np.array(theirs.state))


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("MountainCar-v0", lambda seen: 2 * (seen[:, 1] > 0)),
        ("MountainCarContinuous-v0", lambda seen: 1.5 * np.sign(seen[:, 1:])),
        ("MountainCarContinuous-v0", lambda seen: np.sign(seen[:, 1:]).astype(float)),
        ("Acrobot-v1", lambda seen: 2 * (seen[:, 5] > 0)),
    ],
)
def test_episodes_that_reach_their_goal_equal_gymnasiums(
    load, closing, compiled_only, name, policy
):
    pool, stock = load(name, api="gymnasium", num_envs=3), gymnasium.make_vec(name, 3, "sync")
    assert follow(pool, closing(stock), 300, policy) >= 3


@pytest.mark.parametrize("name", ["Hopper-v5", "Ant-v5", "CartPole-v1", "Pendulum-v1"])
def test_one_environment_equals_gymnasiums_under_a_repeat(load, compiled_only, name):
    env, stock = load(name, api="gymnasium", action_repeat=3, seed=1), gymnasium.make(name)
    env.reset(), stock.reset(seed=1), stock.action_space.seed(0)
    for _ in range(80):
        action, steps = stock.action_space.sample(), []
        while len(steps) < 3 and not (steps and any(steps[-1][2:4])):
            steps.append(stock.step(action))
        observation, reward, *ends, info = env.step(action)
        assert_close(observation, steps[-1][0])
        assert_close([reward, *info.values()], [sum(s[1] for s in steps), *steps[-1][4].values()])
        assert ends == list(steps[-1][2:4])
        if any(ends):
            assert_close(env.reset()[0], stock.reset()[0])


@pytest.mark.parametrize(
    ("name", "attribute", "value"),
    [
        ("CartPole-v1", "force_mag", 50.0),
        ("CartPole-v1", "state", np.array([0.1, 0, 0.1, 0])),
        ("Pendulum-v1", "m", 3.0),
        ("HalfCheetah-v5", "frame_skip", 2),
        ("HalfCheetah-v5", "model.opt.gravity", np.array([0, 0, -1.0])),
        ("Hopper-v5", "_healthy_reward", 7.0),
    ],
)
def test_a_value_that_was_set_counts_as_on_the_general_path(load, name, attribute, value):
    pools = [
        load(name, api="gymnasium", num_envs=2, seed=0, backend=b)
        for b in ("native", "serial", "serial")
    ]
    actions = pools[0].action_space.sample()
    for pool in pools:
        pool.reset(), pool.step(actions)
    for pool in pools[:2]:
        pool.set_attr(attribute, [value], env_ids=[1])
    ours, general, untouched = (np.column_stack(pool.step(actions)[:2]) for pool in pools)
    assert_close(ours, general)
    assert np.abs(ours[1] - untouched[1]).max() > 1e-3


@pytest.mark.parametrize("name", ["CartPole-v1", "MountainCarContinuous-v0", "Reacher-v5"])
@pytest.mark.parametrize("backends", [("native", "serial"), ("serial", "native")])
def test_a_snapshot_moves_between_the_kernel_and_the_general_path(load, name, backends):
    fields = {"api": "gymnasium", "num_envs": 2, "max_episode_steps": 4}
    one, other = (load(name, backend=b, **fields) for b in backends)
    actions = one.action_space.sample()
    for _ in range(7):
        one.step(actions)
    other.set_state(pickle.loads(pickle.dumps(one.get_state())))
    for _ in range(12):
        assert_close(*(np.column_stack(pool.step(actions)[:4]) for pool in (one, other)))


def test_results_do_not_depend_on_the_threads(load, compiled_only):
    pools = [
        load("Walker2d-v5", api="gymnasium", num_envs=7, num_workers=n, seed=0) for n in (1, 3)
    ]
    for _ in range(40):
        actions = pools[0].action_space.sample()
        assert_same(*(pool.step(actions) for pool in pools))


def test_the_picture_shows_the_kernels_state(load):
    envs = [
        load("pixels-CartPole-v1", api="gymnasium", seed=0, backend=b) for b in ("native", "serial")
    ]
    for _ in range(6):
        assert_same(*(env.step(1)[0] for env in envs))


def test_an_id_that_was_registered_anew_takes_the_general_path(load, monkeypatch):
    own = gymnasium.envs.registration.EnvSpec("CartPole-v1", "toys:Counter")
    monkeypatch.setitem(gymnasium.registry, "CartPole-v1", own)
    assert core_of(load("CartPole-v1", api="gymnasium")).pool.backend == "serial"
    with pytest.raises(envpair.ConfigError, match="registered anew"):
        load("CartPole-v1", api="gymnasium", backend="native")
