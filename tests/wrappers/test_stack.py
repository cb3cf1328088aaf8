"""The wrappers as a config stacks them."""

import copy

import numpy as np
import pytest
from checks import TESTS, assert_same
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from toys import Counter, Sampler

import envpair


@given(
    length=st.integers(1, 12),
    terminates=st.booleans(),
    repeat=st.integers(1, 5),
    stack=st.integers(1, 4),
    limit=st.none() | st.integers(1, 12),
    discount=st.sampled_from([0.0, 0.5, 1.0]),
)
def test_repeat_stack_limit_and_ending_follow_arithmetic(
    length, terminates, repeat, stack, limit, discount
):
    fields = {
        "action_repeat": repeat,
        "frame_stack": stack,
        "max_episode_steps": limit,
    }
    env, gym = (
        envpair.load(lambda: Counter(length, terminates), api=api, discount=factor, **fields)
        for api, factor in (("dm_env", discount), ("gymnasium", 1))
    )
    end = min(length, limit or length)
    terminated = terminates and end == length
    for _ in range(2):
        assert env.step([0]).first()
        gym.step([0])
        counts = [0] * stack
        while counts[-1] < end:
            counts.append(min(counts[-1] + repeat, end))
            step, over = env.step([0]), counts[-1] == end
            assert step.observation[::2].tolist() == counts[-stack:]
            assert step.reward == sum(range(counts[-2] + 1, counts[-1] + 1))
            assert (step.last(), step.discount) == (over, 0 if over and terminated else discount)
            assert gym.step([0])[2:4] == (over and terminated, over and not terminated)


@pytest.mark.parametrize("fields", [{}, {"frame_stack": 2}, {"num_envs": 2, "backend": "serial"}])
def test_what_was_returned_and_what_was_given_never_change(load, fields):
    env = load(Counter, api="gymnasium", action_repeat=2, **fields)
    env.reset()
    action = np.ones(env.action_space.shape, np.float32)
    seen = [env.step(action)]
    kept = copy.deepcopy(seen)
    env.step(action), env.reset()
    assert_same(seen, kept)
    assert (action == 1).all()
    assert (np.array(env.actions) == 1).all()


def test_changing_a_returned_observation_does_not_change_the_next(load):
    env = load(Counter, api="dm_env", frame_stack=2)
    env.reset().observation[:] = 99
    assert env.step([0]).observation[0] == 0


def test_a_scalar_stacks_to_a_vector(load):
    env = load("FrozenLake-v1", api="gymnasium", frame_stack=3, env_kwargs={"is_slippery": False})
    env.reset()
    assert env.step(2)[0].tolist() == [0, 0, 1]


def test_rescaled_actions_reach_the_bounds(load):
    env = load(Counter, api="gymnasium", rescale_actions=True)
    env.reset()
    for action in (-1, 0, 1):
        env.step([action])
    assert np.ravel(env.actions).tolist() == [-2, 1, 4]
    with pytest.raises(envpair.ConfigError, match="rescale_actions"):
        load("CartPole-v1", api="gymnasium", rescale_actions=True)


def test_layouts_grayscale_and_channels_first(load):
    def first(**fields):
        return (
            load("pixels-dm-cartpole-swingup", api="dm_env", seed=0, image_size=(12, 16), **fields)
            .reset()
            .observation
        )

    both = first(observations=["pixels", "state"], pixels_key="image")
    assert list(both) == ["image", "state"]
    image, state = both.values()
    assert list(first(layout="source")) == ["position", "velocity", "pixels"]
    assert_same(first(layout="dict"), {"pixels": image})
    joint = first(layout="joint")
    assert_same((joint[3, 4, :5], joint[..., 5:]), (state, image.astype(np.float32)))
    luma = image.astype(int) @ [299, 587, 114] // 1000
    assert_same(first(grayscale=True)[..., 0], luma.astype(np.uint8))
    assert_same(
        first(channels_first=True, frame_stack=2), np.concatenate([image.transpose(2, 0, 1)] * 2)
    )
    assert_same(
        first(layout="joint", normalize_observations=True, channels_first=True),
        joint.transpose(2, 0, 1),
    )


def test_statistics_equal_numpys_through_partial_resets_and_steps_by_id(load):
    fields = {
        "api": "dm_env",
        "seed": 0,
        "num_envs": 3,
        "backend": "serial",
        "max_episode_steps": 4,
    }
    raw, env = (load("Pendulum-v1", normalize_observations=on, **fields) for on in (False, True))

    def session(pool):
        steps = [
            pool.reset(),
            *(pool.step(np.ones((3, 1))) for _ in range(6)),
            pool.reset_envs([2, 0]),
        ]
        pool.send(np.ones((1, 1)), [1])
        return np.concatenate([step.observation for step in (*steps, pool.recv()[1])]).astype(float)

    rows, normalized = session(raw), session(env)
    assert env.normalizer.count == len(rows) == 24
    np.testing.assert_allclose(
        (env.normalizer.mean, env.normalizer.var), (rows.mean(0), rows.var(0)), rtol=1e-12
    )
    np.testing.assert_allclose(
        normalized[-1], (rows[-1] - rows.mean(0)) / np.sqrt(rows.var(0) + 1e-8), rtol=1e-6
    )


def test_only_float_arrays_are_normalised(load):
    space = spaces.Dict(
        image=spaces.Box(0, 255, (4, 4, 3), np.uint8),
        count=spaces.Discrete(9),
        x=spaces.Box(5, 6, (2,)),
    )
    raw, env = (
        load(lambda: Sampler(space), api="gymnasium", seed=0, normalize_observations=on)
        for on in (False, True)
    )
    expected, seen = raw.reset()[0], env.reset()[0]
    assert_same(seen, expected | {"x": np.zeros(2, np.float32)})
    assert_same(env.normalizer.mean, {"x": expected["x"].astype(float)})


def test_eval_reads_trains_statistics_and_never_changes_them(load, load_pair):
    train, evaluation = load_pair("Pendulum-v1", api="dm_env", seed=0, normalize_observations=True)
    for _ in range(9):
        train.step([1.0])
    raw = load(evaluation.config, api="dm_env", normalize_observations=False).reset().observation
    expected = (raw - train.normalizer.mean) / np.sqrt(train.normalizer.var + 1e-8)
    np.testing.assert_allclose(evaluation.reset().observation, expected.clip(-10, 10), rtol=1e-6)
    with pytest.raises(RuntimeError, match="train's"):
        evaluation.normalizer.frozen = False
    train.normalizer.frozen = True
    train.step([1.0])
    assert train.normalizer.count == 9


def test_statistics_files_round_trip_and_wrong_ones_are_refused(load, tmp_path):
    env, other = (
        load(name, api="dm_env", normalize_observations=True)
        for name in ("Pendulum-v1", "CartPole-v1")
    )
    env.normalizer.load(TESTS / "samples" / "normalizer-1.npz")
    assert_same(
        (env.normalizer.count, env.normalizer.mean, env.normalizer.var), (2, [2, 3, 4], [1, 1, 1])
    )
    env.normalizer.save(tmp_path / "statistics")
    assert np.load(tmp_path / "statistics", allow_pickle=False)["format"] == 1
    with pytest.raises(ValueError, match="other observations"):
        other.normalizer.load(tmp_path / "statistics")
    (tmp_path / "text").write_text("hello")
    with pytest.raises(ValueError, match="not a file of normalisation statistics"):
        env.normalizer.load(tmp_path / "text")
