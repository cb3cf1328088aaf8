"""The plain functions of the driving universe, against arithmetic."""

import math

import numpy as np
import pytest

from envpair.envs.universes.carla import geometry, images, roads
from envpair.envs.universes.carla.settings import Settings

DEFAULTS = Settings()
NO_ROADS = roads.road_map([], [])
EAST = np.array([(5.0 * i, 0, 0) for i in range(12)])


def moment(
    x=0.0, y=0.0, yaw=0.0, velocity=(0, 0), steer=0.0, vehicles=(), walkers=(), collided=False
):
    others = (np.reshape(boxes, (-1, 5)).astype(float) for boxes in (vehicles, walkers))
    return geometry.Moment(
        np.array([x, y, yaw, 2.4, 1.0]), np.array(velocity, float), steer, *others, collided
    )


@pytest.mark.parametrize(
    "action, expected",
    [
        ((1.5, 0.2), (0.5, -0.2, 0)),
        ((9, 0), (1, 0, 0)),
        ((-3, -0.1), (0, 0.1, 0.375)),
        ((-20, 0), (0, 0, 1)),
    ],
)
def test_an_action_becomes_throttle_negated_steer_and_brake(action, expected):
    assert geometry.control(np.array(action), DEFAULTS) == pytest.approx(expected)


@pytest.mark.parametrize(
    "action, expected", [(4, (0, 0, 0)), (0, (0, 0.2, 0.375)), (8, (1, -0.2, 0))]
)
def test_a_discrete_action_picks_the_acceleration_first(action, expected):
    assert geometry.control(np.array(action), Settings(discrete=True)) == expected


@pytest.mark.parametrize(
    "values, reward, terminated",
    [
        ({}, -0.1, False),
        ({"velocity": (5, 0), "steer": 0.2}, 3.7, False),
        ({"velocity": (9, 3)}, 9 - 10 - 0.1, False),
        ({"velocity": (8, 0), "y": 2.0}, 7.9, False),
        ({"y": -2.1}, -1.1, True),
        ({"collided": True}, -200.1, True),
    ],
)
def test_the_reward_and_the_ending(values, reward, terminated):
    assert geometry.judge(moment(**values), EAST, DEFAULTS) == (pytest.approx(reward), terminated)


def test_state_is_positive_to_the_left_and_stays_in_its_bounds():
    left = geometry.state(moment(y=-0.5, yaw=-10, velocity=(3, 4)), EAST, True)
    np.testing.assert_allclose(left, [0.5, math.radians(10), 5, 1], rtol=1e-6)
    assert list(geometry.state(moment(y=7, yaw=90), EAST, False)) == [-2, -1, 0, 0]
    assert list(geometry.state(moment(x=10), EAST, False)) == [0, 0, 0, 0]  # right on the point


@pytest.mark.parametrize(
    "yaws, chosen",
    [([0, 30], 1), ([-0.5, 0.2, 30], 0), ([-30, -0.5], 1), ([40, -40, -20], 1), ([20, 40], 0)],
)
def test_a_fork_takes_the_first_branch_that_turns_like_the_second(yaws, chosen):
    assert geometry.choose_branch(0, yaws) == chosen


@pytest.mark.parametrize("x, dropped", [(-5, 0), (5, 0), (6.5, 1), (16.5, 3)])
def test_the_last_point_reached_moves_to_index_1(x, dropped):
    assert geometry.passed(EAST, np.array([x, 0])) == dropped


def test_lidar_points_land_in_their_cells_by_height():
    points = [
        (0, 0, -2.1),
        (10.2, -3.2, -1.84),
        (5, 5, 1.1),
        (5, 5, -3.2),
        (20.1, 0, 0),
        (0, 16, 0),
    ]
    cloud = np.array([(*point, 1) for point in points], np.float32)
    image = images.lidar(cloud, EAST, moment().ego, Settings(display_route=False))
    assert np.argwhere(image == 255).tolist() == [[19, 25, 1], [40, 32, 0]]
    assert np.count_nonzero(image) == 2


@pytest.mark.parametrize("display_size", [128, 256, 512])
def test_an_empty_cloud_shows_the_route_as_wide_at_any_display_size(display_size):
    image = images.lidar(
        np.zeros((0, 4)), EAST, moment(y=0.25).ego, Settings(display_size=display_size)
    )
    assert not image[..., :2].any() and not image[42:].any()
    assert np.flatnonzero(image[10, :, 2]).tolist() == [29, 30, 31, 32, 33]  # 2.5 m


def test_the_birdeye_turns_with_the_ego_and_fades_the_past():
    south = {"x": 50, "yaw": 90}  # so that its right is to the west
    before = moment(y=0, vehicles=[(44, 0, 90, 2, 1)], **south)
    now = moment(y=0, vehicles=[(44, 10, 90, 2, 1)], walkers=[(58, -5, 0, 1, 1)], **south)
    image = images.birdeye(NO_ROADS, EAST[:1], [before, now], DEFAULTS, (64, 64))
    colors = [tuple(image[cell]) for cell in [(40, 32), (20, 44), (40, 44), (50, 16), (5, 5)]]
    assert colors == [(255, 0, 0), (0, 255, 0), (102, 255, 102), (255, 255, 0), (0, 0, 0)]
    alone = images.birdeye(NO_ROADS, EAST[:1], [now], DEFAULTS, (64, 64), others=False)
    assert tuple(alone[40, 32]) == (255, 0, 0) and not alone[..., 1].any()


def test_pixor_labels_cover_the_integer_points_of_a_box():
    far = (60, 0, 0, 2, 1)
    classes, regression = images.pixor_labels(
        moment(vehicles=[(8.1, 4.1, 90, 2, 1), far]), DEFAULTS
    )
    # The centre is (u, v) = (40.2, 40.2). Turned right, the box spans i 39 to 42 and j 37 to 44.
    expected = np.zeros((64, 64, 1))
    expected[63 - 42 : 63 - 38, 37:45] = 1
    np.testing.assert_array_equal(classes, expected)
    np.testing.assert_allclose(
        regression[63 - 39, 44], [0, 1, 1.2, -3.8, math.log(2), math.log(4)], atol=1e-6
    )
    assert not regression[expected[..., 0] == 0].any()


@pytest.mark.parametrize("yaw", [0, 180, -180, 360])
def test_a_box_whose_edges_lie_on_integer_points_covers_them_all(yaw):
    classes, _ = images.pixor_labels(moment(vehicles=[(8, 4, yaw, 2, 1)]), DEFAULTS)
    expected = np.zeros((64, 64, 1))
    expected[63 - 44 : 63 - 35, 38:43] = 1  # i from 36 to 44, and j from 38 to 42
    np.testing.assert_array_equal(classes, expected)
