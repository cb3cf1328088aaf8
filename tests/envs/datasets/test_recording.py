import errno
import subprocess

import gymnasium
import minari
import numpy as np
import pytest
import toys
from checks import assert_same, random_actions, run_script, script_command

import envpair

FORMATS = ["minari", "rllib", "rllib-episodes"]


def counter(**fields):
    return envpair.load("toys:Counter-v0", **{"api": "gymnasium", "seed": 0} | fields)


def run(env, steps):
    for _ in range(steps):
        env.step(np.ones(env.action_space.shape, np.float32))


def assert_replays(episode, env):
    observations, rewards = [env.reset(seed=episode.seed)[0]], []
    for action in episode.actions:
        observation, reward, *_ = env.step(action)
        observations.append(observation)
        rewards.append(reward)
    assert_same(episode.observations, np.array(observations))
    assert_same(episode.rewards, rewards)


@pytest.mark.slow
@pytest.mark.parametrize("api", ["tf_agents", "gymnasium", "dm_env"])
@pytest.mark.parametrize(
    "pool", [{}, {"num_envs": 3}, {"num_envs": 3, "backend": "process"}], ids=str
)
def test_each_episode_replays_alone_in_the_environment_that_minari_recovers(api, pool, closing):
    fields = {
        "action_repeat": 2,
        "frame_stack": 2,
        "max_episode_steps": 6,
        "normalize_observations": True,
    }
    env = envpair.load("dm-reacher-easy", api=api, seed=0, **fields, **pool)
    copies = pool.get("num_envs", 1)
    with envpair.record(env, "reacher-v0") as recording:
        assert type(recording) is type(env)
        recording.reset()
        for action in random_actions((copies, 2) if pool else (2,), 7):
            recording.step(action)
    dataset = envpair.load_dataset("reacher-v0")
    assert len({episode.seed for episode in dataset}) == len(dataset) == 2 * copies
    recovered = closing(minari.load_dataset("reacher-v0").recover_environment())
    for episode in reversed(dataset):
        assert list(episode.truncations) == [False, False, True]
        assert_replays(episode, recovered)


def test_distracted_pixels_and_rescaled_actions_replay(closing):
    fields = {"image_size": 32, "max_episode_steps": 2, "rescale_actions": True}
    env = envpair.load("pixels-dm-cartpole-swingup-distractor", api="gymnasium", **fields)
    with envpair.record(env, "pixels-v0", "rllib") as env:
        run(env, 6)
    dataset = envpair.load_dataset("pixels-v0")
    assert_replays(dataset[1], closing(dataset.load_pair(api="gymnasium"))[0])


def test_stepping_by_id_is_recorded_copy_by_copy(closing):
    with envpair.record(counter(num_envs=3, backend="process"), "byid-v0") as env:
        env.reset()
        for _ in range(5):
            env.send(np.array([[2.0], [0.0]]), [2, 0])
            env.recv()
    first, second = envpair.load_dataset("byid-v0")
    assert {*first.actions.ravel()} | {*second.actions.ravel()} == {0, 2}
    assert np.ptp(first.actions) == np.ptp(second.actions) == 0
    assert_replays(first, closing(counter()))


@pytest.mark.parametrize("format", FORMATS)
def test_a_reset_or_a_close_keeps_the_episode_as_truncated(format):
    with envpair.record(counter(), "cut-v0", format) as env:
        env.reset(seed=77)
        run(env, 2)
        env.reset()
        env.reset()
        run(env, 3)
    first, second = envpair.load_dataset("cut-v0")
    assert first.seed == 77 != second.seed
    assert (list(first.truncations), list(second.truncations)) == ([0, 1], [0, 0, 1])
    assert not first.terminations.any() and not second.terminations.any()


def test_eval_defaults_to_the_eval_side_of_the_config(load_pair, closing):
    train, evaluation = load_pair(
        "Pendulum-v1", api="gymnasium", seed=1, eval={"env_kwargs": {"g": 3}}
    )
    envpair.record(train, "pendulum-v0").close()
    stock = minari.load_dataset("pendulum-v0")
    assert closing(stock.recover_environment()).g == 10
    assert closing(stock.recover_environment(eval_env=True)).config == evaluation.config
    ours = closing(envpair.load_dataset("pendulum-v0").load_pair())
    assert [(env.g, env.seeds) for env in ours] == [(10, (1,)), (3, evaluation.seeds)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: "Acrobot-v1",
        lambda: envpair.EnvConfig("Acrobot-v1"),
        lambda: gymnasium.spec("Acrobot-v1"),
        lambda: gymnasium.make("Acrobot-v1"),
        lambda: envpair.load("Acrobot-v1"),
    ],
)
def test_eval_env_is_an_id_a_config_a_spec_or_an_environment(make, closing):
    envpair.record(counter(), "other-v0", eval_env=closing(make())).close()
    stock = closing(minari.load_dataset("other-v0").recover_environment(eval_env=True))
    _, ours = closing(envpair.load_dataset("other-v0").load_pair(api="gymnasium"))
    expected, _ = gymnasium.make("Acrobot-v1").reset(seed=4)
    assert_same([stock.reset(seed=4)[0], ours.reset(seed=4)[0]], [expected, expected])


def test_a_plain_gymnasium_environment_is_recorded_with_its_own_spec(closing):
    with envpair.record(gymnasium.make("Pendulum-v1", g=2.0), "plain-v0") as env:
        run(env, 4)
    recovered = minari.load_dataset("plain-v0").recover_environment()
    assert recovered.unwrapped.g == 2
    assert_replays(envpair.load_dataset("plain-v0")[0], recovered)


def test_a_lambda_is_recorded_with_a_warning_that_says_why():
    with pytest.warns(UserWarning, match="cannot be imported by name"):
        env = envpair.record(envpair.load(lambda: toys.Counter(), api="gymnasium"), "lambda-v0")
    with env:
        run(env, 6)
    assert minari.load_dataset("lambda-v0").total_steps == 5
    with pytest.raises(ValueError, match="does not know its environment"):
        envpair.load_dataset("lambda-v0").load_pair()


def test_given_scores_and_metadata_reach_minari():
    about = {"author": "A team", "description": "Two\nlines", "algorithm_name": "random"}
    envpair.record(counter(), "scored-v0", ref_min_score=10, ref_max_score=30, **about).close()
    dataset = minari.load_dataset("scored-v0")
    assert list(minari.get_normalized_score(dataset, np.array([10, 15, 50]))) == [0, 0.25, 2]
    stored = dataset.storage.metadata
    assert (stored["author"], stored["description"]) == ({"A team"}, "Two\nlines")


def test_scores_are_measured_on_the_eval_environment():
    short = envpair.EnvConfig("toys:Counter-v0", env_kwargs={"length": 3})
    scoring = {"expert_policy": lambda _: [0.0], "num_episodes_average_score": 2}
    envpair.record(counter(), "scored-v0", eval_env=short, **scoring).close()
    stored = minari.load_dataset("scored-v0").storage.metadata
    assert stored["ref_min_score"] == stored["ref_max_score"] == 1 + 2 + 3


@pytest.mark.parametrize(
    "arguments, message",
    [
        *(
            ({"dataset_id": bad}, "name-v<number>")
            for bad in ("x", "a.b-v0", "../up-v0", "/x-v0", "a/x-v0", "data/x-v0", "x-v0\n", "", 3)
        ),
        ({"format": "parquet"}, "rllib-episodes"),
        ({"eval_env": "CartPol-v1"}, "CartPole-v1"),
        ({"eval_env": 3}, "an id, a config"),
        ({"descripton": "x"}, "description"),
        ({"max_rows_per_file": 3}, "RLlib"),
        ({"format": "rllib", "compress_columns": ["rewards"]}, "new_obs"),
        ({"ref_min_score": 0}, "ref_max_score"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(root, closing, arguments, message):
    with pytest.raises(envpair.ConfigError, match=message):
        envpair.record(closing(counter()), **{"dataset_id": "fine-v0"} | arguments)
    assert not list(root.iterdir())


@pytest.mark.parametrize("format", FORMATS)
def test_an_id_is_never_overwritten_and_append_needs_the_same_specs(root, format, closing):
    with envpair.record(counter(), "grow-v0", format) as env:
        run(env, 6)
        with pytest.raises(RuntimeError, match="Another recorder"):
            envpair.record(closing(counter()), "grow-v0", format, append=True)
    before = {file: file.read_bytes() for file in root.rglob("[!.]*") if file.is_file()}
    with pytest.raises(FileExistsError, match="append=True"):
        envpair.record(closing(counter()), "grow-v0", format)
    for other, field in [
        ({"frame_stack": 2}, "observation_space"),
        ({"action_repeat": 2}, "action_repeat"),
    ]:
        with pytest.raises(ValueError, match=field):
            envpair.record(closing(counter(**other)), "grow-v0", format, append=True)
    assert {file: file.read_bytes() for file in root.rglob("[!.]*") if file.is_file()} == before

    with envpair.record(counter(), "grow-v0", format, append=True) as env:
        run(env, 12)
    assert len({episode.seed for episode in envpair.load_dataset("grow-v0")}) == 3


def test_minari_can_add_to_a_dataset_and_envpair_after_it():
    with envpair.record(counter(), "shared-v0") as env:
        run(env, 6)
    rows = {"observations": np.zeros((2, 2), np.float32), "actions": np.zeros((1, 1), np.float32)}
    buffer = minari.data_collector.EpisodeBuffer(
        rewards=[7.0], terminations=[True], truncations=[False], **rows
    )
    minari.load_dataset("shared-v0").update_dataset_from_buffer([buffer])
    with envpair.record(counter(), "shared-v0", append=True) as env:
        run(env, 6)
    assert list(envpair.load_dataset("shared-v0").returns) == [15, 7, 15]
    assert [e.rewards.sum() for e in minari.load_dataset("shared-v0")] == [15, 7, 15]


def test_a_missing_dataset_names_the_nearest_one():
    envpair.record(counter(), "walker/random-v0").close()
    with pytest.raises(FileNotFoundError, match="Did you mean 'walker/random-v0'"):
        envpair.load_dataset("walker/randon-v0")


STORES = [("minari", None), ("rllib", None), ("rllib", 12), ("rllib-episodes", 3)]


def assert_whole(format, at_least):
    episodes = list(envpair.load_dataset("crash-v0"))
    assert len({episode.seed for episode in episodes}) == len(episodes) >= at_least
    assert all(list(episode.rewards) == [1, 2, 3, 4, 5] for episode in episodes)
    if format == "minari":
        assert [e.rewards.sum() for e in minari.load_dataset("crash-v0")] == [15] * len(episodes)
    return len(episodes)


@pytest.mark.slow
@pytest.mark.parametrize("format, max_rows", STORES)
def test_a_killed_recorder_loses_no_ended_episode(format, max_rows):
    code = f"""
        import envpair
        env = envpair.load("toys:Counter-v0", api="gymnasium", seed=0)
        env = envpair.record(env, "crash-v0", {format!r}, append=True, max_rows_per_file={max_rows})
        for _ in range(100_000):
            if env.step([1.0])[2]:
                print("ended", flush=True)
    """
    kept = 0
    for wanted in (23, 10):
        with subprocess.Popen(**script_command(code), stdout=subprocess.PIPE) as child:
            ended = [child.stdout.readline() for _ in range(wanted)]
            child.kill()
            ended += child.stdout.readlines()
        assert set(ended) == {"ended\n"}
        kept = assert_whole(format, at_least=kept + len(ended))


@pytest.mark.slow
@pytest.mark.parametrize("format, max_rows", STORES)
def test_a_full_disk_raises_and_loses_nothing(format, max_rows):
    """A limit on file size makes the system itself refuse writes, as a full disk does."""
    code = f"""
        import resource, envpair
        env = envpair.load("toys:Counter-v0", api="gymnasium", seed=0)
        with envpair.record(env, "crash-v0", {format!r}, max_rows_per_file={max_rows}) as env:
            for _ in range(4 * 6):
                env.step([1.0])
            unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, unlimited[1]))
            try:
                for _ in range(6):
                    env.step([1.0])
            except OSError as error:
                print(error.errno, len(envpair.load_dataset("crash-v0")))
            resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
            for _ in range(6):
                env.step([1.0])
    """
    assert run_script(code).stdout == f"{errno.EFBIG} 4\n"
    assert assert_whole(format, at_least=6) == 6


def test_results_outlast_a_failed_write(root):
    with envpair.record(counter(num_envs=2, env_kwargs={"length": 1}), "blocked-v0") as env:
        env.reset()
        obstacle = root / "blocked-v0/data/episodes"
        obstacle.touch()
        env.send(np.ones((2, 1)))
        with pytest.raises(OSError):
            env.recv(timeout=5)
        obstacle.unlink()
        ids, (_, _, terminated, _, _) = env.recv(timeout=5)
    assert list(ids) == [0, 1] and terminated.all()
    assert len(envpair.load_dataset("blocked-v0")) == 2
