"""What a pool does on every back end. Each check takes `load` with the back end filled in."""

import copy
import time
import traceback

import numpy as np
import pytest
from checks import assert_same, is_gone, random_actions, wait_until
from toys import Counter, Picky

import envpair

ZEROS = np.zeros((3, 1))


def copies_equal_single_loads(load):
    for name, workers, extra in (
        ("Hopper-v5", 2, {"randomize": {"body_mass": [0.5, 2]}}),
        ("pixels-dm-reacher-easy", 2, {"image_size": 16, "render_quality": "fast"}),
    ):
        fields = {
            "api": "dm_env",
            "max_episode_steps": 5,
            "action_repeat": 2,
            "frame_stack": 2,
            **extra,
        }
        pool = load(name, num_envs=3, num_workers=workers, seed=1, **fields)
        actions = random_actions((3, *pool.action_spec().shape), 9)
        steps = list(map(pool.step, actions))
        kept = copy.deepcopy(steps)
        pool.reset()
        assert_same(steps, kept)
        for i, seed in enumerate(pool.seeds):
            with envpair.load(name, seed=seed, backend="serial", **fields) as single:
                for step, action in zip(steps, actions):
                    own = single.step(action[i])
                    assert_same(
                        [part[i] for part in step],
                        [own[0], own[1] or 0, 1 if own.first() else own[2], own[3]],
                    )


def calls_and_attributes_reach_the_copies(load):
    pool = load(lambda: Counter(), api="gymnasium", num_envs=3, num_workers=2, action_repeat=2)
    pool.set_attr("gain", [1, 2, 3])
    assert pool.call("add", 10, b=100) == pool.add(110) == (111, 112, 113)
    assert pool.call("gain") == pool.get_attr("gain") == pool.gain == (1, 2, 3)
    with pytest.raises(ValueError, match="2 values for 3"):
        pool.set_attr("gain", [0, 0])
    for use in (pool.get_attr, pool.call, lambda name: pool.set_attr(name, 1)):
        with pytest.raises(AttributeError, match="gian"):
            use("gian")
    for name in ("reset", "step", "close"):
        with pytest.raises(ValueError, match=name):
            pool.call(name)
    pool.reset(options={"a": 1})
    assert pool.get_info() == [{"options": {"a": 1}}] * 3
    assert pool.step(ZEROS)[1].tolist() == [3, 6, 9]
    pool.gain = 5
    pool.call_async("add", 1)
    for use in (lambda: pool.call_async("pid"), lambda: pool.step(ZEROS)):
        with pytest.raises(RuntimeError, match="pending"):
            use()
    assert pool.call_wait() == (6, 6, 6)


def functions_and_dotted_names_reach_single_copies(load):
    pool = load(Counter, api="gymnasium", num_envs=3, num_workers=2)
    pool.call(lambda env, gain: setattr(env, "gain", gain), 5, env_ids=[2])
    pool.set_attr("gain", [7], env_ids=[0])
    assert pool.get_attr("gain") == (7, 1, 5)
    assert pool.get_attr("gain.real", env_ids=[2, 0]) == (5, 7)
    pool.get_attr("buffer")[0][:] = 9
    assert pool.call(lambda env: env.buffer.tolist(), env_ids=[0]) == ([0, 0],)


def copies_step_and_reset_by_id(load):
    pool = load(Counter, api="gymnasium", num_envs=3, num_workers=2, frame_stack=2)
    pool.reset(), pool.step(ZEROS)
    pool.send([[2.0], [1.0]], [2, 0])
    with pytest.raises(RuntimeError, match="pending"):
        pool.send(ZEROS[:1], [2])
    ids, (observation, *_) = pool.recv()
    assert (ids.tolist(), observation[:, ::2].tolist()) == ([0, 2], [[1, 2], [1, 2]])
    assert [actions[-1][0] for actions in pool.actions] == [1, 0, 2]
    assert pool.reset_envs([2])[0][:, ::2].tolist() == [[0, 0]]
    assert ["options" in info for info in pool.get_info()] == [False, False, True]
    assert pool.step(ZEROS)[0][:, ::2].tolist() == [[2, 3], [1, 2], [0, 1]]
    for bad in ([3], [0, 0], [], [-1]):
        with pytest.raises(ValueError, match="env_ids"):
            pool.reset_envs(bad)
    with pytest.raises(ValueError, match=r"shape \(3, 1\)"):
        pool.step(ZEROS[:2])


def an_exception_comes_back_whole_and_the_pool_goes_on(load):
    pool = load(Counter, api="dm_env", num_envs=3, num_workers=2)
    pool.reset()
    pool.set_attr("fault", [None, "fail", None])
    with pytest.raises(Picky, match=r"broke with code 7 \(in copy 1\)") as caught:
        pool.step(ZEROS)
    assert "in fail" in "".join(traceback.format_exception(caught.value))
    assert pool.step(ZEROS).observation[:, 0].tolist() == [2, 0, 2]


def fast_copies_do_not_wait_for_slow_ones(load):
    pool = load(Counter, api="dm_env", num_envs=2, num_workers=2)
    pool.reset()
    pool.set_attr("delay", [2.0, 0.0])
    pool.send(ZEROS[:2])
    assert pool.recv(min_envs=1)[0].tolist() == [1]
    with pytest.raises(TimeoutError):
        pool.recv(timeout=0.01)
    assert pool.recv()[0].tolist() == [0]
    pool.call_async("nap", 0.5)
    with pytest.raises(TimeoutError):
        pool.call_wait(0.01)
    assert pool.call_wait() == (0.5, 0.5)


def a_lost_worker_raises_and_close_leaves_none(load):
    for fault, words, seconds in (("die", "died", 2), ("hang", "hung", 4)):
        pool = load(Counter, api="dm_env", num_envs=2, num_workers=2, worker_timeout=2)
        pool.reset()
        pids = pool.pid()
        pool.set_attr("fault", [None, fault])
        began = time.monotonic()
        with pytest.raises(envpair.WorkerError, match=f"copy 1 {words}"):
            pool.step(ZEROS[:2])
        assert time.monotonic() - began < seconds
        with pytest.raises(envpair.WorkerError):
            pool.reset()
        pool.close()
        wait_until(lambda pids=pids: all(map(is_gone, pids)), 5)


def a_lost_episode_ends_as_a_marked_truncation(load):
    pool = load(Counter, api="gymnasium", num_envs=3, num_workers=2, restart_workers=True, seed=0)
    pool.set_attr("gain", 2)
    pool.reset()
    before, seeds = pool.step(ZEROS)[0], pool.seeds
    pool.call("pid")
    pool.set_attr("fault", [None, "die", None])
    observation, reward, terminated, truncated, info = pool.step(ZEROS)
    assert (reward.tolist(), terminated.any(), truncated.tolist()) == (
        [4, 0, 0],
        False,
        [False, True, True],
    )
    assert info["worker_restarted"].tolist() == [False, True, True]
    assert_same(observation[1:], before[1:])
    pool.set_attr("fault", None)
    assert pool.step(ZEROS)[0][:, 0].tolist() == [3, 0, 0]
    assert pool.step(ZEROS)[1].tolist() == [8, 2, 2]
    assert len({*seeds, *pool.seeds}) == 5


EVERYWHERE = [
    copies_equal_single_loads,
    calls_and_attributes_reach_the_copies,
    functions_and_dotted_names_reach_single_copies,
    copies_step_and_reset_by_id,
    an_exception_comes_back_whole_and_the_pool_goes_on,
]
WITH_WORKERS = [
    fast_copies_do_not_wait_for_slow_ones,
    a_lost_worker_raises_and_close_leaves_none,
    a_lost_episode_ends_as_a_marked_truncation,
]
