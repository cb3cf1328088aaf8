"""Every way of getting an eval environment keeps the same promises, and a stored file is data."""

import json

import dm_env
import gymnasium
import numpy as np
import pytest
from absl import flags
from checks import assert_same

import envpair
from envpair.configs import seeds


def from_pair(config, folder):
    return envpair.load_pair(config, api="gymnasium")[1]


def from_conditions(config, folder):
    with envpair.load(config.replace(evals={"same": {}}), api="gymnasium") as train:
        return envpair.load_evals(train)["same"]


def from_run(config, folder):
    with envpair.Run(folder / "run", config) as run:
        run.evaluate(0, lambda _: run.evals[None].action_space.sample(), 1)
        return envpair.load(run.evals[None].config, api="gymnasium")


def from_dataset(config, folder):
    envpair.record(envpair.load(config, api="gymnasium"), "a-v0", root=folder).close()
    return envpair.load_dataset("a-v0", folder).load_pair(api="gymnasium")[1]


def from_dataset_alone(config, folder):
    envpair.record(envpair.load(config, api="gymnasium"), "a-v0", root=folder).close()
    return envpair.load_dataset("a-v0", folder).load_eval(api="gymnasium")


@pytest.fixture(params=[from_pair, from_conditions, from_run, from_dataset, from_dataset_alone])
def eval_of(request, closing, tmp_path):
    def build(name, **fields):
        config = envpair.EnvConfig(name, **{"seed": 0, "max_episode_steps": 3} | fields)
        return closing(request.param(config, tmp_path))

    return build


def test_it_has_its_own_seed_raw_rewards_and_the_fields_in_eval(eval_of):
    scaling = {"clip_rewards": 0.01, "wrappers": ["gymnasium.wrappers:NormalizeReward"]}
    env = eval_of("Pendulum-v1", eval={"env_kwargs": {"g": 1.6}}, **scaling)
    stock = gymnasium.make("Pendulum-v1", g=1.6)
    assert_same(env.reset()[0], stock.reset(seed=seeds.for_eval(0))[0])
    assert_same(env.step(np.ones(1))[:2], stock.step(np.ones(1))[:2])


@pytest.mark.parametrize(("trained", "held_out"), [("train", "val"), ("val", "train")])
def test_its_backgrounds_are_held_out(eval_of, trained, held_out):
    env = eval_of("dm-cartpole-balance", distraction={"background": {"videos": trained}})
    assert env.config.distraction["background"]["videos"] == held_out


def test_a_background_that_eval_names_is_the_one_it_gets(eval_of):
    named = {"background": {"videos": ["generated-80"]}}
    env = eval_of("dm-cartpole-balance", distraction="easy", eval={"distraction": named})
    assert env.config.distraction["background"] == {"videos": ("generated-80",)}


def test_its_tasks_are_held_out(eval_of, load):
    env, train = eval_of("HalfCheetahVel-v0"), load("HalfCheetahVel-v0", api="gymnasium")
    assert_same(env.init_tasks(5), train.init_tasks(5, is_eval_env=True))
    assert env.task != train.task


def test_a_game_gets_random_starts_and_keeps_the_rest_of_its_protocol(eval_of):
    env = eval_of(
        "atari-Breakout", env_kwargs={"fire_on_reset": True}, eval={"env_kwargs": {"difficulty": 1}}
    )
    assert env.config.env_kwargs == {"fire_on_reset": True, "difficulty": 1, "noop_max": 30}


class SeededAtBirth(dm_env.Environment):
    def __init__(self, seed=0):
        self.random = np.random.RandomState(seed)

    def reset(self):
        return dm_env.restart(self.random.uniform(size=1))

    def step(self, action):
        return dm_env.termination(0.0, np.zeros(1))

    def observation_spec(self):
        return dm_env.specs.Array((1,), float)

    action_spec = observation_spec


def test_a_dm_env_that_is_seeded_in_its_constructor_differs_on_each_side_and_copy(load_pair):
    pair = load_pair(lambda: SeededAtBirth(), api="dm_env", num_envs=2, backend="serial")
    assert len(np.unique([side.reset().observation for side in pair])) == 4


def test_an_eval_that_is_named_takes_the_recorded_fields(load, tmp_path):
    env = load(
        "pixels-dm-cartpole-balance",
        api="gymnasium",
        image_size=8,
        action_repeat=2,
        render_quality="fast",
    )
    envpair.record(env, "a-v0", root=tmp_path, eval_env="pixels-dm-cartpole-swingup").close()
    config = envpair.load_dataset("a-v0", tmp_path).load_eval(api="gymnasium").config
    assert (config.name[-7:], config.image_size, config.action_repeat) == ("swingup", 8, 2)


@pytest.mark.parametrize("place", ["name", "eval", "evals", "tasks"])
def test_a_stored_config_runs_no_function_unasked(place, tmp_path):
    bad = {"name": "os:mkdir", "env_kwargs": {"path": str(tmp_path / "made")}}
    fields = {
        "name": bad,
        "eval": {"eval": bad},
        "evals": {"evals": {"a": bad}},
        "tasks": {"tasks": [bad]},
    }
    with pytest.raises(envpair.ConfigError, match="trust"):
        envpair.EnvConfig(**{"name": "CartPole-v1"} | fields[place]).check_safe()
    envpair.record(envpair.load("CartPole-v1", api="gymnasium"), "a-v0", root=tmp_path).close()
    path = tmp_path / "a-v0/_envpair.json"
    manifest = json.loads(path.read_text())
    spec = json.loads(manifest["env_spec"])
    spec["kwargs"]["config"] |= fields[place]
    path.write_text(json.dumps(manifest | {"env_spec": json.dumps(spec)}))
    with pytest.raises(envpair.ConfigError, match="trust"):
        envpair.load_dataset("a-v0", tmp_path).load_pair(api="gymnasium")
    assert not (tmp_path / "made").exists()


def test_an_episode_replays_with_the_edits_and_the_options_that_it_had(load, tmp_path):
    env = envpair.record(load("Pendulum-v1", api="gymnasium"), "a-v0", root=tmp_path)
    env.set_attr("g", 1.0)
    env.reset(options={"x_init": 0.5, "y_init": 0.1}), env.step([1.0])
    env.reset(), env.step([1.0]), env.set_attr("m", 3.0), env.step([1.0]), env.close()
    dataset = envpair.load_dataset("a-v0", tmp_path)
    episode, fresh = dataset[0], dataset.load_pair(api="gymnasium")[0]
    replayed = fresh.reset(seed=episode.seed, options=episode.options)[0], fresh.step([1.0])[0]
    np.testing.assert_allclose(replayed, episode.observations, 1e-6)
    assert dataset[1].seed is None and not dataset.complete.any()


@pytest.mark.parametrize("backend", ["serial", "native"])
@pytest.mark.parametrize("mass", [3.0, 3.14159])
def test_under_randomize_set_attr_is_nominal_and_an_edit_in_place_is_refused(load, backend, mass):
    def double(env):
        env.physics.named.model.body_mass["cart"] *= 2

    table = {"body_mass/cart": 2.0}
    env = load("dm-cartpole-swingup", api="dm_env", randomize=table, backend=backend)
    env.reset()
    env.set_attr("physics.model.body_mass", np.array([0, mass, 0.1]))
    env.reset()
    assert env.physics.model.body_mass[1] == 2 * mass
    with pytest.raises(ValueError, match=r"body_mass was edited in place.*set_attr"):
        env.call(double)
    env.reset()
    assert env.physics.model.body_mass[1] == 2 * mass


def test_a_scripts_default_yields_to_the_file_and_a_doubtful_flag_is_refused(tmp_path):
    (tmp_path / "a.toml").write_text('name = "CartPole-v1"\nseed = 7')
    values = flags.FlagValues()
    flags.DEFINE_integer("seed", 0, "The script's.", flag_values=values)
    envpair.define_flags(values)
    values.set_default("num_envs", 4)
    values(["script", f"--config={tmp_path / 'a.toml'}", "--action_repeat=2"])
    config = envpair.config_from_flags(values)
    assert (config.seed, config.num_envs, values.action_repeat) == (7, 4, 2)
    values = flags.FlagValues()
    flags.DEFINE_float("discount", 0.99, "The agent's.", flag_values=values)
    with pytest.raises(envpair.ConfigError, match="prefix"):
        envpair.define_flags(values)
    envpair.define_flags(values, prefix="env_")
    values(["script", "--env_name=CartPole-v1", "--discount=0.5"])
    assert envpair.config_from_flags(values).discount == 1


@pytest.mark.slow
def test_the_wrapper_classes_take_a_mock_that_has_only_reset_and_step():
    from unittest import mock

    from tf_agents.trajectories import time_step

    wrappers = envpair.wrappers
    for wrap, shape in (
        (lambda env: wrappers.FrameStack(env, 2), (4,)),
        (wrappers.FlattenObservations, (2,)),
        (wrappers.NormalizeObservations, (2,)),
    ):
        inner = mock.MagicMock()
        inner.reset.return_value = time_step.restart(np.ones(2, np.float32))
        assert wrap(inner).reset().observation.shape == shape
    assert hasattr(mock.create_autospec(envpair.TFAgentsEvalEnv, instance=True), "frames")
