"""The cache of compiled code, shown on a small kernel."""

import subprocess

import pytest
from checks import run_script, script_command

STEP = """
    from numba.core import event
    import envpair
    with event.install_recorder("numba:run_pass") as compiled:
        env = envpair.load("Pendulum-v1", api="gymnasium", seed=0)
    env.reset(), env.step([1.0])
    print(bool(compiled.buffer))
    """


@pytest.mark.slow
def test_processes_that_start_together_compile_once_and_a_damaged_cache_is_rebuilt(tmp_path):
    command = script_command(STEP, NUMBA_CACHE_DIR=str(tmp_path))
    started = [subprocess.Popen(**command, stdout=subprocess.PIPE) for _ in range(2)]
    assert sorted(own.communicate(timeout=300)[0] for own in started) == ["False\n", "True\n"]
    kept = sorted(tmp_path.rglob("*.nbc"))
    for path, damage in zip(kept, [lambda b: b[:-600] + bytes(512) + b[-88:], lambda b: b[:99]]):
        path.write_bytes(damage(path.read_bytes()))
        assert run_script(STEP, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "True\n"
    assert run_script(STEP, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "False\n"


@pytest.mark.slow
def test_it_runs_with_numbas_jit_switched_off():
    run_script(STEP, NUMBA_DISABLE_JIT="1")


@pytest.mark.slow
def test_a_warm_cache_that_cannot_be_written_is_read():
    run_script(STEP)
    refuse = """
    import envpair.storage
    def refuse(*_, **__):
        raise PermissionError
    envpair.storage.check_writable = envpair.storage.write = refuse"""
    assert run_script(refuse + STEP).stdout == "False\n"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["atari-Pong", "Hopper-v5"])
def test_python_exits_cleanly_while_a_daemon_thread_steps(name):
    run_script(
        f"""
        import threading, time, envpair
        pool = envpair.load({name!r}, api="gymnasium", num_envs=4, num_workers=2, action_repeat=4)
        def step():
            while True:
                pool.step(pool.action_space.sample())
        threading.Thread(target=step, daemon=True).start()
        time.sleep(0.3)
        """
    )
