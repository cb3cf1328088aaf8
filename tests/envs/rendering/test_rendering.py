import ctypes.util
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
import tensorflow as tf
from checks import assert_same, random_actions, run_script
from tf_agents.environments import TFPyEnvironment

import envpair
from envpair.envs.rendering.opengl import context

SMALL = {"seed": 0, "image_size": 32, "render_size": 32}
each_renderer = pytest.mark.parametrize("name", ["pixels-dm-cheetah-run", "pixels-HalfCheetah-v5"])

# Makes libraries unloadable, as on a machine that lacks them.
HIDE = """
        import ctypes, re
        load_library = ctypes.CDLL.__init__
        def refusing(self, name, *args, **kwargs):
            if re.search({pattern!r}, str(name)):
                raise OSError(f"{{name}}: cannot open shared object file")
            load_library(self, name, *args, **kwargs)
        ctypes.CDLL.__init__ = refusing
"""
DRAW = """
        import envpair
        env = envpair.load("pixels-dm-cheetah-run", api="dm_env", image_size=16)
        assert env.reset().observation.mean() > 20
"""


def frames_of(env, actions):
    return [env.reset().observation, *(env.step(action).observation for action in actions)]


@pytest.mark.slow
@each_renderer
@pytest.mark.parametrize("isolation", [False, True])
def test_frames_are_right_under_tf_function(load, name, isolation):
    actions = random_actions((6,), 12).astype(np.float32)
    expected = frames_of(load(name, **SMALL), actions)
    py_env = load(name, **SMALL)
    env = TFPyEnvironment(py_env, isolation=isolation)
    step = tf.function(env.step)
    env.reset()
    for action, frame in zip(actions, expected[1:]):
        assert_same(step(action[None]).observation[0].numpy(), frame)
        assert_same(py_env.render(), frame)
    assert np.mean(expected) > 20


@pytest.mark.slow
@each_renderer
def test_frames_are_right_beside_neighbours_that_render_and_close(load, load_pair, name):
    actions = random_actions((6,), 4)
    expected = frames_of(load(name, **SMALL), actions)
    train, evaluation = load_pair(name, **SMALL)
    seen = [train.reset().observation]
    for action in actions:
        evaluation.step(action)
        neighbour = load("pixels-Hopper-v5", **SMALL)
        neighbour.reset(), neighbour.close()
        seen.append(train.step(action).observation)
    assert_same(seen, expected)


def test_environments_and_their_physics_render_from_many_threads_at_once(load):
    envs = [load("pixels-dm-walker-walk", **SMALL) for _ in range(3)]
    with ThreadPoolExecutor(3) as threads:
        runs = list(threads.map(lambda env: frames_of(env, np.ones((3, 6))), envs))
        own = threads.submit(envs[0].physics.render, 32, 32, 0).result()
    assert_same(runs[1:], [runs[0]] * 2)
    assert_same([own, envs[0].physics.render(32, 32, 0)], [runs[0][-1]] * 2)


def test_a_video_has_every_control_step_at_real_speed_and_changes_no_number(load_pair, tmp_path):
    _, env = load_pair("dm-walker-walk", api="dm_env", action_repeat=4, **SMALL)
    _, twin = load_pair("dm-walker-walk", api="dm_env", action_repeat=4, **SMALL)
    env.start_rendering()
    actions = random_actions((6,), 4)
    assert_same(list(map(env.step, actions)), list(map(twin.step, actions)))
    assert (len(env.frames), twin.frames) == (13, [])
    assert_same(env.frames[-1], twin.render())
    env.save_video(tmp_path / "eval.mp4")
    with av.open(str(tmp_path / "eval.mp4")) as container:
        assert container.streams.video[0].average_rate == 40
        decoded = [frame.to_ndarray(format="rgb24") for frame in container.decode()]
    assert np.abs(np.array(decoded, int) - env.frames).mean() < 8


@pytest.mark.slow
def test_a_script_that_closes_nothing_is_silent_and_leaves_no_file(tmp_path):
    done = run_script(
        """
        import envpair
        names = ["pixels-HalfCheetah-v5", "pixels-dm-cheetah-run", "dm-quadruped-escape",
                 "dm-manipulation-reach_site_vision", "pixels-CartPole-v1"]
        envs = [envpair.load(name, api="dm_env", seed=0) for name in names]
        for env in envs:
            env.reset()
        envpair.load(names[1], api="dm_env").reset()  # left to the garbage collector
        """,
        cwd=tmp_path,
        PYGAME_HIDE_SUPPORT_PROMPT="1",
    )
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("", "", [])


@pytest.mark.slow
def test_exit_is_silent_when_dm_control_is_imported_last():
    code = """
        import envpair
        env = envpair.load("pixels-Hopper-v5", api="dm_env")
        env.reset()
        import dm_control.suite
        """
    assert run_script(code, MUJOCO_GL="egl").stderr == ""


@pytest.mark.slow
def test_with_no_gl_library_state_runs_and_pixels_say_what_to_install():
    done = run_script(
        HIDE.format(pattern="EGL|libGL|OpenGL|OSMesa")
        + """
        import envpair, pytest, threading
        for name in ("dm-cheetah-run", "HalfCheetah-v5", "dm-manipulation-reach_site_features"):
            for env in envpair.load_pair(name, api="gymnasium", seed=0):
                env.reset(), env.step(env.action_space.sample())
        assert "envpair-render" not in [thread.name for thread in threading.enumerate()]
        with pytest.raises(RuntimeError, match="apt-get install libegl1"):
            env.render()
        """
    )
    assert done.stderr == ""


@pytest.mark.slow
@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="OSMesa is not installed")
def test_osmesa_is_found_where_egl_is_missing():
    assert run_script(HIDE.format(pattern="EGL") + DRAW).stderr == ""


@pytest.mark.slow
def test_a_process_has_one_render_device():
    run_script(
        """
        import envpair, pytest
        with pytest.raises(envpair.ConfigError, match="render_device=99"):
            envpair.load("pixels-Hopper-v5", api="dm_env", render_device=99).reset()
        env = envpair.load("pixels-Hopper-v5", api="dm_env", render_device=0)
        assert env.reset().observation.any()
        with pytest.raises(envpair.ConfigError, match="already uses device 0"):
            envpair.load("pixels-Hopper-v5", api="dm_env", render_device=1)
        """
    )


@pytest.mark.slow
def test_a_forked_child_is_told_why_it_cannot_render():
    run_script(
        DRAW
        + """
        import os
        if not os.fork():
            try:
                env.reset()
            except RuntimeError as error:
                os._exit("spawn" not in str(error))
            os._exit(2)
        assert os.wait()[1] == 0
        """
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["dm-manipulation-reach_site_vision", "pixels-dm-manipulation-lift_brick_features"]
)
def test_a_manipulation_task_leaves_no_context_behind_at_a_reset(name):
    before, live = len(context._RESIDENTS), []
    with envpair.load(name, api="dm_env") as env:
        for seed in (None, None, 1, None):
            env.reset(seed)
            live.append(len(context._RESIDENTS) - before)
    assert max(live) <= 2 and len(context._RESIDENTS) <= before


@pytest.mark.slow
def test_a_device_is_refused_once_other_code_has_opened_the_display():
    code = """
        import envpair, mujoco, pytest
        context = mujoco.GLContext(8, 8)
        with pytest.raises(envpair.ConfigError, match="already, on device 0"):
            envpair.load("pixels-Hopper-v5", api="dm_env", render_device=1)
        context.free()
        """
    run_script(code, MUJOCO_GL="egl")


@pytest.mark.slow
def test_an_environment_that_draws_through_mujoco_itself_needs_no_display():
    run_script(
        """
        import envpair, gymnasium

        class Maze(gymnasium.Env):
            metadata, render_mode = {"render_modes": ["rgb_array"]}, "rgb_array"

            def __init__(self):
                inner = gymnasium.make("Reacher-v5", render_mode="rgb_array")
                for name in ("observation_space", "action_space", "reset", "render", "close"):
                    setattr(self, name, getattr(inner, name))

        with envpair.load(Maze, api="gymnasium", observations=["pixels"]) as env:
            assert env.reset()[0].std() > 10
        """
    )
