"""The fast path: what keeps it, what leaves it, and that nothing is skipped."""

import pickle
import sys
import warnings

import gymnasium
import mujoco
import numpy as np
import own_tasks
import pytest
from checks import assert_close, assert_same
from hypothesis import example, given, settings
from hypothesis import strategies as st

import envpair
from envpair.envs import native, stack
from envpair.envs.apis import core_of
from envpair.envs.universes.sources.gymnasium import GymnasiumSource

FAST = {"render_quality": "fast", "image_size": 8}
LOOKS = {"colors": 1, "textures": 1, "lights": 1, "camera": 1, "body_mass": [1, 2]}
SENSORS = {
    "observation_delay": [0, 2],
    "action_delay": 1,
    "observation_noise": 0.1,
    "action_noise": 0.1,
}
STAGES = {"rescale_actions": True, "episode_statistics": True, "clip_rewards": 1, "frame_stack": 2}
STAGES |= {"normalize_observations": True, "normalize_rewards": True}


def calls_in_a_step(pool):
    actions, calls = pool.action_space.sample(), []
    for _ in range(3):
        pool.step(actions)
    sys.setprofile(lambda _, event, __: calls.append(event))
    pool.step(actions)
    sys.setprofile(None)
    return calls.count("call")


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("pixels-dm-cheetah-run", FAST),
        (
            "pixels-dm-cheetah-run",
            FAST | {"layout": "source", "frame_stack": 3, "channels_first": True},
        ),
        ("pixels-dm-cheetah-run", FAST | {"layout": "joint", "distraction": "hard"}),
        ("pixels-dm-cartpole-swingup", FAST | SENSORS | {"randomize": LOOKS}),
        ("dm-cartpole-swingup", {"state_keys": ["velocity"], "action_repeat": 2}),
        ("Hopper-v5", STAGES | {"autoreset_mode": "same_step"}),
        pytest.param(
            "atari-Pong",
            {"action_repeat": 4, "env_kwargs": {"sticky": True}},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_steps_python_does_not_grow_with_the_copies(load_pair, name, fields):
    few, many = (
        load_pair(name, api="gymnasium", num_envs=1, eval={"num_envs": n}, **fields)[1]
        for n in (8, 64)
    )
    assert calls_in_a_step(many) <= 1.1 * calls_in_a_step(few)


def test_a_held_simulator_costs_no_python_either(load):
    few, many = (load("dm-cheetah-run", api="gymnasium", num_envs=n) for n in (2, 16))
    assert few.physics and many.physics and calls_in_a_step(many) <= 1.1 * calls_in_a_step(few)


@pytest.mark.parametrize("name", [*native.GYMNASIUM, "dm-cartpole-swingup", "dm-fish-swim"])
def test_a_restored_copy_stays_on_the_fast_path(load, name):
    pool = load(name, api="gymnasium", num_envs=2, backend="native")
    pool.reset()
    pool.set_state(pickle.loads(pickle.dumps(pool.get_state())))
    assert not any(copy.layers[1].obstacle for copy in core_of(pool).pool.copies.values())


@pytest.mark.usefixtures("small_sky")
@pytest.mark.parametrize("domain", native.SUITE)
def test_a_look_at_the_model_keeps_the_fast_path(load, domain):
    name = f"dm-{domain}-{next(iter(native.SUITE[domain]))}"
    pool = load(name, api="gymnasium", num_envs=2, backend="native")
    for _ in range(2):
        pool.reset(), pool.get_attr("physics.model.geom_rgba")
        assert not any(copy.layers[1].obstacle for copy in core_of(pool).pool.copies.values())


def test_a_layer_that_the_pool_does_not_know_is_not_skipped(load, monkeypatch):
    class Doubling(stack.ActionRepeat):
        def advance(self, action):
            step_type, reward, discount = super().advance(action)
            return step_type, 2 * reward, discount

    monkeypatch.setattr(stack, "ActionRepeat", Doubling)
    with pytest.warns(UserWarning, match="Doubling"):
        pool = load("CartPole-v1", api="gymnasium", num_envs=2, action_repeat=2, backend="native")
    assert pool.reset() and pool.step([0, 0])[1].tolist() == [4, 4]


def test_a_number_that_is_set_is_followed_and_any_other_change_is_told_once(load, monkeypatch):
    pools = [
        load("Pendulum-v1", api="gymnasium", num_envs=2, seed=0, backend=b)
        for b in ("serial", "native")
    ]
    for pool in pools:
        pool.reset(), pool.set_attr("g", 3.0)
    expected = pools[0].step(np.ones((2, 1)))[0]
    with monkeypatch.context() as patch:
        patch.setattr(GymnasiumSource, "advance", lambda *_: pytest.fail("it left the kernel"))
        assert_close(pools[1].step(np.ones((2, 1)))[0], expected)
    cartpoles = load("CartPole-v1", api="gymnasium", num_envs=2)
    with warnings.catch_warnings(record=True, action="always") as told:
        cartpoles.set_attr("kinematics_integrator", "semi-implicit")
        cartpoles.reset(), cartpoles.step([0, 0])
    assert ["kinematics_integrator" in str(one.message) for one in told] == [True]


@pytest.mark.parametrize(
    ("target", "name", "value"),
    [
        ("dm_control.suite.cheetah", "_RUN_SPEED", 0.01),
        ("dm_control.suite.cheetah.Cheetah", "get_reward", lambda *_: 1.0),
    ],
)
@pytest.mark.parametrize("is_early", [True, False])
def test_a_patch_to_the_library_is_never_ignored(load, monkeypatch, target, name, value, is_early):
    if is_early:
        monkeypatch.setattr(f"{target}.{name}", value)
    pool = load("dm-cheetah-run", api="gymnasium", num_envs=2, seed=0)
    pool.reset(), pool.set_attr("physics.data.qvel", np.ones(9))
    monkeypatch.setattr(f"{target}.{name}", value)
    assert pool.step(np.zeros((2, 6)))[1].tolist() == [1, 1]


def test_an_exception_in_a_callback_keeps_its_type(load):
    env = load("Hopper-v5", api="gymnasium")
    env.reset()
    mujoco.set_mjcb_control(lambda *_: {}["missing"])
    try:
        with pytest.raises(KeyError), pytest.warns(UserWarning, match="callback"):
            env.step(np.zeros(3))
    finally:
        mujoco.set_mjcb_control(None)


def test_the_first_observation_has_this_episodes_draw(load):
    fields = {"api": "gymnasium", "seed": 0, "randomize": {"site_size/target": 2}}
    ours, general = (load("dm-finger-turn_easy", backend=b, **fields) for b in ("native", "serial"))
    assert_same(ours.reset()[0], general.reset()[0])
    assert ours.reset()[0][0] == np.float32(ours.physics.dist_to_target())


def test_a_task_with_no_kernel_still_draws_on_threads(load):
    fields = FAST | {
        "api": "gymnasium",
        "num_envs": 2,
        "seed": 0,
        "observations": ["pixels", "depth", "state"],
    }
    ours, general = (load(own_tasks.Bare, backend=b, **fields) for b in ("native", "serial"))
    for _ in range(4):
        actions = ours.action_space.sample()
        assert_same(ours.step(actions), general.step(actions))


def test_an_untried_release_takes_the_general_path(load, monkeypatch):
    monkeypatch.setattr(gymnasium, "__version__", "1.99.0")
    with pytest.warns(UserWarning, match=r"not with 1\.99\.0"):
        assert core_of(load("CartPole-v1", api="gymnasium")).pool.backend == "serial"


@pytest.mark.parametrize("name", [name for name in native.GYMNASIUM if name.endswith("v5")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_infos_have_gymnasiums_dtypes(load, name, dtype):
    env, stock = load(name, api="gymnasium"), gymnasium.make(name)
    action = stock.action_space.sample().astype(dtype)
    infos = [side.reset(seed=0) and side.step(action)[4] for side in (env, stock)]
    assert_same(
        *({key: np.asarray(value).dtype.name for key, value in info.items()} for info in infos)
    )


NUMBERS = (
    st.floats(-2, 2) | st.integers(-1, 3) | st.sampled_from([np.inf, np.nan, True, np.float32(0.3)])
)
VALUES = NUMBERS | st.lists(st.floats(0, 1), max_size=3) | st.just(np.full(6, 0.1))
KEYS = "reset_noise_scale ctrl_cost_weight healthy_reward healthy_z_range healthy_state_range"
KEYS += " terminate_when_unhealthy exclude_current_positions_from_observation forward_reward_weight"


def outcome(backend, keywords, late):
    try:
        with envpair.load(
            "Hopper-v5",
            api="gymnasium",
            seed=0,
            backend=backend,
            max_episode_steps=2,
            env_kwargs={} if late else keywords,
        ) as env:
            for key, value in keywords.items() if late else ():
                env.set_attr(f"_{key}", value)
            return [np.hstack(env.step(np.full(3, 0.5))[:4]) for _ in range(5)]
    except Exception as error:
        return type(error)


@settings(max_examples=40)
@example({"healthy_reward": [0.0]}, True)  # which puts a list into the info
@given(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=2), st.booleans())
@pytest.mark.filterwarnings("ignore")
def test_any_keyword_value_gives_what_gymnasiums_own_code_gives(keywords, late):
    ours, general = (outcome(backend, keywords, late) for backend in ("auto", "serial"))
    assert ours is general if isinstance(general, type) else assert_close(ours, general) is None
