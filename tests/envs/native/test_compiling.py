"""The cache of compiled code, shown on a small kernel."""

import subprocess

import pytest
from checks import run_script, script_command

STEP = """
    from numba.core import event
    import envpair
    with event.install_recorder("numba:compile") as compiled:
        env = envpair.load("Pendulum-v1", api="gymnasium", seed=0)
    env.reset(), env.step([1.0])
    print(bool(compiled.buffer))
    """


@pytest.mark.slow
def test_processes_that_start_together_compile_once_and_a_damaged_cache_is_rebuilt(tmp_path):
    command = script_command(STEP, NUMBA_CACHE_DIR=str(tmp_path))
    started = [subprocess.Popen(**command, stdout=subprocess.PIPE) for _ in range(2)]
    assert sorted(own.communicate(timeout=300)[0] for own in started) == ["False\n", "True\n"]
    for ending in ("nbc", "nbi"):
        (path,) = tmp_path.rglob(f"*.{ending}")
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        assert run_script(STEP, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "True\n"
    assert run_script(STEP, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "False\n"
