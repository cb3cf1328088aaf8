"""What an editor and mypy know of the API."""

import dataclasses
import inspect
import pydoc
import re
import subprocess
import sys
import typing

import keywords
import pytest
from checks import TESTS

import envpair
from envpair.configs.keywords import AllKeywords

SCRIPT = """
from typing import assert_type
import envpair
from envpair import load, load_pair

assert_type(load("CartPole-v1"), envpair.TFAgentsEnv)
assert_type(load("CartPole-v1", api="dm_env", num_envs=4, frame_stack={"state": 2}), envpair.DmPool)
train, evaluation = load_pair("CartPole-v1", api="gymnasium", render_quality="fast", camera=[0])
assert_type(train, envpair.GymnasiumEnv)
evaluation.start_rendering()
evaluation.save_video("eval.mp4")
train.get_attr("physics")
reward: float = train.step(0)[1]
assert_type(envpair.load_dataset("a-v0")[0], envpair.Episode)
envpair.preset("drq", "cheetah-run", seed=1).replace(num_envs=2)
load("CartPole-v1", frame_stak=2)  # wrong
load("CartPole-v1", api="gym")  # wrong
load("CartPole-v1", backend="proces")  # wrong
load("CartPole-v1", action_repeat="2")  # wrong
load_pair("CartPole-v1", render_quality="quick")  # wrong
envpair.EnvConfig("CartPole-v1", layot="dict")  # wrong
train.config.replace(seed="0")  # wrong
train.start_rendering()  # wrong
train.send(0)  # wrong
load("CartPole-v1").stepp(0)  # wrong
load("CartPole-v1", api="dm_env", num_envs=2).recieve()  # wrong
envpair.lod("CartPole-v1")  # wrong
"""


@pytest.mark.slow
def test_mypy_flags_each_planted_mistake_and_nothing_else(tmp_path):
    (tmp_path / "envpair").symlink_to(TESTS.parent)
    (tmp_path / "script.py").write_text(SCRIPT)
    options = "--follow-imports=silent", "--ignore-missing-imports"
    cache = f"--cache-dir={TESTS.parent / 'build/mypy-script'}"
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *options, cache, "script.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    flagged = {
        int(line) for line in re.findall(r"^script.py:(\d+): error", done.stdout, re.MULTILINE)
    }
    planted = {n for n, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# wrong")}
    assert flagged == planted, done.stdout


def test_the_typed_keywords_are_the_configs_fields():
    assert (keywords.CONFIGS / "keywords.py").read_text() == keywords.text()
    hints = typing.get_type_hints(AllKeywords)
    del hints["render_mode"]
    assert hints == {field.name: field.type for field in dataclasses.fields(envpair.EnvConfig)}


def test_help_and_the_signature_show_every_field():
    names = [field.name for field in dataclasses.fields(envpair.EnvConfig)]
    assert list(inspect.signature(envpair.EnvConfig).parameters) == names
    shown = pydoc.render_doc(envpair.load)
    assert [name for name in names if f" {name}: " not in shown] == []


def test_every_public_name_has_a_docstring():
    owners = (envpair, envpair.wrappers, envpair.testing)
    public = [getattr(owner, name) for owner in owners for name in owner.__all__ if name[0] != "_"]
    members = [
        member
        for own in public
        if inspect.isclass(own)
        for name, member in inspect.getmembers(own, inspect.isfunction)
        if name[0] != "_" and member.__module__.startswith("envpair")
    ]
    undocumented = [own for own in public if not own.__doc__]
    undocumented += [own.__qualname__ for own in members if not inspect.getdoc(own)]
    assert undocumented == []
