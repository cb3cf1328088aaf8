"""The wheel, and an install from git, used from outside the checkout."""

import shutil
import subprocess
import sys
import zipfile

import pytest
from checks import TESTS, run_script

pytestmark = pytest.mark.slow

ROOT = TESTS.parent
FOLDERS = (
    "configs",
    "envs",
    "experiments",
    "foreign",
    "migrations",
    "protocol",
    "scripts",
    "testing",
    "wrappers",
)
# The dependencies and the build tools are this environment's, so no test needs a network.
OFFLINE = "--quiet", "--no-deps", "--no-index", "--no-build-isolation"


def pip(*words):
    subprocess.run([sys.executable, "-m", "pip", *map(str, words), *OFFLINE], check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, with what is not yet committed, as a repository of its own."""
    folder = tmp_path_factory.mktemp("source") / "checkout"
    ignored = shutil.ignore_patterns(".*", "build", "out", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, folder, ignore=ignored)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for words in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", repository, "--wheel-dir", folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    sources = [path.relative_to(ROOT) for top in FOLDERS for path in (ROOT / top).rglob("*.py")]
    others = ["__init__.py", "__main__.py", "hooks.py", "storage.py", "py.typed"]
    others.append("experiments/atari_scores.csv")
    assert names == {f"envpair/{path}" for path in (*sources, *others)}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_runs_a_rollout(origin, wheel, repository, tmp_path):
    site = tmp_path / "site"
    pip("install", wheel if origin == "wheel" else f"git+{repository.as_uri()}", "--target", site)
    done = run_script(
        f"""
        import importlib.util, runpy, sys
        import envpair
        assert envpair.__file__.startswith({str(site)!r})
        assert not any(map(importlib.util.find_spec, {FOLDERS}))
        sys.argv[1:] = ["rollout", "--env=Taxi-v4", "--num_envs=2", "--episodes=2"]
        runpy.run_path({str(site / "bin/envpair")!r}, run_name="__main__")
        """,
        cwd=tmp_path,
        PYTHONPATH=str(site),
    )
    assert "2 episodes" in done.stdout
