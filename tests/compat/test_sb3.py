"""Stable-Baselines3, against its own VecEnv."""

import csv
import json
import runpy
import warnings

import gymnasium
import numpy as np
import pytest
import toys
from checks import TESTS, assert_same, run_script
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import envpair
from envpair.scripts.main import main


@pytest.mark.parametrize("name", ["CartPole-v1", "Hopper-v5"])
@pytest.mark.parametrize("copies", [None, 3])
def test_it_equals_sb3s_own_vec_env(load, name, copies):
    ours = load(name, api="sb3", num_envs=copies, max_episode_steps=14)
    theirs = make_vec_env(lambda: gymnasium.make(name, max_episode_steps=14), copies or 1)
    theirs._seeds = ours.seed(7)  # where SB3 counts up from 7, and so shares copies with seed 8
    assert not {*theirs._seeds} & {*ours.seed(8)} and ours.seed(7) == theirs._seeds
    np.testing.assert_allclose(ours.reset(), theirs.reset(), 1e-6, 1e-6)
    for _ in range(40):
        actions = np.array([ours.action_space.sample() for _ in range(ours.num_envs)])
        (*arrays, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_allclose(np.column_stack(arrays), np.column_stack(expected), 1e-6, 1e-6)
        for info, other in zip([*infos, *ours.reset_infos], [*their_infos, *theirs.reset_infos]):
            assert info.keys() == other.keys()
            for key in info.keys() - {"episode"}:
                np.testing.assert_allclose(info[key], other[key], 1e-6, 1e-6)
            if "episode" in info:
                assert [info["episode"][k] for k in "rl"] == pytest.approx(
                    [other["episode"][k] for k in "rl"], 1e-5
                )


def test_options_attributes_and_images_keep_the_contract(load):
    env = load(toys.Counter, api="sb3", num_envs=2, backend="serial")
    env.set_options([{"a": 1}, {}])
    assert env.reset() is not None and env.reset_infos == [{"options": {"a": 1}}, {"options": None}]
    assert env.reset() is not None and env.reset_infos[0] == {"options": None}
    env.set_attr("gain", [5], indices=1)
    assert env.get_attr("gain") == [1, [5]] and env.has_attr("gain") and not env.has_attr("x")
    assert env.env_method("add", 2, indices=[0]) == [3]
    assert env.env_is_wrapped(gymnasium.wrappers.ClipAction) == [False] * 2
    pixels = load("CartPole-v1", api="sb3", num_envs=4, render_size=16)
    assert pixels.reset() is not None and np.shape(pixels.get_images()) == (4, 16, 16, 3)
    assert pixels.render().shape == (32, 32, 3)


def test_sb3s_wrappers_and_ppo_take_a_pair(load_pair):
    train, evaluation = load_pair("CartPole-v1", api="sb3", num_envs=2, seed=0)
    model = PPO("MlpPolicy", VecFrameStack(VecNormalize(train), 1), n_steps=64, n_epochs=1).learn(
        128
    )
    assert model.ep_info_buffer
    with warnings.catch_warnings(action="error"):
        evaluation.seed(0)
        theirs = evaluate_policy(model, evaluation, 4, return_episode_rewards=True)[0]
    assert (
        len(theirs) == 4
        and envpair.evaluate(lambda seen: model.predict(seen)[0], evaluation, 4).mean > 5
    )


def test_evaluate_goes_through_vec_normalize_and_a_pair_has_one_type(load_pair):
    train, evaluation = load_pair("Pendulum-v1", api="sb3", num_envs=2, seed=0, max_episode_steps=9)
    wrapped = VecNormalize(evaluation, clip_obs=0.1)
    seen = []

    def policy(observations):
        seen.append(np.abs(observations).max())
        return np.zeros((2, 1))

    scaled = envpair.evaluate(policy, wrapped, 2).mean
    assert max(seen) <= 0.1 + 1e-6 and wrapped.obs_rms.count < 1
    assert scaled == envpair.evaluate(policy, evaluation, 2).mean
    assert type(train) is type(evaluation)


def test_the_reward_scale_can_be_sb3s(load):
    fields = {"api": "sb3", "num_envs": 2, "seed": 0, "max_episode_steps": 7}
    ours = load(
        "Pendulum-v1",
        normalize_rewards=True,
        reward_gamma=0.9,
        clip_normalized_rewards=1.0,
        **fields,
    )
    theirs = VecNormalize(load("Pendulum-v1", **fields), norm_obs=False, gamma=0.9, clip_reward=1.0)
    ours.reset(), theirs.reset()
    for _ in range(30):
        np.testing.assert_allclose(*(env.step(np.ones((2, 1)))[1] for env in (ours, theirs)), 1e-5)


SHORT = "--hidden_sizes=8 --batch_size=4 --initial_steps=8 --eval_episodes=1 --seed=0 --steps=24"
SHORT += " --eval_interval=12 --max_episode_steps=6 --render_size=32 --rollout_steps=12 --epochs=2"
PIXELS = (
    "--env=pixels-dm-cartpole-swingup --image_size=36 --render_quality=fast --replay_capacity=50"
)


@pytest.mark.parametrize(
    ("agent", "flags"),
    [
        ("dqn", "--env=CartPole-v1 --normalize_observations"),
        ("sac", "--env=Pendulum-v1 --num_envs=2"),
        ("ppo", "--env=Pendulum-v1 --agent=ppo"),
        pytest.param("sac", PIXELS, marks=pytest.mark.slow),
        pytest.param(
            "ppo", f"{PIXELS} --agent=ppo --layout=source --channels_first", marks=pytest.mark.slow
        ),
    ],
)
def test_a_run_trains_resumes_evaluates_and_records(capsys, load_pair, tmp_path, agent, flags):
    root = f"--root_dir={tmp_path / 'run'}"
    assert main(["train", *SHORT.split(), *flags.split(), root]) == 0, capsys.readouterr().err
    about = json.loads((tmp_path / "run/run.json").read_text())["hyperparameters"]
    assert (about["agent"], about["framework"]) == (agent, "torch")
    assert main(["train", root, "--steps=36"]) == 0
    with (tmp_path / "run/metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["step"] for row in rows] == ["0", "12", "24", "36"]
    assert agent == "dqn" or rows[0]["eval_return"] != rows[-1]["eval_return"]
    _, evaluation = load_pair(
        envpair.EnvConfig.from_file(tmp_path / "run/config.json"), api="gymnasium"
    )
    result = envpair.evaluate(envpair.load_policy(tmp_path / "run"), evaluation, 1)
    assert result.mean == pytest.approx(float(rows[-1]["eval_return"]))
    assert main(["evaluate", root, "--episodes=1"]) == 0
    assert main(["record", root, "--episodes=2", "--dataset_id=a-v0", f"--root={tmp_path}"]) == 0
    assert len(envpair.load_dataset("a-v0", tmp_path)) == 2


@pytest.mark.slow
def test_the_ppo_example_learns_cartpole_and_resumes(tmp_path):
    from envpair.experiments import metrics

    train = runpy.run_path(str(TESTS.parent / "examples/ppo.py"))["train"]
    for steps in (11 * 1024, 30 * 1024):
        train.__globals__["STEPS"] = steps
        train(tmp_path, envpair.EnvConfig("CartPole-v1", seed=0))
    rows = metrics.read(tmp_path / "metrics.csv")
    assert_same([row["step"] for row in rows], list(range(1024, 30 * 1024 + 1, 1024)))
    assert rows[-1]["eval_return"] > 400


@pytest.mark.slow
@pytest.mark.parametrize("variables", [{}, {"MUJOCO_GL": "egl"}])
def test_an_optimiser_can_be_made_after_an_exact_frame(variables):
    code = """
        import envpair
        envpair.load("pixels-dm-cartpole-swingup", api="gymnasium").reset()
        import torch
        torch.optim.Adam(torch.nn.Linear(1, 1).parameters())
        """
    run_script(code, **variables)
