"""`module:function`, `wrappers`, `state_keys` and stacks by name."""

import gymnasium
import numpy as np
import own_tasks
import pytest
from checks import assert_same, flat, random_actions, run_script
from dm_control import suite
from dm_control.suite.wrappers import action_scale

import envpair
from envpair import ConfigError, EnvConfig

FAST = {"api": "dm_env", "render_quality": "fast", "image_size": 16, "seed": 0}


def test_a_source_of_ones_own_gets_its_keywords(load):
    env = load("own_tasks:Corridor", api="gymnasium", env_kwargs={"length": 2}, num_envs=2)
    env.reset(), env.step([1, 0])
    observations, rewards, terminated, *_ = env.step([1, 1])
    assert_same([observations, rewards, terminated], [[[2], [1]], [1, 0], [True, False]])


@pytest.mark.slow
def test_an_importable_function_is_stored_by_name_and_rebuilds_in_another_process(tmp_path):
    env = envpair.load(own_tasks.zoo, api="gymnasium", max_episode_steps=2, seed=0)
    assert env.config.name == "own_tasks:zoo"
    with envpair.record(env, "own-v0", root=tmp_path):
        env.reset(), env.step([0.5]), env.step([0.5])
    run_script(
        """
        import envpair
        dataset = envpair.load_dataset("own-v0", ".")
        env, episode = dataset.load_pair(api="gymnasium", trust=True)[0], dataset[0]
        assert (env.reset(seed=episode.seed)[0] == episode.observations[0]).all()
        """,
        cwd=tmp_path,
    )


def test_saving_a_config_that_holds_a_lambda_warns(load):
    for config in (
        load(lambda: own_tasks.Corridor(), api="dm_env").config,
        EnvConfig("CartPole-v1", wrappers=[lambda env: env]),
    ):
        with pytest.warns(UserWarning, match="lambda"):
            config.to_json()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("own_tasks:walkr", "walker"),
        ("own_task:walker", "own_task"),
        ("os:getcwd", "not a builtins.str"),
    ],
)
def test_a_name_that_gives_no_environment_says_why(load, name, message):
    with pytest.raises(ConfigError, match=message):
        load(name, api="dm_env")


@pytest.mark.parametrize(
    ("named", "own"), [("dm-walker-walk", own_tasks.walker), ("Hopper-v5", own_tasks.hopper)]
)
def test_features_go_by_what_an_environment_is(load, named, own):
    fields = FAST | {
        "observations": ["state", "pixels", "depth", "segmentation"],
        "distraction": {"difficulty": "medium", "dynamic": True},
        "randomize": {"body_mass": [0.5, 2]},
        "max_episode_steps": 3,
    }
    stock, env, restored = (
        load(named, backend="serial", **fields),
        load(own, **fields),
        load(own, **fields),
    )
    actions = random_actions(env.action_spec().shape, 9).astype(np.float32)
    for action in actions[:2]:
        assert_same(env.step(action), stock.step(action))
    restored.set_state(env.get_state())
    for action in actions[2:]:
        assert_same([env.step(action), restored.step(action)], [stock.step(action)] * 2)


def test_a_snapshot_holds_a_tasks_own_numbers_and_refuses_what_it_cannot_see(load):
    env, other = (load(own_tasks.zoo, api="dm_env", seed=seed) for seed in range(2))
    env.reset(), other.reset()
    other.set_state(env.get_state())
    assert_same(other.step([0.3]), env.step([0.3]))
    with pytest.raises(NotImplementedError, match="'schedule' is a generator"):
        load(own_tasks.zoo, api="dm_env", env_kwargs={"stateful": True}).get_state()


@pytest.mark.parametrize("backend", ["serial", "process"])
def test_wrappers_apply_in_order_beneath_the_repeat_and_can_be_trains_alone(load_pair, backend):
    wrappers = [
        {"name": "own_tasks:Bonus", "kwargs": {"add": 1}},
        lambda env: own_tasks.Bonus(env, times=10),
        "gymnasium.wrappers:TimeAwareObservation",
    ]
    pair = load_pair(
        "CartPole-v1",
        api="gymnasium",
        wrappers=wrappers,
        eval={"wrappers": []},
        action_repeat=2,
        num_envs=2,
        num_workers=1,
        backend=backend,
    )
    train, evaluation = ((env.reset(), env.step([0, 1]))[1] for env in pair)
    assert (train[1].tolist(), train[0][:, 4].tolist()) == ([40, 40], [2, 2])
    assert (evaluation[1].tolist(), evaluation[0].shape) == ([2, 2], (2, 4))


def test_a_wrapper_of_dm_controls_works_as_it_is(load):
    wrapper = {
        "name": "dm_control.suite.wrappers.action_scale:Wrapper",
        "kwargs": {"minimum": 0, "maximum": 10},
    }
    env = load("dm-cheetah-run", wrappers=[wrapper], observations=["state", "pixels"], **FAST)
    stock = action_scale.Wrapper(suite.load("cheetah", "run", {"random": 0}), 0, 10)
    for action in 5 + 5 * random_actions((6,), 4):
        assert_same(env.step(action).observation["state"], flat(stock.step(action).observation))
    assert EnvConfig.from_json(env.config.to_json()) == env.config


@pytest.mark.parametrize("copies", [None, 2])
def test_pixels_come_with_some_of_the_state_and_only_they_are_stacked(load, copies):
    fields = FAST | {"observations": ["state", "pixels"], "num_envs": copies}
    env = load(
        "dm-reacher-easy", state_keys=["velocity", "position"], frame_stack={"pixels": 3}, **fields
    )
    whole = load("dm-reacher-easy", layout="source", **fields)
    for action in random_actions((2, 2) if copies else (2,), 2):
        ours, theirs = env.step(action).observation, whole.step(action).observation
    assert_same(ours["state"], np.concatenate([theirs["position"], theirs["velocity"]], -1))
    assert ours["pixels"].shape[-1] == 9
    assert_same(ours["pixels"][..., 6:], theirs["pixels"])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"state_keys": ["velocty"]}, "velocity"),
        ({"frame_stack": {"pixel": 3}, "observations": ["state", "pixels"]}, "pixels"),
        ({"wrappers": ["own_tasks:Bonsu"]}, "Bonus"),
        ({"wrappers": [lambda env: None]}, "must give an environment"),
    ],
)
def test_a_mistake_names_its_cause(load, fields, message):
    with pytest.raises(ConfigError, match=message):
        load("dm-reacher-easy", api="dm_env", **fields)


def test_an_edit_through_call_holds_on_the_process_back_end(load):
    def heavier(env):
        env.unwrapped.model.body_mass[1] *= 2

    pool = load("Hopper-v5", api="gymnasium", num_envs=2, num_workers=1, backend="process")
    pool.call(heavier, env_ids=[1])
    nominal = gymnasium.make("Hopper-v5").unwrapped.model.body_mass[1]
    assert [masses[1] for masses in pool.get_attr("model.body_mass")] == [nominal, 2 * nominal]
