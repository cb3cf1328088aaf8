"""Round trips of each format, through envpair's reader and through the peers' own."""

import base64
import pickle

import gymnasium
import lz4.frame
import minari
import msgpack
import msgpack_numpy
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import toys
from checks import TESTS, assert_same
from gymnasium import spaces
from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.compression import unpack

import envpair

FORMATS = ["minari", "rllib", "rllib-episodes"]
SPACES = {
    "image": spaces.Box(0, 255, (40, 40, 3), np.uint8),
    "stacked": spaces.Box(0, 255, (40, 40, 9), np.uint8),
    "gray": spaces.Box(0, 255, (40, 40, 1), np.uint8),
    "flat_image": spaces.Box(0, 255, (40, 40), np.uint8),
    "channels_first": spaces.Box(0, 255, (9, 40, 40), np.uint8),
    "small_image": spaces.Box(0, 255, (7, 7), np.uint8),
    "bytes": spaces.Box(0, 255, (3,), np.uint8),
    "scalar": spaces.Box(0, 1, ()),
    "discrete": spaces.Discrete(5, start=2),
    "text": spaces.Text(6),
    "nested": toys.nested_space(),
}
pytestmark = pytest.mark.filterwarnings("ignore:The dataset will not be able to rebuild")


def play(env):
    """One episode, as the caller saw it."""
    env.action_space.seed(0)
    observations, actions, rewards, over = [env.reset()[0]], [], [], False
    while not over:
        actions.append(env.action_space.sample())
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        observations.append(observation)
        rewards.append(reward)
        over = terminated or truncated
    return observations, actions, rewards


def record(name, format, episodes=2, options=None, **fields):
    env = envpair.load(name, api="gymnasium", seed=0, **fields)
    with envpair.record(env, "ns/data-v0", format, **(options or {})) as env:
        return [play(env) for _ in range(episodes)]


def stacked(rows):
    if isinstance(rows[0], dict):
        return {key: stacked([row[key] for row in rows]) for key in rows[0]}
    if isinstance(rows[0], tuple):
        return tuple(stacked(part) for part in zip(*rows))
    return np.array(rows, object if isinstance(rows[0], str) else None)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", SPACES)
def test_episodes_come_back_in_their_recorded_shapes(format, kind):
    space = SPACES[kind]
    seen = record(lambda: toys.Sampler(space, space), format)
    dataset = envpair.load_dataset("ns/data-v0")
    assert (len(dataset), dataset.total_steps, list(dataset.returns)) == (2, 8, [4, 4])
    assert dataset.observation_space == space
    for episode, (observations, actions, rewards) in zip(dataset, seen, strict=True):
        assert_same(episode.observations, stacked(observations))
        assert_same(episode.actions, stacked(actions))
        assert_same(episode.rewards, rewards)
        assert list(episode.terminations) == [False, False, False, True]
        assert not episode.truncations.any()
    assert_same(dataset[-1].observations, stacked(seen[-1][0]))


@pytest.mark.parametrize("kind", [kind for kind in SPACES if kind != "nested"])
def test_stock_minari_reads_every_value(kind):
    seen = record(lambda: toys.Sampler(SPACES[kind]), "minari")
    dataset = minari.load_dataset("ns/data-v0")
    assert list(minari.list_local_datasets()) == ["ns/data-v0"]
    assert (dataset.total_episodes, dataset.total_steps) == (2, 8)
    for episode, (observations, actions, _) in zip(dataset, seen, strict=True):
        assert_same(
            np.reshape(episode.observations, np.shape(observations)), np.array(observations)
        )
        assert (
            dataset.observation_space.contains(np.asarray(episode.observations[0]))
            or kind == "text"
        )
        assert_same(episode.actions, actions)


def test_stock_minari_reads_dicts_and_stacked_frames():
    fields = {"observations": ["state", "pixels"], "frame_stack": 3, "image_size": 32}
    ((observations, _, _),) = record(
        "dm-cartpole-swingup", "minari", 1, max_episode_steps=3, **fields
    )
    stored = minari.load_dataset("ns/data-v0")[0].observations
    assert_same(stored["state"], stacked(observations)["state"])
    assert_same(stored["pixels"][:, 0], stacked(observations)["pixels"])
    assert stored["pixels"].std() > 10


def test_stock_minari_reads_nests_with_a_slash_escaped():
    ((observations, _, _),) = record(lambda: toys.Sampler(toys.nested_space()), "minari", 1)
    expected = {key.replace("/", "%2F"): rows for key, rows in stacked(observations).items()}
    assert_same(minari.load_dataset("ns/data-v0")[0].observations, expected)


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_an_episode_of_over_32767_steps_stays_whole(format):
    ((observations, _, _),) = record("toys:Counter-v0", format, 1, env_kwargs={"length": 33_000})
    assert_same(envpair.load_dataset("ns/data-v0")[0].observations, np.array(observations))
    if format == "minari":
        assert_same(minari.load_dataset("ns/data-v0")[0].observations, np.array(observations))


@pytest.mark.parametrize("max_rows, sizes", [(None, [5, 5, 5]), (4, [4, 4, 4, 3]), (99, [15])])
@pytest.mark.parametrize("compress", [None, [], ["obs"]])
def test_pyarrow_and_rllib_read_each_step_once(root, max_rows, sizes, compress):
    options = {"max_rows_per_file": max_rows, "compress_columns": compress}
    seen = record("toys:Counter-v0", "rllib", 3, options)
    folder = root / "ns/data-v0"
    assert [pq.read_metadata(f).num_rows for f in sorted(folder.rglob("*.parquet"))] == sizes
    table = pq.read_table(folder).to_pydict()

    def column(name, packed):
        assert isinstance(table[name][0], str) == packed
        return np.array([unpack(cell) if packed else cell for cell in table[name]])

    assert_same(column("obs", compress != []), np.concatenate([o[:-1] for o, _, _ in seen]))
    assert_same(column("new_obs", compress != []), np.concatenate([o[1:] for o, _, _ in seen]))
    assert_same(column("actions", False), np.concatenate([a for _, a, _ in seen]))
    assert table["rewards"] == [1, 2, 3, 4, 5] * 3
    assert table["terminateds"] == [False, False, False, False, True] * 3
    assert len(set(table["eps_id"])) == 3
    assert [len(episode) for episode in envpair.load_dataset("ns/data-v0")] == [5, 5, 5]


@pytest.mark.parametrize("kind", ["stacked", "discrete", "nested"])
def test_rllib_rebuilds_each_episode(root, kind):
    seen = record(lambda: toys.Sampler(SPACES[kind]), "rllib-episodes", 3, {"max_rows_per_file": 2})
    items = pq.read_table(root / "ns/data-v0")["item"].to_pylist()
    states = [msgpack.unpackb(item, object_hook=msgpack_numpy.decode) for item in items]
    episodes = [SingleAgentEpisode.from_state(state) for state in states]
    assert len({episode.id_ for episode in episodes}) == 3
    for episode, (observations, actions, rewards) in zip(episodes, seen, strict=True):
        episode.validate()
        assert episode.is_terminated and not episode.is_truncated
        assert_same(episode.get_observations(), observations)
        assert_same(episode.get_actions(), actions)
        assert_same(episode.get_rewards(), rewards)


class Touch:
    """Makes a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.parametrize("format", ["rllib", "rllib-episodes"])
def test_a_pickled_object_in_a_file_is_refused_and_never_run(root, format):
    record("toys:Counter-v0", format, 1)
    (file,) = (root / "ns/data-v0").glob("*.parquet")
    table, objects = pq.read_table(file), np.array([Touch(root / "ran")], object)
    if format == "rllib":
        cell = base64.b64encode(lz4.frame.compress(pickle.dumps(objects))).decode()
        table = table.set_column(table.column_names.index("obs"), "obs", [[cell] * len(table)])
    else:
        table = pa.table({"item": [msgpack.packb({"t": objects}, default=msgpack_numpy.encode)]})
    pq.write_table(table, file)
    with pytest.raises(ValueError, match="could run code"):
        list(envpair.load_dataset("ns/data-v0"))
    assert not (root / "ran").exists()


@pytest.mark.parametrize("format", FORMATS)
def test_trajectories_equal_those_of_a_tf_agents_driver(format):
    from tf_agents.drivers.py_driver import PyDriver
    from tf_agents.policies.random_py_policy import RandomPyPolicy

    driven = []
    env = envpair.load("CartPole-v1", seed=0, discount=0.5, max_episode_steps=14)
    with envpair.record(env, "ns/data-v0", format) as env:
        policy = RandomPyPolicy(env.time_step_spec(), env.action_spec(), seed=0)
        PyDriver(env, policy, [driven.append], max_episodes=8).run(env.reset())
    stored = list(envpair.load_dataset("ns/data-v0").trajectories().as_numpy_iterator())
    assert {float(step.discount) for step in driven if step.is_last()} == {0, 0.5}
    for ours, theirs in zip(stored, driven, strict=True):
        assert_same(ours._replace(action=()), theirs._replace(action=()))
        assert theirs.is_boundary() or ours.action == theirs.action


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_the_stored_samples_open_and_replay(format, version, closing):
    dataset = envpair.load_dataset(f"{format}-v0", TESTS / f"samples/datasets-{version}")
    simulator = gymnasium.make("CartPole-v1")
    assert (dataset.format, len(dataset), dataset.metadata) == (
        format,
        2,
        {"description": "A sample."},
    )
    for episode in dataset:
        expected = [simulator.reset(seed=episode.seed)[0]]
        expected += [simulator.step(action)[0] for action in episode.actions]
        assert_same(episode.observations, np.array(expected))
        assert episode.terminations[-1]
    train, evaluation = closing(dataset.load_pair(api="gymnasium"))
    assert train.config.name == evaluation.config.name == "CartPole-v1"


def test_the_sample_of_version_3_keeps_its_notes():
    episode = envpair.load_dataset("notes-v0", TESTS / "samples/datasets-3")[0]
    assert (episode.complete, episode.extras["value"].tolist()) == (False, [0.5])
    assert episode.options == {"envpair": {"attributes": [{}, {"g": 3.0}]}}


def test_a_dataset_of_version_2_with_raw_factors_still_replays(closing):
    dataset = envpair.load_dataset("randomized-v0", TESTS / "samples/datasets-2-randomized")
    episode, (env, _) = dataset[0], closing(dataset.load_pair(api="gymnasium"))
    replayed = [env.reset(seed=episode.seed)[0], *(env.step(a)[0] for a in episode.actions)]
    np.testing.assert_allclose(replayed, episode.observations, atol=1e-4)
