import collections
import itertools

import numpy as np
import pytest
import toys
from checks import assert_same

import envpair

LENGTHS = [1, 3, 8]


@pytest.fixture(params=["minari", "rllib", "rllib-episodes"])
def dataset(request):
    """An observation is (step, a number of the episode's own), and an action is its step."""
    env = envpair.load("toys:Counter-v0", api="gymnasium", seed=0)
    with envpair.record(env, "data-v0", request.param):
        for length in LENGTHS:
            env.set_attr("length", length)
            env.reset()
            for step in range(length):
                env.step([step / 2])
    return envpair.load_dataset("data-v0")


@pytest.mark.parametrize("length", [1, 3])
def test_windows_are_uniform_and_stay_within_an_episode(dataset, length):
    batch = next(dataset.batches(6000, length, seed=0))
    steps, episodes = batch.observations[..., 0], batch.observations[..., 1]
    assert_same(steps, steps[:, :1] + np.arange(length + 1, dtype=np.float32))
    assert (episodes == episodes[:, :1]).all()
    assert_same(batch.actions[..., 0], steps[:, :-1] / 2)
    assert_same(batch.rewards, steps[:, 1:].astype(float))
    ends = {episode.observations[0, 1]: len(episode) for episode in dataset}
    assert_same(batch.terminations, steps[:, 1:] == [[ends[own]] for own in episodes[:, 0]])
    assert not batch.truncations.any()
    counts = collections.Counter(map(tuple, batch.observations[:, 0]))
    windows = sum(max(own - length + 1, 0) for own in LENGTHS)
    assert list(counts.values()) == pytest.approx([6000 / windows] * windows, rel=0.15)


def test_a_seed_repeats_and_a_window_longer_than_any_episode_is_refused(dataset):
    one, same, other = (list(itertools.islice(dataset.batches(9, seed=s), 2)) for s in (1, 1, 2))
    assert_same(one, same)
    assert (one[0].observations != other[0].observations).any()
    with pytest.raises(ValueError, match="longest episode has 8"):
        dataset.batches(4, length=9)


def test_nested_spaces_keep_their_structure():
    space = toys.nested_space()
    with envpair.record(toys.Sampler(space, space), "nested-v0") as env:
        env.reset()
        for _ in range(4):
            env.step(space.sample())
    dataset = envpair.load_dataset("nested-v0")
    batch, episode = next(dataset.batches(1, 4)), dataset[0]
    assert_same(batch.observations["pair"][1][0], episode.observations["pair"][1])
    assert_same(batch.actions["inner"]["scalar"][0], episode.actions["inner"]["scalar"])
