"""What recording and reading refuse, and what they keep for other readers."""

import gymnasium
import h5py
import numpy as np
import pytest
import toys

import envpair

FIELDS = {"api": "gymnasium", "seed": 0, "max_episode_steps": 3}


def idle(_):
    return np.zeros(1, np.float32)


def recorded(env, name="set-v0", episodes=2, **options):
    envpair.record(env, name, **options)
    envpair.evaluate(lambda _: np.zeros(env.action_space.shape, np.float32), env, episodes)
    env.stop_recording()
    return envpair.load_dataset(name)


@pytest.mark.parametrize("name", ["../out-v0", "no-version", "data/set-v0", "a b-v0", 7])
def test_an_id_that_minari_cannot_take_is_refused(load, name):
    with pytest.raises(envpair.ConfigError, match="dataset_id"):
        envpair.record(load("Pendulum-v1", **FIELDS), name)


def test_the_default_root_is_minaris(load, monkeypatch, tmp_path):
    monkeypatch.delenv("MINARI_DATASETS_PATH")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert recorded(load("Pendulum-v1", **FIELDS)).path == tmp_path / ".minari/datasets/set-v0"


def test_a_second_recording_and_one_in_mid_step_are_refused_with_nothing_written(load, root):
    pool = load("Pendulum-v1", num_envs=2, **FIELDS)
    pool.reset()
    pool.send(np.zeros((2, 1)))
    with pytest.raises(RuntimeError):
        envpair.record(pool, "early-v0")
    pool.recv()
    envpair.record(pool, "first-v0")
    with pytest.raises(RuntimeError, match="already"):
        envpair.record(pool, "second-v0")
    assert [path.name for path in root.glob("*-v0")] == ["first-v0"]


def test_an_expert_and_a_best_score_do_not_go_together(load):
    with pytest.raises(envpair.ConfigError, match="either"):
        envpair.record(load("Pendulum-v1", **FIELDS), "set-v0", expert_policy=idle, ref_max_score=1)


def test_an_extra_that_changes_its_shape_is_refused_at_once(load):
    env = envpair.record(load("Pendulum-v1", **FIELDS), "set-v0")
    env.reset()
    env.annotate(value=[1.0, 2.0])
    env.step([0.0])
    with pytest.raises(ValueError, match="value"):
        env.annotate(value=[1.0])


def test_an_eval_environment_that_names_code_needs_trust(load):
    dataset = recorded(load(toys.Counter, **FIELDS))
    with pytest.raises(ValueError, match="toys:Counter"):
        dataset.load_eval(api="gymnasium")
    dataset.load_eval(api="gymnasium", trust=True).close()


def test_a_datasets_eval_alone_is_that_of_its_pair(load, closing):
    dataset = recorded(load("Pendulum-v1", **FIELDS))
    alone = closing(dataset.load_eval(api="gymnasium"))
    assert alone.config == closing(dataset.load_pair(api="gymnasium"))[1].config


def test_a_stock_environment_with_other_arguments_cannot_be_added(closing):
    light, heavy = (gymnasium.make("Pendulum-v1", g=g) for g in (1.0, 9.0))
    envpair.record(light, "set-v0").close()
    with pytest.raises(ValueError, match="kwargs"):
        closing(envpair.record(heavy, "set-v0", append=True))


def test_minaris_reader_gets_the_infos_and_the_namespace(load, root):
    dataset = recorded(load("Hopper-v5", **FIELDS), "robots/set-v0", infos=["x_position"])
    with h5py.File(dataset.path / "data/main_data.hdf5") as file:
        stored = file["episode_0/infos/x_position"][()]
    np.testing.assert_array_equal(stored, dataset[0].infos["x_position"])
    assert (root / "robots/namespace_metadata.json").read_text() == "{}"


def test_discounts_that_are_given_with_terminations_stand(load):
    episode = recorded(load("Pendulum-v1", **FIELDS))[0]
    changed = episode.replace(terminations=np.zeros(3, bool), discounts=np.full(3, 0.5))
    assert changed.discounts.tolist() == [0.5] * 3


def test_a_batch_keeps_fractions_that_come_after_episodes_of_integers(load):
    env = envpair.record(load("Pendulum-v1", **FIELDS), "set-v0")
    for value in (3, 0.5):
        env.reset()
        for _ in range(3):
            env.annotate(value=value)
            env.step([0.0])
    batch = next(envpair.load_dataset("set-v0").batches(64, seed=0))
    assert set(batch.extras["value"].flat) == {3, 0.5}


def test_an_edit_to_the_model_is_replayed_in_every_later_episode(load, closing):
    env = load("dm-cartpole-balance", **FIELDS)
    env.set_attr("physics.model.body_mass", 3 * env.get_attr("physics.model.body_mass"))
    dataset = recorded(env, episodes=3)
    episode = dataset[2]
    replay = closing(dataset.load_pair(api="gymnasium"))[0]
    replay.reset(seed=episode.seed, options=episode.options)
    np.testing.assert_array_equal(replay.step(episode.actions[0])[0], episode.observations[1])


def test_stored_edits_cannot_hide_a_method(load):
    env, plain = (load("Pendulum-v1", **FIELDS) for _ in range(2))
    edits = {"attributes": [{"_get_obs": 1, "g": 5.0}] * 8}
    env.reset(seed=0, options={"envpair": edits})
    plain.reset(seed=0)
    plain.set_attr("g", 5.0)
    assert env.step([0.0])[0].tolist() == plain.step([0.0])[0].tolist()


@pytest.mark.parametrize(("value", "has_seed"), [(5.0, True), (object(), False)])
def test_an_episode_after_an_edit_that_cannot_be_stored_has_no_seed(load, value, has_seed):
    env = load("Pendulum-v1", **FIELDS)
    env.set_attr("screen_dim", value)
    assert (recorded(env)[0].seed is not None) == has_seed
