"""What a simulator changes, the pictures follow; and no scene ends the process."""

import numpy as np
import own_tasks
import pytest
from checks import assert_same, run_script

SEEN = {"api": "gymnasium", "observations": ["pixels"], "image_size": 32, "seed": 0}
QUALITIES = pytest.mark.parametrize("quality", ["exact", "fast"])


def error(load, xml, **fields):
    frames = [
        load(
            own_tasks.Bare, env_kwargs={"xml": xml}, render_quality=quality, **SEEN | fields
        ).reset()[0]
        for quality in ("exact", "fast")
    ]
    return np.abs(frames[0].astype(int) - frames[1]).mean(), frames[1].mean()


@QUALITIES
@pytest.mark.parametrize("copies", [None, 2])
def test_a_texture_that_a_reset_repaints_is_shown_and_snapshotted(load, quality, copies):
    fields = SEEN | {
        "env_kwargs": {"repaints": True},
        "render_quality": quality,
        "num_envs": copies,
    }
    env, other = (load(own_tasks.Bare, num_workers=1, **fields) for _ in range(2))
    assert [env.reset()[0][..., 0, 0, :].max() for _ in range(3)] == pytest.approx(
        [60, 120, 180], abs=2
    )
    other.set_state(env.get_state())
    assert_same(other.render(), env.render())


@QUALITIES
def test_a_model_that_grows_at_each_reset_keeps_its_distractions_and_its_divergence_check(
    load, quality
):
    fields = {"distraction": {"dynamic": True}, "randomize": {"body_mass": 2, "colors": 1}}
    env = load(own_tasks.Bare, env_kwargs={"grows": True}, render_quality=quality, **SEEN, **fields)
    for _ in range(3):
        assert env.reset()[0].std() > 5 and env.step([0.0])[0].std() > 5
    assert env.get_attr("model.body_mass")[1] == pytest.approx(
        2 * own_tasks.Bare().model.body_mass[1]
    )
    env.set_attr("data.qvel", np.array([1e30]))
    with pytest.raises(RuntimeError, match="diverged"):
        env.step([0.0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<visual>", '<visual><headlight active="0"/>'),
        ('name="tiles" type', 'name="tiles" nchannel="3" type'),
        ("<visual>", '<visual><quality numslices="4" numstacks="2"/>'),
    ],
)
@pytest.mark.filterwarnings("ignore:The scene has")
def test_odd_settings_are_drawn_as_opengl_draws_them(load, old, new):
    difference, brightness = error(load, own_tasks.ZOO.replace(old, new), image_size=84)
    assert difference < 3 and brightness > 20


def test_a_tracking_default_camera_with_no_body_is_no_crash(load):
    keywords = {"default_camera_config": {"type": 1, "distance": 3}}
    assert load("Hopper-v5", camera=-1, env_kwargs=keywords, **SEEN).reset()[0].any()


@pytest.mark.slow
def test_generated_scenes_and_poses_end_no_process_with_bounds_checks_on():
    assert (
        run_script("import fuzz; print(fuzz.scenes(0, 150))", NUMBA_BOUNDSCHECK="1").stdout
        == "150\n"
    )


def test_an_endless_floor_is_dm_controls_in_every_frame(load):
    env = load(own_tasks.zoo, api="dm_env", render_size=64)
    env.reset()
    assert_same([env.render(), env.render()], [env.physics.render(64, 64, 0)] * 2)
