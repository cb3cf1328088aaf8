import gymnasium
import numpy as np
import pytest
from checks import assert_same
from dm_control import suite
from gymnasium import spaces
from PIL import Image
from tf_agents.environments import suite_dm_control
from toys import Sampler, nested_space

import envpair

IDS = [
    "CartPole-v1",
    "Pendulum-v1",
    "FrozenLake-v1",
    "Blackjack-v1",
    "Taxi-v4",
    "Hopper-v5",
    "Ant-v5",
    "Reacher-v5",
]


def narrowed(observation):
    return observation.astype(np.float32) if isinstance(observation, np.ndarray) else observation


@pytest.mark.parametrize("name", IDS)
def test_the_general_path_equals_gymnasium_across_an_episodes_end(load, name):
    env, stock = load(name, api="gymnasium", seed=5, backend="serial"), gymnasium.make(name)
    stock.action_space.seed(0)
    observation, info = stock.reset(seed=5)
    assert_same(env.reset(), (narrowed(observation), info))
    ends = 0
    while ends < 2:
        action = stock.action_space.sample()
        observation, reward, terminated, truncated, info = stock.step(action)
        assert_same(
            env.step(action),
            (narrowed(observation), reward, terminated, truncated and not terminated, info),
        )
        if terminated or truncated:
            ends += 1
            assert_same(env.step(None)[:4], (narrowed(stock.reset()[0]), 0, False, False))


@pytest.mark.parametrize(
    "name", ["HalfCheetah-v5", "Hopper-v4", "Reacher-v5", "InvertedPendulum-v5", "Pusher-v5"]
)
def test_mujoco_pixels_equal_gymnasiums(load, name):
    env = load(f"pixels-{name}", api="gymnasium", seed=2, image_size=(48, 64))
    stock = gymnasium.make(name, render_mode="rgb_array", height=48, width=64)
    stock.reset(seed=2)
    assert_same(env.reset()[0], stock.render())
    stock.step(stock.action_space.high)
    assert_same(env.step(stock.action_space.high)[0], stock.render())
    stock.close()


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1"])
def test_pygame_pixels_are_box_resized_even_after_a_neighbour_closed(load, name):
    env, neighbour = (
        load(f"pixels-{name}", api="gymnasium", seed=2, image_size=(40, 60)) for _ in range(2)
    )
    stock = gymnasium.make(name, render_mode="rgb_array")
    stock.reset(seed=2), stock.step(1)
    expected = np.array(Image.fromarray(stock.render()).resize((60, 40), Image.Resampling.BOX))
    env.reset(), neighbour.reset(), neighbour.close()
    assert_same(env.step(1)[0], expected)


def test_a_diverged_mujoco_id_raises(load):
    env = load("HalfCheetah-v5", api="gymnasium")
    env.reset()
    env.data.qvel[:] = 1e20
    with pytest.raises(RuntimeError, match="diverged"):
        env.step(np.zeros(6))


def test_a_module_id_loads_with_its_arguments(load):
    env = load("toys:Counter-v0", api="gymnasium", env_kwargs={"length": 1})
    assert env.reset(options={"a": 1})[1] == {"options": {"a": 1}}
    assert env.step([0])[2]
    with pytest.raises(envpair.ConfigError, match="lenght"):
        load("toys:Counter-v0", api="gymnasium", env_kwargs={"lenght": 1})
    with pytest.raises(envpair.ConfigError, match="draws no images"):
        load("pixels-toys:Counter-v0", api="gymnasium")


@pytest.mark.parametrize(
    "space",
    [
        nested_space(),
        spaces.Text(5),
        spaces.Sequence(spaces.Discrete(3)),
        spaces.OneOf([spaces.Discrete(2), spaces.Box(0, 1)]),
        spaces.Graph(spaces.Box(0, 1, (2,)), None),
    ],
    ids=lambda space: type(space).__name__,
)
def test_every_kind_of_space_passes_through(load, space):
    env, stock = load(lambda: Sampler(space, space), api="gymnasium", seed=1), Sampler(space, space)
    assert env.observation_space == space
    action = space.sample()
    assert_same((env.reset(), env.step(action)), (stock.reset(seed=1), stock.step(action)))
    pool = load(lambda: Sampler(space, space), api="gymnasium", num_envs=2, backend="process")
    pool.reset()
    assert pool.step(pool.action_space.sample())[0] in pool.observation_space


@pytest.mark.parametrize(
    ("factory", "name", "layout"),
    [
        (lambda: gymnasium.make("Pendulum-v1"), "Pendulum-v1", "auto"),
        (lambda: suite.load("pendulum", "swingup"), "dm-pendulum-swingup", "auto"),
        (lambda: suite_dm_control.load("pendulum", "swingup"), "dm-pendulum-swingup", "source"),
    ],
    ids=["gymnasium", "dm_env", "tf_agents"],
)
def test_a_factory_is_seeded_and_limited_like_its_name(load, factory, name, layout):
    fields = {
        "seed": 4,
        "max_episode_steps": 1100,
        "action_repeat": 100,
        "layout": layout,
        "backend": "serial",
        "render_size": 32,
    }
    made, named = load(factory, **fields), load(name, **fields)
    action = np.ones(1, np.float32)
    assert_same([made.step(action) for _ in range(14)], [named.step(action) for _ in range(14)])
    if name.startswith("dm"):
        assert_same(made.render(), named.render())


def test_a_factory_that_makes_no_environment_is_refused():
    with pytest.raises(envpair.ConfigError, match=r"not a builtins\.int"):
        envpair.load(lambda: 3, api="dm_env")
