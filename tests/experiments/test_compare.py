"""Run folders of any loop, and the tables that `compare` and `sweep` make of them."""

import csv
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from checks import is_gone, script_command, wait_until
from PIL import Image
from scipy import stats

import envpair
from envpair.experiments import metrics, statistics, tables
from envpair.scripts.main import main


def write_run(folder, returns, name="CartPole-v1", hyper=None, conditions=None, **fields):
    with envpair.Run(folder, envpair.EnvConfig(name, **fields), hyper) as run:
        run.draw = lambda: None
        for step, value in enumerate(returns):
            shifted = {f"eval_return/{key}": value + gap for key, gap in (conditions or {}).items()}
            run.log(4 * step, eval_return=value, **shifted)


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def compare(capsys, tmp_path):
    """Gives what it has printed, and its warnings."""

    def run(*words):
        assert main(["compare", str(tmp_path / "runs"), *map(str, words)]) == 0
        return capsys.readouterr()

    return run


def test_a_run_logs_any_numbers_scores_all_conditions_and_goes_on(tmp_path):
    config = envpair.EnvConfig(
        "MountainCar-v0", max_episode_steps=9, evals={"Short": {"max_episode_steps": 4}}
    )
    with envpair.Run(tmp_path, config, {"rate": 0.1}) as run:
        run.log(5, loss=np.float32(0.5))
        run.evaluate(5, lambda _: 1, episodes=1)
        with pytest.raises(RuntimeError, match="Another process"):
            envpair.Run(tmp_path, config, {"rate": 0.1})
    with envpair.Run(tmp_path, config, {"rate": 0.1}) as again:
        assert (again.step, again.config) == (5, run.config)
        again.log(9, loss=0.25)
        with pytest.warns(UserWarning, match="metrics.1.csv"):
            again.log(7, loss=0.75)
    first, second = metrics.read(tmp_path / "metrics.csv")
    assert [
        first[key] for key in ("loss", "eval_return", "eval_return/Short", "eval_gap/Short")
    ] == [0.5, -9, -4, 5]
    assert second["step"] == 7 and metrics.read(tmp_path / "metrics.1.csv")[-1]["loss"] == 0.25
    assert Image.open(tmp_path / "curve.png").format == "PNG"
    with pytest.raises(ValueError, match=r"rate: 0\.2, not 0\.1"):
        envpair.Run(tmp_path, config, {"rate": 0.2})


@pytest.mark.slow
def test_a_kill_loses_no_logged_row(tmp_path):
    code = f"""
        import os, sys, envpair
        run = envpair.Run({str(tmp_path)!r}, envpair.EnvConfig("CartPole-v1"))
        for step in range(50):
            run.log(step, **{{f"loss{{step // 20}}": step}})
        assert "tensorflow" not in sys.modules
        os.kill(os.getpid(), 9)
        """
    assert subprocess.run(**script_command(code)).returncode == -9
    assert [row["step"] for row in metrics.read(tmp_path / "metrics.csv")] == list(range(50))


def test_runs_are_grouped_by_what_differs_apart_from_the_seed_and_the_placement(compare, tmp_path):
    lasts = [0, 10, 20, 90]
    for seed, last in enumerate(lasts):
        write_run(
            tmp_path / f"runs/a/{seed}",
            [1, last],
            seed=seed,
            num_workers=seed + 1,
            hyper={"city": "Zürich"},
        )
    write_run(tmp_path / "runs/b", [1, 2, 3], seed=0, hyper={"city": "a_b|$5"})
    printed = compare("--out", tmp_path / "report").out
    many, one = rows_of(tmp_path / "report/results.csv")
    assert list(many.values())[:5] == ["CartPole-v1 city=Zürich", "4", "4", "30.0", "15.0"]
    interval = stats.ttest_1samp(lasts, 0).confidence_interval()
    assert [float(many[key]) for key in ("low", "high")] == pytest.approx(list(interval))
    assert (one["mean"], one["low"]) == ("2.0", "") and "one seed has no interval" in printed
    assert r"a\_b\|\$5" in (tmp_path / "report/results.md").read_text()
    assert r"a\_b\textbar{}\$5" in (tmp_path / "report/results.tex").read_text()
    assert Image.open(tmp_path / "report/curves.png").format == "PNG"
    assert tables.comma_separated([{"name": "=1+1"}]) == "name\n'=1+1\n"


def test_across_tasks_it_gives_the_iqm_the_improvement_and_each_conditions_gap(compare, tmp_path):
    for task, repeat in (("dm-walker-walk", 2), ("dm-cheetah-run", 4)):
        for agent, lasts in (("a", [100, 300]), ("b", [200, 800])):
            for seed, last in enumerate(lasts):
                folder = tmp_path / f"runs/{task}/{agent}{seed}"
                write_run(
                    folder,
                    [0, last],
                    task,
                    {"agent": agent},
                    {"hard": -50},
                    seed=seed,
                    action_repeat=repeat,
                )
    compare("--out", tmp_path / "report")
    found = {
        name: rows_of(tmp_path / f"report/{name}.csv")
        for name in ("results", "aggregate", "improvement")
    }
    assert [row["gap"] for row in found["results"]] == ["", "-50.0"] * 4
    assert [float(row["iqm"]) for row in found["aggregate"]] == pytest.approx(
        [0.2, 0.15, 0.5, 0.45]
    )
    assert [(row["method"], row["probability"]) for row in found["improvement"]] == [
        ("agent=a", "0.25")
    ]
    assert Image.open(tmp_path / "report/profiles.png").format == "PNG"


def test_all_methods_are_scored_at_the_step_of_the_run_that_stopped_first(tmp_path):
    for method in "ab":
        for seed in range(2):
            returns = [0, 10, 20][: 2 if (method, seed) == ("b", 1) else 3]
            hyper = {"agent": method, "root_dir": f"runs/{method}{seed}"}
            write_run(tmp_path / f"{method}{seed}", returns, hyper=hyper, seed=seed)
    comparison = envpair.compare(tmp_path)
    assert [(row["seeds"], row["mean"]) for row in comparison.results] == [(2, 10), (2, 10)]
    assert "by agent" in comparison.notes[0] and "b1 has stopped" in comparison.notes[1]
    assert [row["mean"] for row in envpair.compare(tmp_path, step=2).results] == [5, 5]
    with pytest.raises(ValueError, match="step"):
        envpair.compare(tmp_path, step=99)


@pytest.mark.filterwarnings("ignore")
def test_a_condition_has_no_score_beyond_its_last_evaluation(tmp_path):
    for seed in range(2):
        with envpair.Run(tmp_path / str(seed), "CartPole-v1", seed=seed) as run:
            run.log(0, eval_return=0, **{"eval_return/late": 100})
            run.log(8, eval_return=5 + seed, **{"eval_return/late": 2 if seed else None})
    late = envpair.compare(tmp_path).results[1]
    assert (late["seeds"], late["mean"]) == (1, 2)


def test_a_suites_protocol_splits_no_method_and_keywords_tell_tasks_apart(tmp_path):
    for number, config in enumerate(envpair.suite("dmc100k")[:3]):
        write_run(tmp_path / f"drq/{number}", [1], **vars(config) | {"seed": 0})
    (row,) = envpair.compare(tmp_path / "drq").aggregate
    assert row["iqm"] == pytest.approx(0.001)
    for g in (1.0, 9.0):
        write_run(tmp_path / f"g/{g}", [g], "Pendulum-v1", env_kwargs={"g": g}, seed=0)
    rows = envpair.compare(tmp_path / "g").results
    assert len({row["task"] for row in rows}) == 2 and rows[0]["method"] == rows[1]["method"]


def test_two_conditions_with_one_name_are_not_averaged(tmp_path):
    for seed, delay in enumerate((1, 8)):
        evals = {"late": {"action_delay": delay}}
        write_run(tmp_path / str(seed), [0], conditions={"late": -delay}, evals=evals, seed=seed)
    means = [row["mean"] for row in envpair.compare(tmp_path).results if row["condition"] != "eval"]
    assert sorted(means) == [-8, -1]


def test_success_stands_beside_returns_and_any_column_can_be_the_metric(tmp_path):
    with envpair.Run(tmp_path, "CartPole-v1") as run:
        run.log(1, eval_return=3, eval_success=0.5, loss=7)
    assert envpair.compare(tmp_path).results[0]["success"] == 0.5
    assert envpair.compare(tmp_path, metric="loss").results[0]["mean"] == 7


def test_thousands_are_read_as_such_or_refused(tmp_path):
    path = tmp_path / "metrics.csv"
    path.write_text('step,eval_return\n"12,500",0.25')
    assert metrics.read(path)[0]["step"] == 12500
    path.write_text('step,eval_return\n1,"12,500"')
    with pytest.raises(ValueError, match="ambiguous"):
        metrics.read(path)


@pytest.mark.parametrize("name", ["atari-Pong", "PongNoFrameskip-v4", "ALE/Pong-v5"])
def test_atari_scores_are_human_normalised(compare, tmp_path, name):
    write_run(tmp_path / "runs/pong", [-21, 14.6], name, seed=0)  # a human's score
    lines = compare().out.splitlines()
    assert lines[1].split()[-1] == "1.00" and "dqn_zoo" in lines[-1]


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_the_interval_holds_the_true_mean_19_times_in_20(seeds):
    low, high = statistics.mean_interval(np.random.default_rng(0).normal(size=(seeds, 20_000)))
    assert np.mean((low < 0) & (high > 0)) == pytest.approx(0.95, abs=0.005)


@pytest.mark.parametrize(
    "text",
    [
        "step,control_steps,eval_return\n4,4,9.5\n8,8,2.5\n0,0,1\n",
        "\ufeffstep;control_steps;eval_return\r\n0;0;1\r\n;;\r\n8;8;2,5\r\n",
        "\n Step\tControl Steps\tEval return \n0\t0\t1\n\n8\t8\t2.5",
        'step,eval_return,\n0,1,\n8,"2,5",\n',
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_result(compare, tmp_path, text):
    write_run(tmp_path / "runs/a", [1], seed=0)
    (tmp_path / "runs/a/metrics.csv").write_bytes(text.encode())
    assert compare().out.splitlines()[1].split()[2:4] == ["8", "2.50"]


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("metrics.csv", "step,eval_return\n0,1\n8,nan", "nan at step 8"),
        ("metrics.csv", "step;eval_return\n8;1.234,5", "line 2: its eval_return"),
        ("metrics.csv", "step,eval_return,seconds\n8,1", "2 cells for 3 columns"),
        ("metrics.csv", "time,eval_return\n8,1", "no column 'step'"),
        ("run.json", None, "no run.json"),
    ],
)
def test_no_run_is_left_out_in_silence_even_behind_a_link(compare, tmp_path, file, text, cause):
    write_run(tmp_path / "runs/a", [1], seed=0)
    write_run(tmp_path / "elsewhere", [1], seed=1)
    (tmp_path / "runs/link").symlink_to(tmp_path / "elsewhere")
    path = tmp_path / "elsewhere" / file
    path.write_text(text) if text else path.unlink()
    assert cause in compare().err


LOOP = """
    import os, time, envpair
    def train(folder, config, rate=0):
        with envpair.Run(folder, config) as run:
            run.log(run.step + 1, eval_return=config.seed + rate)
            if os.path.exists("hang"):
                (folder / "pid").write_text(str(os.getpid()))
                time.sleep(600)
            if config.seed == 1 and os.path.exists("fail"):
                raise ValueError("seed 1 is cursed")
            if run.step == 1 and os.path.exists("linger"):
                (folder / "node").write_text(str(os.getppid()))
                time.sleep(8)
    """


def sweep(folder, *words):
    (folder / "loop.py").write_text(textwrap.dedent(LOOP))
    code = "import sys; from envpair.scripts.main import main; sys.exit(main())"
    words = "sweep", "--function=loop:train", "--root_dir=runs", "--seeds=0,1", *words
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-c", code, *words], cwd=folder, **pipes)


def steps_in(folder):
    return [len(metrics.read(path)) for path in sorted(folder.glob("runs/*/*/metrics.csv"))]


@pytest.mark.slow
def test_a_sweep_goes_past_a_failed_run_and_then_skips_what_is_done(tmp_path):
    (tmp_path / "fail").touch()
    first = sweep(tmp_path, "--env=CartPole-v1, Acrobot-v1")
    assert "seed 1 is cursed" in first.communicate()[0] and first.returncode == 1
    (tmp_path / "fail").unlink()
    assert (
        "4 of 4 runs are done; 2 were before"
        in sweep(tmp_path, "--env=CartPole-v1,Acrobot-v1").communicate()[0]
    )
    assert steps_in(tmp_path) == [1, 2, 1, 2]


@pytest.mark.slow
def test_no_run_outlives_its_sweep_and_done_means_this_very_job(tmp_path):
    words = "--env=CartPole-v1", "--seeds=0", "--grid=rate=1e-3,2", "--grid=action_repeat=2"
    (tmp_path / "hang").touch()
    with sweep(tmp_path, *words) as first:
        wait_until(lambda: any(path.read_text() for path in tmp_path.rglob("pid")))
        first.kill()
    pids = [int(text) for path in tmp_path.rglob("pid") if (text := path.read_text())]
    wait_until(lambda: all(map(is_gone, pids)))
    (tmp_path / "hang").unlink()
    assert "2 of 2 runs are done; 0 were before" in sweep(tmp_path, *words).communicate()[0]
    rows = envpair.compare(tmp_path / "runs").results
    assert [row["mean"] for row in rows] == [0.001, 2] and "rate=2" in rows[1]["method"]
    assert "frame_stack: 2" in sweep(tmp_path, *words, "--frame_stack=2").communicate()[0]


@pytest.mark.slow
def test_a_sweep_on_ray_outlives_a_node(tmp_path):
    from ray.cluster_utils import Cluster

    cluster = Cluster(
        initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False}
    )
    try:
        nodes = [cluster.add_node(num_cpus=1) for _ in range(2)]
        (tmp_path / "linger").touch()
        process = sweep(tmp_path, "--env=CartPole-v1", f"--ray_address={cluster.address}")
        wait_until(
            lambda: len([p for p in tmp_path.glob("runs/*/*/node") if p.read_text()]) == 2, 180
        )
        cluster.remove_node(nodes[0], allow_graceful=False)
        assert "2 of 2 runs are done" in process.communicate(timeout=180)[0]
        assert sorted(steps_in(tmp_path)) == [1, 2]
    finally:
        cluster.shutdown()
