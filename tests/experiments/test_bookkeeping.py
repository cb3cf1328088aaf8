"""The small things that a resumed run and a comparison must get right."""

import random
import warnings

import numpy as np
import pytest

import envpair
from envpair.experiments import metrics, statistics

CONFIG = envpair.EnvConfig("Pendulum-v1", seed=0, max_episode_steps=5)


@pytest.fixture(autouse=True)
def no_curve(monkeypatch):
    monkeypatch.setattr(envpair.Run, "draw", lambda _: None)


def write_run(folder, score, name="CartPole-v1", hyper=None, steps=(0, 4), **fields):
    with envpair.Run(folder, envpair.EnvConfig(name, **fields), hyper) as run:
        for step in steps:
            run.log(step, eval_return=score)


def test_a_resumed_run_has_its_step_its_global_streams_and_its_nested_generators(tmp_path):
    def parts():
        return {"nest": [np.random.default_rng(0), (np.random.default_rng(1),)]}

    def draws(nest):
        return random.random(), np.random.rand(), nest[0].random(), nest[1][0].random()

    with envpair.Run(tmp_path, CONFIG) as run:
        nest = run.keep(**parts())["nest"]
        draws(nest)
        run.checkpoint(7)
        expected = draws(nest)
        run.log(9, loss=1)
    with envpair.Run(tmp_path, CONFIG) as run, pytest.warns(UserWarning, match="gone back"):
        assert draws(run.keep(**parts())["nest"]) == expected
        assert run.step == 7


def test_an_array_of_another_shape_is_refused_though_it_would_broadcast(tmp_path):
    with envpair.Run(tmp_path, CONFIG) as run:
        run.keep(weights=np.ones(1))
        run.checkpoint(1)
    with envpair.Run(tmp_path, CONFIG) as run, pytest.raises(ValueError, match="shape"):
        run.keep(weights=np.zeros(3))


def test_opening_a_run_again_adds_no_row(tmp_path):
    with envpair.Run(tmp_path, CONFIG) as run:
        run.keep(weights=np.ones(1))
        run.checkpoint(1, loss=2)
    before = (tmp_path / "metrics.csv").read_bytes()
    envpair.Run(tmp_path, CONFIG).close()
    assert (tmp_path / "metrics.csv").read_bytes() == before


def test_a_folder_with_just_a_config_keeps_its_seed(tmp_path):
    (tmp_path / "config.json").write_text(CONFIG.replace(seed=12).to_json())
    with envpair.Run(tmp_path, CONFIG.replace(seed=None)) as run:
        assert run.config.seed == 12


def test_an_object_among_the_hyperparameters_is_stored_without_its_address(tmp_path):
    class Schedule:
        rate = 0.1

    for _ in range(2):
        envpair.Run(tmp_path, CONFIG, {"schedule": Schedule()}).close()
    assert " at 0x" not in (tmp_path / "run.json").read_text()


def test_a_line_with_no_step_is_named(tmp_path):
    (tmp_path / "metrics.csv").write_text("step,loss\n1,2\n,3\n")
    with pytest.raises(ValueError, match="line 3"):
        metrics.read(tmp_path / "metrics.csv")


def test_atari_scores_are_normalised_by_the_random_and_the_human_one(tmp_path):
    halfway = {"Pong": (-20.7 + 14.6) / 2, "Breakout": (1.7 + 30.5) / 2}  # by dqn_zoo's table
    for game, score in halfway.items():
        for seed in range(2):
            write_run(tmp_path / f"{game}{seed}", score, f"atari-{game}", seed=seed)
    comparison = envpair.compare(tmp_path)
    assert comparison.aggregate[0]["iqm"] == pytest.approx(0.5)
    assert r"0.50 \[0.50, 0.50\]" in comparison.markdown()
    assert "interquartile mean" in str(comparison)


def test_runs_that_differ_only_in_their_seeds_are_one_method_that_nothing_limits(tmp_path):
    for seed in range(2):
        write_run(tmp_path / str(seed), seed, hyper={"rate": 1}, seed=seed, eval={"seed": 9 + seed})
    comparison = envpair.compare(tmp_path)
    assert [row["seeds"] for row in comparison.results] == [2]
    assert str(tmp_path) not in "".join(comparison.notes)


def test_by_may_be_one_text(tmp_path):
    for rate in (1, 2):
        write_run(tmp_path / str(rate), rate, hyper={"rate": rate, "width": rate}, seed=0)
    methods = [row["method"] for row in envpair.compare(tmp_path, by="width").results]
    assert methods == ["width=1", "width=2"]


def test_a_loop_of_links_is_walked_once(tmp_path):
    write_run(tmp_path / "runs/a", 1, seed=0)
    (tmp_path / "runs/again").symlink_to(tmp_path / "runs")
    with warnings.catch_warnings(action="error"):
        assert [row["seeds"] for row in envpair.compare(tmp_path / "runs").results] == [1]


def test_two_seeds_are_enough_for_an_interval_and_one_is_not():
    two = [np.array([0.0, 1.0]), np.array([2.0, 3.0])]
    low, high = statistics.stratified_interval(statistics.interquartile_mean, two)
    assert low < 1.5 < high
    one = [scores[:1] for scores in two]
    assert statistics.stratified_interval(statistics.interquartile_mean, one) == (None, None)
