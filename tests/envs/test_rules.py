"""The rules for edits, snapshots, global streams, stored names and the machine."""

import contextlib
import os
import pickle
import random
import threading
import time

import awkward
import gymnasium
import numpy as np
import pytest
from checks import assert_close
from gymnasium.envs.classic_control import pendulum
from hypothesis import given, settings
from hypothesis import strategies as st

import envpair

COPIES = 3
_values = st.sampled_from([0.5, 3.14159, 10.0])
_moves = st.one_of(
    st.tuples(st.just("step"), st.integers(1, 4)),
    st.tuples(st.just("reset"), st.none() | st.integers(0, 9)),
    st.tuples(st.sampled_from(["set_attr", "edit", "patch function", "patch method"]), _values),
    st.tuples(st.sampled_from(["look", "snapshot", "restore", "unpatch"]), st.none()),
)


def play(backend, moves):
    """What a pool of Pendulums gives, through a sequence of edits, patches and snapshots."""
    fields = {"api": "gymnasium", "num_envs": COPIES, "seed": 0, "max_episode_steps": 5}
    stock_step = pendulum.PendulumEnv.step
    with (
        envpair.load("Pendulum-v1", backend=backend, **fields) as pool,
        pytest.MonkeyPatch.context() as patches,
    ):
        results = [pool.reset()[0]]
        snapshot = pool.get_state()
        for move, value in [*moves, ("step", 2)]:
            if move == "step":
                for _ in range(value):
                    results += pool.step(np.ones((COPIES, 1), np.float32))[:4]
            elif move == "reset":
                results.append(pool.reset(seed=value)[0])
            elif move == "set_attr":
                pool.set_attr("g", [value, 10.0, 2 * value])
            elif move == "edit":
                pool.call(lambda env, value=value: setattr(env.unwrapped, "m", value))
            elif move == "look":
                results.append(pool.get_attr("state"))
            elif move == "patch function":
                patches.setattr(pendulum, "angle_normalize", lambda x, value=value: x * value)
            elif move == "patch method":
                step = lambda env, u, value=value: stock_step(env, u / value)  # noqa: E731
                patches.setattr(pendulum.PendulumEnv, "step", step)
            elif move == "unpatch":
                patches.undo()
            elif move == "snapshot":
                with contextlib.suppress(NotImplementedError):
                    snapshot = pool.get_state()
            else:
                pool.set_state(snapshot)
    return results


@given(st.lists(_moves, max_size=12))
@settings(max_examples=80)
@pytest.mark.filterwarnings("ignore")
def test_the_native_and_the_serial_back_end_agree_through_any_edits(moves):
    for ours, theirs in zip(play("native", moves), play("serial", moves), strict=True):
        assert_close(np.array(ours, float), np.array(theirs, float))


def test_a_threaded_pool_has_at_most_ten_attributes(load):
    from envpair.envs.apis import core_of

    pool = core_of(load("Pendulum-v1", api="gymnasium", num_envs=2, backend="native")).pool
    assert type(pool).__name__ == "ThreadedPool" and len(vars(pool)) <= 10


class Clock:
    ticks = 0


class Timed(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.clock = Clock()


def test_a_snapshot_takes_plain_data_and_refuses_the_rest_by_name(load):
    clip = {"name": "gymnasium.wrappers:ClipReward", "kwargs": {"max_reward": 0.5}}
    clipped, timed = (load("CartPole-v1", api="gymnasium", wrappers=[w]) for w in (clip, Timed))
    clipped.reset(), timed.reset()
    state = clipped.get_state()
    expected = clipped.step(0)[0]
    clipped.set_state(state)
    assert_close(clipped.step(0)[0], expected)
    with pytest.raises(NotImplementedError, match="its 'clock' is a Clock"):
        timed.get_state()


class Napping(awkward.Drift):
    def step(self, action):
        self.barrier.wait(10)
        return super().step(action)


def test_environments_that_do_not_draw_step_at_once_and_leave_a_drawing_thread_alone(load):
    Napping.barrier = threading.Barrier(3)
    envs = [load(Napping, api="gymnasium") for _ in range(2)]
    threads = [
        threading.Thread(target=lambda e=env: (e.reset(seed=1), e.step(e.action_space.sample())))
        for env in envs
    ]
    np.random.seed(5)
    for thread in threads:
        thread.start()
    while Napping.barrier.n_waiting < 2 and not Napping.barrier.broken:
        time.sleep(0.01)
    assert np.random.rand() == np.random.RandomState(5).rand()
    Napping.barrier.wait(10)
    for thread in threads:
        thread.join()


def test_a_drawing_environment_beside_a_drawing_thread_neither_crashes_nor_hangs(load):
    env = load(awkward.GlobalDraws, api="gymnasium")
    stop = threading.Event()

    def draw():
        while not stop.is_set():
            np.random.randint(9, size=50), random.random()

    thread = threading.Thread(target=draw)
    thread.start()
    try:
        observations = [env.reset(seed=seed)[0] for seed in range(50)]
    finally:
        stop.set(), thread.join()
    assert all(map(env.observation_space.contains, observations))


class Interrupted(awkward.Drift):
    def step(self, action):
        np.random.rand()
        raise KeyboardInterrupt


def test_ctrl_c_gives_the_users_streams_back(load):
    env = load(Interrupted, api="gymnasium")
    env.reset(), np.random.seed(5)
    with pytest.raises(KeyboardInterrupt):
        env.step(env.action_space.sample())
    assert np.random.rand() == np.random.RandomState(5).rand()


class Biased(envpair.Layer):
    def __init__(self, source):
        super().__init__(source)
        self.bias = np.random.rand()

    def observe(self, channel):
        return self.source.observe(channel) + np.float32(self.bias + random.random())


def test_a_layers_draws_follow_the_seed_wherever_it_makes_them(load):
    first, again, other = (
        load("CartPole-v1", api="gymnasium", wrappers=[Biased], seed=seed).reset(seed=0)[0].tolist()
        for seed in (0, 0, 1)
    )
    assert first == again != other


class SamplesANewSpace(awkward.Drift):
    def reset(self, **keywords):
        observation, info = super().reset(**keywords)
        return observation, info | {"goal": gymnasium.spaces.Discrete(2**30).sample()}


def test_a_space_that_a_reset_makes_follows_the_seed(load):
    env = load(SamplesANewSpace, api="gymnasium")
    first, again, other = (env.reset(seed=seed)[1]["goal"] for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.slow
def test_a_process_pool_starts_with_no_memfd(load, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    pools = [
        load("CartPole-v1", api="gymnasium", num_envs=2, seed=0, backend=backend)
        for backend in ("process", "serial")
    ]
    assert pools[0].reset()[0].tolist() == pools[1].reset()[0].tolist()


@pytest.mark.parametrize(
    ("line", "file"),
    [("9:memory:/slurm/job", "memory/slurm/memory.limit_in_bytes"), ("0::/a/b", "a/b/memory.max")],
)
def test_the_memory_guard_heeds_either_version_of_cgroups(monkeypatch, tmp_path, line, file):
    from envpair.envs.vector import memory

    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("1000000\n")
    (tmp_path / "cgroup").write_text(line)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    assert memory.total() == 1_000_000


class Grid(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    dt = 0.01
    observation_space = gymnasium.spaces.Box(0, 1, (10, 10, 4), bool)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        return np.zeros((10, 10, 4), bool), {}


def test_the_declared_frame_rate_comes_first_and_a_boolean_grid_has_channels(load):
    env = load(Grid, api="gymnasium", channels_first=True)
    assert env.reset()[0].shape == (4, 10, 10) and env.metadata["render_fps"] == 10


@pytest.mark.parametrize(
    "text", ["env_kwargs: {terminate_when_unhealthy: no}", f"env_kwargs: {'[' * 2000}{']' * 2000}"]
)
def test_doubtful_or_deep_yaml_is_refused(tmp_path, text):
    (tmp_path / "a.yaml").write_text(f"name: Hopper-v5\n{text}")
    with pytest.raises(envpair.ConfigError, match=r"false|deep|nest"):
        envpair.EnvConfig.from_file(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "envpair/CartPole-v1", "env_kwargs": {"name": "os:makedirs"}},
        {"wrappers": ["stable_baselines3.common.monitor:Monitor"]},
        {"wrappers": [{"name": "gymnasium.wrappers:RecordVideo", "kwargs": {"video_folder": "a"}}]},
        {"evals": {"x": {"name": "this:Zen-v0"}}},
    ],
)
def test_without_trust_a_config_names_only_what_is_in_the_table(fields):
    with pytest.raises(envpair.ConfigError, match="trust"):
        envpair.EnvConfig(**{"name": "CartPole-v1"} | fields).check_safe()


class Trail(gymnasium.ObservationWrapper):
    """Keeps one array under two names, as a worker has unpickled it, and a view of another."""

    def __init__(self, env):
        super().__init__(env)
        self.total = self.alias = pickle.loads(pickle.dumps(np.zeros(4), protocol=5))
        self.table = np.zeros((4, 3), order="F")
        self.column = self.table[::-1, 1]

    def observation(self, observation):
        self.alias += observation
        self.column += observation
        return (self.total + self.table.sum(axis=1)).astype(np.float32)


def test_a_restore_keeps_attributes_that_share_memory_together(load):
    env, other = (load("CartPole-v1", api="gymnasium", wrappers=[Trail]) for _ in range(2))
    env.reset()
    stored = pickle.dumps(env.get_state())
    expected = [env.step(1)[0] for _ in range(3)]
    for target in (env, other):
        target.set_state(pickle.loads(stored))
        target.set_state(target.get_state())
        np.testing.assert_array_equal([target.step(1)[0] for _ in range(3)], expected)
