"""envpair among the objects of a TF-Agents lab: gin, absl's flags, policies and wrappers."""

import dataclasses
import functools
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from absl import flags
from checks import run_script

import envpair


@pytest.mark.slow
def test_workers_and_runs_have_gins_bindings_the_flags_and_the_registered_ids(tmp_path):
    (tmp_path / "moon.py").write_text(
        "import gin, gymnasium\n"
        "from absl import flags\n"
        "SPEED = flags.DEFINE_float('speed', 8, '')\n"
        "@gin.configurable\n"
        "def make(g=10.0):\n"
        "    env = gymnasium.make('Pendulum-v1', g=g)\n"
        "    env.unwrapped.max_speed = SPEED.value\n"
        "    return env\n"
        "def train(folder, config):\n"
        "    open('gravity.txt', 'w').write(str(make().unwrapped.g))\n"
    )
    run_script(
        """
        import gin, gym, gymnasium, envpair, envpair.wrappers, moon
        from absl import flags
        flags.FLAGS(["script", "--speed=3"])
        envpair.load
        gin.parse_config('''
            moon.make.g = 1.62
            envpair.load.action_repeat = 4
            envpair.EnvConfig.frame_stack = 2
            ActionRepeat.times = 3
        '''.replace("ActionRepeat", "envpair.wrappers.ActionRepeat"))
        gymnasium.register("Moon-v0", lambda: moon.make())
        for name in (moon.make, "Moon-v0"):
            with envpair.load(name, api="gymnasium", num_envs=2, backend="process") as pool:
                assert pool.get_attr("g") == (1.62, 1.62) and pool.get_attr("max_speed") == (3, 3)
        assert envpair.EnvConfig("CartPole-v1").frame_stack == 2
        with envpair.Run("run", "CartPole-v1") as run:
            assert run.load().config.action_repeat == 4
        assert envpair.EnvConfig.from_file("run/config.json").action_repeat == 4

        from envpair.scripts.main import main
        sweep = "sweep --function moon:train --env CartPole-v1 --seeds 0 --root_dir runs"
        assert main(sweep.split()) == 0 and open("gravity.txt").read() == "1.62"

        gym.register("OldPole-v0", entry_point="gym.envs.classic_control:CartPoleEnv")
        with envpair.load("OldPole-v0") as env:
            assert env.reset().observation.shape[-1] % 4 == 0
        """,
        cwd=tmp_path,
    )


@pytest.mark.parametrize("is_first", [True, False])
def test_the_order_in_which_flags_are_defined_changes_nothing(is_first):
    values = flags.FlagValues()
    if not is_first:
        envpair.define_flags(values)
    flags.DEFINE_integer("seed", 42, "The script's.", flag_values=values)
    if is_first:
        envpair.define_flags(values)
    values(["script", "--env=CartPole-v1"])
    assert values.seed == envpair.config_from_flags(values).seed == 42


def test_a_scripts_discount_that_is_defined_later_does_not_discount_the_environment():
    values = flags.FlagValues()
    envpair.define_flags(values)
    flags.DEFINE_float("discount", 0.99, "The agent's.", flag_values=values)
    values(["script", "--env=CartPole-v1", "--discount=0.9"])
    with pytest.raises(envpair.ConfigError, match="discount"):
        envpair.config_from_flags(values)


def test_a_flag_file_keeps_a_preset(tmp_path):
    first, second = flags.FlagValues(), flags.FlagValues()
    for values in (first, second):
        envpair.define_flags(values)
    first(["script", "--env=pixels-dm-cartpole-swingup", "--preset=drq"])
    first.append_flags_into_file(tmp_path / "flags.txt")
    second(["script", f"--flagfile={tmp_path / 'flags.txt'}"])
    config = envpair.config_from_flags(second)
    assert config == envpair.config_from_flags(first)
    assert (config.action_repeat, config.frame_stack) == (8, 3)


@pytest.mark.slow
def test_evaluate_takes_tf_agents_policies_and_carries_their_state(load, tmp_path):
    import tensorflow as tf
    from tf_agents.environments import TFPyEnvironment
    from tf_agents.policies import PolicySaver, TFPolicy, py_tf_eager_policy
    from tf_agents.specs import tensor_spec
    from tf_agents.trajectories import PolicyStep

    class Counting(TFPolicy):
        def _action(self, time_step, policy_state, seed):
            return PolicyStep(tf.cast(policy_state % 2, self.action_spec.dtype), policy_state + 1)

    def by_hand(_, starts):
        by_hand.count = 0 if starts else by_hand.count + 1
        return by_hand.count % 2

    env = load("CartPole-v1", seed=0)
    expected = envpair.evaluate(by_hand, env, 3, recurrent=True).returns.tolist()
    specs = tensor_spec.from_spec((env.time_step_spec(), env.action_spec()))
    policy = Counting(*specs, policy_state_spec=tf.TensorSpec((), tf.int32))
    PolicySaver(policy).save(str(tmp_path))
    saved = tf.saved_model.load(str(tmp_path))
    for_python = [
        py_tf_eager_policy.PyTFEagerPolicy(policy, batch_time_steps=False),
        py_tf_eager_policy.SavedModelPyTFEagerPolicy(str(tmp_path), load_specs_from_pbtxt=True),
    ]
    pool = load("CartPole-v1", seed=0, num_envs=2)
    for place in (env, TFPyEnvironment(env), pool):
        for each in (policy, saved, *for_python):
            assert envpair.evaluate(each, place, 3).returns.tolist() == expected


@pytest.mark.slow
def test_a_worker_has_the_scripts_variants_of_gymnasiums_own_ids(load, monkeypatch):
    stock = gymnasium.spec("Pendulum-v1")
    for name, g in (("Heavy-v0", 20.0), ("Pendulum-v1", 3.0)):
        spec = dataclasses.replace(stock, id=name, kwargs={"g": g})
        monkeypatch.setitem(gymnasium.registry, name, spec)
        make = functools.partial(gymnasium.make, name)
        assert load(make, api="gymnasium", num_envs=1, backend="process").get_attr("g") == (g,)


@pytest.mark.slow
def test_the_policy_sees_what_outer_wrappers_give_and_returns_stay_raw(load):
    from tf_agents.environments import wrappers

    shapes = set()

    def policy(observation):
        shapes.add(observation["observation"].shape)
        return 0

    history = functools.partial(wrappers.HistoryWrapper, history_length=2, include_actions=True)
    expected = envpair.evaluate(lambda _: 0, load("CartPole-v1", seed=0), 2).mean
    for env in (
        history(load("CartPole-v1", seed=0)),
        load("CartPole-v1", seed=0, wrappers=[history]),
    ):
        assert envpair.evaluate(policy, env, 2).mean == expected
    assert shapes == {(2, 4)}


def test_evaluate_goes_through_gymnasiums_vector_wrappers(load):
    pool = load("CartPole-v1", api="gymnasium", num_envs=2, seed=0)
    vector = gymnasium.wrappers.vector
    wrapped = vector.TransformReward(vector.TransformObservation(pool, np.negative), np.negative)
    expected = envpair.evaluate(lambda seen: (seen[:, 2] > 0).astype(int), pool, 3).mean
    assert envpair.evaluate(lambda seen: (seen[:, 2] < 0).astype(int), wrapped, 3).mean == expected


class Goals(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(1)
    observation_space = gymnasium.spaces.Dict(
        dict.fromkeys(("achieved_goal", "desired_goal", "observation"), gymnasium.spaces.Box(0, 9))
    )

    def reset(self, seed=None, options=None):
        return {key: np.float32([5]) for key in self.observation_space}, {}

    def step(self, action):
        return self.reset()[0], 0.0, False, False, {}


def test_a_goal_environments_goals_are_not_normalised(load):
    seen = load(Goals, api="gymnasium", normalize_observations=True).reset()[0]
    assert seen["achieved_goal"] == seen["desired_goal"] == 5 != seen["observation"]


def test_gymnasiums_make_sets_the_time_limit_and_its_render_mode_is_accepted(closing, load):
    env = closing(gymnasium.make("envpair:envpair/MountainCar-v0", max_episode_steps=300))
    env.reset(seed=0)
    assert [env.step(1)[3] for _ in range(300)].index(True) == 299
    env = load("CartPole-v1", api="gymnasium", render_mode="rgb_array")
    assert env.reset() and env.render().ndim == 3


def test_python_runs_the_package_and_it_says_its_version():
    printed = subprocess.check_output([sys.executable, "-m", "envpair", "--version"], text=True)
    assert envpair.__version__ in printed
