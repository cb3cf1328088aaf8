"""Stored episodes are whole, or the error names the file."""

import shutil

import gymnasium
import numpy as np
import pytest
from checks import TESTS, assert_same
from toys import Fixed

import envpair
from envpair.envs.datasets.parquet import RowFiles

FORMATS = ["minari", "rllib", "rllib-episodes"]


def record(format, episodes, **options):
    env = envpair.load("toys:Counter-v0", api="gymnasium", env_kwargs={"length": 20}, seed=0)
    envpair.record(env, "data-v0", format, **options)
    for _ in range(episodes * 21):
        env.step([0.0])
    return env


def assert_whole(episodes, count):
    assert [episode.observations[:, 0].tolist() for episode in episodes] == [
        list(range(21))
    ] * count


@pytest.mark.parametrize(
    "key", ["interrupted", "worker_restarted", "episode", "TimeLimit.truncated"]
)
def test_a_users_info_never_steers_the_recorder(key):
    with envpair.record(
        envpair.load(Fixed, api="gymnasium", max_episode_steps=10), "data-v0"
    ) as env:
        env.reset()
        for step in range(10):
            env.set_attr("info", {key: step in (3, 9)})
            env.step(0)
    assert [len(episode) for episode in envpair.load_dataset("data-v0")] == [10]


@pytest.mark.parametrize("with_index", [True, False])
def test_a_missing_file_of_rows_is_named(root, with_index):
    record("rllib", 5, max_rows_per_file=30).close()
    (root / "data-v0/rows-000000000030.parquet").unlink()
    if not with_index:
        (root / "data-v0/_episodes.index").unlink()
    with pytest.raises(ValueError, match="rows-000000000030"):
        list(envpair.load_dataset("data-v0"))


@pytest.mark.parametrize("format", FORMATS)
def test_a_reader_gets_the_whole_episodes_so_far_while_the_recorder_goes_on(format):
    with record(format, 2, **({} if format == "minari" else {"max_rows_per_file": 30})) as env:
        dataset = envpair.load_dataset("data-v0")
        assert_whole([dataset[0]], 1)
        for _ in range(3 * 21 + 7):
            env.step([0.0])
        assert_whole(dataset, 2)
        assert_whole(envpair.load_dataset("data-v0"), 5)
    assert_whole(dataset, 2)


@pytest.mark.parametrize(
    ("format", "file"),
    [
        ("minari", "data/episodes/1.hdf5"),
        ("rllib", "rows-000000000020.parquet"),
        ("rllib-episodes", "rows-000000000001.parquet"),
    ],
)
def test_a_file_cut_short_is_named_and_the_rest_stays_readable(root, format, file):
    record(format, 3).close()
    path = root / "data-v0" / file
    path.write_bytes(path.read_bytes()[:200])
    for stray in ("notes.txt", "._" + path.name, f"{path.stem} (copy){path.suffix}"):
        path.with_name(stray).write_text("stray")
    dataset = envpair.load_dataset("data-v0")
    assert_whole([dataset[0], dataset[2]], 2)
    with pytest.raises(ValueError, match=path.name):
        dataset[1]


def test_other_stored_files_cut_short_are_named(root, load):
    record("minari", 1).close()
    env = load("Pendulum-v1", api="gymnasium", normalize_observations=True)
    env.normalizer.save(root / "statistics.npz")
    (root / "config.json").write_text(env.config.to_json())
    for path, read in {
        root / "data-v0/_envpair.json": lambda _: envpair.load_dataset("data-v0"),
        root / "statistics.npz": env.normalizer.load,
        root / "config.json": envpair.EnvConfig.from_file,
    }.items():
        path.write_bytes(path.read_bytes()[:60])
        with pytest.raises(ValueError, match=path.name):
            read(path)


@pytest.mark.parametrize("format", FORMATS[1:])
def test_an_episode_is_reached_without_reading_the_others(monkeypatch, format):
    record(format, 6).close()
    ranges, rows = [], RowFiles.rows
    monkeypatch.setattr(RowFiles, "rows", lambda self, *own: ranges.append(own) or rows(self, *own))
    dataset = envpair.load_dataset("data-v0")
    assert_whole([dataset[5]], 1)
    assert len(ranges) == 1
    assert [own.seed for own in dataset[1:5:2]] == [dataset[1].seed, dataset[3].seed]


@pytest.mark.parametrize("format", FORMATS)
def test_a_dataset_of_version_1_can_be_added_to(root, format):
    shutil.copytree(TESTS / "samples/datasets-1", root, dirs_exist_ok=True)
    before = envpair.load_dataset(f"{format}-v0")
    env, earlier = before.load_pair(api="gymnasium")[0], list(before)
    with envpair.record(env, f"{format}-v0", format, append=True):
        env.reset()
        while not env.step(0)[2]:
            pass
    *old, new = envpair.load_dataset(f"{format}-v0")
    assert_same([own.observations for own in old], [own.observations for own in earlier])
    assert_same(new.observations[0], gymnasium.make("CartPole-v1").reset(seed=new.seed)[0])
    assert not np.any(new.actions)
