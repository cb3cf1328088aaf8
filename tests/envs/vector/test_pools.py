import functools
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import gymnasium
import numpy as np
import pool_contract
import psutil
import pytest
from checks import assert_same, is_gone, random_actions, run_script, script_command, wait_until
from toys import Counter

import envpair
from envpair.envs.apis import core_of


@pytest.mark.parametrize("check", pool_contract.EVERYWHERE)
@pytest.mark.parametrize("backend", ["serial", "process"])
def test_every_local_back_end_keeps_the_contract(load, backend, check):
    check(functools.partial(load, backend=backend))


@pytest.mark.parametrize("check", pool_contract.EVERYWHERE)
@pytest.mark.filterwarnings("ignore:A copy of")
def test_the_native_back_end_keeps_it_too(load, monkeypatch, check):
    """The contract's toys have no kernel, so the threaded pool is made to take them as they are."""
    monkeypatch.setattr(
        "envpair.envs.backends._choose",
        lambda recipe, _: "native" if recipe.config.num_envs else "serial",
    )
    check(load)


@pytest.mark.slow
@pytest.mark.parametrize("check", pool_contract.WITH_WORKERS)
def test_processes_keep_the_workers_contract(load, check):
    check(functools.partial(load, backend="process"))


def test_the_native_pool_steps_by_id_like_the_serial_one(load):
    def session(backend):
        pool = load(
            "dm-finger-spin", api="dm_env", num_envs=3, backend=backend, seed=0, max_episode_steps=2
        )
        steps = [pool.reset()]
        for ids in ([2, 0], [0], [0, 1]):
            pool.send(random_actions((2,), len(ids)), ids)
            steps.append(pool.recv())
        return [
            *steps,
            pool.reset_envs([1]),
            pool.step(np.ones((3, 2))),
            pool.call("control_timestep"),
        ]

    assert_same(session("native"), session("serial"))


@pytest.mark.parametrize(
    "name", ["Hopper-v5", max(n for n in gymnasium.registry if n.startswith("Taxi"))]
)
def test_the_vector_face_equals_gymnasiums_under_its_own_wrappers(load, closing, name):
    ours = load(name, api="gymnasium", num_envs=3, backend="process", max_episode_steps=7)
    theirs = closing(gymnasium.make_vec(name, 3, "sync", max_episode_steps=7))
    ours, theirs = (
        gymnasium.wrappers.vector.NormalizeReward(
            gymnasium.wrappers.vector.RecordEpisodeStatistics(env)
        )
        for env in (ours, theirs)
    )
    assert_same(ours.reset(seed=[1, 2, 3])[1], theirs.reset(seed=[1, 2, 3])[1])
    theirs.action_space.seed(0)
    for _ in range(20):
        action = theirs.action_space.sample()
        one, other = ours.step(action), theirs.step(action)
        for step in (one, other):
            step[4].get("episode", {}).pop("t", None)
        assert_same(one, (other[0].astype(one[0].dtype), *other[1:]))
    mask = np.array([False, True, False])
    first = ours.unwrapped.reset(options={"reset_mask": mask})[0]
    assert_same(first, theirs.unwrapped.reset(options={"reset_mask": mask})[0].astype(first.dtype))


def test_a_row_that_starts_an_episode_ignores_its_action(load):
    pool = load("CartPole-v1", api="dm_env", num_envs=2, max_episode_steps=1)
    pool.reset(), pool.step([0, 0])
    pool.reset_envs([0])
    assert pool.step([1, 99]).step_type.tolist() == [2, 0]


def test_workers_get_the_very_numbers_of_every_kind_of_array(load):
    pools = [
        load("Pendulum-v1", api="dm_env", num_envs=3, num_workers=2, backend=backend, seed=0)
        for backend in ("serial", "process")
    ]
    assert_same(*(pool.reset() for pool in pools))
    for dtype in ("f2", "f4", "f8", ">f4", ">f8", "i4", "i8", "u1"):
        strided = np.linspace(0.1, 1.9, 6).astype(dtype).reshape(3, 2)[::-1, :1]
        assert_same(*(pool.step(strided) for pool in pools))


def test_an_eval_pool_films_its_copies(load_pair, tmp_path):
    _, pool = load_pair("Pendulum-v1", api="dm_env", num_envs=2, backend="process", render_size=16)
    pool.start_rendering()
    pool.reset(), pool.step(np.zeros((2, 1)))
    pool.save_video(tmp_path / "second.mp4", env_id=1)
    assert [len(frames) for frames in pool.frames] == [2, 2]
    assert (tmp_path / "second.mp4").stat().st_size > 500


def test_auto_picks_by_the_cost_of_a_step(load):
    lock = threading.Lock()
    names = ["dm-cheetah-run", "FrozenLake-v1", "Swimmer-v4", lambda: lock and Counter()]
    chosen = [
        core_of(load(name, api="dm_env", num_envs=4, num_workers=2)).pool.backend for name in names
    ]
    assert chosen == ["native", "serial", "process", "serial"]


@pytest.mark.slow
def test_a_plain_script_needs_no_main_guard_and_its_workers_no_tensorflow(tmp_path):
    (tmp_path / "plain.py").write_text(
        "import envpair, gymnasium, toys\n"
        "print('ran')\n"
        "class Own(toys.Counter): pass\n"
        "gymnasium.register('Own-v0', '__main__:Own')\n"
        "for name in ('Own-v0', lambda: Own()):\n"
        "    print(envpair.load(name, num_envs=2, backend='process').imported('tensorflow'))\n"
    )
    done = run_script(
        "import os, sys; os.execv(sys.executable, [sys.executable, 'plain.py'])", cwd=tmp_path
    )
    assert done.stdout.splitlines() == ["ran", "(False, False)", "(False, False)"]


@pytest.mark.slow
def test_close_ends_a_hung_worker_within_five_seconds(load):
    pool = load(Counter, api="dm_env", num_envs=2, num_workers=2, backend="process")
    pids = pool.pid()
    pool.call_async("hang")
    began = time.monotonic()
    pool.close()
    assert time.monotonic() - began < 5
    assert all(map(is_gone, pids))


@pytest.mark.slow
def test_a_worker_that_was_stopped_while_idle_is_replaced(load):
    pool = load(Counter, api="dm_env", num_envs=1, restart_workers=True, worker_timeout=1)
    pool.reset()
    os.kill(pool.pid()[0], signal.SIGSTOP)
    assert pool.step([[0]]).step_type.tolist() == [2]
    assert pool.get_info() == [{"worker_restarted": True}]


def test_an_error_at_start_up_leaves_no_process():
    before = set(psutil.Process().children())
    with pytest.raises(ZeroDivisionError):
        envpair.load(lambda: 1 / 0, api="dm_env", num_envs=4, num_workers=2, backend="process")
    with pytest.raises(envpair.WorkerError, match="exit code 3"):
        envpair.load(lambda: os._exit(3), api="dm_env", num_envs=2, backend="process")
    assert set(psutil.Process().children()) == before


@pytest.mark.slow
@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_a_parents_end_takes_even_stuck_workers_along(sent):
    code = """
        import envpair, signal, toys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pool = envpair.load(
            toys.Counter, api="dm_env", num_envs=2, num_workers=2, backend="process"
        )
        print(*pool.pid(), flush=True)
        pool.hang()
    """
    with subprocess.Popen(
        **script_command(code), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        pids = [int(pid) for pid in parent.stdout.readline().split()]
        regions = Path(f"/proc/{pids[0]}/maps").read_text().splitlines()
        os.kill(pids[0], signal.SIGSTOP)
        parent.send_signal(sent)
    wait_until(lambda: all(map(is_gone, pids)), 5)
    shared = [region for region in regions if " rw-s " in region]
    assert shared and all(region.endswith("(deleted)") for region in shared)  # so it went with them
