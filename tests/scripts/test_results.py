"""From a run to its policy, its scores and a comparison."""

import csv
import json
import shutil

import numpy as np
import pytest
from checks import assert_same

import envpair
from envpair.configs import seeds
from envpair.scripts.main import main

FLAGS = "--env=Pendulum-v1 --max_episode_steps=6 --hidden_sizes=8 --batch_size=4 --initial_steps=4"
FLAGS += " --eval_episodes=1 --eval_interval=6 --seed=0 --normalize_observations --render_size=16"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    pytest.importorskip("tf_agents")
    folder = tmp_path_factory.mktemp("runs") / "lr[0.001]"
    assert main(["train", *FLAGS.split(), "--steps=36", f"--root_dir={folder}"]) == 0
    return folder


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / trained.name)


def metrics(folder):
    with (folder / "metrics.csv").open() as file:
        return {int(row["step"]): float(row["eval_return"]) for row in csv.DictReader(file)}


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.slow
class TestARun:
    def test_it_keeps_its_best_checkpoint(self, run):
        returns = metrics(run)
        assert envpair.load_policy(run, "best").step == max(returns, key=returns.get) < 30
        assert [envpair.load_policy(run, which).step for which in ("last", 30)] == [36, 30]
        with pytest.raises(ValueError, match=r"last, best, .*30, 36"):
            envpair.load_policy(run, 31)

    def test_the_policy_gives_the_returns_that_evaluate_writes(self, run, command, load):
        command(
            "evaluate", f"--root_dir={run}", "--seed=0", "--episodes=2", f"--out={run / 'a.json'}"
        )
        policy, returns = envpair.load_policy(run), []
        env = load("Pendulum-v1", api="gymnasium", seed=seeds.for_eval(0))
        episode_seeds = seeds.derive(seeds.for_eval(0), seeds.Stream.EVALUATIONS)
        for _ in range(2):
            steps = [(env.reset(seed=next(episode_seeds))[0], 0)]
            for _ in range(6):
                steps.append(env.step(policy(steps[-1][0])))
            returns.append(sum(step[1] for step in steps))
        assert json.loads((run / "a.json").read_text())["returns"] == pytest.approx(returns)
        batch = np.array([step[0] for step in steps])
        np.testing.assert_allclose(policy(batch), list(map(policy, batch)), atol=1e-6)
        with pytest.raises(ValueError, match=r"\(3,\)"):
            policy(np.zeros(4))

    def test_record_stores_the_policys_actions(self, run, command, tmp_path):
        words = f"--root_dir={run}", "--checkpoint=best", "--episodes=2", f"--root={tmp_path}"
        command("record", *words, "--dataset_id=best-v0")
        _, episode = envpair.load_dataset("best-v0", tmp_path)
        policy = envpair.load_policy(run, "best")
        assert_same(episode.actions, np.array(list(map(policy, episode.observations[:-1]))))

    def test_it_resumes_with_no_other_flag(self, run, command):
        command("train", f"--root_dir={run}", "--steps=48")
        assert list(metrics(run)) == list(range(0, 49, 6))

    def test_damage_gives_a_warning_and_the_run_goes_on(self, run, capsys):
        cut_short(run / "checkpoints/step-000000000036/agent.data-00000-of-00001")
        cut_short(run / "replay/2.npy")
        (run / "checkpoints/notes.txt").write_text("stray")
        assert main(["train", f"--root_dir={run}", "--steps=42"]) == 0
        printed, warned = capsys.readouterr()
        assert "from step 30" in printed
        assert "step-000000000036 is damaged" in warned and "2.npy" in warned
        assert list(metrics(run)) == list(range(0, 43, 6))


@pytest.mark.slow
def test_the_best_checkpoint_may_be_the_untrained_one(command, tmp_path):
    pytest.importorskip("tf_agents")
    command("train", *FLAGS.split(), "--steps=6", f"--root_dir={tmp_path}")
    path = tmp_path / "checkpoints/step-000000000000/progress.json"
    progress = json.loads(path.read_text())
    progress["row"]["eval_return"] = 1e9
    path.write_text(json.dumps(progress))
    assert envpair.load_policy(tmp_path, "best").step == 0
