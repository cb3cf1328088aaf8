"""Comparisons and launchers that many tests use."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import psutil

TESTS = Path(__file__).parent.parent


def assert_same(ours, theirs):
    """Equal bit for bit, through any nest: in the order of keys, and in arrays' dtypes too."""
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, tuple | list):
        assert len(ours) == len(theirs)
        for our_part, their_part in zip(ours, theirs):
            assert_same(our_part, their_part)
    else:
        assert np.shape(ours) == np.shape(theirs)
        if isinstance(ours, np.ndarray | np.generic) and isinstance(
            theirs, np.ndarray | np.generic
        ):
            assert ours.dtype == theirs.dtype
        np.testing.assert_array_equal(ours, theirs)


def assert_close(ours, theirs):
    """What a kernel promises for all but the physics."""
    assert np.shape(ours) == np.shape(theirs)
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6)


def flat(observation):
    return np.concatenate([np.ravel(observation[key]) for key in sorted(observation)]).astype(
        np.float32
    )


def random_actions(shape, count, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, *shape))


def script_command(code, **variables):
    """Popen's arguments for a fresh interpreter with MUJOCO_GL unset, as a new user has it."""
    unset = ("MUJOCO_GL", "PYOPENGL_PLATFORM")
    env = {key: value for key, value in os.environ.items() if key not in unset}
    env |= {"PYTHONPATH": str(TESTS / "support"), **variables}
    return {"args": [sys.executable, "-c", textwrap.dedent(code)], "env": env, "text": True}


def run_script(code, cwd=None, **variables):
    done = subprocess.run(
        **script_command(code, **variables), cwd=cwd, capture_output=True, timeout=600
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
