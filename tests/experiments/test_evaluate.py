import av
import gymnasium
import numpy as np
import pytest
import toys
from checks import assert_same

import envpair
from envpair.configs import seeds


def lean(observation):
    return (observation[..., 2] > 0).astype(np.int32)


def by_hand(seed):
    env = gymnasium.make("CartPole-v1")
    steps = [(env.reset(seed=seed)[0], 0, False, False)]
    while not any(steps[-1][2:4]):
        steps.append(env.step(int(lean(steps[-1][0]))))
    return len(steps) - 1.0


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("gymnasium", {}),
        ("dm_env", {"clip_rewards": 0.5, "normalize_rewards": True}),
        ("gymnasium", {"num_envs": 3, "autoreset_mode": "same_step"}),
        ("gymnasium", {"num_envs": 3, "autoreset_mode": "disabled", "backend": "serial"}),
        pytest.param("tf_agents", {"num_envs": 3}, marks=pytest.mark.slow),
    ],
)
def test_each_copy_plays_its_share_for_raw_returns_and_the_same_each_time(load, api, fields):
    env = load("CartPole-v1", api=api, seed=4, **fields)
    episode_seeds = seeds.derive(4, seeds.Stream.EVALUATIONS)
    expected = np.array([by_hand(next(episode_seeds)) for _ in range(7)])
    for _ in range(2):
        result = envpair.evaluate(lean, env, 7)
        assert_same(result.returns, expected)
    assert result.lengths.tolist() == expected.tolist() and result.success_rate is None
    assert result.mean == expected.mean() != envpair.evaluate(lean, env, 7, seed=9).mean


class Succeeding(gymnasium.Wrapper):
    def __init__(self, key):
        super().__init__(toys.Counter(3))
        self.key = key

    def step(self, action):
        *step, _ = super().step(action)
        return *step, {self.key: float(step[0][0] == 2)}


@pytest.mark.parametrize(("key", "rate"), [("success", 1), ("is_success", 0)])
def test_success_counts_at_any_step_and_is_success_at_the_last(load, key, rate):
    pool = load(lambda: Succeeding(key), api="gymnasium", num_envs=2, backend="serial")
    assert envpair.evaluate(lambda _: np.zeros((2, 1)), pool, 4).success_rate == rate


@pytest.mark.parametrize("copies", [None, 2])
def test_a_recurrent_policy_is_told_where_episodes_start(load, copies):
    def policy(observation, starts):
        assert_same(np.array(starts), np.array(observation[..., 0] == 0))
        return observation[..., :1] * 0

    env = load(lambda: toys.Counter(3), api="dm_env", num_envs=copies, backend="serial")
    assert envpair.evaluate(policy, env, 4, recurrent=True).lengths.tolist() == [3] * 4


def test_it_leaves_statistics_and_frames_alone_and_films_one_episode(load_pair, tmp_path):
    train, evaluation = load_pair(
        "CartPole-v1", api="gymnasium", normalize_observations=True, render_size=32
    )
    train.reset(), evaluation.start_rendering(), evaluation.reset()
    envpair.evaluate(lean, train, 2)
    result = envpair.evaluate(lean, evaluation, 2, video=tmp_path / "a.mp4")
    assert (train.normalizer.count, len(evaluation.frames), evaluation.rendering) == (1, 1, True)
    with av.open(str(result.video)) as container:
        assert len(list(container.decode(video=0))) == result.lengths[0] + 1


def test_on_atari_it_scores_whole_games_even_on_trains_side(load):
    fields = {"life_loss": True, "fire_on_reset": True}
    env = load(
        "atari-Breakout",
        api="gymnasium",
        action_repeat=4,
        env_kwargs=fields,
        episode_statistics=True,
    )
    result = envpair.evaluate(lambda _: 2, env, 1)
    whole = env.get_info()["episode"]
    assert env.ale.game_over() and (result.mean, result.lengths[0]) == (whole["r"], whole["l"])


def test_conditions_share_trains_statistics_and_evals_seeds(load_pair, closing):
    evals = {"heavy": {"env_kwargs": {"g": 20.0}}, "same": {}}
    train, evaluation = load_pair(
        "Pendulum-v1", api="gymnasium", evals=evals, normalize_observations=True
    )
    heavy, same = closing(tuple(envpair.load_evals(train).values()))
    for _ in range(5):
        train.step([1.0])
    assert_same(heavy.reset()[0], evaluation.reset()[0])
    means = [envpair.evaluate(lambda _: [0.0], env, 1).mean for env in (evaluation, same, heavy)]
    assert means[0] == means[1] != means[2] and heavy.normalizer.count == 5
    with pytest.raises(envpair.ConfigError, match=r"evals\.easy.*'distraction'"):
        envpair.EnvConfig("a", evals={"easy": {"distractions": "easy"}})


@pytest.mark.parametrize(("name", "count"), [("dmc_gb", 4), ("distracting_control", 6)])
def test_the_published_conditions_all_look_different_and_keep_the_state(
    load_pair, closing, name, count
):
    fields = {"observations": ["state", "pixels"], "render_quality": "fast", "image_size": 24}
    train, evaluation = load_pair("dm-walker-walk", api="gymnasium", evals=name, **fields)
    envs = [evaluation, *closing(tuple(envpair.load_evals(train).values()))]
    seen = [env.reset() and env.step(np.ones(6))[0] for env in envs]
    assert len({one["pixels"].tobytes() for one in seen}) == count + 1
    assert len({one["state"].tobytes() for one in seen}) == 1


@pytest.mark.parametrize("backend", ["serial", pytest.param("process", marks=pytest.mark.slow)])
def test_each_copy_of_several_tasks_equals_its_task_alone(load_pair, load, backend):
    tasks = [{"name": "dm-walker-stand"}, {"name": "dm-walker-run", "action_repeat": 2}]
    fields = {"api": "gymnasium", "max_episode_steps": 4}
    train, evaluation = load_pair(
        "dm-walker-stand",
        tasks=tasks,
        num_envs=3,
        backend=backend,
        eval={"tasks": ["dm-walker-walk", "dm-walker-run"]},
        **fields,
    )
    assert train.reset()[1]["task_index"].tolist() == [0, 1, 0]
    observations, rewards, *_ = train.step(np.ones((3, 6)))
    for i, seed in enumerate(train.seeds):
        alone = load(envpair.EnvConfig(**tasks[i % 2]), seed=seed, backend="serial", **fields)
        assert_same((observations[i], rewards[i]), alone.reset() and alone.step(np.ones(6))[:2])
    by_task = envpair.evaluate(lambda _: np.ones((3, 6)), evaluation, 3).by_task
    assert [len(part.returns) for part in by_task.values()] == [2, 2]
    assert evaluation.get_attr("task._move_speed") == (1, 8, 1)


def test_tasks_with_other_spaces_are_refused_by_name(load):
    with pytest.raises(envpair.ConfigError, match=r"CartPole-v1.*Acrobot-v1"):
        load("CartPole-v1", api="gymnasium", tasks=["CartPole-v1", "Acrobot-v1"])


def test_each_task_gets_its_own_eval_side(load_pair):
    tasks = [
        {"name": f"atari-{game}", "env_kwargs": {"life_loss": True, "full_action_space": True}}
        for game in ("Pong", "Breakout")
    ]
    _, evaluation = load_pair("atari-Pong", api="gymnasium", tasks=tasks, backend="serial")
    assert [task["env_kwargs"]["life_loss"] for task in evaluation.config.tasks] == [False] * 2


@pytest.mark.parametrize(
    ("name", "count"),
    {
        "atari57": 57,
        "atari100k": 26,
        "dmc100k": 6,
        "drqv2_easy": 9,
        "drqv2_medium": 12,
        "drqv2_hard": 3,
        "mujoco": 11,
    }.items(),
)
def test_a_suites_tasks_all_exist(name, count):
    configs = envpair.suite(name, seed=3)
    assert len({config.name for config in configs}) == count
    assert all(
        f"envpair/{config.name}" in gymnasium.registry and config.seed == 3 for config in configs
    )
