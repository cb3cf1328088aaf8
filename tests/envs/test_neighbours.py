"""Other libraries' ways in, and being a guest in their process."""

import random

import gymnasium
import numpy as np
import pytest
import toys
from checks import assert_same, run_script

import envpair
from envpair.envs import ids, universes
from envpair.wrappers.global_streams import Streams


def test_every_built_in_name_has_an_id():
    known = {
        name for name in universes.all_names() if "/" not in name and not name.startswith("Counter")
    }
    listed = set(ids.names(gymnasium))
    assert (
        listed <= known
        and {name for name in known if name.startswith(("dm-", "atari-", "Sawyer"))} <= listed
    )


def test_gymnasium_makes_one_environment_or_our_pool(closing):
    fields = {"frame_stack": 3, "render_mode": "rgb_array", "render_quality": "fast"}
    env = closing(gymnasium.make("envpair:envpair/pixels-dm-cheetah-run", **fields))
    assert env.reset(seed=0)[0].shape == (84, 84, 9) and env.render().shape == (256, 256, 3)
    pool = closing(gymnasium.make_vec("envpair/CartPole-v1", 3, action_repeat=2))
    assert (
        isinstance(pool, envpair.GymnasiumPool)
        and pool.reset()
        and pool.step([0] * 3)[1].tolist() == [2] * 3
    )


@pytest.mark.slow
@pytest.mark.parametrize("order", ["envpair, gymnasium", "gymnasium, envpair"])
def test_registering_imports_no_simulator_in_either_order(order):
    run_script(
        f"""
        import sys, {order}
        assert "envpair/atari-Pong" in gymnasium.registry
        assert not {{"mujoco", "dm_control", "ale_py", "numba"}} & set(sys.modules)
        """
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "first",
    [
        "import gin, envpair",
        "from envpair import load_environments",
        "import envpair.wrappers; envpair.wrappers.ActionRepeat",
    ],
)
def test_gin_configures_the_loaders(first):
    run_script(
        f"""
        {first}
        import envpair, gin
        @gin.configurable
        def train(env_load_fn):
            return env_load_fn("CartPole-v1")
        gin.parse_config(["train.env_load_fn = @envpair.load", "envpair.load.frame_stack = 2"])
        gin.parse_config("load_environments.action_repeat = 2")
        assert train().config.frame_stack == 2
        assert envpair.load_environments("gym", "CartPole-v1")[0].config.action_repeat == 2
        """
    )


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["serial", "process"])
def test_tf_agents_wrappers_go_round_each_copy(load, backend):
    module = "tf_agents.environments.wrappers"
    wrappers = [
        {"name": f"{module}:ActionDiscretizeWrapper", "kwargs": {"num_actions": 5}},
        {"name": f"{module}:HistoryWrapper", "kwargs": {"history_length": 2}},
        f"{module}:RunStats",
    ]
    fields = {"num_envs": 2, "seed": 0, "max_episode_steps": 3}
    pool, plain = (
        load("Pendulum-v1", wrappers=wrappers, backend=backend, **fields),
        load("Pendulum-v1", **fields),
    )
    for step in range(8):
        ours, theirs = pool.step(np.full(2, 3)), plain.step(np.ones((2, 1), np.float32))
        np.testing.assert_allclose(ours.observation[:, -1], theirs.observation, 1e-6, 1e-6)
        if step == 5:
            pool.set_state(pool.get_state())
    assert pool.episodes == (2, 2) and pool.total_steps == (6, 6)


class Doubled(envpair.Layer):
    def advance(self, action):
        step_type, reward, discount = self.source.advance(action)
        return step_type, 2 * reward, discount


@pytest.mark.parametrize("name", ["atari-Pong", "HalfCheetahVel-v0", "dm-cartpole-balance"])
def test_a_layer_fits_every_source_and_another_librarys_wrapper_gets_the_cure(load, name):
    ours, plain = (load(name, api="gymnasium", seed=0, wrappers=one) for one in ([Doubled], []))
    action = plain.action_space.sample()
    assert (
        ours.reset()
        and plain.reset()
        and ours.step(action)[1] == pytest.approx(2 * plain.step(action)[1])
    )
    with pytest.raises(envpair.ConfigError, match=r"envpair\.Layer"):
        load(name, api="gymnasium", wrappers=["gymnasium.wrappers:ClipAction"])


def test_a_wrapper_that_would_leave_the_pixels_behind_is_refused(load):
    delay = {"name": "gymnasium.wrappers:DelayObservation", "kwargs": {"delay": 1}}
    with pytest.raises(envpair.ConfigError, match="observation_delay"):
        load("pixels-Hopper-v5", api="gymnasium", wrappers=[delay])


class Careless(toys.Counter):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, np.random.randn() + random.random(), *rest


def test_the_seed_decides_global_draws_and_the_users_streams_stay_put(load):
    def rewards(seed, users_seed):
        np.random.seed(users_seed), random.seed(users_seed), np.random.randn()
        before = np.random.get_state(), random.getstate()
        env = load(Careless, api="gymnasium", seed=seed)
        drawn = env.reset() and [env.step([0.0])[1] for _ in range(3)]
        assert_same((np.random.get_state(), random.getstate()), before)
        return drawn

    assert rewards(0, 1) == rewards(0, 2) != rewards(1, 1) and len(set(rewards(0, 1))) == 3


def test_streams_that_take_turns_each_give_what_they_would_alone():
    def draws(numpy, python):  # each leaves half of a pair of normals behind
        return numpy.standard_normal(), numpy.rand(), python.gauss(0, 1), python.random()

    usual, streams = np.random.get_bit_generator(), Streams(5)
    streams.run(lambda: random.random())
    bits, _, python = streams.get_state()
    theirs = np.random.RandomState(np.random.PCG64(1)), random.Random(2)
    ours = np.random.RandomState(np.random.MT19937()), random.Random()
    ours[0].set_state(bits | {"has_gauss": 0, "gauss": 0.0}), ours[1].setstate(python)
    np.random.set_bit_generator(np.random.PCG64(1)), random.seed(2)
    try:
        for _ in range(400):  # past the end of a twister's table
            assert draws(np.random, random) == draws(*theirs)
            assert streams.run(draws, np.random, random) == draws(*ours)
            state, streams = streams.get_state(), Streams(0)
            streams.set_state(state)
    finally:
        np.random.set_bit_generator(usual)


def test_the_old_gym_api_is_pointed_to_shimmy(load):
    old = type("Old", (), {"reset": None, "step": None, "action_space": None})
    with pytest.raises(envpair.ConfigError, match="shimmy"):
        load(lambda: old(), api="gymnasium")


@pytest.mark.slow
def test_the_environment_variables_are_left_as_they_were():
    run_script(
        """
        import os, envpair
        before = dict(os.environ)
        envpair.load("pixels-CartPole-v1", api="gymnasium").reset()
        assert [name for name in os.environ if "DRIVER" in name and name not in before] == []
        """
    )


def test_a_mapping_a_yaml_file_and_gymnasiums_enum_serve_as_a_config(load, tmp_path):
    (tmp_path / "a.yaml").write_text("name: CartPole-v1\nmax_episode_steps: 1e1\nnum_envs: 2\n")
    config = envpair.EnvConfig.from_file(tmp_path / "a.yaml")
    pool = load(
        vars(config), api="gymnasium", autoreset_mode=gymnasium.vector.AutoresetMode.DISABLED
    )
    pool.reset()
    with pytest.raises(RuntimeError, match="reset_mask"):
        for _ in range(11):
            pool.step([0, 0])


@pytest.mark.parametrize(
    ("fields", "cure"),
    [
        ({"device": "cuda"}, "arrays='torch'"),
        ({"device": "gpu", "arrays": "torch"}, "cuda:1"),
        ({"arrays": "jax", "api": "dm_env"}, "api='gymnasium'"),
        ({"discount": 0.9}, "no discount"),
    ],
)
def test_what_cannot_take_effect_is_refused(load, fields, cure):
    with pytest.raises(envpair.ConfigError, match=cure):
        load("CartPole-v1", **{"api": "gymnasium"} | fields)
