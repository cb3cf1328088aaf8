import collections
import itertools
import pickle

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
    batch = next(dataset.batches(6000, length, seed=0, boundaries="inside"))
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
        dataset.batches(4, length=9, boundaries="inside")


def test_nested_spaces_keep_their_structure():
    space = toys.nested_space()
    with envpair.record(toys.Sampler(space, space), "nested-v0") as env:
        env.reset()
        for _ in range(4):
            env.step(space.sample())
    dataset = envpair.load_dataset("nested-v0")
    batch, episode = next(dataset.batches(1, 4, boundaries="inside")), dataset[0]
    assert_same(batch.observations["pair"][1][0], episode.observations["pair"][1])
    assert_same(batch.actions["inner"]["scalar"][0], episode.actions["inner"]["scalar"])


@pytest.mark.parametrize("boundaries", ["pad", "cross"])
@pytest.mark.parametrize("length", [1, 5, 20])
def test_every_step_is_equally_likely_and_the_rest_is_masked(dataset, length, boundaries):
    batch = next(dataset.batches(8000, length, seed=0, boundaries=boundaries))
    times, mask = batch.observations[..., 0], batch.mask
    counts = collections.Counter(zip(batch.episodes[mask], times[:, :-1][mask]))
    assert sorted(counts) == [(n, t) for n, steps in enumerate(LENGTHS) for t in range(steps)]
    assert list(counts.values()) == pytest.approx([mask.sum() / 12] * 12, rel=0.15)
    assert_same(times[:, 1:][mask], times[:, :-1][mask] + 1)
    assert_same(batch.rewards, np.where(mask, times[:, 1:], 0).astype(float))
    assert_same(batch.terminations, mask & (times[:, 1:] == np.array(LENGTHS)[batch.episodes]))
    assert_same(batch.is_first[:, :-1][mask], times[:, :-1][mask] == 0)
    assert batch.is_first[:, 1:].any() == (boundaries == "cross")


@pytest.mark.slow
def test_text_and_odd_keys_are_batched_for_tensorflow_too_and_it_still_pickles():
    from gymnasium import spaces

    space = spaces.Dict({"a:b": spaces.Box(0, 1, (2,)), "mission": spaces.Text(9)})
    with envpair.record(toys.Sampler(space, spaces.Discrete(2)), "text-v0") as env:
        env.reset(), env.step(0), env.step(1)
    dataset = envpair.load_dataset("text-v0")
    batch = next(dataset.batches(1, 2, boundaries="inside"))
    assert_same({key: rows[0] for key, rows in batch.observations.items()}, dataset[0].observations)
    assert len(pickle.loads(pickle.dumps(dataset))) == 1
    ours, theirs = next(dataset.batches(3, 2, seed=0)), next(iter(dataset.tf_batches(3, 2, seed=0)))
    assert_same(theirs.observations["a:b"].numpy(), ours.observations["a:b"])
    assert (
        theirs.observations["mission"][0, 0].numpy().decode() == ours.observations["mission"][0, 0]
    )
