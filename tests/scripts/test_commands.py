"""The commands other than train and evaluate."""

import json
import re
import subprocess
import sys
from pathlib import Path

import av
import gymnasium
import numpy as np
import pytest
from dm_control import suite
from PIL import Image

import envpair
from envpair.scripts.benchmarks import frames, report
from envpair.scripts.benchmarks.measuring import Options, Row, race, with_mean
from envpair.scripts.main import COMMANDS


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["rolout"], "'rollout'"),
        (["rollout"], "--env"),
        (["rollout", "CartPole-v1"], "Unexpected argument 'CartPole-v1'"),
        (["rollout", "--env=dm-cheeta-run"], "cheetah"),
        (["rollout", "--env=CartPole-v1", "--frame_stak=2"], "frame_stack"),
        (["rollout", "--env=CartPole-v1", "--frame_stack=two"], "frame_stack='two'"),
        (["rollout", "--env=CartPole-v1", "--episodes=0"], "episodes"),
        (["rollout", "--env=CartPole-v1", "--video=."], "name a file"),
        (["rollout", "--config=missing.toml"], "missing.toml"),
        (["rollout", "--env=cheetah-run", "--preset=drq2"], "drqv2"),
        (["describe", "--env=FrozenLake-v1", "--backend=native"], "no kernel for FrozenLake-v1"),
        (["list", "zebra"], "No name matches 'zebra'"),
        (["record", "--env=CartPole-v1"], "--dataset_id"),
        (["dataset", "none-v0", "--root=missing"], "no dataset 'none-v0'"),
        (["benchmark", "--suites=envpool"], "--envpool_python"),
        (["benchmark", "--suites=pool"], "'pools'"),
    ],
)
def test_a_mistake_is_one_line_with_its_cause(mistake, words, cause):
    assert cause in mistake(*words)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_listed_and_has_help(command, name):
    assert f"  {name} " in command("--help")
    assert command(name, "--help").startswith(f"envpair {name}: ")


def test_a_rollout_reports_the_simulators_return(command):
    env, total = gymnasium.make("Pendulum-v1"), 0.0
    env.reset(seed=4)
    env.action_space.seed(4)
    for _ in range(200):
        total += env.step(env.action_space.sample())[1]
    assert f"return {total:.2f} " in command("rollout", "--env=Pendulum-v1", "--seed=4")


def test_a_pool_plays_as_many_episodes_as_asked(command):
    assert "7 episodes" in command("rollout", "--env=CartPole-v1", "--num_envs=3", "--episodes=7")


def test_a_pair_from_a_file_is_filmed_at_every_control_step(command, tmp_path):
    config, video = tmp_path / "cheetah.toml", tmp_path / "new folder" / "eval.mp4"
    config.write_text('name = "pixels-dm-cheetah-run"\nmax_episode_steps = 8\nrender_size = 48')
    printed = command(
        "rollout", "--pair", "--config", config, "--action_repeat=4", "--video", video
    )
    assert re.findall(r"(\w+) \(seed .* 2 steps each", printed) == ["train", "eval"]
    with av.open(str(video)) as container:
        assert [frame.width for frame in container.decode(video=0)] == [48] * 9


def test_list_has_every_suite_task_and_takes_patterns(command):
    names = command("list").split()
    assert {f"dm-{domain}-{task}" for domain, task in suite.ALL_TASKS} < set(names)
    assert {"CartPole-v1", "SawyerPeg-v0", "carla-v0"} < set(names)
    assert command("list", "dm-walker-w*").split() == ["dm-walker-walk"]
    assert command("list", "hopper-v").split() == ["Hopper-v4", "Hopper-v5"]


def test_describe_gives_specs_layers_engine_and_a_config_that_opens(command):
    printed = command("describe", "--preset=drq", "--env=cartpole-swingup", "--seed=1")
    assert "uint8 (84, 84, 9)" in printed
    assert re.search("layers: .*ActionRepeat -> Pixels.*FrameStack", printed)
    assert "backend: native" in printed
    config = envpair.EnvConfig.from_json(printed.partition("config: ")[2])
    assert config == envpair.preset("drq", "cartpole-swingup", seed=1)


def test_describe_says_what_does_not_compare_and_why_a_task_is_not_native(command):
    printed = command("describe", "--env=pixels-dm-stacker-stack_2-distractor")
    assert "backgrounds are generated" in printed
    assert "backend: serial" in printed
    assert "no kernel for stacker-stack_2" in printed


@pytest.mark.parametrize("format", ["minari", "rllib", "rllib-episodes"])
def test_a_recorded_dataset_is_listed_and_shown(command, mistake, tmp_path, format):
    root = f"--root={tmp_path}"
    words = "record", "--env=Pendulum-v1", "--max_episode_steps=5", "--episodes=3", root
    words += "--dataset_id=swing/random-v0", f"--format={format}"
    assert "3 episodes, 15 steps" in command(*words, "--eval_env=MountainCarContinuous-v0")
    assert "exists" in mistake(*words)
    assert "6 episodes, 30 steps" in command(*words, "--append")
    assert command("dataset", root).split()[:3] == ["swing/random-v0", format, "6"]
    totals, collection, evaluation = command("dataset", "swing/random-v0", root).split("\n\n")
    returns = [e.rewards.sum() for e in envpair.load_dataset("swing/random-v0", tmp_path)]
    assert f"{np.mean(returns):.2f} +- " in totals
    assert "Pendulum-v1" in collection
    assert "MountainCarContinuous-v0" in evaluation


def test_a_dataset_with_one_environment_says_so(command, tmp_path):
    envpair.record(gymnasium.make("CartPole-v1"), "plain-v0", root=tmp_path).close()
    assert "no separate eval environment" in command("dataset", "plain-v0", f"--root={tmp_path}")


@pytest.mark.slow
def test_the_benchmark_writes_what_it_prints(command, tmp_path):
    printed = command("benchmark", "--suites=pixels", "--seconds=0.01", f"--out={tmp_path}")
    (row,) = json.loads((tmp_path / "benchmark.json").read_text())["rows"]
    assert (row["suite"], row["unit"]) == ("pixels", "us a step")
    assert f"{row['ours']:,.0f}" in printed and f"{row['theirs']:,.0f}" in printed
    assert f"{row['ratio']:.2f}x  at least 3.2" in printed
    assert Image.open(tmp_path / "benchmark.png").width > 500


@pytest.mark.slow
def test_the_error_of_fast_frames_is_written_beside_their_speed(tmp_path):
    rows = frames._both("cartpole", "dm-cartpole-swingup", Options(0.01, None))
    report.write(tmp_path, [("large", row) for row in rows])
    _, error = json.loads((tmp_path / "benchmark.json").read_text())["rows"]
    assert 0 < error["ours"] < 1 and error["met"] is True


def test_contenders_take_turns_and_get_their_median():
    calls = []

    def contender(name, times):
        return lambda steps: calls.append(name) or steps * next(times) * 1e-6

    slow_once, steady = iter([0, 1, 1, 90, 1, 1]), iter([0, 2, 2, 2, 2, 2])
    medians = race([contender("a", slow_once), contender("b", steady)], 0, steps=10)
    assert medians == pytest.approx([1, 2])
    assert "".join(calls) == "ab" * 6


def test_a_speed_counts_in_our_favour_and_a_cost_against_us():
    speed, cost = (
        Row("a", "peer", "us", 2, 10, at_least=4),
        Row("a", "peer", "us", 3, 2, at_most=1.4),
    )
    assert (speed.ratio, speed.met, cost.ratio, cost.met) == (5, True, 1.5, False)


def test_the_target_is_on_the_geometric_mean():
    *_, mean = with_mean([Row("a", "peer", "us", 1, 2), Row("b", "peer", "us", 1, 8)], 5)
    assert (mean.ratio, mean.met) == (pytest.approx(4), False)


def test_flags_and_files_are_read_as_people_type_them(command, tmp_path):
    (tmp_path / "a.toml").write_text('name = "pixels-Pendulum-v1"\nmax_episode_steps = 1e6')
    words = "--frame-stack 3 --rescale_actions True --grayscale false --image_size 64X32 --seed 1e3"
    printed = command("describe", "--config", tmp_path / "a.toml", *words.split())
    assert envpair.EnvConfig.from_json(printed.partition("config: ")[2]) == envpair.EnvConfig(
        "pixels-Pendulum-v1",
        max_episode_steps=10**6,
        frame_stack=3,
        rescale_actions=True,
        image_size=(64, 32),
        seed=1000,
    )


@pytest.mark.parametrize(
    "words",
    [
        "rollout --env=CartPole-v1 --video={}/a.mp4",
        "record --env=CartPole-v1 --dataset_id=a-v0 --root={}",
        "train --env=CartPole-v1 --root_dir={}",
        "evaluate --root_dir=run --out={}/a.json",
        "compare runs --out={}",
        "benchmark --out={}",
    ],
)
def test_an_output_that_cannot_be_written_is_refused_by_name(mistake, tmp_path, words):
    (tmp_path / "file").write_text("mine")
    assert str(tmp_path / "file") in mistake(
        *(w.format(tmp_path / "file/out") for w in words.split())
    )


def test_a_pool_records_as_many_episodes_as_asked(command, tmp_path):
    words = "--env=Pendulum-v1 --max_episode_steps=3 --num_envs=16 --episodes=2 --dataset_id=a-v0"
    command("record", *words.split(), f"--root={tmp_path}")
    assert len(envpair.load_dataset("a-v0", tmp_path)) == 2


@pytest.mark.slow
def test_a_module_in_the_working_folder_is_found(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from gymnasium.envs.classic_control import CartPoleEnv as make"
    )
    script = Path(sys.executable).with_name("envpair")
    words = ["rollout", "--env=mine:make", "--num_envs=2", "--episodes=2", "--backend=process"]
    done = subprocess.run([script, *words], cwd=tmp_path, capture_output=True, text=True)
    assert "2 episodes" in done.stdout, done.stderr
