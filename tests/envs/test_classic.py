import inspect
from collections import OrderedDict

import numpy as np
import pytest
from checks import assert_same
from dm_control import suite
from tf_agents.environments import TFPyEnvironment

import envpair
from envpair.envs.rendering.opengl.renderer import OpenGL


@pytest.fixture
def drawn(monkeypatch):
    """The size of every frame that is rendered."""
    sizes, draw = [], OpenGL.draw
    monkeypatch.setattr(
        OpenGL,
        "draw",
        lambda self, data, size, *rest: sizes.append(size) or draw(self, data, size, *rest),
    )
    return sizes


def test_load_environments_renders_once_a_step_and_films_every_control_step(closing, drawn):
    train, evaluation = closing(
        envpair.load_environments("dm_control", None, "quadruped", "walk", 24, 16, None, 4, seed=3)
    )
    stock = suite.load("quadruped", "walk", {"random": 3})
    stock.reset()
    first = train.reset().observation
    assert (type(first), list(first)) == (OrderedDict, ["state", "pixels"])
    assert_same(first["pixels"], stock.physics.render(16, 16, 0))
    stock.physics.free()
    train.step(np.zeros(12))
    assert drawn == [(16, 16)] * 2
    evaluation.start_rendering()
    evaluation.reset(), evaluation.step(np.zeros(12))
    assert (evaluation.rendering, np.shape(evaluation.frames)) == (True, (5, 24, 24, 3))


def test_a_whitelist_without_pixels_renders_nothing(closing, drawn):
    for env in closing(
        envpair.load_environments("gym", "HalfCheetah-v5", observations_whitelist=["state"])
    ):
        assert list(env.reset().observation) == ["state"]
    assert drawn == []
    with pytest.raises(ValueError, match="'atari'"):
        envpair.load_environments("atari", "Pong")


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("dm-cheetah-run", (1, 34), np.float32),
        ("pixels-dm-cheetah-run", (1, 84, 84, 6), np.uint8),
        ("CartPole-v1", (1, 8), np.float32),
    ],
)
def test_load_env_follows_its_seed_with_the_default_repeat(closing, name, shape, dtype):
    (env, state_env), (twin, _) = (
        closing(envpair.load_env(name, 5, frame_stack=2)) for _ in range(2)
    )
    assert (type(env), state_env) == (TFPyEnvironment, None)
    first = env.reset().observation.numpy()
    assert (first.shape, first.dtype) == (shape, dtype)
    assert_same(first, twin.reset().observation.numpy())


def test_the_joint_image_fits_its_spec_and_keeps_step_with_the_state_env(closing):
    env, state_env = closing(
        envpair.load_env("pixels-dm-cartpole-swingup-distractor", None, 4, 2, "state")
    )
    for _ in range(3):
        joint, state = (
            side.step(np.ones((1, 1), np.float32)).observation[0].numpy()
            for side in (env, state_env)
        )
        assert joint.shape == env.observation_spec().shape == (84, 84, 16)
        assert_same(joint[40, 2, 8:13], state)


@pytest.mark.parametrize(
    ("pixels", "obs_type", "keys"),
    [
        (False, "pixels", ["position", "velocity"]),
        (True, "pixels", ["pixels"]),
        (True, "state", ["position", "velocity", "state"]),
    ],
)
def test_load_dm_env_gives_the_keys_asked_for(closing, pixels, obs_type, keys):
    env = closing(envpair.load_dm_env("cartpole", "balance", pixels, 2, obs_type=obs_type))
    assert list(env.reset().observation) == keys


@pytest.mark.parametrize(("repeat", "steps"), [(1, 7), (3, 3)])
def test_load_dm_envs_limit_is_in_control_steps_at_any_repeat(closing, repeat, steps):
    env = closing(envpair.load_dm_env("cartpole", "balance", False, repeat, 7))
    env.reset()
    assert [bool(env.step([0.0]).is_last()) for _ in range(steps)] == [False] * (steps - 1) + [True]


def test_load_dm_envs_distractor_is_hard_and_static(closing, load):
    env = closing(envpair.load_dm_env("walker", "walk", True, 2, distractor=True, seed=0))
    assert_same(
        env.reset().observation["pixels"],
        load("pixels-dm-walker-walk", seed=0, distraction="hard").reset().observation,
    )
    with pytest.raises(ValueError, match="acrobot, ball_in_cup"):
        envpair.load_dm_env("cat", "walk", False, 1)


def test_the_meta_loader_gives_env_info_and_can_put_the_state_under_pixels(closing, drawn):
    train, _ = closing(
        envpair.load_meta_environments(
            "gym", "joint_position", "SawyerButtons-v0", model_input="state"
        )
    )
    first = train.reset().observation
    assert (list(first), drawn) == (["state", "pixels", "env_info"], [])
    assert_same(first["pixels"], first["state"])


@pytest.mark.parametrize("loader", [envpair.load_meta_environments, envpair.load_multiple_mugs_env])
@pytest.mark.parametrize("name", ["SawyerShelfMT-v0", "SawyerShelfMT-v2"])
def test_the_shelf_keeps_every_argument_and_gives_four_values(closing, loader, name):
    loaded = loader(
        "gym", "torque", name, 24, 16, None, 2, 5, 3, auto_reset_task_each_episode=True, seed=0
    )
    train, evaluation, train_tasks, eval_tasks = closing(loaded)
    assert (len(train_tasks), len(eval_tasks), evaluation.render().shape) == (5, 3, (24, 24, 3))
    weights = set()
    for _ in range(6):
        train.reset()
        weights.add(train.model.body("mug").mass[0])
    assert len(weights) > 1 and weights <= {weight for weight, _ in train_tasks}
    observation = train.step(np.zeros(9)).observation
    assert (observation["pixels"].shape, observation["state"][18]) == ((16, 16, 3), 2)


def test_the_carla_loaders_defaults_are_the_universes():
    from envpair.envs.universes.carla.settings import Settings

    parameters = inspect.signature(envpair.load_carla_env).parameters
    assert {name: parameters[name].default for name in vars(Settings())} == vars(Settings()) | {
        "port": 2000
    }
