"""The promises hold on awkward sources, and each can fail."""

import os
import random

import awkward
import gymnasium
import numpy as np
import pytest

from envpair.envs import eval_side
from envpair.envs.core import latest
from envpair.protocol import nests
from envpair.scripts.main import main
from envpair.testing import check_promises

FAST = {"render_quality": "fast", "image_size": 16}
OWN = ["IgnoresTheSeed", "EntropyWithoutASeed", "GlobalDraws", "PositionControl", "OddKeys"]
SOURCES = {f"awkward:{name}": {} for name in (*OWN, "Drift", "Walk")} | {
    "awkward:HoldsDmControl": FAST | {"randomize": {"body_mass": [1, 2]}},
    "CartPole-v1": {},
    "FrozenLake-v1": {},
    "Hopper-v5": FAST | {"randomize": {"geom_friction": [0.5, 1.5]}},
}
# A wider sweep has these too: SWEEP=200 pytest tests/testing/test_promises.py
SOURCES |= {
    "pixels-dm-cartpole-swingup": FAST | {"evals": "dmc_gb", "randomize": {"body_mass": [1, 2]}},
    "HalfCheetahVel-v0": FAST,
    "atari-Pong": {"image_size": 16, "env_kwargs": {"sticky": 0.25, "noop_max": 30}},
}
FIELDS = [
    {"action_repeat": 2},
    {"frame_stack": 2},
    {"action_delay": [0, 2]},
    {"observation_delay": 1},
    {"clip_rewards": 0.5, "normalize_rewards": True},
    {"normalize_observations": True},
    {"episode_statistics": True},
    {"num_envs": 2},
]
TF_WRAPPER = "tf_agents.environments.wrappers:RunStats"


def sample(count):
    """Each source in turn, with fields, a kind of wrapper, a face and a back end drawn for it."""
    for number in range(count):
        draw = random.Random(number)
        name = list(SOURCES)[number % len(SOURCES)]
        fields = SOURCES[name] | {"api": draw.choice(["gymnasium", "dm_env", "tf_agents"])}
        for extra in draw.sample(FIELDS, 3):
            fields |= extra
        is_gymnasium = not any(word in name for word in ("Walk", "dm-", "Vel", "atari"))
        kinds = [[], ["awkward:Jitter"], [TF_WRAPPER]]
        kinds += [[{"name": "own_tasks:Bonus", "kwargs": {"times": 0.1}}]] * is_gymnasium
        fields["wrappers"] = draw.choice(kinds[:2] if "OddKeys" in name else kinds)
        if "num_envs" in fields:
            fields["backend"] = draw.choice(["auto", "serial"])
            if fields["api"] == "gymnasium":
                fields["autoreset_mode"] = draw.choice(["same_step", "disabled"])
        yield pytest.param(name, fields, id=f"{number}-{name}")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "fields"), list(sample(int(os.environ.get("SWEEP", 11)))))
def test_the_promises_hold(name, fields):
    verdicts = check_promises(name, steps=6, seed=0, **fields)
    assert sum(verdict.outcome == "holds" for verdict in verdicts) >= 7


class HidesItsStream(awkward.Walk):
    """A dm_env that takes a seed only when it is built, as one around a C library may."""

    def __init__(self, seed):
        stream = np.random.RandomState(seed)
        self.random = type("Hidden", (), {"rand": lambda _, count: stream.rand(count)})()


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        (HidesItsStream, {}),
        ("dm-lqr-lqr_2_1", {"randomize": {"body_mass": [1, 2]}}),
        ("dm-lqr-lqr_2_1", {"wrappers": ["awkward:Jitter"]}),
    ],
)
def test_evaluation_holds_where_a_seed_builds_the_simulator_anew(small_sky, name, fields):
    (verdict,) = check_promises(name, promises=["evaluation"], steps=20, **fields)
    assert verdict.outcome == "holds"


class Talks(awkward.Drift):
    def __init__(self):
        super().__init__()
        self.observation_space = gymnasium.spaces.Dict(text=gymnasium.spaces.Text(9))

    def seen(self):
        return {"text": "left" if self.place[0] < 0 else "right"}


def test_text_is_compared_on_the_dm_env_face():
    verdicts = check_promises(Talks, api="dm_env", promises=["evaluation", "ownership"], steps=2)
    assert [verdict.outcome for verdict in verdicts] == ["holds", "holds"]


def test_ownership_holds_where_the_user_resets_some_copies():
    fields = {"num_envs": 2, "backend": "serial", "autoreset_mode": "disabled"}
    fields["tasks"] = [{"max_episode_steps": 2}, {"max_episode_steps": 3}]
    (verdict,) = check_promises("awkward:Drift", promises=["ownership"], steps=4, **fields)
    assert verdict.outcome == "holds"


@pytest.mark.parametrize(
    ("promise", "source", "cause"),
    [
        ("seeds", awkward.Entropy, "The seed is ignored"),
        pytest.param("seeds", awkward.FixedSequence, "same episodes", marks=pytest.mark.slow),
        ("copies", awkward.SharesItsState, "serial back end, copy 0"),
        ("eval", awkward.scaled_inside, "the simulator has paid"),
        ("evaluation", awkward.Tires, "after earlier ones"),
        ("looks", awkward.DrawsAsItRenders, "Drawing it"),
        ("snapshots", awkward.ForgetsItsGenerator, "goes on otherwise"),
        ("datasets", awkward.Tires, "does not replay"),
    ],
)
def test_a_promise_fails_on_a_source_that_breaks_it(promise, source, cause):
    with pytest.raises(AssertionError, match=f"{promise} +fails.*{cause}"):
        check_promises(source, promises=[promise], steps=4)


def test_conditions_fail_where_a_table_replaces_evals(monkeypatch):
    fields = FAST | {"randomize": {"body_mass": 2}, "evals": "dmc_gb", "promises": ["conditions"]}
    monkeypatch.setattr(eval_side, "overlaid", lambda below, above: {**below, **above})
    with pytest.raises(AssertionError, match=r"changes randomize\.body_mass"):
        check_promises("Hopper-v5", steps=2, **fields)


def test_ownership_fails_where_arrays_are_shared(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="changed later"):
        patch.setattr(nests, "detached", lambda value: value)
        check_promises(awkward.OddKeys, promises=["ownership"], steps=2)

    monkeypatch.setattr(latest, "_freezer", lambda _: memoryview)  # which copies nothing
    with pytest.raises(AssertionError, match="current step"):
        check_promises(lambda: gymnasium.make("CartPole-v1"), promises=["ownership"], steps=2)


@pytest.mark.slow
def test_the_command_prints_a_line_for_each_promise_and_fails_with_one(capsys):
    assert main(["check", "--env=Pendulum-v1"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[1].rstrip(".") for line in lines] == [
        *["holds"] * 4,
        "does",
        *["holds"] * 4,
    ]
    assert main(["check", "--env=awkward:Entropy"]) == 1
    assert "The seed is ignored" in capsys.readouterr().out
