import contextlib
import importlib.util
import os
import random
import re

import pytest
from hypothesis import settings

# The simulators' own renderers, which give the expected pixels, need to be told a back end.
os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Importing RLlib's readers would switch TensorFlow's eager mode off, and ask for pydantic.
os.environ.update(RLLIB_TEST_NO_TF_IMPORT="1", RAY_TRAIN_V2_ENABLED="0")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def repeatable_seeds(request, monkeypatch):
    """A load with no seed gets the same one in every run. `monkeypatch.undo()` ends that."""
    stream = random.Random(request.node.nodeid)
    monkeypatch.setattr("envpair.configs.seeds.draw", lambda: stream.getrandbits(32))


@pytest.fixture
def small_sky(monkeypatch):
    """Most of the time that a task of the suite takes to load goes on making its sky."""
    from dm_control.suite.common import ASSETS

    name = "./common/skybox.xml"
    monkeypatch.setitem(ASSETS, name, ASSETS[name].replace(b'"800"', b'"32"'))


@pytest.fixture
def closing():
    """Closes what it is given when the test ends."""
    with contextlib.ExitStack() as stack:

        def keep(envs):
            for env in envs if isinstance(envs, tuple) else (envs,):
                if hasattr(env, "close"):
                    stack.callback(env.close)
            return envs

        yield keep


@pytest.fixture
def load(closing):
    import envpair

    return lambda *args, **fields: closing(envpair.load(*args, **fields))


@pytest.fixture
def load_pair(closing):
    import envpair

    return lambda *args, **fields: closing(envpair.load_pair(*args, **fields))


# What some environments of `make compat` cannot have. `make test` has them all, and skips nothing.
_OPTIONAL = {
    "tf_agents": r"TF-Agents is not installed|No module named '(tensorflow|tf_agents|gin|gym)\b",
    "ray": r"ray is not installed|No module named 'ray\b",
    "labmaze": r"No module named 'labmaze\b",
    "metaworld": r"metaworld is not installed|No module named 'metaworld\b",
    "stable_baselines3": "stable_baselines3 is not installed",
    "carla": r"carla is not installed|No module named 'carla\b",
}
_LACKING = "|".join(text for name, text in _OPTIONAL.items() if not importlib.util.find_spec(name))


def _skipped_if_lacking(report):
    is_compat = report.failed and _LACKING and os.environ.get("ENVPAIR_COMPAT")
    if is_compat and (cause := re.search(_LACKING, report.longreprtext)):
        report.outcome, report.longrepr = "skipped", (report.nodeid, 0, cause[0])
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _skipped_if_lacking((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skipped_if_lacking((yield))
