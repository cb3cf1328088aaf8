import dataclasses
import json
import pickle

import numpy as np
import pytest
from absl import flags
from checks import TESTS
from hypothesis import given
from hypothesis import strategies as st

import envpair
from envpair import ConfigError, EnvConfig
from envpair.configs import seeds
from envpair.envs import universes

SAMPLE = EnvConfig(
    "pixels-dm-walker-walk",
    seed=3,
    image_size=(64, 48),
    action_repeat=2,
    distraction={"difficulty": "easy", "camera": False},
    env_kwargs={"time_limit": 5},
    eval={"max_episode_steps": 100},
)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("seed", -1), ("seed", 2**32), ("seed", True), ("layout", "flat"), ("image_size", 0),
        ("image_size", 10**6), ("image_size", (1, 2, 3)), ("grayscale", "yes"), ("camera", 1.5),
        ("action_repeat", 0), ("action_repeat", 2.5), ("frame_stack", 10**9), ("discount", 1.5),
        ("discount", float("nan")), ("num_envs", 10**9), ("backend", "gpu"), ("observations", []),
        ("observations", ["state", "state"]), ("env_kwargs", [1]), ("max_episode_steps", 0),
    ],
)  # fmt: skip
def test_a_bad_value_is_refused_with_its_field_and_value(field, value):
    with pytest.raises(ConfigError, match=f"^{field}=.* is not allowed: "):
        EnvConfig("CartPole-v1", **{field: value})


@pytest.mark.parametrize(
    ("fields", "nearest"),
    [
        ({"frame_stak": 3}, "frame_stack"),
        ({"eval": {"num_env": 2}}, "num_envs"),
        ({"backend": "proces"}, "process"),
        ({"distraction": {"colour": True}}, "color"),
        ({"observations": ["pixel"]}, "pixels"),
        ({"env_kwargs": {"time_limt": 1}}, "time_limit"),
        ({"api": "gym_nasium"}, "gymnasium"),
    ],
)
def test_a_misspelling_gets_the_nearest_match(fields, nearest):
    with pytest.raises(ConfigError, match=f"Did you mean '{nearest}'"):
        envpair.load("dm-cheetah-run", **fields)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pixels-dm-cheeta-run", "Did you mean 'pixels-dm-cheetah-run'"),
        ("dm-walker-fly", "stand, walk, run"),
        ("cartpole-v1", "Did you mean 'CartPole-v1'"),
        ("dm-manipulation-lift_brik_features", "lift_brick_features"),
        ("HalfCheetah-v2", "HalfCheetah-v4 or HalfCheetah-v5"),
        ("Ant-v3", "Ant-v4 or Ant-v5"),
        ("no_such_module:Env-v0", "cannot import 'no_such_module'"),
        ("<factory>", "Pass the function"),
    ],
)
def test_a_bad_name_says_what_to_use(name, message):
    with pytest.raises(ConfigError, match=message):
        envpair.load(name, api="dm_env")


@pytest.mark.parametrize("name", ["dmlab-v0", "dm_control/cheetah-run-v0", "dm-Own-v1"])
def test_only_the_suites_own_names_go_to_dm_control(name):
    assert universes.of(EnvConfig(name)) is universes.named("gymnasium")


def test_sizes_that_are_each_allowed_are_refused_when_huge_together():
    with pytest.raises(ConfigError, match="limit"):
        EnvConfig("pixels-CartPole-v1", image_size=4096, frame_stack=100)


def test_a_config_is_frozen_and_apart_from_its_callers_dicts():
    arguments = {"limits": [1]}
    config = EnvConfig("CartPole-v1", env_kwargs=arguments, seed=np.int64(1))
    arguments["limits"].append(2)
    assert config.env_kwargs == {"limits": [1]}
    assert pickle.loads(pickle.dumps(config)) in {config}
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.seed = 2


def test_the_stored_sample_of_format_1_opens_whole():
    assert EnvConfig.from_file(TESTS / "samples" / "config-1.json") == SAMPLE
    assert json.loads(SAMPLE.to_json())["format"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_opens_as_editors_save_it(tmp_path, encoding):
    path = tmp_path / "Config.JSON"
    path.write_text(SAMPLE.to_json(), encoding, newline="\r\n")
    assert EnvConfig.from_file(path) == SAMPLE


def test_toml_opens_with_a_byte_order_mark_and_no_format(tmp_path):
    path = tmp_path / "a.toml"
    path.write_text('name = "CartPole-v1"\nimage_size = [4, 5]\n[eval]\nseed = 1', "utf-8-sig")
    assert EnvConfig.from_file(path) == EnvConfig(
        "CartPole-v1", image_size=(4, 5), eval={"seed": 1}
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"name": "x",}', "line 1"),
        ("a.json", "[1]", "object of fields"),
        ("a.json", "{}", "'name' is missing"),
        ("a.json", '{"name": "x", "seed": 1, "seed": 2}', "'seed' is given twice"),
        ("a.json", '{"name": "x", "format": 2}', "format=2"),
        ("a.json", "[" * 10**5, "not valid JSON"),
        ("a.json", " " * 2**21, "at most"),
        ("a.toml", "name = x", "not valid TOML"),
        ("a.ini", "name: x", ".json, .toml or .yaml"),
        ("a.yaml", "name: x\nname: y", "duplicate key"),
        ("a.json", None, "No such file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(ConfigError, match=f"{name}: .*{message}"):
        EnvConfig.from_file(tmp_path / name)


@given(st.integers(0, seeds.MAX_SEED - 1))
def test_neighbouring_runs_and_their_evals_share_no_seed(seed):
    sides = [side for run in (seed, seed + 1) for side in (run, seeds.for_eval(run))]
    used = sides + [derived for side in sides for derived in seeds.for_copies(side, 500)]
    assert len(set(used)) == 4 * 501
    assert max(used) <= seeds.MAX_SEED


def parsed(*words, own_seed=False):
    values = flags.FlagValues()
    if own_seed:
        flags.DEFINE_integer("seed", 5, "The script's own.", flag_values=values)
    envpair.define_flags(values)
    values(["script", *words])
    return values


def test_a_flag_names_a_set_of_conditions():
    config = envpair.config_from_flags(parsed("--env=dm-walker-walk", "--evals=dmc_gb"))
    assert config.evals == EnvConfig("dm-walker-walk", evals="dmc_gb").evals


def test_every_field_has_a_flag():
    assert {field.name for field in dataclasses.fields(EnvConfig)} - set(parsed()) == {"name"}


def test_flags_override_the_file_and_leave_the_rest():
    file = f"--config={TESTS / 'samples' / 'config-1.json'}"
    values = parsed(
        file,
        "--image_size=32x16",
        "--grayscale",
        "--seed=none",
        "--camera=side",
        '--eval={"seed": 1}',
    )
    changed = {
        "image_size": (32, 16),
        "grayscale": True,
        "seed": None,
        "camera": "side",
        "eval": {"seed": 1},
    }
    assert envpair.config_from_flags(values) == SAMPLE.replace(**changed)


def test_a_scripts_own_flag_is_used():
    assert envpair.config_from_flags(parsed("--env=CartPole-v1", own_seed=True)).seed == 5


def test_a_flag_that_does_not_parse_is_named():
    with pytest.raises(ConfigError, match="frame_stack='three'"):
        envpair.config_from_flags(parsed("--env=CartPole-v1", "--frame_stack=three"))


@pytest.mark.parametrize(
    ("protocol", "task", "size", "stack", "repeat", "camera", "rescaled"),
    [
        ("slac", "cartpole-swingup", 64, 1, 4, 0, False),
        ("slac", "Walker2d-v4", 64, 1, 4, "track", False),
        ("planet", "cartpole-balance", 64, 1, 8, 0, False),
        ("dreamer", "quadruped-run", 64, 1, 2, 2, True),
        ("dreamerv3", "point_mass-easy", 64, 1, 1, 0, True),
        ("drq", "cartpole-swingup", 84, 3, 8, 0, True),
        ("drq", "hopper-hop", 84, 3, 4, 0, True),
        ("drqv2", "ball_in_cup-catch", 84, 3, 2, 0, True),
        ("pisac", "finger-spin", 84, 3, 1, 0, False),
    ],
)
def test_presets_have_the_published_values(
    load, protocol, task, size, stack, repeat, camera, rescaled
):
    config = envpair.preset(protocol, task)
    assert (config.action_repeat, config.camera, config.rescale_actions) == (
        repeat,
        camera,
        rescaled,
    )
    space = load(config, api="gymnasium").observation_space
    if protocol == "slac":
        assert list(space) == ["state", "pixels"]
        space = space["pixels"]
    assert space.shape == (size, size, 3 * stack)


def test_a_preset_guesses_no_repeat():
    with pytest.raises(ConfigError, match="give action_repeat"):
        envpair.preset("planet", "hopper-hop")
    values = parsed("--preset=planet", "--env=hopper-hop", "--action_repeat=3")
    assert envpair.config_from_flags(values).name == "pixels-dm-hopper-hop"
