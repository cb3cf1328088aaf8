import math

import numpy as np
import pytest
import sawyer_controllers as controllers
from checks import assert_same, random_actions

import envpair

SIZES = {  # of the action, the state and an episode
    "HalfCheetahVel-v0": (6, 21, 50),
    "SawyerReach-v0": (7, 17, 40),
    "SawyerReachMT-v0": (7, 19, 40),
    "SawyerPeg-v0": (7, 17, 40),
    "SawyerPegMT-v0": (7, 19, 40),
    "SawyerPegMT4box-v0": (7, 19, 40),
    "SawyerButtons-v0": (7, 19, 40),
    "SawyerShelfMT-v0": (9, 21, 40),
    "SawyerShelfMT-v2": (9, 21, 40),
}
MULTI_TASK = [name for name in SIZES if name not in ("SawyerReach-v0", "SawyerPeg-v0")]
DELTA = {"action_mode": "joint_delta_position"}


def numbers(task):
    return np.hstack(task if np.iterable(task) else [task])


@pytest.mark.parametrize("name", SIZES)
def test_an_episode_runs_before_any_task_is_set(load, name):
    actions, state, steps = SIZES[name]
    env = load(name, observations=["state", "env_info"])
    assert not env.reset().observation["env_info"].any()
    episode = [env.step(action) for action in random_actions((actions,), steps)]
    assert [bool(step.is_last()) for step in episode] == [False] * (steps - 1) + [True]
    assert episode[-1].discount == 1 and episode[-1].observation["state"].shape == (state,)
    assert name not in MULTI_TASK or episode[-1].observation["state"][-1] == episode[-1].reward


@pytest.mark.parametrize(
    "name, tip",
    [
        ("SawyerReach-v0", (0.785, 0.175, 0.202)),
        ("SawyerPeg-v0", (0.648, -0.005, 0.102)),
        ("SawyerButtons-v0", (0.766, 0.011, 0.169)),
    ],
)
def test_the_tip_starts_where_it_was_published(load, name, tip):
    np.testing.assert_allclose(load(name).reset().observation[14:17], tip, atol=1e-3)


@pytest.mark.parametrize(
    "name, is_eval, index, expected",
    [
        ("HalfCheetahVel-v0", False, slice(1), [1.549196]),
        ("HalfCheetahVel-v0", True, slice(1), [1.630215]),
        ("SawyerPegMT-v0", False, slice(3), [0.583404, 0.088130, 0]),
        ("SawyerButtons-v0", False, slice(4), [0, 0.750984, 0, -0.15]),
        ("SawyerShelfMT-v0", False, slice(2), [9.359949, 0.185820]),
    ],
)
def test_the_first_task_is_the_published_one(load, name, is_eval, index, expected):
    np.testing.assert_allclose(
        numbers(load(name).init_tasks(40, is_eval)[0])[index], expected, atol=1e-6
    )


def test_a_layout_of_four_boxes_takes_eight_draws_and_gives_four_tasks(load):
    random, tasks = np.random.RandomState(1), load("SawyerPegMT4box-v0").init_tasks(6, False)
    ranges = [(x, y) for x in [(0.44, 0.45), (0.60, 0.61)] for y in [(0.07, 0.08), (-0.08, -0.07)]]
    layouts = [[(random.uniform(*x), random.uniform(*y), 0) for x, y in ranges] for _ in range(2)]
    assert [task[0] for task in tasks] == [0, 1, 2, 3, 0, 1]
    np.testing.assert_allclose([task[1:] for task in tasks], [layouts[0]] * 4 + [layouts[1]] * 2)


@pytest.mark.parametrize(
    "distance, dense",
    [(0, 3.37488), (0.029, 0.03106), (0.031, -0.03000), (0.1, -1.27308), (0.3, -4.22731)],
)
def test_reach_rewards_at_known_distances(load, distance, dense):
    env = load("SawyerReachMT-v0", observations=["state", "env_info"], env_kwargs=DELTA)
    env.set_task_for_env(env.reset().observation["state"][14:17] + np.array([0, 0, distance]))
    step = env.step(np.zeros(7))
    np.testing.assert_allclose(
        step.observation["state"][-2:], [(dense + 1) * (distance < 0.03), dense], atol=1e-3
    )
    np.testing.assert_allclose(step.observation["env_info"], [-distance, 0, 0, 0, 0], atol=1e-5)


def test_the_shelf_reward_has_no_offset_and_the_task_sets_the_weight(load):
    env = load("SawyerShelfMT-v0", env_kwargs={"action_mode": "torque"})
    env.set_task_for_env([7.5, 0.1])
    env.reset()
    step = env.step(np.zeros(9))
    scaled = 5 * math.dist((-0.125, 0.7, 0), (0.1, 0.95, 0.221))
    assert step.reward == pytest.approx(-(scaled**2 + math.log10(scaled**2 + 1e-5)), abs=0.02)
    assert (env.model.body("mug").mass[0], *step.observation[18:20]) == (7.5, 1, 0)


def test_the_cheetah_reward_and_an_action_that_does_not_compound(load):
    env, repeated = (
        load("HalfCheetahVel-v0", seed=0, observations=["state", "env_info"], action_repeat=n)
        for n in (1, 2)
    )
    for side in (env, repeated):
        side.set_task_for_env(0.3)
    steps, action = [env.reset()], np.full(6, 0.5)
    steps += [env.step(action), env.step(action)]
    speed = (steps[2].observation["state"][0] - steps[1].observation["state"][0]) / 0.1
    error, effort = abs(speed - 0.3), 0.01 * 6 * 0.4**2
    np.testing.assert_allclose(
        steps[2].observation["env_info"], [-error, -effort, speed, 0.3, 0], atol=1e-5
    )
    assert steps[2].reward == pytest.approx(-error - effort, abs=1e-5)
    repeated.reset()
    assert_same(repeated.step(action).observation, steps[2].observation)


@pytest.mark.parametrize(
    "mode, action",
    [("joint_delta_position", 1.0), ("joint_position", 1.0), ("joint_delta_position", 5.0)],
)
def test_servos_lag_behind_a_target_004_away(load, mode, action):
    env = load("SawyerReach-v0", env_kwargs={"action_mode": mode})
    start = env.reset().observation[:7]
    moved = env.step(np.full(7, action)).observation[:7] - start
    np.testing.assert_allclose(env.data.ctrl, start + 0.04, atol=1e-6)
    assert moved.min() > 0.01 and moved.max() < 0.035


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, mode, controller",
    [
        ("SawyerReach-v0", "joint_delta_position", controllers.touch),
        ("SawyerReachMT-v0", "joint_delta_position", controllers.touch),
        ("SawyerPeg-v0", "joint_delta_position", controllers.insert),
        ("SawyerPegMT-v0", "joint_delta_position", controllers.insert),
        ("SawyerPegMT4box-v0", "joint_delta_position", controllers.insert),
        ("SawyerButtons-v0", "joint_delta_position", controllers.touch),
        ("SawyerShelfMT-v0", "torque", controllers.shelve),
    ],
)
def test_a_scripted_controller_earns_the_sparse_reward(load, name, mode, controller):
    env = load(name, env_kwargs={"action_mode": mode})
    for task in env.init_tasks(4, False):
        env.set_task_for_env(task)
        env.reset()
        sparse = [env.get_info()["sparse_reward"] for _ in range(40) if env.step(controller(env))]
        assert sparse[0] == 0 < max(sparse), task


@pytest.mark.parametrize(
    "name", ["SawyerReachMT-v0", "SawyerPegMT4box-v0", "SawyerButtons-v0", "SawyerShelfMT-v0"]
)
def test_the_goal_shows_in_videos_and_never_in_an_observation(load_pair, name):
    fields = {"observations": ["state", "pixels", "aux_camera"], "env_kwargs": {"aux_camera": True}}
    _, env = load_pair(name, image_size=(48, 64), render_size=128, render_quality="fast", **fields)
    env.start_rendering()
    seen, filmed = [], []
    for task in env.init_tasks(2, False):  # the two differ in their goal alone
        env.set_task_for_env(task)
        seen.append(env.reset().observation)
        filmed.append(env.frames[-1])
    assert_same(*seen)
    assert (filmed[0] != filmed[1]).any()
    assert seen[0]["pixels"].shape == (96, 64, 3) and seen[0]["pixels"].std() > 10
    assert_same(seen[0]["aux_camera"], seen[0]["pixels"][48:].swapaxes(0, 1))


@pytest.mark.parametrize("name", MULTI_TASK)
def test_the_default_counts_give_held_out_tasks_and_leave_the_global_seed(name, closing):
    before = np.random.get_state()[1].copy()
    *pair, train, held_out = envpair.load_meta_environments(
        "gym", None, name, return_multiple_tasks=True
    )
    closing(tuple(pair))
    assert (len(train), len(held_out)) == (30, 10)
    assert {tuple(numbers(task)) for task in train}.isdisjoint(
        tuple(numbers(task)) for task in held_out
    )
    assert list(pair[0].observation_spec()) == ["state", "pixels", "env_info"]
    assert_same(np.random.get_state()[1], before)


@pytest.mark.parametrize(
    "load_shelf", [envpair.load_meta_environments, envpair.load_multiple_mugs_env]
)
def test_the_shelf_loaders_keep_every_argument(load_shelf, closing):
    train, evaluation, tasks, eval_tasks = load_shelf(
        "gym",
        "torque",
        "SawyerShelfMT-v2",
        20,
        16,
        action_repeat=2,
        num_train_tasks=3,
        num_eval_tasks=3,
        eval_on_holdout_tasks=False,
        model_input="state",
        auto_reset_task_each_episode=True,
        seed=0,
    )
    closing((train, evaluation))
    assert tasks == eval_tasks and evaluation.render().shape == (20, 20, 3)
    assert {tuple(train.task) for _ in range(20) if train.reset()} == set(map(tuple, tasks))
    seen = train.step(np.zeros(9)).observation
    assert_same(seen["pixels"], seen["state"])
    assert seen["state"][18] == 2


def test_an_automatic_task_shows_in_the_first_image(load):
    automatic, manual = (
        load("pixels-SawyerPegMT-v0", seed=0, image_size=32, render_quality="fast")
        for _ in range(2)
    )
    automatic.set_auto_reset_task(automatic.init_tasks(9, False))
    for _ in range(3):
        first = automatic.reset().observation
        manual.set_task_for_env(automatic.task)
        assert_same(first, manual.reset().observation)


@pytest.mark.parametrize("backend", ["serial", "process"])
def test_task_calls_reach_each_copy_of_a_pool(load, backend):
    pool = load(
        "HalfCheetahVel-v0", num_envs=2, backend=backend, observations=["env_info"], action_repeat=2
    )
    pool.call("set_task_for_env", 2.0)
    assert pool.get_attr("task") == (2, 2)
    pool.set_attr("task", [0.5, 1.5])
    pool.reset()
    assert list(pool.step(np.zeros((2, 6))).observation[:, 3]) == [0.5, 1.5]


def test_task_calls_pass_through_the_wrapper_classes(load):
    env = envpair.wrappers.FrameStack(
        envpair.wrappers.ActionRepeat(load("HalfCheetahVel-v0"), 2), 2
    )
    env.set_task_for_env(env.init_tasks(1, False)[0])
    assert env.task == pytest.approx(1.549196)


def test_mistakes_are_named(load):
    with pytest.raises(envpair.ConfigError, match="joint_delta_position"):
        envpair.load_meta_environments("gym", "torque", "SawyerPeg-v0")
    with pytest.raises(envpair.ConfigError, match="'dm_control'"):
        envpair.load_meta_environments("dm_control", None, "SawyerPeg-v0")
    with pytest.raises(envpair.ConfigError, match="the right button from 0 to 2"):
        load("SawyerButtons-v0").set_task_for_env([3, 0.75, 0, -0.15])
