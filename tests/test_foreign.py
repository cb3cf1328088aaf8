"""Other libraries' private attributes: only `foreign/` touches them, and each is still there."""

import ast
import ctypes
import re

import gymnasium
import mujoco
import pytest
from checks import TESTS
from dm_control import composer, suite
from dm_control.suite.wrappers import action_scale

from envpair.envs.compiled.mujoco import struct
from envpair.envs.universes.manipulation import manipulation
from envpair.foreign import ale, chains, dm_control, numba
from envpair.foreign import gymnasium as gymnasium_parts
from envpair.foreign.mujoco import address

ROOT = TESTS.parent
SOURCES = [
    path
    for top in ("configs", "envs", "experiments", "protocol", "scripts", "testing", "wrappers")
    for path in (ROOT / top).rglob("*.py")
]


def private_names(paths):
    """Those that are read from or written to anything but `self`, and those that are defined."""
    used, defined = set(), set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
        if isinstance(node, ast.Attribute) and re.match("_[A-Za-z]", node.attr):
            (defined if ast.unparse(node.value) in ("self", "cls") else used).add(node.attr)
        elif isinstance(node, ast.FunctionDef | ast.AnnAssign):
            defined.add(getattr(node, "name", None) or ast.unparse(node.target))
    return used, defined


def trespasses(text):
    """The private attributes that are reached through another object's private one, or unknown."""
    found = set()
    for node in ast.walk(ast.parse(text)):
        is_private = isinstance(node, ast.Attribute) and re.match("_[A-Za-z]", node.attr)
        if is_private and not re.fullmatch(OURS, ast.unparse(node.value)):
            found.add(node.attr)
    return found - {"_asdict", "_replace", "_fields", "_exit"}  # public, despite the name


# The variables that hold one of our own objects.
OURS = r"self|cls|super\(\)|other|leader|twin_of|face|first|part|link|links\[0\]|_checked\(face\)"


def test_only_foreign_touches_private_attributes_that_are_not_ours():
    assert trespasses("env._env._task._random") == {"_env", "_task", "_random"}
    assert trespasses("self._env._task") == {"_task"}
    assert {path: found for path in SOURCES if (found := trespasses(path.read_text()))} == {}
    used, defined = private_names(SOURCES)
    assert used - defined <= {"_asdict", "_replace", "_fields", "_exit"}


def test_dm_controls_attributes_are_where_we_look():
    env = suite.load("walker", "walk")
    env.reset()
    composed = manipulation.load("reach_site_features")
    cameras = dm_control.manipulation_task(manipulation, "reach_site_vision")[0].observables
    owners = [
        env,
        env.task,
        env.task.random,
        env.physics,
        composed,
        composer.Environment,
        manipulation,
        cameras["front_close"],
        action_scale.Wrapper(env, -1, 1),
        env.physics.data,
        env.physics.named.data,
        env.physics.named.data.qpos,
        mujoco_quadruped := suite.load("quadruped", "walk").physics,
    ]
    mujoco_quadruped.egocentric_state()
    wanted = private_names([ROOT / "foreign/dm_control.py"])[0] | {*dm_control.LIMITS.values()}
    wanted |= {*dm_control.BOOKKEEPING, dm_control.INNER[0]}
    assert {name for name in wanted if not any(hasattr(owner, name) for owner in owners)} <= {
        "_timeout_progress"
    }
    assert (dm_control.setting(env, "n_sub_steps"), dm_control.setting(env.task, "move_speed")) == (
        10,
        1,
    )
    assert callable(dm_control.warning_handler())
    assert type(cameras["front_close"]).__name__ == "MJCFCamera"


def test_gymnasiums_attributes_are_where_we_look():
    env = gymnasium.make("Hopper-v5", ctrl_cost_weight=7, visual_options={1: True})
    env.reset(seed=0)
    present = {name for own in chains.chain(env) for name in vars(own)}
    assert {
        *gymnasium_parts.COUNTERS,
        *gymnasium_parts.RANDOM,
        *gymnasium_parts.LIMITS.values(),
    } <= present
    assert gymnasium_parts.keyword(env.unwrapped, "ctrl_cost_weight") == 7
    assert gymnasium_parts.visual_options(env.unwrapped) == {1: True}


@pytest.mark.slow
def test_tf_agents_attributes_are_where_we_look():
    from tf_agents.environments import suite_gym

    env = suite_gym.load("CartPole-v1", max_episode_steps=2)
    assert type(chains.chain(env)[-1]).__name__ == "CartPoleEnv"
    chains.lift_time_limit(env)
    env.reset()
    assert not any(env.step(step % 2).is_last() for step in range(4))


def test_the_last_array_of_a_model_is_where_its_structure_says():
    model = mujoco.MjModel.from_xml_string("<mujoco/>")
    layout = struct("mjModel")
    pointer = ctypes.c_void_p.from_address(address(model) + layout.offset("names_map"))
    assert pointer.value == model.names_map.ctypes.data


def test_the_emulators_methods_are_where_we_look():
    assert ale.methods()


def test_mujocos_and_numbas_attributes_are_where_we_look():
    assert address(mujoco.MjModel.from_xml_string("<mujoco/>")) > 0
    assert numba.target()
