"""A run's folder is whole at every moment, and a resumed run goes on where it stood."""

import collections
import contextlib
import csv
import errno
import io
import math
import os
import random
import shutil
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from absl import flags
from checks import TESTS, assert_same
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

import envpair
from envpair.experiments import metrics
from envpair.experiments.checkpoints import Checkpoints

CONFIG = envpair.EnvConfig("Pendulum-v1", seed=0, max_episode_steps=5)


@pytest.fixture(autouse=True)
def no_curve(monkeypatch):
    monkeypatch.setattr(envpair.Run, "draw", lambda _: None)


def idle(_):
    return np.zeros(1, np.float32)


class Disk:
    """Counts the changes made beneath a folder, and calls `strike` in the middle of one."""

    def __init__(self, root, countdown, strike):
        self.root, self.countdown, self.strike = str(root), countdown, strike

    def is_due(self, path):
        is_ours = str(path).startswith(self.root) and "tfevents" not in str(path)
        self.countdown -= is_ours
        return is_ours and self.countdown == 0

    @contextlib.contextmanager
    def watching(self):
        disk, real_open = self, io.open

        class Torn(io.FileIO):
            def write(self, content):
                half = len(content) // 2
                super().write(content[:half])
                if disk.is_due(self.name):
                    disk.strike()
                return half + super().write(content[half:])

        def torn_open(path, mode="r", *args, **keywords):
            is_torn = mode in ("wb", "ab")
            return Torn(path, mode) if is_torn else real_open(path, mode, *args, **keywords)

        def watched(change):
            def call(path, *args, **keywords):
                if self.is_due(path):
                    self.strike()
                return change(path, *args, **keywords)

            return call

        changes = {name: watched(getattr(os, name)) for name in ("rename", "replace", "mkdir")}
        with mock.patch("io.open", torn_open), mock.patch.multiple(os, **changes):
            yield


class Preempted(RuleBasedStateMachine):
    """The model is a list of the rows that were logged, each with whether it has a checkpoint.

    A kill is a copy of the folder, taken in the middle of a write.
    """

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.folder = self.root / "0"
        self.rows = []
        self.open()

    def open(self):
        self.weights = np.zeros(1)
        self.run = envpair.Run(self.folder, CONFIG)
        with warnings.catch_warnings(action="ignore"):
            self.run.keep(weights=self.weights)

    def write(self, row, saves):
        self.weights[0] = row["step"]
        (self.run.checkpoint if saves else self.run.log)(**row)

    def next_row(self, name, value):
        return {"step": self.run.step + 100, name: value}

    def on_disk(self):
        path = self.folder / "metrics.csv"
        rows = metrics.read(path) if path.exists() else []
        return [
            {k: v for k, v in row.items() if k not in ("seconds", "control_steps")} for row in rows
        ]

    names = st.sampled_from(["loss", "eval_KL", "a,b"])

    @rule(name=names, value=st.integers(0, 999), saves=st.booleans())
    def log(self, name, value, saves):
        row = self.next_row(name, value)
        self.write(row, saves)
        self.rows.append((row, saves))

    @rule(name=names, saves=st.booleans(), countdown=st.integers(1, 20), kills=st.booleans())
    def fail(self, name, saves, countdown, kills):
        killed = self.root / str(int(self.folder.name) + 1)

        def strike():
            if not kills:
                raise OSError(errno.ENOSPC, "No space left on device")
            shutil.copytree(self.folder, killed)

        row = self.next_row(name, 7)
        disk = Disk(self.folder, countdown if saves else countdown % 4 + 1, strike)
        with contextlib.suppress(OSError), disk.watching():
            self.write(row, saves)
        self.run.close()
        self.folder = killed if killed.exists() else self.folder
        envpair.Run(self.folder, CONFIG).close()
        logged = [row for row, _ in self.rows]
        if disk.countdown > 0 or self.on_disk() != logged:
            self.rows.append((row, saves))
        assert self.on_disk() == [row for row, _ in self.rows]
        while self.rows and not self.rows[-1][1]:
            self.rows.pop()
        self.open()
        step = self.rows[-1][0]["step"] if self.rows else 0
        assert (self.run.step, self.weights[0]) == (step, step)
        assert self.on_disk() == [row for row, _ in self.rows]

    def teardown(self):
        self.run.close()
        shutil.rmtree(self.root)


TestPreempted = Preempted.TestCase
TestPreempted.settings = settings(max_examples=25, stateful_step_count=12)


def test_a_resumed_run_has_its_statistics_and_new_episodes_with_nothing_kept(tmp_path):
    config = CONFIG.replace(normalize_observations=True)
    with envpair.Run(tmp_path, config) as run:
        env = run.load()
        first = env.reset(seed=0)[0], *(env.step(idle(0))[1] for _ in range(4))
        score = run.evaluate(4, idle, 1).mean
        statistics = env.normalizer.to_bytes()
    with envpair.Run(tmp_path, config) as run:
        env = run.load()
        assert env.normalizer.to_bytes() == statistics
        assert run.evaluate(4, idle, 1).mean == score
        env.reset(seed=0)
        assert env.step(idle(0))[1] != first[1]


def test_parts_add_up_and_reopening_for_one_erases_no_other(tmp_path):
    state = {"rate": np.logspace(-3, -2, 2)[0], "moments": (np.arange(3), 2)}
    with envpair.Run(tmp_path, CONFIG) as run:
        run.keep(actor=np.ones(2))
        run.keep(critic=state, noise=(noise := np.random.default_rng(3)))
        run.checkpoint(1)
    with envpair.Run(tmp_path, CONFIG) as run:
        assert run.keep(actor=np.zeros(2))["actor"].tolist() == [1, 1]
        run.checkpoint(2)
    with envpair.Run(tmp_path, CONFIG) as run:
        kept = run.keep(critic={"rate": 0, "moments": (np.zeros(3, int), 0)})
        assert_same(kept["critic"], state)
        assert run.keep(noise=np.random.default_rng())["noise"].random() == noise.random()
        with pytest.raises(TypeError, match="cannot keep hook"):
            envpair.Run(tmp_path / "other", CONFIG).keep(hook=print)


@pytest.mark.slow
def test_it_keeps_tensorflows_modules_optimisers_and_variables(tmp_path):
    import tensorflow as tf

    def build():
        layer = tf.keras.layers.Dense(2)
        layer.build((None, 3))
        return {"layer": layer, "adam": tf.keras.optimizers.legacy.Adam(), "n": tf.Variable(0)}

    def learn(layer, adam, n):
        adam.minimize(lambda: tf.reduce_sum(layer(tf.ones((1, 3))) ** 2), layer.trainable_weights)
        return layer.get_weights(), n.assign_add(1).numpy()

    schedule = tf.keras.optimizers.schedules.ExponentialDecay(0.1, 10, 0.5)
    with envpair.Run(tmp_path, CONFIG, {"rate": schedule}) as run:
        parts = run.keep(**build())
        learn(**parts)
        run.checkpoint(parts["n"], loss=tf.constant(0.5))
    with envpair.Run(tmp_path, CONFIG, {"rate": schedule}) as run:
        assert_same(learn(**run.keep(**build())), learn(**parts))
    (events,) = tmp_path.rglob("*tfevents*")
    read = tf.compat.v1.train.summary_iterator(str(events))
    logged = {(e.step, v.tag, v.simple_value) for e in read for v in e.summary.value}
    assert (1, "loss", 0.5) in logged


def test_a_run_can_go_on_logging_after_a_full_disk(tmp_path):
    with envpair.Run(tmp_path, CONFIG) as run:
        run.log(100, loss=1)
        full = Disk(tmp_path, 1, mock.Mock(side_effect=OSError(errno.ENOSPC, "No space")))
        with pytest.raises(OSError, match="No space"), full.watching():
            run.log(200, loss=2)
        run.log(300, loss=3)
    assert [row["step"] for row in metrics.read(tmp_path / "metrics.csv")] == [100, 300]


def test_a_checkpoint_that_is_being_replaced_is_never_missing(tmp_path):
    def check():
        seen.append(list(Checkpoints(tmp_path).kept()))

    seen = []
    with envpair.Run(tmp_path, CONFIG) as run:
        run.checkpoint(1)
        for countdown in range(1, 20):
            with Disk(tmp_path, countdown, check).watching():
                run.checkpoint(1)
    assert len(seen) > 5 and all(steps == [1] for steps in seen)


def test_a_checkpoint_keeps_the_statistics_of_a_train_that_was_not_loaded(tmp_path):
    config = CONFIG.replace(normalize_observations=True)
    with envpair.Run(tmp_path, config) as run:
        run.load().reset()
        run.checkpoint(1)
    with envpair.Run(tmp_path, config) as run:
        run.checkpoint(2)
    with envpair.Run(tmp_path, config) as run:
        assert run.load().normalizer.count == 1


def test_the_last_two_checkpoints_and_the_best_stay(tmp_path):
    with envpair.Run(tmp_path, CONFIG) as run:
        for step, score in enumerate([1, 9, 2, 3, 4]):
            run.checkpoint(step, eval_return=score)
    assert list(Checkpoints(tmp_path).kept()) == [1, 3, 4]


def test_what_does_not_matter_does_not_block_a_resume(tmp_path):
    (tmp_path / "train.log").touch()
    for steps in (10, 20):
        given = {"clip": math.nan, "schedule": object(), "steps": steps, "device": f"gpu{steps}"}
        with envpair.Run(tmp_path, CONFIG, given) as run:
            run.log(steps, eval_KL=1.0)
    assert [row["eval_KL"] for row in metrics.read(tmp_path / "metrics.csv")] == [1, 1]


def test_a_pool_of_tasks_logs_each_by_name(tmp_path):
    tasks = [{"env_kwargs": {"g": g}} for g in (1.0, 9.0)]
    with envpair.Run(tmp_path, "Pendulum-v1", tasks=tasks, max_episode_steps=3) as run:
        result = run.evaluate(0, lambda _: np.zeros((2, 1)), 2)
    (row,) = metrics.read(tmp_path / "metrics.csv")
    by_name = {name: value for name, value in row.items() if name.startswith("eval_return[")}
    assert ["g=1.0" in name for name in by_name] == [True, False]
    assert list(by_name.values()) == [part.mean for part in result.by_task.values()]


def test_the_stored_run_of_format_3_resumes_and_compares(tmp_path):
    folder = shutil.copytree(TESTS / "samples/run-3", tmp_path / "run")
    with envpair.Run(folder, CONFIG, {"rate": 0.1}, method="ours", task="swing") as run:
        assert run.keep(weights=np.zeros(2))["weights"].tolist() == [1, 2] and run.step == 10
    (row,) = envpair.compare(folder).results
    assert (row["task"], row["method"], row["mean"]) == ("swing", "ours", -5)


@pytest.mark.parametrize("scoring", ["log", "checkpoint"])
def test_a_checkpoint_has_the_score_that_its_step_got_earlier(tmp_path, scoring):
    with envpair.Run(tmp_path, CONFIG) as run:
        run.keep(weights=np.zeros(1))
        getattr(run, scoring)(1, eval_return=9)
        run.checkpoint(1)
        for step in (2, 3, 4):
            run.checkpoint(step, eval_return=1)
    assert Checkpoints(tmp_path).choose("best", lambda best: best.step) == 1


def test_a_deque_and_a_set_are_restored_in_place(tmp_path):
    with envpair.Run(tmp_path, CONFIG) as run:
        run.keep(recent=collections.deque([1, 2], maxlen=2), seen={3})
        run.checkpoint(1)
    recent = collections.deque(maxlen=2)
    seen = {7}
    with envpair.Run(tmp_path, CONFIG) as run:
        run.keep(recent=recent, seen=seen)
    recent.append(5)
    assert list(recent) == [2, 5] and seen == {3}


def test_the_flags_of_libraries_are_no_hyperparameters(tmp_path):
    def parsed(*arguments):
        values = flags.FlagValues()
        flags.DEFINE_float("rate", 0.1, "The script's.", flag_values=values)
        about = {"short_name": "v", "module_name": "absl.logging", "flag_values": values}
        flags.DEFINE_integer("verbosity", 0, "A library's.", **about)
        values(["script", *arguments])
        return values

    envpair.Run(tmp_path, CONFIG, parsed()).close()
    envpair.Run(tmp_path, CONFIG, parsed("-v=1")).close()
    with pytest.raises(ValueError, match="rate"):
        envpair.Run(tmp_path, CONFIG, parsed("--rate=0.2"))


def test_a_resume_keeps_the_remarks_that_were_typed_into_the_metrics(tmp_path):
    envpair.Run(tmp_path, CONFIG).close()
    (tmp_path / "metrics.csv").write_text('step,loss,remark\n1,0.5,"diverges,\nsee log"\n')
    with envpair.Run(tmp_path, CONFIG) as run:
        run.log(2, loss=0.4)
        run.log(3, entropy=1.0)
    with (tmp_path / "metrics.csv").open() as file:
        assert [row["remark"] for row in csv.DictReader(file)] == ["diverges, see log", "", ""]


def test_a_seed_among_nested_hyperparameters_makes_no_method(tmp_path):
    for seed in range(2):
        hyperparameters = {"agent": {"seed": seed}, "random_seed": seed}
        with envpair.Run(tmp_path / str(seed), CONFIG, hyperparameters, seed=seed) as run:
            run.log(1, eval_return=seed)
    assert [row["seeds"] for row in envpair.compare(tmp_path).results] == [2]


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.RandomState, random.Random])
def test_a_kept_generator_goes_on_from_its_checkpoint(tmp_path, kind):
    saved = kind(0)
    with envpair.Run(tmp_path, CONFIG) as run:
        run.keep(generator=saved)
        run.checkpoint(1)
    with envpair.Run(tmp_path, CONFIG) as run:
        run.keep(generator=(resumed := kind(1)))
    assert resumed.random() == saved.random()
