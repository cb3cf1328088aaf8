"""Short runs of each path. Whether the agents learn is for `make learn`."""

import csv
import json
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import av
import numpy as np
import pytest
from checks import TESTS, script_command, wait_until
from dm_env import specs
from PIL import Image
from tensorflow.core.util.event_pb2 import Event
from tf_agents.trajectories import PolicyStep, time_step

import envpair
from envpair.envs.evaluation import play
from envpair.experiments.agents.learning import OnPolicy, tf
from envpair.experiments.agents.replay import Replay
from envpair.experiments.agents.settings import Hyperparameters

pytestmark = pytest.mark.slow

SMALL = "--hidden_sizes=8", "--batch_size=4", "--initial_steps=8", "--eval_episodes=1", "--seed=0"
SHORT = *SMALL, "--steps=24", "--eval_interval=12", "--max_episode_steps=6", "--render_size=32"
PIXELS = "--env=pixels-dm-cartpole-swingup", "--image_size=16", "--frame_stack=2"
PIXELS += ("--render_quality=fast",)
PPO = "--agent=ppo", "--rollout_steps=8", "--epochs=2"  # each epoch is traced apart


def metrics(folder):
    with (folder / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def weights(checkpoint):
    reader = tf.train.load_checkpoint(str(checkpoint / "agent"))
    names = sorted(name for name in reader.get_variable_to_shape_map() if "kernel" in name)
    return {name: reader.get_tensor(name) for name in names}


@pytest.mark.parametrize(
    ("agent", "flags"),
    [
        ("dqn", ["--env=FrozenLake-v1"]),
        ("sac", ["--env=dm-cartpole-balance", "--layout=source", "--num_envs=2"]),
        ("sac", [*PIXELS, "--agent=sac"]),
        ("drqv2", [*PIXELS, "--num_envs=2", "--channels_first"]),
        ("dqn", ["--env=atari-Pong", "--image_size=16", "--grayscale"]),
        ("ppo", ["--env=Blackjack-v1", *PPO]),
        ("ppo", ["--env=Pendulum-v1", "--num_envs=2", *PPO]),
    ],
    ids=[
        "dqn",
        "sac from a pool",
        "sac from pixels",
        "drqv2",
        "dqn on atari",
        "ppo from a tuple",
        "ppo from a pool",
    ],
)
def test_each_path_changes_its_networks(command, tmp_path, agent, flags):
    command("train", *SHORT, *flags, f"--root_dir={tmp_path}")
    assert json.loads((tmp_path / "run.json").read_text())["hyperparameters"]["agent"] == agent
    *_, last = kept = sorted(tmp_path.glob("checkpoints/step-*"))
    before, after = weights(kept[0]), weights(last)
    assert before and [name for name in before if np.array_equal(before[name], after[name])] == []
    assert all(np.isfinite(array).all() for array in after.values())
    assert any(array.ndim == 4 for array in after.values()) == ("--image_size=16" in flags)


def test_the_run_folder_has_everything_and_evaluate_reads_it(command, mistake, tmp_path):
    root = f"--root_dir={tmp_path}"
    words = "train", *SHORT, "--env=CartPole-v1", "--action_repeat=2", "--normalize_observations"
    command(*words, root)
    rows = [(row["step"], row["control_steps"], row["eval_return"]) for row in metrics(tmp_path)]
    assert rows == [("0", "0", "6.0"), ("12", "24", "6.0"), ("24", "48", "6.0")]  # 1 a control step
    assert envpair.EnvConfig.from_file(tmp_path / "config.json").action_repeat == 2
    assert json.loads((tmp_path / "run.json").read_text())["versions"]["tf-agents"] == "0.19.0"
    records = tf.data.TFRecordDataset([str(path) for path in tmp_path.glob("tensorboard/*")])
    events = [Event.FromString(record.numpy()) for record in records]
    assert [e.step for e in events for v in e.summary.value if v.tag == "eval_return"] == [
        0,
        12,
        24,
    ]
    assert Image.open(tmp_path / "curve.png").format == "PNG"
    with av.open(str(tmp_path / "eval.mp4")) as container:
        assert len(list(container.decode(video=0))) == 7
    # Eight episodes of three steps, each with its reset's observation.
    assert np.load(tmp_path / "checkpoints/step-000000000024/normalizer.npz")["count"] == 32

    assert "3 episodes, return 4.00 +- 0.00" in command(
        "evaluate", root, "--episodes=3", "--max_episode_steps=4"
    )
    assert "The policy is for" in mistake("evaluate", root, "--frame_stack=2")
    refused = mistake(*words, root, "--frame_stack=2", "--gamma=0.5")
    assert "frame_stack: 2, not 1; gamma: 0.5, not 0.99" in refused


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_with_no_row_repeated(command, mistake, tmp_path, how):
    words = ["train", *SMALL, "--env=FrozenLake-v1", "--max_episode_steps=4", "--eval_interval=50"]
    words.append(f"--root_dir={tmp_path}")
    code = f"""
        import signal, sys
        from envpair.scripts.main import main
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        sys.exit(main({[*words, "--steps=1000000"]}))
        """
    with subprocess.Popen(**script_command(code), stderr=subprocess.PIPE) as process:

        def has_three_rows():
            assert process.poll() is None
            return (tmp_path / "metrics.csv").exists() and metrics(tmp_path)[2:]

        try:
            wait_until(has_three_rows, 180)
            assert "Another process is training" in mistake(*words)
            process.send_signal(how)
            assert process.wait(60) == {signal.SIGKILL: -9, signal.SIGINT: 130}[how]
            assert "warning" not in process.stderr.read().lower()
        finally:
            process.kill()
    earlier = metrics(tmp_path)
    last = int(earlier[-1]["step"]) + 150
    assert "Resuming" in command(*words, f"--steps={last}")
    assert metrics(tmp_path)[: len(earlier)] == earlier
    assert [int(row["step"]) for row in metrics(tmp_path)] == list(range(0, last + 1, 50))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--env=Pendulum-v1", "--agent=dqn"], "use sac or ppo"),
        (["--env=CartPole-v1", "--agent=sac"], "use dqn or ppo"),
        (["--env=CartPole-v1", "--hidden_sizes=8,x"], "hidden_sizes='x'"),
        ([*PIXELS, "--replay_capacity=1e9", "--image_size=512"], "GiB of disk"),
        ([*PIXELS, "--batch_size=1000000", "--image_size=512"], "GiB of memory"),
        (["--env=CartPole-v1", '--eval={"frame_stack": 2}'], "but eval has"),
    ],
)
def test_what_cannot_train_is_refused_before_anything_is_written(mistake, tmp_path, flags, cause):
    assert cause in mistake("train", *flags, f"--root_dir={tmp_path / 'run'}")
    assert not list(tmp_path.iterdir())


def test_a_folder_with_other_files_is_left_alone(mistake, tmp_path):
    (tmp_path / "metrics.csv").write_text("mine")
    assert "holds other files" in mistake("train", "--env=CartPole-v1", f"--root_dir={tmp_path}")
    assert "holds no training run" in mistake("evaluate", f"--root_dir={tmp_path}")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_stored_run_of_format_1_evaluates_as_it_did_and_resumes(command, tmp_path):
    folder = shutil.copytree(TESTS / "samples/run-1", tmp_path / "run")
    earlier = metrics(folder)
    printed = command("evaluate", f"--root_dir={folder}", "--episodes=2")
    assert "after 24 steps: 2 episodes" in printed
    with envpair.load_pair(envpair.EnvConfig.from_file(folder / "config.json"))[1] as evaluation:
        in_a_row = play(envpair.load_policy(folder), evaluation, 2, seed=None)
    assert in_a_row.mean == pytest.approx(-36.69, abs=0.005)  # as when it was stored
    flags = "--hidden_sizes=4", "--batch_size=4", "--initial_steps=8", "--replay_capacity=16"
    config = f"--config={folder / 'config.json'}"
    command("train", config, *flags, "--steps=30", "--eval_episodes=1", f"--root_dir={folder}")
    assert metrics(folder)[:-1] == earlier
    assert metrics(folder)[-1]["step"] == "30"


def test_no_transition_crosses_an_episodes_end_the_rings_seam_or_a_resume(tmp_path):
    space = dict.fromkeys(("step_type", "time"), specs.Array((), np.int64))

    def fill(replay, times):
        for time in times:  # episodes of four rows
            replay.add({"step_type": [[0, 1, 1, 2][time % 4]], "time": [time]})
        return replay

    first = fill(Replay(tmp_path, space, copies=1, capacity=10, rows=0), range(14))
    resumed = fill(Replay(tmp_path, space, copies=1, capacity=10, rows=first.rows), range(20, 23))
    pairs = resumed.sample(500, np.random.default_rng(0))["time"]
    # The ring has 11 places: one for the gap, three new rows, and the rows 7 to 13.
    assert set(map(tuple, pairs)) == {(8, 9), (9, 10), (10, 11), (12, 13), (20, 21), (21, 22)}


def test_ppo_bootstraps_at_a_time_limit_and_not_at_a_termination():
    batches = []
    learner = SimpleNamespace(values=lambda _: np.full(3, 10.0), update=batches.append)
    method = OnPolicy(learner, Hyperparameters(agent="ppo", gamma=0.5, rollout_steps=3))
    now = time_step.TimeStep(np.ones(3, int), np.zeros(3), np.ones(3), np.zeros(3))
    then = time_step.TimeStep(np.array([1, 2, 2]), np.ones(3), np.array([1, 1, 0]), np.zeros(3))
    for _ in range(2):
        method.learn(now, PolicyStep(np.zeros(3)), then, 0)
    assert batches[0].reward[:, 0].tolist() == [1, 1 + 0.5 * 10, 1]


def test_without_tf_agents_asking_for_it_gives_the_cure(mistake, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tf_agents", None)
    words = "train", "--env=CartPole-v1", "--framework=tf", f"--root_dir={tmp_path}"
    assert "pip install '.[tf]'" in mistake(*words)
    assert not list(tmp_path.iterdir())
    assert "TF-Agents is not" in mistake("evaluate", f"--root_dir={TESTS / 'samples/run-1'}")


def test_conditions_are_scored_in_training_and_by_evaluate(command, tmp_path):
    evals = '--evals={"short": {"max_episode_steps": 4}}'
    assert "short: 4.00, a gap of -2.00" in command(
        "train", *SHORT, "--env=CartPole-v1", evals, f"--root_dir={tmp_path}"
    )
    assert [row["eval_gap/short"] for row in metrics(tmp_path)] == ["-2.0"] * 3
    assert "a gap of -2.00" in command("evaluate", f"--root_dir={tmp_path}")


@pytest.mark.parametrize(
    ("flag", "cause"), [("--agent=ppo", "checkpoints"), ("--agent=dqn", "replay")]
)
def test_a_limit_on_the_size_of_files_gives_one_line(tmp_path, flag, cause):
    words = ["train", "--env=CartPole-v1", flag, "--eval_episodes=1", f"--root_dir={tmp_path}"]
    code = f"""
        import resource, sys, envpair
        from envpair.scripts.main import main
        envpair.load("CartPole-v1", api="dm_env").close()
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
        sys.exit(main({words}))
        """
    done = subprocess.run(**script_command(code), capture_output=True, timeout=300)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "Cannot write" in done.stderr.splitlines()[-1] and cause in done.stderr


def test_a_run_without_its_checkpoints_is_not_overwritten(mistake, tmp_path):
    folder = shutil.copytree(TESTS / "samples/run-1", tmp_path / "run")
    shutil.rmtree(folder / "checkpoints")
    before = metrics(folder)
    assert "no checkpoint" in mistake("train", f"--root_dir={folder}")
    assert metrics(folder) == before


def test_the_stored_run_of_format_2_gives_its_policy_with_no_environment(monkeypatch):
    monkeypatch.setattr(envpair, "load", None, raising=False)
    policy = envpair.load_policy(TESTS / "samples/run-2")
    assert policy.step == 12 and policy(np.zeros(3)).shape == (1,)


def test_a_stored_policy_drives_a_py_driver(load):
    from tf_agents.drivers.py_driver import PyDriver

    env = load("Pendulum-v1", max_episode_steps=3)
    policy, seen = envpair.load_policy(TESTS / "samples/run-2"), []
    PyDriver(env, policy, [seen.append], max_episodes=1).run(env.reset())
    assert len(seen) >= 3 and seen[0].action == policy(seen[0].observation)
