import pickle
from unittest import mock

import av
import numpy as np
import pytest
from checks import assert_same, flat
from tf_agents.environments import BatchedPyEnvironment, PyEnvironment, suite_dm_control, utils
from tf_agents.specs import ArraySpec, BoundedArraySpec
from tf_agents.trajectories import TimeStep

from envpair import wrappers
from envpair.testing import ScriptedEnvironment

FIRST, MID, LAST = range(3)


def mocked(*steps):
    env = mock.MagicMock()
    env.step.side_effect = [
        TimeStep(kind, reward, 1, [place]) for place, (kind, reward) in enumerate(steps)
    ]
    return env


@pytest.mark.parametrize("times", [1, 0, -1, 2.5])
def test_a_repeat_below_two_is_refused(times):
    with pytest.raises(ValueError, match="times"):
        wrappers.ActionRepeat(mock.MagicMock(), times)


def test_repeat_reads_no_spec_and_returns_the_reset_unread():
    inner = mock.MagicMock()
    env = wrappers.ActionRepeat(inner, 2)
    assert inner.mock_calls == []
    assert env.reset() is inner.reset.return_value


def test_repeat_sums_rewards_passes_the_very_action_and_never_resets():
    inner, action = mocked((MID, 2), (MID, 3), (MID, 5), (MID, 7), (LAST, 11), (FIRST, 13)), [2]
    env = wrappers.ActionRepeat(inner, 3)
    seen = [env.step(action) for _ in range(3)]
    assert [(s.step_type, s.reward, s.observation) for s in seen] == [
        (MID, 10, [2]),
        (LAST, 18, [4]),
        (FIRST, 13, [5]),
    ]
    assert [call.args[0] is action for call in inner.step.call_args_list] == [True] * 6
    inner.reset.assert_not_called()


def test_frame_stack_on_a_mock_refills_when_stepped_past_last():
    inner = mocked((MID, 0), (LAST, 0), (FIRST, 0), (MID, 0))
    inner.observation_spec.return_value = ArraySpec((1,), np.int32)
    inner.reset.return_value = TimeStep(FIRST, 0, 1, [9])
    env = wrappers.FrameStack(inner, 3)
    seen = [env.reset()] + [env.step(0) for _ in range(4)]
    assert [s.observation.tolist() for s in seen] == [
        [9, 9, 9],
        [9, 9, 0],
        [9, 0, 1],
        [2, 2, 2],
        [2, 2, 3],
    ]


def test_frame_stack_keeps_the_copies_of_a_batch_apart():
    copies = [ScriptedEnvironment([0] * steps) for steps in (1, 3)]
    env = wrappers.FrameStack(BatchedPyEnvironment(copies, multithreading=False), 2)
    env.reset()
    env.step(np.zeros(2))
    assert env.step(np.zeros(2)).observation.tolist() == [[0, 0], [1, 2]]
    with pytest.raises(ValueError, match="unbatched"):
        wrappers.ActionRepeat(env, 2)


def test_time_limit_keeps_the_discount_and_then_starts_anew():
    env = wrappers.TimeLimit(ScriptedEnvironment([1] * 5), 2)
    seen = [env.step(0) for _ in range(6)]
    assert [s.step_type for s in seen] == [FIRST, MID, LAST] * 2
    assert seen[2].discount == 1


def test_rescale_maps_the_unit_range_onto_the_bounds():
    inner = ScriptedEnvironment(
        [0] * 3, action_spec=BoundedArraySpec((2,), np.float32, [0, -4], [10, 0])
    )
    env = wrappers.RescaleAction(inner)
    env.reset()
    env.step(np.array([-1, 0.5], np.float32))
    assert inner.actions[0].tolist() == [0, -1]
    assert env.action_spec() == BoundedArraySpec((2,), np.float32, -1, 1)


def test_flatten_filter_and_pixels_agree_with_dm_control():
    def stock():
        return suite_dm_control.load("walker", "walk", task_kwargs={"random": 0})

    reference = stock()
    expected = reference.reset().observation
    assert_same(wrappers.FlattenObservations(stock()).reset().observation, flat(expected))
    kept = wrappers.FilterObservations(stock(), ["velocity", "height"]).reset().observation
    assert list(kept) == ["velocity", "height"]
    assert_same(kept["height"], expected["height"])
    image = wrappers.PixelObservations(stock(), (20, 30)).reset().observation
    assert_same(image, reference.physics.render(20, 30, 0))
    with pytest.raises(ValueError, match="Did you mean 'height'"):
        wrappers.FilterObservations(reference, ["hight"])


def test_pixels_on_our_own_environment_equal_the_configs(load):
    env = wrappers.PixelObservations(load("dm-cheetah-run", seed=1), 32, grayscale=True)
    assert_same(
        env.reset(), load("pixels-dm-cheetah-run", seed=1, image_size=32, grayscale=True).reset()
    )


def test_normalisation_equals_numpy_and_a_follower_changes_nothing():
    script = np.array([[1.0, 5], [2, 3], [6, 4]])
    env = wrappers.NormalizeObservations(ScriptedEnvironment([0, 0], script), clip=1.0)
    last = [env.step(0) for _ in range(3)][-1]
    expected = ((script - script.mean(0)) / script.std(0)).clip(-1, 1)
    np.testing.assert_allclose(last.observation, expected[-1], atol=1e-6)
    follower = wrappers.NormalizeObservations(
        ScriptedEnvironment([0, 0], script), 1.0, env.normalizer
    )
    np.testing.assert_allclose(follower.reset().observation, expected[0], atol=1e-6)
    assert env.normalizer.count == 3


def test_video_keeps_a_frame_for_each_inner_step_and_saves_an_odd_size(tmp_path):
    env = wrappers.ActionRepeat(wrappers.VideoWrapper(ScriptedEnvironment([0] * 6)), 2)
    with pytest.raises(ValueError, match="start_rendering"):
        env.save_video(tmp_path / "empty.mp4")
    env.start_rendering()
    env.reset(), env.step(0)
    env.stop_rendering()
    env.step(0)
    assert [frame[0, 0, 0] for frame in env.frames] == [0, 1, 2]
    env.frames[:] = [np.full((15, 17, 3), 200, np.uint8)] * 4
    env.save_video(tmp_path / "new" / "a: b.mp4", fps=8)
    with av.open(str(tmp_path / "new" / "a: b.mp4")) as container:
        assert container.duration == 500_000
        assert abs(next(container.decode()).to_ndarray(format="rgb24").mean() - 200) < 3


def test_a_stack_of_all_wrappers_is_a_valid_py_environment(load):
    env = load("dm-cartpole-balance", layout="source", render_quality="fast")
    env = wrappers.ActionRepeat(wrappers.VideoWrapper(wrappers.TimeLimit(env, 5)), 2)
    env = wrappers.FlattenObservations(
        wrappers.FilterObservations(wrappers.RescaleAction(env), "position")
    )
    env = wrappers.PixelObservations(
        wrappers.NormalizeObservations(env), 8, observations=["state", "pixels"]
    )
    env = wrappers.FrameStack(env, 2)
    assert isinstance(env, PyEnvironment)
    utils.validate_py_environment(env, episodes=2)
    assert env.physics.model.nq == 2


def test_writes_reach_the_owner_and_a_wrapper_unpickles():
    inner = ScriptedEnvironment([1, 2])
    env = wrappers.FrameStack(wrappers.ActionRepeat(inner, 2), 2)
    env.resets = 41
    env.reset()
    assert inner.resets == 42
    assert pickle.loads(pickle.dumps(env)).step(0).reward == 3
