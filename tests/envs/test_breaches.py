"""Cases in which a promise of the manual once failed, each with its right value."""

import awkward
import dm_env
import gymnasium
import h5py
import mujoco
import numpy as np
import own_tasks
import pytest
import toys
from gymnasium.envs.toy_text import CliffWalkingEnv

import envpair
from envpair.configs.config import tasks_of
from envpair.envs.eval_side import all_sides


class Passing(awkward.Drift):
    """It is a success at its first step only."""

    def reset(self, **keywords):
        self.taken = 0
        return super().reset(**keywords)

    def step(self, action):
        self.taken += 1
        return *super().step(action)[:4], {"success": self.taken == 1}


def test_a_success_inside_an_action_repeat_counts(load):
    env = load(Passing, api="gymnasium", action_repeat=2, max_episode_steps=4)
    assert envpair.evaluate(lambda _: env.action_space.sample(), env, 2).success_rate == 1


def test_an_evaluation_that_never_ends_stops_with_the_cure(load):
    with pytest.raises(envpair.ConfigError, match="max_episode_steps"):
        envpair.evaluate(lambda _: 0, load(CliffWalkingEnv, api="gymnasium"), 1)


def test_a_seed_that_is_waiting_outlasts_an_evaluation(load):
    env, twin = (load("CartPole-v1", seed=0) for _ in range(2))
    env.seed(5), twin.seed(5)
    envpair.evaluate(lambda _: 0, env, 1)
    assert env.reset().observation.tolist() == twin.reset().observation.tolist()


def test_evaluating_leaves_the_sticky_actions_of_an_ale_id_as_they_were(load):
    pytest.importorskip("ale_py")
    fields = {"api": "gymnasium", "max_episode_steps": 30, "env_kwargs": {"obs_type": "ram"}}
    env = load("ALE/Pong-v5", seed=0, **fields)
    stock = gymnasium.make("ALE/Pong-v5", obs_type="ram")
    env.reset()
    stock.reset(seed=0)
    envpair.evaluate(lambda _: 2, env, 1)
    env.reset()
    stock.reset()
    for action in [2, 3] * 15:
        np.testing.assert_array_equal(env.step(action)[0], stock.step(action)[0])


def test_an_edit_through_a_held_physics_is_refused_at_the_next_reset(load, small_sky):
    env = load("dm-cartpole-swingup", api="dm_env", randomize={"body_mass/cart": 2.0})
    env.reset()
    env.physics.model.body_mass[1] = 7
    with pytest.raises(ValueError, match="edited in place"):
        env.reset()


def test_returns_are_raw_under_a_wrapper_that_clips(load):
    clip = [{"name": "gymnasium.wrappers:ClipReward", "kwargs": {"max_reward": 0.1}}]
    result = envpair.evaluate(lambda _: 0, load("CartPole-v1", api="gymnasium", wrappers=clip), 2)
    assert result.returns.tolist() == result.lengths.tolist()


def test_a_condition_keeps_the_keys_of_a_table_that_it_does_not_name():
    evals = {"red": {"randomize": {"colors": 1.0}}}
    config = envpair.EnvConfig("dm-walker-walk", randomize={"body_mass": 2.0}, evals=evals, seed=0)
    assert set(all_sides(config)["red"].randomize) == {"body_mass", "colors"}


@pytest.mark.parametrize("place", ["train", "eval"])
def test_tables_are_merged_from_train_through_tasks_and_eval_to_a_condition(place):
    tasks = [{"randomize": {"dof_damping": 2}}, {"randomize": {}}]
    fields = {"eval": {"randomize": {"lights": 1}}, "evals": {"red": {"randomize": {"colors": 1}}}}
    (fields if place == "train" else fields["eval"])["tasks"] = tasks
    config = envpair.EnvConfig("dm-walker-walk", randomize={"body_mass": 2}, seed=0, **fields)
    keys = {
        name: [set(task.randomize) for task in tasks_of(side)]
        for name, side in all_sides(config).items()
    }
    first = {"body_mass", "dof_damping", "lights"}
    second = {"lights"} if place == "train" else set()  # eval's own tasks come after its fields
    assert keys == {None: [first, second], "red": [first | {"colors"}, second | {"colors"}]}


def test_trains_tasks_and_evals_get_the_same_common_keywords():
    tasks = [{"env_kwargs": {"gravity": 3}}]
    fields = {"env_kwargs": {"wind_power": 5}, "tasks": tasks, "eval": {"tasks": tasks}}
    config = envpair.EnvConfig("LunarLander-v3", seed=0, **fields)
    for side in (config, all_sides(config)[None]):
        assert tasks_of(side)[0].env_kwargs == {"wind_power": 5, "gravity": 3}


def test_a_table_that_eval_has_emptied_stays_empty_beneath_a_condition():
    fields = {"eval": {"env_kwargs": {}}, "evals": {"drawn": {"env_kwargs": {"render_mode": None}}}}
    config = envpair.EnvConfig("Pendulum-v1", env_kwargs={"g": 3}, seed=0, **fields)
    assert all_sides(config)["drawn"].env_kwargs == {"render_mode": None}


def test_a_condition_on_the_distractions_keeps_the_backgrounds_held_out():
    trained = {"difficulty": "easy", "background": {"videos": "train"}}
    evals = {"still": {"distraction": {"camera": False}}}
    config = envpair.EnvConfig("pixels-dm-walker-walk", distraction=trained, evals=evals, seed=0)
    assert {side.distraction["background"]["videos"] for side in all_sides(config).values()} == {
        "val"
    }


@pytest.mark.slow
def test_a_manipulation_task_takes_a_physics_key(load):
    masses = []
    for table in ({}, {"body_mass": 2.0}):
        env = load("dm-manipulation-reach_site_features", api="dm_env", randomize=table)
        env.reset(), env.reset()
        masses.append(env.physics.model.body_mass.sum())
    assert masses[1] == pytest.approx(2 * masses[0])


def test_a_moved_centre_of_mass_equals_a_model_compiled_with_it(load, small_sky):
    from dm_control.suite import ball_in_cup

    table = {"body_ipos/ball": {"range": 0.02, "operation": "add"}}
    env = load("dm-ball_in_cup-catch", api="dm_env", randomize=table, seed=0)
    env.reset()
    model, data = env.physics.model.ptr, env.physics.data.ptr
    ball = model.body("ball")
    numbers = [" ".join(map(str, row)) for row in (ball.ipos, ball.mass, ball.inertia)]
    inertial = '<inertial pos="{}" mass="{}" diaginertia="{}"/><geom name="ball"'.format(*numbers)
    xml, assets = ball_in_cup.get_model_and_assets()
    compiled = mujoco.MjModel.from_xml_string(
        xml.decode().replace('<geom name="ball"', inertial), assets
    )
    theirs = mujoco.MjData(compiled)
    theirs.qpos = data.qpos
    assert ball.ipos.any()
    for _ in range(20):
        env.step(np.zeros(2))
        mujoco.mj_step(compiled, theirs, 10)
    np.testing.assert_allclose(data.qpos, theirs.qpos, atol=1e-6)


def test_friction_is_one_draw_so_that_contacts_have_its_mean(load):
    nominal, varied = (
        load("Hopper-v5", api="gymnasium", randomize=table)
        for table in ({}, {"geom_friction": [0.5, 1.5]})
    )
    varied.reset()
    factors = varied.model.geom_friction[:, 0] / nominal.model.geom_friction[:, 0]
    assert factors[0] != 1 and factors == pytest.approx(factors[0])


def test_the_statistics_wrapper_sees_the_time_limit_on_a_users_class(load):
    wrappers = [gymnasium.wrappers.RecordEpisodeStatistics]
    env = load(awkward.Drift, api="gymnasium", wrappers=wrappers, max_episode_steps=1)
    env.reset()
    assert env.step(env.action_space.sample())[4]["episode"]["l"] == 1


class NotesTheEnd(envpair.Layer):
    def advance(self, action):
        outcome = self.source.advance(action)
        self.has_ended = outcome[0] == 2
        return outcome

    has_ended = False


class DmNotesTheEnd:
    has_ended = False

    def __init__(self, env):
        self._env = env

    def __getattr__(self, name):
        return getattr(self._env, name)

    def step(self, action):
        time_step = self._env.step(action)
        self.has_ended = time_step.last()
        return time_step


dm_env.Environment.register(DmNotesTheEnd)


@pytest.mark.parametrize(
    ("name", "wrapper"),
    [
        (awkward.Drift, NotesTheEnd),
        ("dm-reacher-easy", NotesTheEnd),
        ("dm-reacher-easy", DmNotesTheEnd),
    ],
)
def test_a_wrapper_sees_the_time_limit_after_a_restore_too(load, small_sky, name, wrapper):
    env = load(name, api="dm_env", wrappers=[wrapper], max_episode_steps=2)
    env.reset()
    env.step(np.zeros(2))
    if name == "dm-reacher-easy":
        state = env.get_state()
        env.reset()
        env.set_state(state)
    assert not env.has_ended
    assert env.step(np.zeros(2)).last() and env.has_ended


def test_a_layer_may_declare_a_longer_limit_than_its_sources(load):
    class Short(own_tasks.Corridor):
        max_episode_steps = 2

    class Patient(envpair.Layer):
        max_episode_steps = 4

    env = load(Short, api="dm_env", wrappers=[Patient])
    assert envpair.evaluate(lambda _: 0, env, 1).lengths == [4]


def test_a_masked_reset_ignores_what_the_user_did_to_the_last_array(load):
    pool = load("CartPole-v1", api="gymnasium", num_envs=2, autoreset_mode="disabled")
    seen = pool.reset()[0]
    expected = seen[1].tolist()
    seen[:] = 9
    assert pool.reset(options={"reset_mask": np.array([True, False])})[0][1].tolist() == expected


def test_a_mesh_with_texture_coordinates_shows_no_cube_texture_as_in_mujoco(load):
    corners = '"0 0 0 1 0 0 0 1 0 0 0 1" face="0 2 1 0 1 3 0 3 2 1 2 3" texcoord="0 0 1 0 0 1 1 1"'
    xml = own_tasks.ZOO.replace('"0 0 0  .5 0 0  0 .5 0  0 0 .5  .4 .4 .1"', corners)
    xml = xml.replace('pos=".6 .5 0" rgba=".7 .3 .8 1"', 'pos="-.5 -1.5 .3" material="dice"')
    fields = {"api": "gymnasium", "env_kwargs": {"xml": xml}, "observations": ["pixels"], "seed": 0}
    exact, fast = (
        load(own_tasks.Bare, render_quality=quality, **fields).reset()[0].astype(int)
        for quality in ("exact", "fast")
    )
    assert np.abs(exact - fast)[50:75, 12:40].mean() < 4  # where the mesh is


@pytest.fixture
def recorded(load, tmp_path):
    def record(name, steps=3, **fields):
        env = load(name, api="gymnasium", max_episode_steps=steps, seed=0, **fields)
        with envpair.record(env, "a-v0", root=tmp_path):
            env.reset(seed=1)
            for _ in range(steps):
                env.step(env.action_space.sample())
        return envpair.load_dataset("a-v0", tmp_path)

    return record


def test_map_casts_nothing_with_loss_and_a_changed_episode_loses_its_seed(recorded, tmp_path):
    dataset = recorded("pixels-CartPole-v1", image_size=16)
    scaled = dataset.map(lambda episode: episode.replace(observations=episode.observations / 255))
    with pytest.raises(ValueError, match="uint8, cannot hold"):
        scaled.save("b-v0", root=tmp_path)
    dimmed = dataset.map(lambda episode: episode.replace(observations=episode.observations // 2))
    assert (dimmed[0].seed, dataset[0].seed) == (None, 1)


def test_replace_cuts_an_episode(recorded, tmp_path):
    dataset = recorded("Pendulum-v1").map(lambda whole: whole.replace(rewards=whole.rewards[:2]))
    (cut,) = dataset.save("b-v0", root=tmp_path)
    assert (len(cut.observations), cut.seed, cut.complete) == (3, 1, False)
    assert cut.truncations.tolist() == [False, True]


def test_a_termination_that_map_adds_has_the_discount_0(recorded):
    ended = {"terminations": np.array([False, False, True]), "discounts": np.ones(3)}
    (episode,) = recorded("Pendulum-v1").map(lambda episode: episode.replace(**ended))
    assert episode.discounts.tolist() == [1, 1, 0]


def test_an_annotation_that_starts_as_an_integer_keeps_later_fractions(load, tmp_path):
    with envpair.record(load("Pendulum-v1", api="gymnasium"), "a-v0", root=tmp_path) as env:
        env.reset()
        for epsilon in (1, 0.5):
            env.annotate(epsilon=epsilon)
            env.step(np.zeros(1))
    assert envpair.load_dataset("a-v0", tmp_path)[0].extras["epsilon"].tolist() == [1, 0.5]


def test_a_dict_with_integer_keys_is_read_back(recorded):
    space = gymnasium.spaces.Dict({1: gymnasium.spaces.Box(0, 1), 2: gymnasium.spaces.Discrete(3)})
    assert list(recorded(lambda: toys.Sampler(space))[0].observations) == [1, 2]


def test_a_missing_note_is_an_error(recorded, tmp_path):
    recorded("Pendulum-v1")
    (tmp_path / "a-v0/_notes/0.msgpack").unlink()
    with pytest.raises(ValueError, match="_notes"):
        envpair.load_dataset("a-v0", tmp_path)[0]


@pytest.mark.parametrize("way", ["external storage", "link"])
def test_a_dataset_reads_nothing_outside_its_folder(recorded, tmp_path, way):
    recorded("Pendulum-v1")
    episode, secret = tmp_path / "a-v0/data/episodes/0.hdf5", tmp_path / "secret"
    if way == "link":
        episode.rename(secret), episode.symlink_to(secret)
    else:
        secret.write_bytes(bytes(24))
        with h5py.File(episode, "a") as file:
            group = file if "rewards" in file else next(iter(file.values()))
            del group["rewards"]
            group.create_dataset("rewards", (3,), float, external=[(str(secret), 0, 24)])
    with pytest.raises(ValueError, match=r"outside|another file"):
        envpair.load_dataset("a-v0", tmp_path)[0]
