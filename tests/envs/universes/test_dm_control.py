import numpy as np
import pytest
from checks import assert_same, flat, random_actions
from dm_control import manipulation, suite
from dm_control.rl.control import PhysicsError

from envpair.envs import native

# test_native.py has the tasks with a kernel. Of dog's, which take seconds to load, one will do.
OTHER_TASKS = [task for task in suite.ALL_TASKS if task[0] not in (*native.SUITE, "dog")]
OTHER_TASKS += [("dog", "fetch"), ("quadruped", "escape")]


def assert_follows(env, stock, steps):
    for action in random_actions(stock.action_spec().shape, steps):
        ours, theirs = env.step(action), stock.step(action)
        assert ours[:3] == theirs[:3]
        assert_same(ours.observation, flat(theirs.observation))


@pytest.mark.parametrize(("domain", "task"), [("cartpole", "swingup"), ("finger", "turn_hard")])
def test_the_general_path_equals_dm_control_across_an_episodes_end(load, domain, task):
    env = load(f"dm-{domain}-{task}", api="dm_env", seed=7, backend="serial")
    assert_follows(env, suite.load(domain, task, {"random": 7}), 1010)


@pytest.mark.usefixtures("small_sky")
@pytest.mark.parametrize(("domain", "task"), OTHER_TASKS)
def test_the_other_tasks_equal_dm_control(load, domain, task):
    env = load(
        f"dm-{domain}-{task}",
        api="dm_env",
        seed=7,
        env_kwargs={"time_limit": 0.1},
        backend="serial",
    )
    stock = suite.load(domain, task, {"random": 7, "time_limit": 0.1})
    assert_follows(env, stock, 14)
    stock.physics.free()


@pytest.mark.parametrize(
    "name", ["dm-cheetah-run", "dm-lqr-lqr_2_1", "dm-manipulation-reach_site_features", "Hopper-v5"]
)
def test_a_later_seed_gives_the_episodes_of_a_fresh_load(load, name):
    env, fresh = load(name, api="dm_env", seed=1), load(name, api="dm_env", seed=2)
    actions = random_actions(env.action_spec().shape, 3)
    env.reset(), env.step(actions[0])
    assert_same(
        [env.reset(seed=2), *map(env.step, actions)], [fresh.reset(), *map(fresh.step, actions)]
    )
    assert env.seeds == (2,)


def test_a_manipulation_task_equals_dm_control_across_an_episodes_end(load):
    env = load("dm-manipulation-lift_brick_features", api="dm_env", seed=3)
    assert_follows(env, manipulation.load("lift_brick_features", 3), 255)


def test_a_vision_task_keeps_its_dict(load):
    ours = load("dm-manipulation-reach_site_vision", api="dm_env", seed=3).reset().observation
    stock = manipulation.load("reach_site_vision", 3)
    theirs = stock.reset().observation
    stock.close()
    assert list(ours) == list(theirs)
    assert_same(ours["front_close"], theirs["front_close"])


@pytest.mark.parametrize(
    ("name", "camera", "size"),
    [
        ("cheetah-run", None, (84, 84)),
        ("quadruped-escape", None, (40, 60)),
        ("reacher-hard", 1, (33, 47)),
        ("walker-walk", -1, (64, 64)),
    ],
)
def test_pixels_equal_dm_controls_in_every_episode(load, name, camera, size):
    env = load(f"pixels-dm-{name}", api="dm_env", seed=1, camera=camera, image_size=size)
    stock = suite.load(*name.split("-"), {"random": 1})
    camera = (2 if "quadruped" in name else 0) if camera is None else camera
    action = np.ones(stock.action_spec().shape)
    for _ in range(2):
        env.reset(), stock.reset(), stock.step(action)
        assert_same(env.step(action).observation, stock.physics.render(*size, camera))
        assert_same(env.render(), stock.physics.render(256, 256, camera))
    stock.physics.free()


def test_an_image_may_be_larger_than_the_models_buffer(load):
    stock = suite.load("pendulum", "swingup", {"random": 0})
    stock.physics.model.vis.global_.offwidth = stock.physics.model.vis.global_.offheight = 700
    stock.reset()
    env = load("pixels-dm-pendulum-swingup", api="dm_env", seed=0, image_size=700)
    assert_same(env.reset().observation, stock.physics.render(700, 700, 0))
    stock.physics.free()


def test_an_unknown_camera_lists_the_models_own(load):
    with pytest.raises(ValueError, match="Did you mean 'side'"):
        load("pixels-dm-cheetah-run", api="dm_env", camera="sid")


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("dm-pendulum-swingup", 1200),
        ("dm-manipulation-reach_site_features", 260),
        ("Pendulum-v1", 300),
    ],
)
def test_a_longer_limit_replaces_the_sources_own(load, name, limit):
    env = load(name, api="dm_env", max_episode_steps=limit, action_repeat=10)
    env.reset()
    ends = [env.step(np.zeros(env.action_spec().shape)).last() for _ in range(limit // 10)]
    assert ends == [False] * (limit // 10 - 1) + [True]


@pytest.mark.parametrize("backend", ["serial", "native"])
def test_a_diverged_simulation_raises_and_the_next_step_starts_anew(load, backend):
    env = load("dm-cheetah-run", api="dm_env", backend=backend)
    env.reset()
    env.physics.data.qvel[:] = 1e20
    with pytest.raises(PhysicsError, match="diverged"):
        env.step(np.zeros(6))
    assert env.step(np.zeros(6)).first()
    assert env.step(np.zeros(6)).mid()


def test_a_later_copy_indexes_every_field_by_name_as_dm_control_does(load):
    pool = load("dm-finger-turn_easy", api="dm_env", num_envs=2, seed=0)
    stock = suite.load("finger", "turn_easy", task_kwargs={"random": pool.seeds[1]})
    pool.reset(), stock.reset()
    physics = pool.physics[1]
    for ours, theirs in zip(physics.named, stock.physics.named):
        assert set(theirs._asdict()) == set(ours._asdict()) <= set(dir(ours))
        assert all(
            [getattr(axis, "names", None) for axis in getattr(ours, name).axes]
            == [getattr(axis, "names", None) for axis in field.axes]
            for name, field in theirs._asdict().items()
        )
    assert_same(physics.named.data.xpos["distal"], stock.physics.named.data.xpos["distal"])
    physics.named.model.body_mass["distal"] = 7
    assert [7 in masses for masses in pool.get_attr("physics.model.body_mass")] == [False, True]
    with pytest.raises(AttributeError):
        physics.named.model.body_mass = 1
