import mujoco
import numpy as np
import pytest
from checks import assert_close, assert_same, flat, random_actions
from dm_control import suite

import envpair
from envpair.envs import native
from envpair.envs.apis import core_of
from envpair.envs.mujoco import data_arrays
from envpair.envs.universes.dm_control import SuiteSource

TASKS = [(domain, task) for domain, tasks in native.SUITE.items() for task in tasks]
each_task = pytest.mark.parametrize(("domain", "task"), TASKS)


@pytest.fixture
def compiled_only(monkeypatch):
    """Fails a test in which the general path takes a step."""
    monkeypatch.setattr(SuiteSource, "advance", lambda *_: pytest.fail("it left the native path"))


def repeated(stock, action, repeat):
    step, total = None, 0.0
    while repeat and (step is None or step.mid()):
        step, repeat = stock.step(action), repeat - 1
        total += step.reward or 0.0
    return step, total


def test_it_covers_every_task_of_the_benchmarks_domains():
    domains = {domain for domain, _ in suite.BENCHMARKING} | {"quadruped"}
    assert set(TASKS) == {task for task in suite.ALL_TASKS if task[0] in domains}


@pytest.mark.usefixtures("small_sky")
@each_task
def test_a_pool_equals_dm_control_over_seeds_and_episode_ends(load, compiled_only, domain, task):
    repeat = 1 + 2 * (TASKS.index((domain, task)) % 2)  # each domain gets both, if it has two tasks
    pool = load(
        f"dm-{domain}-{task}",
        api="dm_env",
        num_envs=3,
        action_repeat=repeat,
        seed=repeat,
        env_kwargs={"time_limit": 0.7},
    )
    stocks = [suite.load(domain, task, {"random": seed, "time_limit": 0.7}) for seed in pool.seeds]
    for actions in 1.2 * random_actions((3, *pool.action_spec().shape), 150 // repeat):
        ours = pool.step(actions)
        theirs, rewards = zip(
            *(repeated(stock, action, repeat) for stock, action in zip(stocks, actions))
        )
        assert ours.step_type.tolist() == [step.step_type for step in theirs]
        assert (ours.discount == 1).all()
        assert_close(ours.reward, rewards)
        assert_close(ours.observation, [flat(step.observation) for step in theirs])
    assert_same(
        [physics.get_state() for physics in pool.physics],
        [stock.physics.get_state() for stock in stocks],
    )
    for stock in stocks:
        stock.physics.free()


@pytest.mark.usefixtures("small_sky")
def test_a_cheetahs_resets_run_in_the_kernel_and_equal_dm_controls(load, monkeypatch):
    pool = load("dm-cheetah-run", api="dm_env", num_envs=3, num_workers=2, seed=0)
    stocks = [suite.load("cheetah", "run", {"random": seed}) for seed in pool.seeds]
    pool.reset()
    for stock in stocks:
        stock.reset()
    monkeypatch.setattr(SuiteSource, "reset", lambda *_: pytest.fail("it was reset in Python"))
    for _ in range(2):
        pool.step(np.ones((3, 6)))
        assert_same(
            pool.reset().observation, np.array([flat(s.reset().observation) for s in stocks])
        )
    for physics, stock in zip(pool.physics, stocks):
        assert physics.data.time == 0
        assert_same(data_arrays(physics.data.ptr), data_arrays(stock.physics.data.ptr))


@pytest.mark.usefixtures("small_sky")
def test_a_cheetah_whose_motors_push_at_rest_is_reset_as_dm_control_does(load):
    env = load("dm-cheetah-run", api="dm_env", seed=0)
    stock = suite.load("cheetah", "run", {"random": env.seeds[0]})
    for side in (env, stock):
        side.reset()
        side.physics.model.actuator_ctrlrange[:] = 0.5, 1
        side.reset()
    assert_same(env.physics.data.qacc, stock.physics.data.qacc)


def approach_the_goal(physics, domain, random):
    """Edits the state so that rewards fire, or nearly do."""
    data, model = physics.named.data, physics.named.model
    physics.data.qvel[:] = random.normal(0, 0.3, physics.model.nv)
    near = random.normal(0, 0.02, 3)
    if domain in (
        "acrobot",
        "cartpole",
        "pendulum",
        "point_mass",
        "hopper",
        "walker",
        "humanoid",
        "cheetah",
    ):
        physics.data.qpos[:] = physics.model.qpos0 + random.normal(
            0, 0.06 if domain != "point_mass" else 0.01, physics.model.nq
        )
        if domain in ("hopper", "walker", "cheetah"):
            data.qvel["rootx"] = random.uniform(0, 12)
    elif domain == "ball_in_cup":
        physics.data.qpos[:] = 0, 0, near[0], 0.35 + near[1]
    elif domain == "finger":
        data.qvel["hinge"] = random.uniform(-25, 0)
        model.site_pos["target"] = data.site_xpos["tip"] + 2 * near
    elif domain == "quadruped":
        physics.data.qpos[2:7] = 3 if physics.model.nhfield else 0.6, 1, *near
        physics.data.qvel[0] = random.uniform(0, 6)
        if physics.model.nhfield:
            physics.data.qpos[0] = random.uniform(0, 40)
        elif "ball_root" in data.qpos.axes.row.names:
            physics.data.qpos[:2] = -0.4, 0
            data.qpos["ball_root"][:3] = (0, 0, 0.3) + 10 * near
    elif domain == "manipulator":
        thing = "peg" if "peg" in data.xpos.axes.row.names else "ball"
        model.body_pos[f"target_{thing}"] = data.xpos[thing] + near / 2
        model.body_quat[f"target_{thing}"] = data.xquat[thing]
    else:
        if domain == "fish":  # its fins diverge at such speeds, in dm_control too
            physics.data.qvel[:] = 0
            data.qpos["root"][3:] = np.array([1, *(20 * near)]) / np.linalg.norm([1, *(20 * near)])
            physics.forward()
        mover = {"fish": "mouth", "reacher": "finger", "swimmer": "nose"}[domain]
        model.geom_pos["target"] = data.geom_xpos[mover] + near
    physics.forward()


@pytest.mark.usefixtures("small_sky")
@each_task
def test_rewards_equal_dm_controls_where_they_fire(load, compiled_only, domain, task):
    env, stock = (
        load(f"dm-{domain}-{task}", api="dm_env", seed=0),
        suite.load(domain, task, {"random": 0}),
    )
    rewards = []
    for trial, action in enumerate(0.3 * random_actions(stock.action_spec().shape, 25)):
        for side in (env, stock):
            side.reset()
            approach_the_goal(side.physics, domain, np.random.default_rng(trial))
        ours, theirs = env.step(action), stock.step(action)
        assert_close(ours.reward, theirs.reward)
        assert_close(ours.observation, flat(theirs.observation))
        assert_same(env.physics.get_state(), stock.physics.get_state())
        rewards.append(theirs.reward)
    stock.physics.free()
    assert max(rewards) > (0.1 if domain in ("humanoid", "manipulator") else 0.5)


def test_results_do_not_depend_on_the_threads(load, compiled_only):
    pools = [
        load(
            "dm-walker-run",
            api="dm_env",
            num_envs=7,
            num_workers=n,
            action_repeat=2,
            max_episode_steps=9,
            seed=0,
        )
        for n in (1, 2, 5)
    ]
    for actions in random_actions((7, 6), 12):
        first, *others = (pool.step(actions) for pool in pools)
        assert_same(others, [first] * 2)


@pytest.mark.parametrize(
    "name", ["pixels-dm-cheetah-run", "pixels-dm-reacher-easy", "pixels-dm-finger-spin-distractor"]
)
def test_pixels_equal_the_general_paths(load, name):
    fields = {
        "api": "dm_env",
        "num_envs": 2,
        "seed": 0,
        "image_size": 24,
        "max_episode_steps": 4,
        "action_repeat": 2,
    }
    fast, general = (load(name, backend=backend, **fields) for backend in ("native", "serial"))
    for actions in random_actions((2, *fast.action_spec().shape), 5):
        assert_same(fast.step(actions).observation, general.step(actions).observation)


def test_an_edit_to_one_copys_model_holds_for_that_copy_alone(load, compiled_only):
    pool = load("dm-walker-walk", api="dm_env", num_envs=2, seed=0)
    stocks = [suite.load("walker", "walk", {"random": seed}) for seed in pool.seeds]
    for side in (pool, *stocks):
        side.reset()
    for physics in (pool.physics[1], stocks[1].physics):
        physics.model.opt.gravity[2] = -1
        physics.model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    for actions in random_actions((2, 6), 5):
        assert_close(
            pool.step(actions).observation,
            [flat(s.step(a).observation) for s, a in zip(stocks, actions)],
        )


def test_a_change_to_the_task_is_never_ignored(load):
    pool = load("dm-cheetah-run", api="dm_env", num_envs=2, action_repeat=3, max_episode_steps=6)
    pool.reset()
    pool.task[1].get_reward = lambda _: 7.0
    steps = [pool.step(np.zeros((2, 6))) for _ in range(2)]
    assert [(step.reward[0] < 1, step.reward[1]) for step in steps] == [(True, 21)] * 2
    assert steps[1].step_type.tolist() == [2, 2]


def test_an_attribute_that_was_set_changes_the_picture_as_on_the_general_path(load):
    pools = [
        load(
            "pixels-dm-cartpole-balance", api="dm_env", num_envs=2, seed=0, backend=b, image_size=24
        )
        for b in ("native", "serial")
    ]
    for pool in pools:
        pool.set_attr("visualize_reward", [True, False])
        pool.reset()
    assert_same(*(pool.step(np.zeros((2, 1))).observation for pool in pools))


def test_divergence_names_its_copy_and_the_others_go_on(load):
    pool = load("dm-cheetah-run", api="dm_env", num_envs=3)
    pool.reset()
    pool.physics[1].data.qvel[:] = np.nan
    with pytest.raises(RuntimeError, match=r"diverged.*copy 1"):
        pool.step(np.zeros((3, 6)))
    assert pool.step(np.zeros((3, 6))).step_type.tolist() == [1, 0, 1]


def test_a_fatal_mujoco_error_is_an_exception_and_no_crash(load):
    pool = load("dm-cheetah-run", api="dm_env", num_envs=2)
    pool.reset()
    pool.physics[1].model.opt.solver = 99
    with pytest.raises(mujoco.FatalError, match="copy 1"):
        pool.step(np.zeros((2, 6)))


@pytest.mark.parametrize(
    ("name", "fields", "reason"),
    [
        ("dm-stacker-stack_2", {}, "no kernel for stacker-stack_2"),
        ("FrozenLake-v1", {}, "no kernel for FrozenLake-v1"),
        ("CartPole-v1", {"wrappers": ["gymnasium.wrappers:TimeAwareObservation"]}, "wrappers"),
        ("dm-cheetah-run", {"env_kwargs": {"visualize_reward": True}}, "visualize_reward"),
    ],
)
def test_auto_falls_back_where_an_explicit_native_gives_the_reason(load, name, fields, reason):
    assert core_of(load(name, api="dm_env", **fields)).pool.backend == "serial"
    with pytest.raises(envpair.ConfigError, match=reason):
        load(name, api="dm_env", backend="native", **fields)
