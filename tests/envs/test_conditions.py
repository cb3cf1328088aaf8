"""Looks, sensors and actuators, calibration, and branching."""

import pickle

import numpy as np
import pytest
import toys
from checks import assert_same, random_actions
from PIL import Image

import envpair

LOOKS = ["colors", "textures", "lights", "camera"]
SEEN = {"api": "gymnasium", "seed": 0, "observations": ["state", "pixels"], "image_size": 48}
FAST = SEEN | {"render_quality": "fast"}
SENSORS = {
    "observation_delay": [0, 3],
    "action_delay": [0, 2],
    "observation_noise": 0.05,
    "action_noise": 0.2,
}


def run(env, count=3):
    return [
        env.reset()[:1],
        *(env.step(a)[:2] for a in random_actions(env.action_space.shape, count)),
    ]


@pytest.mark.parametrize("name", ["dm-walker-walk", "Hopper-v5"])
@pytest.mark.parametrize("key", LOOKS)
def test_a_look_changes_only_the_picture_and_alike_at_both_qualities(load, name, key):
    plain, none, fast = (
        run(load(name, randomize=table, **FAST))[-1] for table in ({}, {key: 0}, {key: 1})
    )
    exact = run(load(name, randomize={key: 1}, **SEEN))[-1]
    assert_same(none, plain)
    assert_same((fast[0]["state"], fast[1]), (plain[0]["state"], plain[1]))
    change, error = (
        np.abs(fast[0]["pixels"].astype(int) - one[0]["pixels"]).mean() for one in (plain, exact)
    )
    assert change > 4 and error < max(4, change / 4)


def test_looks_follow_the_seed_with_a_stream_each_and_take_a_folder(load, tmp_path):
    def sky(table, **fields):
        env = load("dm-cartpole-swingup", randomize=table, **FAST | fields)
        return [tuple(env.reset()[0]["pixels"][0, 0]) for _ in range(3)]

    assert (
        sky({"colors": 1})
        == sky({"colors": 1, "lights": 1, "body_mass": 2})
        != sky({"colors": 1}, seed=1)
    )
    assert len(set(sky({"colors": 1}))) == 3
    Image.new("RGB", (5, 5), "red").save(tmp_path / "a.png")
    assert sky({"textures": {"path": tmp_path}}) == [(255, 0, 0)] * 3
    with pytest.raises(envpair.ConfigError, match="holds images"):
        sky({"textures": {"path": tmp_path / "none"}})


@pytest.mark.parametrize(
    "backend", ["native", "serial", pytest.param("process", marks=pytest.mark.slow)]
)
def test_all_together_a_pool_equals_single_copies_and_survives_snapshots_and_datasets(
    load, tmp_path, backend
):
    fields = (
        FAST
        | SENSORS
        | {"randomize": dict.fromkeys(LOOKS, 0.5) | {"body_mass": [1, 2]}, "image_size": 16}
    )
    fields |= {
        "distraction": {"dynamic": True},
        "frame_stack": 2,
        "channels_first": True,
        "max_episode_steps": 5,
    }
    pool, other = (
        load("dm-cheetah-run", num_envs=2, backend=backend, **fields | {"seed": s}) for s in (0, 1)
    )
    alone = load("dm-cheetah-run", **fields | {"seed": pool.seeds[1]})
    for step, actions in enumerate(random_actions((2, 6), 14)):
        if step == 3:
            other.set_state(pickle.loads(pickle.dumps(pool.get_state())))
        seen = pool.step(actions)[0]
        assert_same(seen["pixels"][1], alone.step(actions[1])[0]["pixels"])
        if step >= 3:
            assert_same(other.step(actions)[0], seen)
    envpair.record(pool, "all-v0", root=tmp_path)
    run(pool, 5)
    dataset = envpair.load_dataset("all-v0", tmp_path)
    episode, env = dataset[1], load(dataset.load_pair(api="gymnasium")[0].config, api="gymnasium")
    replayed = [
        env.reset(seed=episode.seed)[0],
        *(env.step(action)[0] for action in episode.actions),
    ]
    assert_same(np.array([one["pixels"] for one in replayed]), episode.observations["pixels"])


def test_a_delayed_observation_starts_with_copies_and_a_range_is_drawn_for_each_episode(load):
    def times(env):
        return [env.reset()[0][0], *(env.step([0.0])[0][0] for _ in range(4))]

    assert times(load(toys.Counter, api="gymnasium", observation_delay=2)) == [0, 0, 0, 1, 2]
    env = load(toys.Counter, api="gymnasium", observation_delay=[1, 3])
    assert {4 - times(env)[-1] for _ in range(30)} == {1, 2, 3}


def test_a_delayed_action_acts_that_much_later(load):
    late, prompt = (load("Pendulum-v1", api="gymnasium", seed=0, action_delay=n) for n in (2, 0))
    for _ in range(2):
        late.reset(), prompt.reset()
        for given, acting in zip([1.0, -2.0, 0.3, 1.0, 1.0], [1.0, 1.0, 1.0, -2.0, 0.3]):
            assert_same(late.step([given]), prompt.step([acting]))


def test_noise_has_the_deviation_that_was_asked_for(load):
    fields = FAST | {"num_envs": 40, "image_size": 8}
    noisy, plain = (
        load("dm-cheetah-run", observation_noise=n, **fields).reset()[0] for n in (0.02, 0)
    )
    assert (noisy["state"] - plain["state"]).std() == pytest.approx(0.02, rel=0.1)
    assert (noisy["pixels"] - plain["pixels"].astype(int)).std() == pytest.approx(
        0.02 * 255, rel=0.1
    )
    pool = load("dm-cheetah-run", api="gymnasium", num_envs=40, action_noise=0.1)
    pool.reset(), pool.step(np.zeros((40, 6)))
    assert np.std(pool.get_attr("physics.data.ctrl")) == pytest.approx(0.1, rel=0.15)
    with pytest.raises(envpair.ConfigError, match="float actions"):
        load("CartPole-v1", api="gymnasium", action_noise=0.1)


@pytest.mark.parametrize("quality", ["exact", "fast"])
@pytest.mark.parametrize("name", ["dm-walker-walk", "Hopper-v5"])
@pytest.mark.parametrize(
    "fields", [{}, {"distraction": {"dynamic": True}, "randomize": {"camera": 1}}]
)
def test_calibration_puts_the_floor_of_a_depth_image_in_its_plane(load, name, quality, fields):
    channels = ["depth", "segmentation", "camera"]
    env = load(
        name,
        api="gymnasium",
        observations=channels,
        image_size=(48, 64),
        render_quality=quality,
        **fields,
    )
    seen = run(env)[-1][0]
    depth = seen["depth"][..., 0]
    rows, columns = np.nonzero((seen["segmentation"][..., 0] == 0) & (depth < 8))
    rays = np.linalg.solve(seen["camera"]["intrinsics"], [columns, rows, np.ones(len(rows))])
    heights = seen["camera"]["pose"][2] @ [*rays * depth[rows, columns], np.ones(len(rows))]
    assert len(heights) > 100 and np.abs(heights).max() < 1e-3


@pytest.mark.parametrize(
    "name", ["dm-cartpole-swingup", "dm-reacher-easy", "Hopper-v5", "Pendulum-v1"]
)
@pytest.mark.parametrize("backend", ["native", "serial"])
def test_one_state_starts_every_copy_past_the_episodes_end(load, name, backend):
    fields = {"api": "gymnasium", "max_episode_steps": 6, "frame_stack": 2, "backend": backend}
    env, pool = load(name, seed=0, **fields), load(name, num_envs=3, **fields)
    for _ in range(2):
        run(env, 2), pool.step(pool.action_space.sample())
        pool.set_state(env.get_state())
        for action in random_actions(env.action_space.shape, 8):
            for ours, theirs in zip(pool.step(np.array([action] * 3))[:4], env.step(action)):
                np.testing.assert_allclose(ours, [theirs] * 3, 1e-6, 1e-6)


@pytest.mark.parametrize("name", ["dm-finger-turn_easy", "dm-humanoid-walk", "Ant-v5"])
def test_copies_from_one_state_are_alike_to_the_bit_among_contacts(load, name):
    pool = load(name, api="gymnasium", seed=0, num_envs=3, backend="native")
    pool.reset()
    for actions in random_actions(pool.action_space.shape, 40):
        pool.step(actions)
    pool.set_state(pool.get_state([1]))
    for action in random_actions(pool.single_action_space.shape, 5):
        for values in pool.step(np.array([action] * 3))[:4]:
            assert_same(values[1:], values[:-1])
    assert len(set(pool.get_attr("physics.data.time" if "dm-" in name else "data.time"))) == 1


def test_a_state_pool_plans_for_a_pixel_environment_and_single_copies_are_restored(load):
    pixels = {
        "render_quality": "fast",
        "frame_stack": 3,
        "randomize": {"colors": 1},
        "image_size": 8,
    }
    env = load("pixels-dm-cartpole-swingup-distractor", api="gymnasium", **pixels)
    pool = load("dm-cartpole-swingup", api="gymnasium", num_envs=3, frame_stack=2)
    run(env), pool.reset()
    pool.set_state(env.get_state(), env_ids=[2])
    pool.set_state(pool.get_state([0]), env_ids=[1])
    seen, rewards, *_ = pool.step(np.ones((3, 1)))
    assert rewards[2] == env.step([1.0])[1] != rewards[0] == rewards[1]
    assert_same(seen[0], seen[1])
    assert_same(seen[2, :5], seen[2, 5:])  # it has no earlier frame of that episode
    with pytest.raises(ValueError, match="num_envs=3"):
        env.set_state(pool.get_state())
