import gymnasium
import mujoco
import numpy as np
import pytest
from checks import assert_close, assert_same, flat, random_actions
from dm_control import suite

import envpair
from envpair.envs.apis import core_of

TABLE = {"body_mass": [0.8, 1.2], "geom_friction/floor": [0.5, 1.5], "opt.gravity": [0.5, 1.0]}
WALKER = {"name": "dm-walker-walk", "api": "dm_env", "seed": 0, "randomize": TABLE}


@pytest.mark.parametrize("backend", ["native", "serial"])
def test_the_trajectory_is_dm_controls_with_the_same_numbers_put_in_by_hand(load, backend):
    env, stock = load(backend=backend, **WALKER), suite.load("walker", "walk", {"random": 0})
    model, seen = stock.physics.model, []
    fields = model.body_mass, model.body_inertia, model.geom_friction, model.opt.gravity
    masses, inertia, friction, gravity = map(np.copy, fields)
    for _ in range(3):
        env.reset()
        drawn = env.get_info()["randomize"]
        model.body_mass[:] = masses * drawn["body_mass"]
        model.body_inertia[:] = inertia * drawn["body_mass"][:, None]
        model.geom_friction[:] = friction * drawn["geom_friction/floor"]  # each contact is with it
        model.opt.gravity[:] = gravity * drawn["opt.gravity"]
        mujoco.mj_setConst(model.ptr, stock.physics.data.ptr)
        stock.reset()
        for action in random_actions((6,), 20):
            assert_close(env.step(action).observation, flat(stock.step(action).observation))
        assert_same(env.physics.get_state(), stock.physics.get_state())
        seen += list(drawn["body_mass"])
    assert 0.8 <= min(seen) < max(seen) <= 1.2 and len(set(seen)) == len(seen)


def test_a_gymnasium_id_gets_a_fixed_factor_and_nothing_compounds(load):
    env = load("Hopper-v5", api="gymnasium", seed=0, randomize={"body_mass/torso": 3})
    stock = gymnasium.make("Hopper-v5").unwrapped
    stock.model.body("torso").mass *= 3
    stock.model.body("torso").inertia *= 3
    mujoco.mj_setConst(stock.model, stock.data)
    for seed in (0, None):
        assert env.reset()[1]["randomize"] == {"body_mass/torso": 3}
        stock.reset(seed=seed)
        for action in random_actions((3,), 5):
            assert_close(env.step(action)[0], stock.step(action)[0])


def test_the_draws_leave_the_tasks_own_stream_alone_and_eval_has_its_own_values(load, load_pair):
    for_eval = {"body_mass": 2.0, "opt.gravity": 1.0}
    train, evaluation = load_pair(**WALKER, eval={"randomize": for_eval})
    plain = load("dm-walker-walk", api="dm_env", seed=0)
    for env in (train, evaluation, plain) * 2:
        env.reset()
    assert_same(train.physics.data.qpos, plain.physics.data.qpos)
    assert_same(evaluation.physics.model.body_mass, 2 * plain.physics.model.body_mass)
    assert_same(evaluation.physics.model.opt.gravity, plain.physics.model.opt.gravity)


def test_a_native_pool_gives_each_copy_the_numbers_of_the_general_path(load):
    ours, general = (
        load(**WALKER, num_envs=3, max_episode_steps=3, backend=b) for b in ("auto", "serial")
    )
    assert core_of(ours).pool.backend == "native"
    for actions in random_actions((3, 6), 9):
        assert_close(ours.step(actions).observation, general.step(actions).observation)
        assert_same(ours.get_info(), general.get_info())
    assert len({masses[1] for masses in ours.get_attr("physics.model.body_mass")}) == 3


def test_the_draws_survive_a_snapshot_and_a_replay(load, tmp_path):
    env, other = (load(**WALKER | {"seed": seed}, max_episode_steps=3) for seed in range(2))
    envpair.record(env, "heavy-v0", root=tmp_path)
    actions = random_actions((6,), 8)
    for action in actions:
        env.step(action)
    dataset = envpair.load_dataset("heavy-v0", tmp_path)
    with dataset.load_pair(api="dm_env")[0] as again:
        episode = dataset[1]
        steps = [again.reset(episode.seed), *map(again.step, episode.actions)]
    assert_same(np.array([step.observation for step in steps]), episode.observations)
    other.reset(), other.step(actions[0])
    state, expected = other.get_state(), list(map(other.step, actions))
    fresh = load(**WALKER, max_episode_steps=3)
    fresh.set_state(state)
    assert_same(list(map(fresh.step, actions)), expected)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"body_mas": 2}, "'body_mass'"),
        ({"geom_friction/flor": 2}, "'floor'"),
        ({"body_mass": [-0.5, 1]}, "negative"),
        ({"body_mass": [2, 1]}, "body_mass"),
        ({"geom_type": 2}, "float"),
        ({"body_subtreemass": 2}, "derives"),
        ({"opt.timestep": 2}, "control step"),
    ],
)
def test_what_cannot_be_scaled_is_refused_with_the_reason(load, table, message):
    with pytest.raises(envpair.ConfigError, match=message):
        load(**WALKER | {"randomize": table})


def test_a_source_without_mujoco_is_refused(load):
    with pytest.raises(envpair.ConfigError, match="MuJoCo"):
        load("CartPole-v1", api="dm_env", randomize={"body_mass": 2})


def positions(env, steps=40):
    env.reset()
    for action in random_actions(env.action_space.shape, steps):
        env.step(action)
    return env.get_attr("physics.data.qpos" if env.config.name.startswith("dm-") else "data.qpos")


@pytest.mark.parametrize("name", ["dm-walker-walk", "dm-cheetah-run", "HalfCheetah-v5", "Ant-v5"])
def test_a_slippery_floor_reaches_the_contacts(load, name):
    plain, same, slippery = (
        positions(
            load(
                name,
                api="gymnasium",
                seed=0,
                randomize=table
                and {f"geom_friction/{'ground' if name == 'dm-cheetah-run' else 'floor'}": table},
            )
        )
        for table in ({}, 1.0, 0.01)
    )
    assert_close(same, plain)
    assert np.abs(slippery - plain).max() > 0.01


def test_a_size_of_1_changes_nothing(load):
    tables = {}, {"geom_size": 1.0}
    assert_same(
        *(
            positions(load("dm-manipulator-insert_ball", api="gymnasium", seed=0, randomize=t))
            for t in tables
        )
    )


def test_a_factor_tints_the_colour_that_is_seen(load):
    fields = {"api": "gymnasium", "seed": 0, "render_quality": "fast", "image_size": 32}
    plain, tinted = (
        load("pixels-dm-walker-walk", randomize=table, **fields).reset()[0].astype(int)
        for table in ({}, {"geom_rgba": 0.95})
    )
    assert (tinted != plain).any() and np.abs(tinted - plain).max() < 16


@pytest.mark.parametrize(
    ("table", "distinct"),
    [({"per": "all"}, 1), ({"per": "element"}, 4), ({"per": "component"}, 12)],
)
def test_a_shift_is_drawn_once_for_all_or_each_element_or_each_component(load, table, distinct):
    value = {"range": [0.01, 0.05], "operation": "add"} | table
    env = load("Hopper-v5", api="gymnasium", randomize={"body_ipos": value})
    env.reset(), env.reset()
    shifts = (
        env.get_attr("model.body_ipos") - gymnasium.make("Hopper-v5").unwrapped.model.body_ipos
    )[1:]
    assert (
        len(np.unique(shifts.round(9))) == distinct and 0.01 <= shifts.min() <= shifts.max() <= 0.05
    )


def test_a_joint_is_given_friction_on_a_logarithmic_range_where_a_factor_is_refused(load):
    value = {"range": [1e-3, 10], "operation": "set", "log": True}
    env = load("Hopper-v5", api="gymnasium", randomize={"dof_frictionloss": value})
    drawn = np.log10([env.reset() and env.get_attr("model.dof_frictionloss") for _ in range(60)])
    assert drawn.mean() == pytest.approx(-1, abs=0.25) and -3 <= drawn.min() < drawn.max() <= 1
    with pytest.raises(envpair.ConfigError, match='"operation": "add"'):
        load("Hopper-v5", api="gymnasium", randomize={"dof_frictionloss": 2})
