"""Pools under Ctrl-C, forks, threads and sizes that the machine cannot hold."""

import threading

import psutil
import pytest
from checks import run_script
from toys import Counter

import envpair
from envpair.envs.apis import core_of


@pytest.mark.slow
def test_a_process_pool_resets_after_ctrl_c_at_any_moment():
    run_script(
        """
        import faulthandler, random, signal, numpy as np, envpair
        faulthandler.dump_traceback_later(120, exit=True)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        pool = envpair.load("toys:Counter", api="gymnasium", num_envs=4, backend="process")
        moments, zeros = random.Random(0), np.zeros((4, 1))
        for _ in range(200):
            assert not pool.reset()[0][:, 0].any()
            assert (pool.step(zeros)[0][:, 0] == 1).all()
            try:
                signal.setitimer(signal.ITIMER_REAL, moments.uniform(1e-5, 3e-3))
                while True:
                    pool.step(zeros)
            except KeyboardInterrupt:
                pass
        """
    )


@pytest.mark.slow
def test_a_forked_child_is_refused_and_the_parent_is_unharmed():
    run_script(
        """
        import os, sys, numpy as np, envpair, pytest
        pool = envpair.load("toys:Counter", api="gymnasium", num_envs=2, backend="process")
        pool.reset()
        if not os.fork():
            with pytest.raises(RuntimeError, match="fork"):
                pool.step(np.zeros((2, 1)))
            pool.close()  # which leaves the parent's workers alone
            sys.exit(0)
        assert os.wait()[1] == 0
        assert pool.step(np.zeros((2, 1)))[0][:, 0].tolist() == [1, 1]
        """
    )


def test_a_second_thread_is_refused_while_the_first_steps(load):
    inside, leave = threading.Event(), threading.Event()

    class Slow(Counter):
        def step(self, action):
            inside.set()
            leave.wait(60)
            return super().step(action)

    env = load(Slow, api="gymnasium")
    env.reset()
    (first := threading.Thread(target=env.step, args=([0.0],))).start()
    inside.wait(60)
    for use in (lambda: env.step([0.0]), env.reset, env.close):
        with pytest.raises(RuntimeError, match="Another thread"):
            use()
    leave.set(), first.join()
    assert env.step([0.0])[0][0] == 2


def test_asking_for_an_attribute_gives_no_copy_a_model_of_its_own(load):
    pool = load("dm-cheetah-run", api="dm_env", num_envs=3)
    assert not hasattr(pool, "x")
    assert len({id(copy.simulation.model) for copy in core_of(pool).pool.copies.values()}) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fields", "field"),
    [
        (
            "CartPole-v1",
            {"num_envs": 1024, "num_workers": 1024, "backend": "process"},
            "num_workers",
        ),
        ("own_tasks:walker", {"num_envs": 4096, "backend": "serial"}, "num_envs"),
    ],
)
def test_what_the_machine_cannot_hold_is_refused(load, monkeypatch, name, fields, field):
    small = psutil.virtual_memory()._replace(total=2**33)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: small)
    with pytest.raises(envpair.ConfigError, match=f"{field}.*GiB"):
        load(name, api="dm_env", **fields)
