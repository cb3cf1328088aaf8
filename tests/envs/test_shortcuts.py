"""The quick ways through a step give what the general way gives."""

import random

import awkward
import gymnasium
import mujoco
import numpy as np
import pytest
import toys
from checks import assert_same, random_actions, run_script
from hypothesis import given
from hypothesis import strategies as st

import envpair
from envpair.envs.apis import core_of
from envpair.envs.compiled.copying import ThreadedCopier
from envpair.envs.compiled.threads import Threads
from envpair.envs.vector.direct import Direct
from envpair.foreign.mujoco import CLOCK
from envpair.foreign.python import version_of
from envpair.protocol import images, nests
from envpair.protocol.copying import Copier
from envpair.testing.playing import are_equal


class Noisy(awkward.Drift):
    """Draws from both global streams in some of its steps, and sometimes terminates."""

    def step(self, action):
        if action[0] > 0:
            self.place += np.random.randn(2) + random.random()
        observation, reward, *_ = super().step(action)
        return observation, np.float32(reward), self.place[1] > 1, False, {"x": self.place[0]}


def episodes(env, count=40):
    """Returns what a Gymnasium face gives in `count` steps."""
    results = [env.reset(seed=3)]
    for action in random_actions(env.action_space.shape, count):
        results.append(env.step(action))
    return results


@pytest.mark.parametrize("num_envs", [None, 3])
@pytest.mark.parametrize("kind", [Noisy, awkward.OddKeys, toys.Counter])
def test_direct_calls_equal_those_through_the_layers(load, monkeypatch, kind, num_envs):
    fields = {"api": "gymnasium", "num_envs": num_envs, "backend": "serial", "max_episode_steps": 6}
    direct = load(kind, **fields)
    expected = episodes(direct)
    assert core_of(direct).pool._direct is not None
    monkeypatch.setattr(Direct, "suits", lambda _: False)
    assert are_equal(episodes(load(kind, **fields)), expected)


def test_direct_calls_leave_the_users_streams_alone(load):
    pool = load(Noisy, api="gymnasium", num_envs=3, backend="serial")
    np.random.seed(0)
    random.seed(0)
    episodes(pool)
    assert np.random.rand() == np.random.RandomState(0).rand()
    assert random.random() == random.Random(0).random()


@pytest.mark.parametrize(
    "fields",
    [{}, {"episode_statistics": True, "rescale_actions": True}, {"normalize_observations": True}],
)
@pytest.mark.parametrize("name", ["Pendulum-v1", "Hopper-v5", "dm-reacher-easy", Noisy])
def test_an_unbatched_step_equals_a_pools_only_row(load, name, fields):
    fields = fields | {"max_episode_steps": 7, "seed": 0}
    alone = load(name, api="dm_env", **fields)
    pool = load(name, api="dm_env", num_envs=1, **fields)
    alone.reset(seed=5)
    pool.reset(seed=[5])
    for action in random_actions(alone.action_spec().shape, 20):
        step = alone.step(action)
        rows = pool.step(action[None])
        assert (step.step_type, step.reward or 0) == (rows.step_type[0], rows.reward[0])
        assert_same(step.observation, rows.observation[0])
        (info,) = core_of(alone).latest.infos()
        (expected,) = core_of(pool).latest.infos()
        assert list(info) == list(expected)
        assert info.get("episode", {}).get("r") == expected.get("episode", {}).get("r")


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        (awkward.OddKeys, {}),
        ("Blackjack-v1", {}),
        ("FrozenLake-v1", {}),
        ("CartPole-v1", {}),
        ("dm-reacher-easy", {"layout": "source"}),
    ],
)
def test_unbatched_resets_and_kept_steps_equal_a_pools(load, small_sky, name, fields):
    fields = fields | {"api": "dm_env", "max_episode_steps": 2}
    alone = load(name, **fields)
    pool = load(name, num_envs=1, **fields)
    alone.reset(seed=5)
    pool.reset(seed=[5])
    space = core_of(alone).observation_space
    for _ in range(3):
        action = core_of(alone).action_space.sample()
        for method, arguments in [("reset", []), ("step", [action]), ("step", [action])]:
            step = getattr(alone, method)(*arguments)
            rows = getattr(pool, method)(*(np.array([argument]) for argument in arguments))
            expected = nests.take(space, rows.observation, (0, ...))
            assert step.step_type == rows.step_type[0]
            assert type(step.observation) is type(expected)
            assert are_equal(step.observation, expected)
            assert are_equal(core_of(alone).latest.step().observation, rows.observation)


def test_a_step_after_a_failed_reset_starts_an_episode(load):
    env = load(awkward.Drift, api="dm_env")
    env.reset()
    env.set_attr("start", None)
    with pytest.raises(TypeError):
        env.reset()
    env.set_attr("start", lambda _: np.zeros(2))
    assert env.step([0.0, 0.0]).first()


class FillsOneBuffer(envpair.Layer):
    buffer = np.zeros(2)

    def observe(self, channel):
        self.buffer[:] = self.source.observe(channel)
        return self.buffer


def test_a_layer_may_fill_one_buffer_for_all_copies(load):
    fields = {"api": "gymnasium", "num_envs": 3, "backend": "serial"}
    shared = load(awkward.Drift, wrappers=[FillsOneBuffer], **fields)
    assert_same(episodes(shared), episodes(load(awkward.Drift, **fields)))


@given(
    channels=st.integers(1, 5),
    count=st.integers(2, 4),
    dtype=st.sampled_from([np.uint8, np.float32]),
    in_planes=st.booleans(),
    starts=st.lists(st.lists(st.booleans(), min_size=3, max_size=3), min_size=1, max_size=4),
)
def test_threads_stack_frames_as_numpy_does(channels, count, dtype, in_planes, starts):
    threads = Threads(3, 2)
    threaded = ThreadedCopier(threads, 3)
    generator = np.random.default_rng(0)

    def room(values):
        return images.room(gymnasium.spaces.Box(0, 255, (47, 45, values), dtype), 3, in_planes)

    ours = room(channels * count)
    expected = room(channels * count)
    for mask in map(np.array, [[True] * 3, *starts]):
        frames = room(channels)
        frames[...] = generator.integers(256, size=frames.shape)
        assert_same(threaded.push(ours, frames, mask), Copier().push(expected, frames, mask))
        assert_same(ours, expected)
    assert "_orders" in vars(threaded), "it has left the work to NumPy"
    threads.close()


def test_only_a_kernels_steps_go_without_mujocos_timers(load):
    env = load("Hopper-v5", api="gymnasium", backend="native")
    episodes(env, 3)
    assert env.data.timer[mujoco.mjtTimer.mjTIMER_STEP].duration == 0
    data = mujoco.MjData(env.model)
    if not CLOCK.value:
        pytest.skip("The bindings of this MuJoCo release keep no time.")
    mujoco.mj_step(env.model, data)
    assert data.timer[mujoco.mjtTimer.mjTIMER_STEP].duration > 0


@pytest.mark.slow
def test_a_users_clock_for_mujoco_stays():
    run_script("""
        import envpair, mujoco
        calls = []
        mujoco.set_mjcb_time(lambda: calls.append(0) or 0.0)
        with envpair.load("Hopper-v5", api="gymnasium") as env:
            env.reset()
            calls.clear()
            env.step(env.action_space.sample())
        assert calls
        mujoco.set_mjcb_time(None)
    """)


@pytest.mark.parametrize("owner", [type(random)("module"), type("Class", (), {})])
def test_a_namespaces_version_changes_at_each_write_and_at_no_read(owner):
    version = version_of(vars(owner))
    seen = [bytes(version)]
    for value in (1, 2):
        owner.name = value
        seen.append(bytes(version))
        assert owner.name == value and bytes(version) == seen[-1]
    del owner.name
    assert len({*seen, bytes(version)}) == 4
