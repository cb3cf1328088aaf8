import math
import threading

import av
import numpy as np
import pytest
from checks import assert_same, flat, random_actions
from dm_control import suite
from PIL import Image

import envpair
from envpair.envs.variations.distractions import clips, drafts, walks, waves
from envpair.scripts.main import main

SMALL = {"api": "dm_env", "seed": 0, "image_size": 24, "render_size": 24, "render_quality": "fast"}
CARTPOLE = "pixels-dm-cartpole-swingup"
ONE_TASK_EACH = [(domain, tasks[0]) for domain, tasks in suite.TASKS_BY_DOMAIN.items()]


def frames(env, count):
    return np.array(
        [env.step(action).observation for action in random_actions(env.action_spec().shape, count)]
    )


def sky(env):
    return tuple(env.render()[0, 0])


def image_folder(folder, colors):
    folder.mkdir(parents=True)
    for number, color in enumerate(colors, 8):  # 8, 9, 10: not the order of plain sorting
        Image.new("RGB", (12, 8), color).save(folder / f"frame{number}.png")


def background(path, dynamic=False, **values):
    return {"dynamic": dynamic, "background": {"path": str(path), **values}}


@pytest.mark.usefixtures("small_sky")
@pytest.mark.parametrize("domain, task", ONE_TASK_EACH)
def test_only_the_picture_changes(load, domain, task):
    fields = SMALL | {"observations": ["state", "pixels"], "camera": 0 if domain == "lqr" else None}
    env = load(f"dm-{domain}-{task}", distraction={"difficulty": "hard", "dynamic": True}, **fields)
    stock = suite.load(domain, task, {"random": 0})
    for action in 0.1 * random_actions(stock.action_spec().shape, 3):
        ours, theirs = env.step(action), stock.step(action)
        np.testing.assert_allclose(ours.observation["state"], flat(theirs.observation), 1e-6, 1e-6)
        assert ours.reward == pytest.approx(theirs.reward)
        assert_same(env.physics.get_state(), stock.physics.get_state())
    plain = load(f"dm-{domain}-{task}", **fields).reset().observation["pixels"]
    stock.physics.free()
    assert np.abs(ours.observation["pixels"] - plain.astype(int)).mean() > 8


@pytest.mark.usefixtures("small_sky")
@pytest.mark.parametrize("domain, task", ONE_TASK_EACH)
def test_no_floor_or_wall_hides_the_background(load, tmp_path, domain, task):
    for color in ("black", "white"):
        image_folder(tmp_path / color, [color])
    black, white = (
        load(f"pixels-dm-{domain}-{task}", distraction=background(folder), **SMALL).reset()
        for folder in (tmp_path / "black", tmp_path / "white")
    )
    assert (white.observation > black.observation + np.int16([40] * 3)).mean() > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("dynamic", [False, True])
def test_pixels_follow_the_seed_in_pools_too(load, dynamic):
    fields = SMALL | {
        "distraction": {"dynamic": dynamic},
        "max_episode_steps": 4,
        "action_repeat": 2,
    }
    pool = load(CARTPOLE, num_envs=2, backend="process", **fields)
    single = load(CARTPOLE, **fields | {"seed": pool.seeds[1]})
    for action in random_actions((1,), 5):
        both = pool.step(np.array([action, action])).observation
        assert_same(both[1], single.step(action).observation)
        assert (both[0] != both[1]).mean() > 0.5


def test_filming_changes_no_observation(load_pair, load):
    fields = {"distraction": {"dynamic": True}, "action_repeat": 2, "render_size": 24}
    _, filmed = load_pair(CARTPOLE, **SMALL | fields)
    filmed.start_rendering()
    seen = frames(filmed, 3)
    assert_same(seen, frames(load(filmed.config, api="dm_env"), 3))
    assert_same(np.array(filmed.frames[::2]), seen)


@pytest.mark.parametrize("difficulty, scale", [("easy", 0.1), ("medium", 0.2), ("hard", 0.3)])
@pytest.mark.parametrize("name", ["cartpole-swingup", "walker-walk", "reacher-easy"])
def test_the_camera_and_the_colours_roam_their_ranges_and_no_further(load, name, difficulty, scale):
    def spherical(physics):
        x, y, z = physics.data.cam_xpos[0] - physics.data.subtree_com[1] * (name == "walker-walk")
        return math.atan2(y, x), math.atan2(math.hypot(x, y), z), math.hypot(x, y, z)

    distraction = {"difficulty": difficulty, "dynamic": True, "background": False}
    env = load(
        f"pixels-dm-{name}", distraction=distraction, max_episode_steps=8, action_repeat=8, **SMALL
    )
    stock = suite.load(*name.split("-")).physics
    poses, colors = [], []
    for _ in range(30):
        env.step(np.zeros(env.action_spec().shape))
        poses.append(spherical(env.physics))
        colors.append(env.physics.model.mat_rgba - stock.model.mat_rgba)
    azimuth, polar, _ = np.abs(np.array(poses) - spherical(stock)).max(axis=0) / (
        scale * math.pi / 2
    )
    zoom = np.array(poses)[:, 2] / spherical(stock)[2]
    assert (
        0.5 < polar < 1.001
        and 1 - 0.5 * scale - 1e-3 < zoom.min() < 1 < zoom.max() < 1 + 1.5 * scale + 1e-3
    )
    if name != "reacher-easy":  # straight overhead, the azimuth means nothing
        assert 0.5 < azimuth < 1.001 and np.array(poses)[:, 1].max() < math.pi / 2 + 1e-9
    assert 0.9 * scale < np.abs(colors).max() < scale + 1e-6 and not np.array(colors)[..., 3].any()


def test_static_distractions_hold_for_an_episode_and_change_at_the_next(load):
    env = load(f"{CARTPOLE}-distractor", max_episode_steps=2, **SMALL)
    looks = []
    for _ in range(4):
        env.step([1.0])
        looks.append(
            [sky(env), env.physics.data.cam_xmat[0].tolist(), env.physics.model.mat_rgba.tolist()]
        )
    assert looks[0] == looks[1] == looks[2]
    assert all(before != after for before, after in zip(looks[2], looks[3]))
    assert env.physics.named.model.mat_rgba["grid", 3] == np.float32(0.3)


@pytest.mark.parametrize("part", ["background", "camera", "color"])
def test_each_distraction_works_on_its_own(load, part):
    env, plain = load(CARTPOLE, distraction={part: True}, **SMALL), load(CARTPOLE, **SMALL)
    assert (frames(env, 1) != frames(plain, 1)).any()
    changed = {
        "background": np.abs(np.int16(sky(env)) - sky(plain)).max() > 30,
        "camera": (env.physics.data.cam_xpos != plain.physics.data.cam_xpos).any(),
        "color": (env.physics.model.mat_rgba != plain.physics.model.mat_rgba)[:, :3].any(),
    }
    assert [name for name in changed if changed[name]] == [part]


def test_a_clip_plays_in_order_and_turns_round_at_its_ends(load, tmp_path):
    image_folder(tmp_path / "clip", [(0, 9, 9), (1, 9, 9), (2, 9, 9)])
    (tmp_path / "clip/notes.txt").write_text("stray")
    (tmp_path / "clip/._frame8.png").write_text("a Mac's")
    env = load(CARTPOLE, distraction=background(tmp_path, dynamic=True), **SMALL)
    played = "".join(str(sky(env)[0]) for _ in range(14) if env.step([0.0]))
    assert played[2:] in "01221" * 4


def test_no_frame_bleeds_into_a_later_episode(load, tmp_path):
    image_folder(tmp_path / "clip", [(200, 0, 0), (0, 200, 0)])
    env = load(CARTPOLE, distraction=background(tmp_path, video_alpha=0.5), **SMALL)
    original = load(CARTPOLE, **SMALL).reset().observation[0, 0]
    blends = [(original + color) / 2 for color in np.array([(0, 200, 0), (200, 0, 0)])]
    np.testing.assert_allclose(sorted({sky(env) for _ in range(10) if env.reset()}), blends, atol=2)


def test_the_background_reaches_the_picture(load, tmp_path):
    image_folder(tmp_path / "clip", [(255, 0, 0), (0, 255, 0)])
    env = load(CARTPOLE, distraction=background(tmp_path, dynamic=True), **SMALL)
    assert {tuple(frame[0, 0]) for frame in frames(env, 4)} == {(255, 0, 0), (0, 255, 0)}


@pytest.mark.parametrize(
    "file, codec", [("clip.mp4", "libx264"), ("clip.avi", "mpeg4"), ("CLIP.MOV", "libx264")]
)
def test_any_frame_of_a_video_file_is_found_with_few_in_memory(tmp_path, monkeypatch, file, codec):
    monkeypatch.setattr(clips, "_KEPT_PIXELS", 4 * 32 * 32)
    with av.open(str(tmp_path / file), "w") as container:
        stream = container.add_stream(codec, rate=25, width=32, height=32)
        for shade in range(0, 240, 4):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((32, 32, 3), shade, np.uint8)))
            )
        container.mux(stream.encode())
    clip, player = clips.VideoFile(tmp_path / file), clips.Player()
    with av.open(str(tmp_path / file)) as container:
        expected = [frame.to_ndarray(format="rgb24")[0, 0] for frame in container.decode(video=0)]
    for index in (59, 0, 33, 32, 31, 17):
        assert_same(np.asarray(player.frame(clip, index))[0, 0], expected[index])
        assert len(player._frames) <= 4 + 16 < len(clip) == 60


def detailed_picture():
    """Returns a picture of DAVIS's size, with more detail than a frame of 84 pixels can show."""
    noise = np.random.default_rng(0).integers(256, size=(80, 140, 3), dtype=np.uint8)
    return Image.fromarray(noise).resize((854, 480))


@pytest.mark.parametrize("file", ["clip/0.jpg", "clip/0.png", "clip.mp4"])
def test_a_fast_frame_of_a_large_clip_is_close_to_the_exact_one(load, tmp_path, file):
    path = tmp_path / file
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".mp4":
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", rate=25, width=854, height=480)
            container.mux(stream.encode(av.VideoFrame.from_image(detailed_picture())))
            container.mux(stream.encode())
    else:
        detailed_picture().save(path)
    fields = {"api": "gymnasium", "seed": 0, "distraction": background(tmp_path)}
    exact, fast = (
        load("pixels-dm-cheetah-run", render_quality=quality, **fields).reset()[0].astype(int)
        for quality in ("exact", "fast")
    )
    assert exact.std() > 30 and np.abs(exact - fast).mean() <= 3


def test_a_picture_of_another_size_changes_no_observation_of_a_large_clip(load, tmp_path):
    (tmp_path / "clip").mkdir()
    detailed_picture().save(tmp_path / "clip/0.jpg")
    fields = SMALL | {"render_size": 200, "distraction": background(tmp_path)}
    filmed, plain = (load(CARTPOLE, **fields) for _ in range(2))
    for _ in range(3):
        assert_same(filmed.step([1.0]).observation, plain.step([1.0]).observation)
        filmed.render()


@pytest.mark.parametrize(
    ("height", "width", "side"),
    [(240, 427, 200), (50, 100, 100), (1, 1, 7), (3, 500, 9), (33, 2, 1)],
)
def test_a_draft_is_resized_as_pillow_would(height, width, side):
    picture = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
    expected = Image.fromarray(picture).resize((side, side), Image.Resampling.HAMMING)
    assert np.abs(drafts.square(picture, side).astype(int) - np.asarray(expected)).max() <= 1


@pytest.mark.parametrize("number", [0, 7, 49])
def test_a_draft_of_the_waves_is_off_by_at_most_one(number):
    clip = waves.Waves(number)
    assert np.abs(clip.draft(number).astype(int) - clip.frame(number)).max() <= 1


@pytest.mark.parametrize(
    "folder, names, train, held_out",
    [
        ("DAVIS/JPEGImages/480p", ["bear", "blackswan", "boat", "camel"], {0, 2}, {1, 3}),
        (".", ["a", "b", "c"], {0, 1}, {2}),
    ],
)
def test_eval_gets_backgrounds_that_train_never_sees(
    load_pair, tmp_path, folder, names, train, held_out
):
    for number, name in enumerate(names):
        image_folder(tmp_path / folder / name, [(number, 0, 0)])
    pair = load_pair(CARTPOLE, distraction=background(tmp_path), **SMALL)
    assert [{sky(env)[0] for _ in range(12) if env.reset()} for env in pair] == [train, held_out]


def test_generated_backgrounds_are_held_out_too_and_described(load_pair, capsys):
    pair = load_pair(CARTPOLE, distraction={"background": {"num_videos": 1}}, **SMALL)
    seen = [{sky(env) for _ in range(25) if env.reset()} for env in pair]
    assert seen[0].isdisjoint(seen[1]) and min(map(len, seen)) > 1
    assert main(["describe", f"--env={CARTPOLE}-distractor"]) == 0
    assert "do not compare with published" in capsys.readouterr().out


@pytest.mark.parametrize("file", ["missing", "clip/00001.jpg", "broken.mp4"])
def test_a_missing_folder_or_an_unreadable_file_is_named_at_load(tmp_path, file):
    image_folder(tmp_path / "clip", [(0, 0, 0)])
    if file != "missing":
        (tmp_path / file).write_text("not a picture")
    folder = tmp_path / file if file == "missing" else tmp_path
    with pytest.raises(envpair.ConfigError, match=file):
        envpair.load(CARTPOLE, distraction=background(folder, videos="all"))


@pytest.mark.parametrize(
    "name, distraction, message",
    [
        (CARTPOLE, "extreme", "medium"),
        (CARTPOLE, {"colour": True}, "'color'"),
        (CARTPOLE, {"color": {"max_delta": -1}}, "max_delta"),
        (CARTPOLE, {"background": {"num_videos": 61}}, "only 60"),
        ("pixels-CartPole-v1", "easy", "MuJoCo"),
    ],
)
def test_a_bad_distraction_is_refused(name, distraction, message):
    with pytest.raises(envpair.ConfigError, match=message):
        envpair.load(name, distraction=distraction)


@pytest.mark.parametrize("quality", ["exact", "fast"])
def test_a_background_leaves_depth_and_segmentation_alone(load, quality):
    fields = SMALL | {"observations": ["depth", "segmentation"], "render_quality": quality}
    envs = [
        load("dm-cartpole-swingup", distraction=one, **fields)
        for one in ({"background": True}, None)
    ]
    assert_same(*(env.reset().observation for env in envs))


@pytest.mark.parametrize(
    ("name", "camera"), [("quadruped-walk", "egocentric"), ("fish-swim", 0), ("finger-spin", 0)]
)
def test_a_camera_distraction_of_no_strength_changes_nothing(load, name, camera):
    still = dict.fromkeys(
        ("horizontal_delta", "vertical_delta", "roll_delta", "max_zoom_in", "max_zoom_out"), 0
    )
    ours, plain = (
        frames(load(f"pixels-dm-{name}", camera=camera, distraction=one, **SMALL), 3)
        for one in ({"camera": still}, None)
    )
    assert np.abs(ours - plain.astype(int)).mean() < 0.05


def test_a_mounted_camera_turns_but_stays_on_its_mount(load):
    fields = SMALL | {"camera": "egocentric", "observations": ["camera"]}
    ours, plain = (
        load("dm-quadruped-walk", distraction=one, **fields).reset().observation["pose"]
        for one in ({"camera": True}, None)
    )
    np.testing.assert_allclose(ours[:, 3], plain[:, 3], atol=1e-6)
    assert np.abs(ours - plain).max() > 0.02


def test_a_loose_camera_on_a_mount_stays_as_far_from_it_while_it_turns(load):
    fields = SMALL | {"camera": "egocentric", "observations": ["camera"]}
    drifting = {"distraction": {"camera": True, "dynamic": True}, "randomize": {"camera": 1}}
    envs = [load("dm-quadruped-walk", **fields, **more) for more in (drifting, {})]
    for env in envs:
        env.reset()
    gaps = []
    for _ in range(5):
        ours, plain = (env.step(np.zeros(12, "f")).observation["pose"][:3, 3] for env in envs)
        gaps.append(np.linalg.norm(ours - plain))
    assert gaps[0] > 0.01
    np.testing.assert_allclose(gaps, gaps[0], atol=1e-5)


def test_textures_that_are_built_on_threads_are_the_same_and_the_threads_end(load):
    fields = SMALL | {"api": "gymnasium", "num_envs": 4, "max_episode_steps": 3}
    fields |= {"distraction": {"difficulty": "hard", "dynamic": True}, "randomize": {"colors": 1}}
    seen = []
    for backend in ("native", "serial"):  # the first finds no texture cached
        with load(CARTPOLE, backend=backend, num_workers=2, **fields) as pool:
            seen.append([pool.reset()[0], *(pool.step(np.ones((4, 1)))[0] for _ in range(6))])
            assert any("paint" in one.name for one in threading.enumerate()) == (
                backend == "native"
            )
    assert_same(*seen)


def test_the_cameras_angles_are_pythons_to_the_last_bit():
    for x, y, z in np.random.default_rng(0).normal(size=(2000, 3)).tolist():
        angles = math.atan2(y, x), math.atan2(math.hypot(x, y), z)
        assert walks.spherical(x, y, z) == (*angles, math.hypot(x, y, z))


def test_a_generated_frame_is_the_sum_of_its_waves():
    random = np.random.default_rng(7)
    frequency = random.normal(size=(2, 10)) * np.geomspace(6, 60, 10)
    phase, drift = random.uniform(0, 2 * np.pi, 10), random.normal(0, 0.2, 10)
    mean, colours = random.uniform(70, 185, 3), random.normal(0, 20, (10, 3))
    places = np.stack(np.meshgrid(*[np.linspace(0, 1, 160)] * 2, indexing="ij"), -1)
    angles = (places @ frequency + phase + 9 * drift).astype(np.float32)
    wanted = (mean + np.tanh(3 * np.sin(angles)) @ colours).clip(0, 255).astype(np.uint8)
    np.testing.assert_array_equal(waves.Waves(7).frame(9), wanted)
