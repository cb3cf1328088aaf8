import random
import unittest

import numpy as np
import pytest
import tensorflow as tf
from checks import assert_same
from dm_env import test_utils
from gymnasium.utils.env_checker import check_env
from tf_agents.drivers.dynamic_step_driver import DynamicStepDriver
from tf_agents.environments import TFPyEnvironment, utils
from tf_agents.policies.random_tf_policy import RandomTFPolicy
from tf_agents.replay_buffers.tf_uniform_replay_buffer import TFUniformReplayBuffer
from toys import Counter, Sampler, nested_space

import envpair
from envpair.testing import ScriptedEnvironment

UNIVERSES = {
    "suite": "dm-walker-walk",
    "suite pixels": "pixels-dm-cartpole-swingup-distractor",
    "manipulation": "dm-manipulation-reach_site_features",
    "classic": "CartPole-v1",
    "toy text": "Blackjack-v1",
    "mujoco": "pixels-Hopper-v5",
    "meta": "SawyerPegMT-v0",
    "nested": lambda: Sampler(nested_space(), nested_space()),
    "py_environment": lambda: ScriptedEnvironment([1, 2, 3]),
}
SMALL = {
    "max_episode_steps": 6,
    "action_repeat": 2,
    "image_size": 16,
    "render_size": 16,
    "render_quality": "fast",
}
each_universe = pytest.mark.parametrize("name", UNIVERSES.values(), ids=UNIVERSES)


@each_universe
def test_tf_agents_validates_the_face(load, name):
    utils.validate_py_environment(load(name, frame_stack=2, **SMALL), episodes=2)


@each_universe
def test_gymnasium_checks_the_face(load, name):
    check_env(load(name, api="gymnasium", **SMALL))


@each_universe
def test_dm_envs_mixin_passes_on_the_face(name):
    class Conformance(test_utils.EnvironmentTestMixin, unittest.TestCase):
        def make_object_under_test(self):
            return envpair.load(name, api="dm_env", **SMALL)

    result = unittest.defaultTestLoader.loadTestsFromTestCase(Conformance).run(
        unittest.TestResult()
    )
    assert (result.testsRun, result.errors, result.failures) == (4, [], [])


@pytest.mark.slow
@pytest.mark.parametrize("num_envs", [None, 3])
def test_a_driver_fills_a_replay_buffer_from_the_pair(load_pair, num_envs):
    for py_env in load_pair("pixels-dm-cheetah-run", frame_stack=3, num_envs=num_envs, **SMALL):
        env = TFPyEnvironment(py_env)
        policy = RandomTFPolicy(env.time_step_spec(), env.action_spec())
        buffer = TFUniformReplayBuffer(policy.trajectory_spec, env.batch_size)
        tf.function(
            DynamicStepDriver(env, policy, [buffer.add_batch], num_steps=5 * env.batch_size).run
        )()
        stored = buffer.gather_all()
        assert stored.step_type.numpy().tolist() == [[0, 1, 1, 2, 0, 1]] * env.batch_size
        assert stored.observation.numpy().mean(axis=(2, 3, 4)).min() > 20


def test_train_is_load_and_eval_has_a_seed_and_a_simulator_of_its_own(load, load_pair):
    train, evaluation = load_pair("dm-cheetah-run", seed=0, eval={"action_repeat": 2})
    first = train.reset()
    assert_same(first, load("dm-cheetah-run", seed=0).reset())
    assert_same(evaluation.reset(), load("dm-cheetah-run", seed=evaluation.seeds[0]).reset())
    assert train.seeds != evaluation.seeds
    assert train.physics.model.ptr is not evaluation.physics.model.ptr
    assert (evaluation.config.action_repeat, hasattr(train, "frames")) == (2, False)


def test_a_drawn_seed_rebuilds_the_run_and_global_random_state_is_left_alone(load, monkeypatch):
    monkeypatch.undo()
    before = random.getstate(), np.random.get_state()
    env = load("pixels-dm-reacher-easy-distractor", **SMALL)
    assert_same(env.reset(), load(env.config.name, seed=env.seeds[0], **SMALL).reset())
    assert load("CartPole-v1").seeds != env.seeds
    assert_same((random.getstate(), np.random.get_state()), before)


def test_seed_applies_at_the_next_reset_even_an_automatic_one(load):
    env = load("Pendulum-v1", max_episode_steps=1, seed=0)
    env.reset()
    env.seed(9)
    assert env.step([0.0]).is_last()
    assert_same(env.step([0.0]), load("Pendulum-v1", seed=9).reset())
    assert_same(env.current_time_step().step_type, 0)
    assert env.wrapped_env().spec.id == "Pendulum-v1"


@pytest.mark.parametrize("api", ["tf_agents", "gymnasium", "dm_env"])
@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        (
            "dm-reacher-easy",
            [0.5, 0.5],
            [[0.5], [[0.5, 0.5]], 0.5, [np.nan, 0], [0, np.inf], "up", None, [0, [1]]],
        ),
        ("CartPole-v1", 1, [2, -1, 0.5, [1], np.nan, 2**70]),
    ],
)
def test_after_a_bad_action_the_episode_goes_on_unchanged(load, api, name, good, bad):
    env, twin = (load(name, api=api, seed=0, frame_stack=2) for _ in range(2))
    env.reset(), twin.reset()
    for action in bad:
        with pytest.raises(ValueError, match="The action must"):
            env.step(action)
    assert_same(env.step(good), twin.step(good))


def test_a_nested_action_of_the_wrong_structure_is_refused(load):
    env = load(UNIVERSES["nested"], api="gymnasium")
    env.reset()
    with pytest.raises(ValueError, match="tuple of 2"):
        env.step(env.action_space.sample() | {"pair": ()})
    with pytest.raises(ValueError, match="with the keys"):
        env.step({})


@pytest.mark.parametrize("api", ["tf_agents", "gymnasium", "dm_env"])
def test_use_after_close_raises(api):
    with envpair.load("dm-cheetah-run", api=api) as env:
        env.reset()
    for use in (
        env.reset,
        env.render,
        env.get_state,
        lambda: env.step(np.zeros(6)),
        lambda: env.physics,
    ):
        with pytest.raises(RuntimeError, match="closed"):
            use()
    env.close()


@pytest.mark.parametrize("api", ["tf_agents", "gymnasium", "dm_env"])
def test_inner_attributes_are_read_and_written_from_outside(load, api):
    env = load(Counter, api=api, action_repeat=2, frame_stack=2)
    env.reset()
    env.gain = 10
    assert (env.add(1), env.step([0])[1]) == (11, 30)
    with pytest.raises(AttributeError, match="Did you mean 'gain'"):
        _ = env.gian
