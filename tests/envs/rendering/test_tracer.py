"""Fast frames against exact ones, which other tests hold to the simulators' own renderers."""

import importlib.metadata

import fuzz
import numpy as np
import own_tasks
import pytest
from checks import assert_same, random_actions, run_script
from dm_control import suite

import envpair
from envpair.envs import native
from envpair.envs.apis import core_of
from envpair.envs.rendering.tracer import Tracer

FIVE = ["cartpole-swingup", "cheetah-run", "walker-walk", "finger-spin", "humanoid-walk"]
# A task for each other model of the suite. The tasks left out differ only in their rewards.
OTHERS = [
    "acrobot-swingup",
    "ball_in_cup-catch",
    "cartpole-three_poles",
    "finger-turn_easy",
    "fish-swim",
    "hopper-hop",
    "humanoid_CMU-stand",
    "lqr-lqr_6_2",
    "manipulator-insert_peg",
    "pendulum-swingup",
    "point_mass-easy",
    "quadruped-walk",
    "quadruped-fetch",
    "quadruped-escape",
    "reacher-easy",
    "stacker-stack_4",
    "swimmer-swimmer6",
]
GYMNASIUM = [name for name, (_, kind) in native.GYMNASIUM.items() if "_v5" in kind]
LIMITS = [
    *((f"dm-{task}", {}, 1.0) for task in FIVE),
    *((f"dm-{task}", {}, 1.5) for task in OTHERS),
    *((name, {}, 1.5) for name in GYMNASIUM),
    ("dm-dog-stand", {}, 3),
    ("dm-manipulation-lift_brick_features", {}, 3),
    ("SawyerPeg-v0", {}, 3),
    ("SawyerPeg-v0", {"camera": "track_aux_insert"}, 3),
    ("SawyerShelfMT-v0", {}, 3),
    ("dm-cheetah-run", {"distraction": "hard"}, 3),
    ("dm-walker-walk", {"distraction": {"difficulty": "hard", "dynamic": True}}, 3),
    ("own_tasks:zoo", {"camera": "front", "image_size": (90, 125)}, 3),
    ("own_tasks:zoo", {"camera": "flat"}, 3),
    ("own_tasks:zoo", {"camera": -1}, 3),
]
EVERYTHING = ["state", "pixels", "depth", "segmentation"]
FAST = {"api": "dm_env", "render_quality": "fast", "seed": 0}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "fields", "limit"), LIMITS, ids=[own[0] for own in LIMITS])
def test_fast_views_are_close_to_exact_ones(load, request, name, fields, limit):
    if name == "SawyerShelfMT-v0" and importlib.metadata.version("mujoco") == "3.3.0":
        reason = "This MuJoCo draws the sky white in a model with no materials."
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    fields = fields | {"api": "dm_env", "seed": 0, "observations": EVERYTHING, "action_repeat": 10}
    exact, fast = (load(name, render_quality=quality, **fields) for quality in ("exact", "fast"))
    errors, deep, labelled = [], [], []
    for action in random_actions(exact.action_spec().shape, 3):
        theirs, ours = exact.step(action).observation, fast.step(action).observation
        assert_same(ours["state"], theirs["state"])
        errors.append(np.abs(ours["pixels"].astype(int) - theirs["pixels"]))
        deep.append(np.abs(ours["depth"] / theirs["depth"] - 1) <= 0.02)
        labelled.append((ours["segmentation"] == theirs["segmentation"]).all(axis=-1))
    assert 0 < np.mean(errors) <= limit
    assert min(np.mean(deep), np.mean(labelled)) >= 0.95


@pytest.mark.parametrize("seed", range(4))
def test_meshes_that_pass_the_eye_cover_what_boxes_of_their_shape_do(load, seed):
    random = np.random.default_rng(seed)
    corners = " ".join(f"{x} {y} {z}" for x in (-9, 9) for y in (-0.3, 0.3) for z in (-0.2, 0.2))
    poses = [
        'pos="{} {} {}" euler="{} {} {}"'.format(*random.uniform(-2, 2, 3), *angles)
        for angles in [(0, 0, 0), (0, 0, 90), *random.uniform(0, 180, (8, 3))]
    ]
    views = []
    for shape in ('type="mesh" mesh="beam"', 'type="box" size="9 .3 .2"'):
        geoms = "".join(f"<geom {shape} {pose}/>" for pose in poses)
        xml = f"""<mujoco><asset><mesh name="beam" vertex="{corners}"/></asset>
            <statistic extent="3"/><worldbody><camera pos="0 0 2.6" fovy="120"/>{geoms}
            </worldbody></mujoco>"""
        fields = {"observations": ["depth", "segmentation"], "env_kwargs": {"xml": xml}}
        views.append(load("own_tasks:zoo", image_size=(61, 83), **fields, **FAST).reset()[3])
    meshes, boxes = views
    assert len(np.unique(boxes["segmentation"][..., 0])) > 5  # most of the ten are in view
    assert (meshes["segmentation"] != boxes["segmentation"]).sum() <= 2
    off = np.abs(meshes["depth"] / boxes["depth"] - 1)
    assert np.median(off) < 1e-5 and (off > 0.005).sum() <= 2  # float32 loses more edge-on


def test_exact_depth_and_segmentation_are_dm_controls(load):
    env = load(
        "dm-walker-walk",
        api="dm_env",
        seed=0,
        observations=["depth", "segmentation"],
        image_size=(30, 40),
    )
    stock = suite.load("walker", "walk", {"random": 0})
    stock.reset()
    depth = stock.physics.render(30, 40, 0, depth=True)[..., None]
    labels = stock.physics.render(30, 40, 0, segmentation=True)
    stock.physics.free()
    assert_same(env.reset().observation, {"depth": depth, "segmentation": labels})
    assert (depth.dtype, labels.dtype) == (np.float32, np.int32)


def test_depth_and_segmentation_stack_go_channels_first_and_are_never_normalised(load):
    fields = FAST | {"observations": ["depth", "segmentation"], "image_size": (6, 8)}
    plain = load("dm-cheetah-run", **fields).reset().observation
    more = {"frame_stack": 2, "channels_first": True, "normalize_observations": True}
    stacked = load("dm-cheetah-run", **fields, **more).reset().observation
    assert_same(stacked, {k: np.concatenate([v.transpose(2, 0, 1)] * 2) for k, v in plain.items()})


@pytest.mark.parametrize("quality", ["exact", "fast"])
@pytest.mark.parametrize("copies", [None, 2])
def test_cameras_are_joined_in_order_and_shown_side_by_side(load, quality, copies):
    fields = FAST | {"render_quality": quality, "observations": EVERYTHING[1:], "num_envs": copies}
    fields |= {"image_size": 12, "render_size": 10}
    both, *each = (load("dm-cheetah-run", camera=c, **fields) for c in ([1, "side"], 1, "side"))
    joined, *apart = (env.reset().observation for env in (both, *each))
    assert_same(joined, {key: np.concatenate([own[key] for own in apart], -1) for key in joined})
    assert_same(both.render(), np.concatenate([env.render() for env in each], -2))


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("dm-finger-turn_easy", {"grayscale": True, "frame_stack": 2, "channels_first": True}),
        ("dm-cheetah-run", {"distraction": {"difficulty": "hard", "dynamic": True}}),
        pytest.param("dm-quadruped-escape", {}, marks=pytest.mark.slow),  # it has triangles
        ("Hopper-v5", {"randomize": {"geom_size/torso_geom": [0.5, 2]}}),
    ],
)
def test_frames_depend_on_neither_the_back_end_nor_the_threads(load, name, fields):
    fields = FAST | fields | {"num_envs": 3, "image_size": (18, 21), "max_episode_steps": 3}
    places = ("serial", 1), ("native", 1), ("native", 3)
    pools = [load(f"pixels-{name}", backend=b, num_workers=n, **fields) for b, n in places]
    for actions in random_actions((3, *pools[0].action_spec().shape), 6):
        first, *others = (pool.step(actions).observation for pool in pools)
        assert_same(others, [first] * 2)
        assert first.std() > 5


@pytest.mark.parametrize("field", ["mat_rgba", "light_diffuse", "cam_fovy", "cam_pos"])
def test_a_change_to_one_copys_model_shows_in_its_next_frame(load, field):
    changed, plain = (
        load("pixels-dm-cartpole-balance", num_envs=2, image_size=24, **FAST) for _ in range(2)
    )
    changed.reset(), plain.reset()
    name = f"physics.model.{field}"
    changed.set_attr(name, 0.5 * changed.get_attr(name)[1], env_ids=[1])
    ours, theirs = (
        pool.step(np.zeros((2, 1))).observation.astype(int) for pool in (changed, plain)
    )
    assert_same(ours[0], theirs[0])
    assert np.abs(ours[1] - theirs[1]).mean() > 1


def test_a_flex_is_drawn_exactly_with_one_warning(load):
    fields = FAST | {"image_size": 24, "env_kwargs": {"xml": own_tasks.CLOTH}}
    exact = load("pixels-own_tasks:zoo", **fields | {"render_quality": "exact"})
    with pytest.warns(UserWarning, match="has a flex") as caught:
        fast = load("pixels-own_tasks:zoo", **fields)
        frames = [fast.reset().observation, fast.step([0.0]).observation]
    assert sum("flex" in str(own.message) for own in caught) == 1
    assert_same(frames, [exact.reset().observation, exact.step([0.0]).observation])


def test_fast_pixels_survive_a_snapshot_and_a_dataset(load, tmp_path):
    env = load(
        "dm-cheetah-run", observations=EVERYTHING, image_size=16, max_episode_steps=3, **FAST
    )
    envpair.record(env, "views-v0", root=tmp_path)
    seen = [env.step(np.ones(6)).observation for _ in range(4)]
    stored = envpair.load_dataset("views-v0", tmp_path)[0].observations
    assert_same(stored, {key: np.array([own[key] for own in seen]) for key in EVERYTHING})
    env.reset()
    state, after = env.get_state(), env.step(np.ones(6))
    env.set_state(state)
    assert_same(env.step(np.ones(6)), after)


@pytest.mark.slow
def test_everything_with_pixels_runs_with_no_gl_loaded(tmp_path):
    run_script(
        """
        import envpair, psutil, pytest, re
        names = ["pixels-dm-cheetah-run-distractor", "pixels-dm-quadruped-escape", "pixels-Ant-v5",
                 "dm-manipulation-reach_site_vision", "pixels-SawyerReach-v0"]
        for name in names:
            _, env = envpair.load_pair(name, api="gymnasium", render_quality="fast", render_size=32)
            env.start_rendering()
            seen = env.reset()[0]
            env.step(env.action_space.sample())
            assert (seen["front_close"] if isinstance(seen, dict) else seen).std() > 5, name
            env.save_video("eval.mp4")
        mapped = " ".join(own.path for own in psutil.Process().memory_maps())
        assert not re.search("libEGL|libOSMesa|_dri|libgallium", mapped)
        with pytest.raises(RuntimeError, match='render_quality="fast"'):
            envpair.load(names[2], api="gymnasium").reset()
        """,
        cwd=tmp_path,
        MUJOCO_GL="disable",
    )


def test_no_tile_goes_stale_when_shapes_move_or_change_colour():
    assert fuzz.stale_frames(0, 40) == 0


@pytest.mark.parametrize(
    "name",
    ["dm-cartpole-swingup", "dm-finger-spin", pytest.param("SawyerPeg-v0", marks=pytest.mark.slow)],
)
def test_an_episodes_frames_are_those_of_a_tracer_that_has_drawn_nothing(load, name):
    env = load(f"pixels-{name}", action_repeat=4, **FAST)
    simulation = core_of(env).pool.copies[0].simulation
    for action in random_actions(env.action_spec().shape, 30):
        frame = env.step(action).observation
        new = Tracer(simulation.model, simulation.look, simulation.model)
        assert_same(frame, new.draw(simulation.data, (84, 84), simulation.cameras[0], "pixels"))


def test_a_frame_does_not_depend_on_those_drawn_before_it(load):
    orders = [(size, camera) for size in ((20, 20), (20, 24), (150, 150)) for camera in (0, 1)]
    used, *fresh = (load("dm-cartpole-swingup", **FAST) for _ in range(1 + len(orders)))
    for env in (used, *fresh):
        env.reset()
    for env, order in zip(fresh, orders):
        assert_same([used.render_frame(*order) for _ in range(2)], [env.render_frame(*order)] * 2)
