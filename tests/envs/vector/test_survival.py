"""Pools under Ctrl-C, forks, threads and sizes that the machine cannot hold."""

import itertools
import threading

import pytest
from checks import run_script
from toys import Counter

import envpair
from envpair.envs.apis import core_of
from envpair.envs.vector import memory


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


@pytest.mark.slow
def test_a_forked_child_does_not_wait_for_the_threads_that_paint():
    run_script(
        """
        import os, signal, sys, envpair, pytest
        fields = {"observations": ["pixels"], "render_quality": "fast", "randomize": {"colors": 1}}
        pool = envpair.load(
            "own_tasks:Bare", api="gymnasium", num_envs=4, num_workers=2, backend="native", **fields
        )
        pool.reset(), pool.reset()
        if not os.fork():
            signal.alarm(60)
            with pytest.raises(RuntimeError, match="fork"):
                pool.reset()
            sys.exit(0)
        assert os.wait()[1] == 0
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


def test_workers_that_the_machine_cannot_hold_are_refused(load, monkeypatch):
    monkeypatch.setattr(memory, "total", lambda: 2**28)
    with pytest.raises(envpair.ConfigError, match=r"num_workers.*GiB"):
        load("CartPole-v1", api="dm_env", num_envs=8, num_workers=8, backend="process")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "copies", "freed"),
    [
        ("own_tasks:walker", 200, 0),
        ("own_tasks:walker", 200, 40),  # copies that reuse freed memory show no growth
        ("pixels-Hopper-v5", 40, 0),  # OpenGL takes its memory at the first frame
    ],
)
def test_copies_that_the_machine_cannot_hold_are_refused(name, copies, freed):
    run_script(
        f"""
        import gc, envpair, own_tasks, psutil, pytest
        small = psutil.virtual_memory()._replace(total=3 * 2**29)
        psutil.virtual_memory = lambda: small
        earlier = [own_tasks.walker() for _ in range({freed} + 1)]
        del earlier[:-1]
        gc.collect()
        with pytest.raises(envpair.ConfigError, match="num_envs.*GiB"):
            envpair.load("{name}", api="dm_env", num_envs={copies}, backend="serial")
        assert psutil.Process().memory_info().rss < 2**30
        """
    )


@pytest.mark.parametrize(
    ("mebibytes", "refused_at"),
    [
        ([60] * 100, 2),
        ([0] * 50 + [60] * 50, 53),  # freed memory is used up first
        ([-900] + [60] * 99, 3),  # garbage is collected meanwhile
        ([500] + [1] * 99, None),  # the first copy imports its simulator
        ([1] * 40 + [500] + [1] * 59, None),  # another thread allocates
    ],
)
def test_only_lasting_growth_refuses_copies(monkeypatch, mebibytes, refused_at):
    sizes = itertools.accumulate([1000, *mebibytes])
    monkeypatch.setattr(memory, "_resident", lambda: next(sizes) * 2**20)
    monkeypatch.setattr(memory, "total", lambda: 2**31)
    growth, refusal = memory.Growth(100), None
    for built in range(1, 101):
        try:
            growth.count_one()
        except envpair.ConfigError:
            refusal = built
            break
    assert refusal == refused_at
