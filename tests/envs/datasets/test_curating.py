"""Views, saving, extras, and datasets that Minari wrote."""

import subprocess

import gymnasium
import minari
import numpy as np
import pytest
from checks import assert_same, script_command

import envpair

FORMATS = ["minari", "rllib", "rllib-episodes"]


def recorded(dataset_id, action, episodes=4, name="CartPole-v1", **options):
    with envpair.load(name, api="gymnasium", seed=action, max_episode_steps=12) as env:
        envpair.record(env, dataset_id, **options)
        for _ in range(episodes):
            env.reset()
            while not any(env.step(action)[2:4]):
                pass
    return envpair.load_dataset(dataset_id)


def seeds(dataset):
    return [episode.seed for episode in dataset]


def test_views_select_what_they_say_and_are_whole_datasets():
    dataset = recorded("left-v0", 0, episodes=6)
    every = np.array(seeds(dataset))
    for index in (slice(1, 5, 2), [4, -1, 4], every % 3 == every[0] % 3, []):
        assert seeds(dataset[index]) == every[index].tolist()
        assert_same(dataset[index].returns, dataset.returns[index])
    assert seeds(dataset.filter(lambda episode: episode.seed == every[2])) == [every[2]]
    view = dataset[3:][[1]]
    assert view.total_steps == len(dataset[4]) and next(view.batches(2)).mask.all()
    assert view.load_pair(api="gymnasium")[0].config.name == "CartPole-v1"
    for sizes in ([4, 2], [2 / 3, 1 / 3]):
        parts = dataset.split(sizes, seed=1)
        assert list(map(len, parts)) == [4, 2] and sorted(
            seeds(envpair.concatenate(parts))
        ) == sorted(every)
        assert seeds(parts[1]) == seeds(dataset.split(sizes, seed=1)[1])
    with pytest.raises(ValueError, match="at most 6"):
        dataset.split([6, 1])
    with pytest.raises(ValueError, match=r"observation_space of left-v0.*car-v0"):
        envpair.concatenate([dataset, recorded("car-v0", 0, 1, "MountainCar-v0")])


@pytest.mark.parametrize("format", FORMATS)
def test_a_merged_and_relabelled_dataset_is_saved_in_any_format_with_its_provenance(format):
    left = recorded("left-v0", 0, algorithm_name="left")
    right = recorded("right-v0", 1, format="rllib", algorithm_name="right")
    both = envpair.concatenate([left, right]).map(lambda one: one.replace(rewards=-one.actions))
    saved = both.save("both-v0", format)
    assert saved.format == format and len(saved) == 8
    assert_same(saved.returns, np.concatenate([0 * left.returns, -right.returns]) + 0.0)
    for ours, theirs in zip(saved, both):
        assert_same(vars(ours), vars(theirs))
    assert [episode.metadata["algorithm_name"] for episode in saved[3:5]] == ["left", "right"]
    if format == "minari":
        assert_same(minari.load_dataset("both-v0")[7].rewards, both[7].rewards)
    with pytest.raises(FileExistsError):
        both.save("left-v0")
    with pytest.raises(ValueError, match=r"first steps.*actions"):
        left.map(
            lambda one: one.replace(
                rewards=one.rewards[1:],
                observations=one.observations[1:],
                discounts=one.discounts[1:],
                terminations=one.terminations[1:],
                truncations=one.truncations[1:],
            )
        )[0]


@pytest.mark.slow
def test_a_kill_during_save_leaves_no_half_dataset():
    before = recorded("left-v0", 0).returns
    code = """
        import os, envpair
        seen = []
        def relabel(episode):
            seen.append(episode)
            return os.kill(os.getpid(), 9) if len(seen) == 3 else episode
        envpair.load_dataset("left-v0").map(relabel).save("new-v0")
        """
    assert subprocess.run(**script_command(code)).returncode == -9
    with pytest.raises(FileNotFoundError):
        envpair.load_dataset("new-v0")
    assert_same(envpair.load_dataset("left-v0").save("new-v0").returns, before)


def test_what_minari_wrote_or_combined_opens_by_id_or_by_path():
    ours = recorded("left-v0", 0, episodes=2)
    buffers = [
        minari.data_collector.EpisodeBuffer(
            seed=episode.seed,
            observations=episode.observations,
            actions=episode.actions,
            rewards=episode.rewards.tolist(),
            terminations=episode.terminations.tolist(),
            truncations=episode.truncations.tolist(),
        )
        for episode in ours
    ]
    env = gymnasium.make("CartPole-v1")
    parts = [minari.create_dataset_from_buffers(f"stock{n}-v0", buffers, env) for n in range(2)]
    minari.combine_datasets(parts, "combined-v0")
    combined = envpair.load_dataset(envpair.load_dataset("combined-v0").path)
    assert len(combined) == 4 and seeds(envpair.load_dataset("stock0-v0")) == seeds(ours)
    assert_same(combined[3].observations, ours[1].observations)
    assert_same(combined.save("copy-v0", "rllib").returns, np.tile(ours.returns, 2))
    assert combined.load_eval(api="gymnasium").reset()[0].shape == (4,)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_infos_extras_and_the_physics_are_stored_for_each_step(load, format, mode):
    pool = load("Hopper-v5", api="gymnasium", num_envs=2, max_episode_steps=3, autoreset_mode=mode)
    envpair.record(pool, "hop-v0", format, infos=["x_position", "x_velocity"], physics=True)
    pool.reset()
    for _ in range(7):
        actions = pool.action_space.sample()
        pool.annotate(total=actions.sum(axis=1))
        pool.step(actions)
    pool.stop_recording()
    dataset = envpair.load_dataset("hop-v0")
    for episode in dataset:
        physics, speeds = episode.infos["physics"], episode.infos["x_velocity"]
        assert_same(episode.extras["total"], episode.actions.sum(axis=1))
        assert_same(episode.infos["x_position"], physics[:, 0])
        assert_same(physics[:, 1:6].astype(np.float32), episode.observations[:, :5])
        np.testing.assert_allclose(speeds, [np.nan, *np.diff(physics[:, 0]) / 0.008])
    batch = next(dataset.batches(5, 2))
    assert len(dataset) >= 4 and batch.infos["physics"].shape == (5, 3, 12)
    assert_same(batch.extras["total"], batch.actions.sum(axis=2))


def test_one_simulator_writes_two_datasets_and_another_policy_may_append(load):
    env = load("CartPole-v1", api="gymnasium", seed=0)
    for dataset_id, name in (("train-v0", "a"), ("valid-v0", "b"), ("train-v0", "c")):
        envpair.record(env, dataset_id, append=True, algorithm_name=name)
        env.reset(), env.step(0)
        env.stop_recording()
    assert [one.metadata for one in envpair.load_dataset("train-v0")] == [
        {"algorithm_name": n} for n in "ac"
    ]
    with pytest.raises(RuntimeError, match="not being recorded"):
        env.annotate(value=1)


def test_the_eval_environment_loads_where_the_collecting_one_cannot(load):
    env = load(lambda: gymnasium.make("CartPole-v1"), api="gymnasium")
    with pytest.warns(UserWarning):
        envpair.record(env, "own-v0", eval_env="CartPole-v1").close()
    assert envpair.load_dataset("own-v0").load_eval(api="gymnasium").config.name == "CartPole-v1"


def test_frames_take_at_most_two_fifths_of_their_bytes_and_minari_reads_them(load):
    env = load(
        "pixels-dm-walker-walk", api="gymnasium", render_quality="fast", action_repeat=2, seed=0
    )
    envpair.record(env, "frames-v0")
    frames = np.array(
        [env.reset()[0], *(env.step(env.action_space.sample())[0] for _ in range(150))]
    )
    env.close()
    dataset = envpair.load_dataset("frames-v0")
    small, whole = (
        sum(path.stat().st_size for path in one.path.rglob("*") if path.is_file())
        for one in (dataset, dataset.save("whole-v0", compress=False))
    )
    assert small < 0.4 * frames.nbytes < 0.4 * whole
    assert_same(minari.load_dataset("frames-v0")[0].observations[:, 0], frames)
