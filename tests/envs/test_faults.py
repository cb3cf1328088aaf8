"""Inputs that could give a wrong number silently. Each gives the right one, or says why not."""

import copy
import pickle
import warnings

import av
import gymnasium
import numpy as np
import pytest
from checks import assert_same
from gymnasium import spaces
from toys import Counter, Fixed

import envpair
from envpair.testing import ScriptedEnvironment

HELD = Counter()
BYTES = spaces.Box(0, 255, (3,), np.uint8)


@pytest.mark.parametrize("backend", ["serial", "process"])
def test_one_object_never_serves_twice(load, load_pair, backend):
    with pytest.raises(envpair.ConfigError, match="the same Counter"):
        load(lambda: HELD, api="gymnasium", num_envs=2, num_workers=2, backend=backend)
    with pytest.raises(envpair.ConfigError, match="the same Counter"):
        load_pair(lambda: gymnasium.Wrapper(HELD), api="gymnasium")
    assert load(lambda: HELD, api="gymnasium").reset()[0][0] == 0


@pytest.mark.parametrize("copies", [None, 2])
@pytest.mark.parametrize("value", [[0.5, 1, 2], [-3, 1, 2], [300, 1, 2]])
def test_a_value_that_the_dtype_cannot_hold_is_refused(load, value, copies):
    with pytest.raises(ValueError, match="uint8"):
        load(
            lambda: Fixed(BYTES, value), api="gymnasium", num_envs=copies, backend="serial"
        ).reset()
    assert_same(
        load(lambda: Fixed(BYTES, [1.0, 2, 255]), api="gymnasium").reset()[0], np.uint8([1, 2, 255])
    )


@pytest.mark.parametrize(
    "values", [[0, 0.75], [True, 2], [np.float32(1), 1e-50], [1, "one"], [np.zeros(1), np.ones(2)]]
)
def test_a_pools_info_keeps_what_each_copy_gives(load, values):
    pool = load(Fixed, api="gymnasium", num_envs=2, backend="serial")
    pool.set_attr("info", [{"x": value} for value in values])
    for ours, theirs in zip(pool.reset()[1]["x"], values, strict=True):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("rescale", [False, True])
def test_the_advertised_bound_is_within_the_environments_own(load, rescale):
    own = spaces.Box(-0.1, 0.1, (1,), np.float64)
    env = load(lambda: Fixed(action_space=own), api="gymnasium", rescale_actions=rescale)
    env.reset()
    for bound, expected in ((env.action_space.low, -0.1), (env.action_space.high, 0.1)):
        env.step(bound)
        assert own.contains(env.action) and env.action[0] == pytest.approx(expected)


def test_frames_with_no_channel_axis_are_stacked_on_a_new_one(load):
    frame = np.arange(48, dtype=np.uint8).reshape(6, 8)
    env = load(
        lambda: Fixed(spaces.Box(0, 255, (6, 8), np.uint8), frame), api="gymnasium", frame_stack=3
    )
    assert_same(env.reset()[0], np.dstack([frame] * 3))


def test_a_wrappers_own_render_is_used_on_a_mujoco_id(load):
    class Negative(gymnasium.Wrapper):
        def render(self):
            return 255 - self.env.render()

    fields = {"api": "gymnasium", "seed": 0, "render_quality": "fast", "image_size": 32}
    fields["env_kwargs"] = {"width": 32, "height": 32}
    plain, negative = (load("pixels-Hopper-v5", wrappers=own, **fields) for own in ([], [Negative]))
    assert_same(negative.reset()[0], 255 - plain.reset()[0])


def test_a_picture_of_floats_is_refused(load):
    env = load(lambda: Fixed(picture=np.full((4, 4, 3), 0.5)), api="gymnasium")
    env.reset()
    with pytest.raises(ValueError, match="uint8"):
        env.render()


def test_a_limit_that_the_environment_undercuts_warns_once(load):
    env = load(lambda: Counter(5, terminates=False), api="gymnasium", max_episode_steps=12)
    with pytest.warns(UserWarning, match="max_episode_steps") as caught:
        for _ in range(20):
            env.step([0.0])
    assert len(caught) == 1


@pytest.mark.parametrize("field", [{"grayscale": True}, {"image_size": 32}])
def test_an_image_field_with_no_pixels_warns(load, field):
    with pytest.warns(UserWarning, match=next(iter(field))):
        load("CartPole-v1", api="gymnasium", **field)
    with warnings.catch_warnings(action="error", category=envpair.configs.errors.Notice):
        load("pixels-CartPole-v1", api="gymnasium", **field)


def test_a_scripted_environment_takes_a_gymnasium_space(load):
    env = ScriptedEnvironment([1], action_spec=spaces.Discrete(3))
    assert load(lambda: env, api="gymnasium").action_space == spaces.Discrete(3)
    assert (env.action_spec().minimum, env.action_spec().maximum) == (0, 2)


@pytest.mark.parametrize(
    ("file", "codec"), [("a.mp4", "h264"), ("a.GIF", "gif"), ("a.webm", "vp9")]
)
def test_a_video_has_the_format_that_its_name_says(load_pair, tmp_path, file, codec):
    picture = np.full((8, 8, 3), (200, 40, 10), np.uint8)
    _, env = load_pair(lambda: Fixed(picture=picture), api="gymnasium", render_size=32)
    env.start_rendering()
    env.reset(), env.step(0), env.step(0)
    env.save_video(tmp_path / file)
    with av.open(str(tmp_path / file)) as video:
        assert codec in video.streams.video[0].codec_context.name
        first = next(video.decode(video=0)).to_ndarray(format="rgb24")
    assert np.abs(first - picture[0, 0].astype(int)).max() < 8
    with pytest.raises(ValueError, match=r"\.mp4"):
        env.save_video(tmp_path / "a.txt")


@pytest.mark.parametrize(("api", "backend"), [("gymnasium", "process"), ("dm_env", "native")])
def test_frames_can_be_cleared_in_a_pool(load_pair, api, backend):
    _, pool = load_pair(
        "CartPole-v1", api=api, num_envs=2, num_workers=1, backend=backend, render_size=8
    )
    pool.start_rendering()
    pool.reset(), pool.step([0, 0])
    pool.clear_frames(env_ids=[1])
    assert list(map(len, pool.frames)) == [2, 0]


@pytest.mark.slow
def test_many_copies_with_a_deep_stack_and_no_image_load(load):
    assert load("CartPole-v1", api="gymnasium", num_envs=4096, frame_stack=64).reset()[0].shape == (
        4096,
        256,
    )


# Gymnasium's contract


@pytest.mark.parametrize("name", ["CartPole-v1", "Hopper-v5", "dm-cartpole-swingup"])
def test_a_seed_of_64_bits_works(load, name):
    env, seed = load(name, api="gymnasium"), 2**63 + 5
    first, other, again = (env.reset(seed=own)[0] for own in (seed, seed + 1, seed))
    assert_same(first, again)
    assert (first != other).any()
    if "-v" in name:
        assert_same(first, gymnasium.make(name).reset(seed=seed)[0].astype(np.float32))


def test_the_spec_has_the_limit_and_no_seed_that_was_not_given(load, closing):
    spec = load("CartPole-v1", api="gymnasium", action_repeat=2).spec
    assert (spec.max_episode_steps, spec.reward_threshold) == (250, 475)
    observations, _ = closing(gymnasium.make_vec(spec, 2)).reset()
    assert (observations[0] != observations[1]).all()


def test_a_reset_mask_leaves_the_other_copies_seeds_and_gives_none_of_their_infos(load):
    pool, twin = (
        load(Counter, api="gymnasium", num_envs=2, seed=0, backend="serial") for _ in range(2)
    )
    for env in (pool, twin):
        env.reset(), env.step(np.zeros((2, 1)))
    _, info = pool.reset(seed=9, options={"reset_mask": np.array([True, False])})
    assert "buffer" not in info and info["_options"].tolist() == [True, False]
    assert_same(pool.reset()[0][1], twin.reset()[0][1])


@pytest.mark.parametrize("name", ["CartPole-v1", "Hopper-v5", "dm-cartpole-swingup"])
def test_a_generator_that_was_set_decides_the_episodes(load, name):
    envs = [load(name, api="gymnasium", seed=seed) for seed in range(2)]
    for env in envs:
        env.np_random = np.random.default_rng(7)
    assert_same(*(env.reset()[0] for env in envs))


@pytest.mark.parametrize("api", ["gymnasium", "dm_env", "tf_agents"])
@pytest.mark.parametrize("copies", [None, 2])
def test_a_deep_copy_and_a_pickle_go_on_alike(load, closing, api, copies):
    env = load("Pendulum-v1", api=api, num_envs=copies, frame_stack=2, max_episode_steps=3)
    action = np.ones((copies, 1) if copies else 1, np.float32)
    env.reset(), env.step(action)
    clones = closing((copy.deepcopy(env), pickle.loads(pickle.dumps(env))))
    for _ in range(5):
        assert_same([clone.step(action) for clone in clones], [env.step(action)] * 2)


def test_a_specs_own_wrappers_sit_above_the_time_limit(load, monkeypatch):
    wrapper = gymnasium.wrappers.RecordEpisodeStatistics.wrapper_spec(buffer_length=5)
    spec = gymnasium.envs.registration.EnvSpec(
        "Own-v0", "toys:Counter", max_episode_steps=9, additional_wrappers=(wrapper,)
    )
    monkeypatch.setitem(gymnasium.registry, "Own-v0", spec)
    env = load("Own-v0", api="gymnasium", max_episode_steps=2)
    env.reset(), env.step([0.0])
    assert env.step([0.0])[4]["episode"]["l"] == 2


def test_a_space_of_strings_that_is_not_text_is_recorded_and_is_a_string(load, tmp_path):
    class Mission(spaces.Space):
        def __init__(self):
            super().__init__(None, str)

        def contains(self, value):
            return isinstance(value, str)

    space = spaces.Dict(mission=Mission())
    env = load(lambda: Fixed(space, {"mission": "go left"}), max_episode_steps=1)
    with pytest.warns(UserWarning, match="rebuild"):
        envpair.record(env, "mission-v0", root=tmp_path)
    assert env.reset().observation["mission"] == "go left"
    assert np.dtype(env.observation_spec()["mission"].dtype).kind in "OSU"
    env.step(0)
    assert (
        list(envpair.load_dataset("mission-v0", tmp_path)[0].observations["mission"])
        == ["go left"] * 2
    )


def test_a_vector_reward_and_a_wrapped_pool_are_refused(load, tmp_path):
    env = load(lambda: Fixed(reward=np.ones(2)), api="gymnasium")
    env.reset()
    with pytest.raises(ValueError, match="reward must be one number"):
        env.step(0)
    pool = gymnasium.vector.VectorWrapper(load("CartPole-v1", api="gymnasium", num_envs=2))
    with pytest.raises((TypeError, ValueError), match="wrap"):
        envpair.record(pool, "pool-v0", root=tmp_path)
