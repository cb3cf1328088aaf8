"""The driving universe on the fake server."""

import socket

import av
import carla
import fake_carla
import numpy as np
import pytest
from checks import assert_same, run_script
from fake_carla import Vehicle, World

import envpair
from envpair.scripts.main import main

BUSY = [(float(x), 1.75, 0.0) for x in range(-70, 90, 20)] + [
    (float(x), -1.75, 180.0) for x in range(-60, 90, 20)
]
GO, COAST = np.array([3.0, 0.0]), np.array([0.0, 0.0])


@pytest.fixture(autouse=True)
def servers(monkeypatch):
    """The servers by port. No test here reaches the real client's network code."""
    monkeypatch.setattr(carla, "Client", fake_carla.Client)
    monkeypatch.setattr(fake_carla.Client, "_worlds", {2000: World()})
    return fake_carla.Client._worlds


@pytest.fixture
def pair(closing):
    return lambda **arguments: closing(
        envpair.load_carla_env(**{"number_of_vehicles": 0, "seed": 0} | arguments)
    )


def follow_lane(observation):
    offset, error, speed, blocked = observation["state"]
    return np.array([-3.0 if blocked else 2.0 * (speed < 6), -0.05 * offset - 0.3 * error])


def ego_of(world):
    return next(car for car in world._all("vehicle.*") if car.attributes.get("role_name") == "hero")


@pytest.mark.slow
def test_a_lane_follower_drives_through_the_fork_until_the_time_limit(pair, servers):
    env, _ = pair(max_time_episode=300, discount=0.9)
    steps = [env.reset()]
    np.testing.assert_allclose(
        env.get_info()["waypoints"][:3, :2], [(5, 1.75), (10, 1.75), (15, 1.75)]
    )
    while not steps[-1].is_last():
        steps.append(env.step(follow_lane(steps[-1].observation)))
    assert len(steps) == 1 + 300 and steps[-1].discount == np.float32(0.9)
    assert np.mean([step.reward for step in steps[50:]]) > 4.5
    assert ego_of(servers[2000])._x > 120


def test_a_dead_end_ends_nothing_by_itself(pair, servers):
    servers[2000] = World([(175.0, 1.75, 0.0)])
    env, _ = pair(obs_channels=["state"])
    env.reset()
    assert all(env.step(GO).is_mid() for _ in range(40))
    assert env.get_info()["waypoints"].shape == (12, 3)


def test_every_observation_belongs_to_the_tick_just_made(pair, servers):
    env, _ = pair(action_repeat=3, max_time_episode=9)
    for _ in range(12):
        seen = env.step(GO).observation
        assert (seen["camera"] == (servers[2000]._frame % 256, 20, 10)).all()
        assert seen["lidar"][..., 0].sum() > 255 * 100
        assert tuple(seen["birdeye"][40, 32]) == (255, 0, 0)
        assert seen["state"][2] == pytest.approx(ego_of(servers[2000])._speed)


def test_the_road_is_drawn_from_the_map(pair):
    env, _ = pair(display_route=False, obs_channels=["birdeye"], lidar_bin=0.125)
    row = env.reset().observation["birdeye"][100]

    def color_at(metres_right):
        return tuple(row[int((16 + metres_right) * 8)])

    colors = [color_at(metres) for metres in (0, 3, 5.25, 9, -3.5, -1.75, 1.75)]
    assert colors == [
        (46, 52, 54),
        (66, 62, 64),
        (136, 138, 133),
        (0, 0, 0),
        (46, 52, 54),
        (252, 175, 62),
        (186, 189, 182),
    ]


def test_a_car_ahead_is_flagged_seen_and_hit(pair, servers):
    servers[2000] = world = World([(90.0, 1.75, 0.0)])
    env, _ = pair(town="Town10HD", pixor=True)
    world._add(Vehicle, "vehicle.audi.tt", 102.2, 1.85)  # just past the end of the ego's road
    step = env.reset()
    seen = step.observation
    assert seen["state"][3] == 1 and env.get_info()["vehicle_front"]
    assert seen["lidar"][15, 32, 1] == 255 and tuple(seen["birdeye"][15, 32]) == (0, 255, 0)
    assert seen["vh_clas"][15, 32] == 1 and seen["roadmap"][15, 32, 1] < 100
    np.testing.assert_allclose(seen["pixor_state"], [90, 1.75, 1, 0, 0])
    while not step.is_last():
        step = env.step(GO / 2)
    assert step.discount == 0 and step.reward < -190
    assert env.step(GO).is_first() and env.step(COAST).reward == np.float32(-0.1)


def test_a_positive_steer_leaves_the_lane_to_the_left(pair):
    env, _ = pair(discrete=True, obs_channels=["state"])
    step = env.reset()
    while not step.is_last():
        step = env.step(8)
    assert step.discount == 0 and step.observation["state"][0] == 2


def test_the_roundabout_ends_at_a_destination(pair, servers):
    env, _ = pair(task_mode="roundabout", obs_channels=["state"])
    step = env.reset()
    assert abs(ego_of(servers[2000])._x - 52.1) <= 5
    while not step.is_last():
        step = env.step(follow_lane(step.observation))
    ego = ego_of(servers[2000])
    assert step.discount == 0 and 3 < np.hypot(ego._x + 49.53, ego._y + 2.89) < 4


def test_traffic_and_walkers_follow_the_seed(pair, servers):
    def episode(seed):
        servers[2000] = world = World(BUSY)
        train, evaluation = pair(
            number_of_vehicles=8, number_of_walkers=5, obs_channels=["birdeye"], seed=seed
        )
        with train, evaluation:
            frames = [train.step(COAST).observation["birdeye"] for _ in range(4)]
            cars, walkers = world._all("vehicle.*"), world._all("walker.*")
            assert sum(car._autopilot for car in cars) == len(cars) - 1 == 8
            assert {car.attributes["number_of_wheels"] for car in cars} == {"4"}
            assert [1 <= walker._speed <= 2 for walker in walkers] == [True] * 5
        return np.array(frames)

    assert_same(episode(1), episode(1))
    assert (episode(1) != episode(2)).any()


def test_only_the_channels_asked_for_have_sensors(pair, servers):
    env, _ = pair(obs_channels=["state", "lidar"], dt=0.05)
    assert list(env.reset().observation) == ["state", "lidar"]
    collision, _, lidar = servers[2000]._all("sensor.*")
    assert collision.type_id == "sensor.other.collision"
    assert (float(lidar.attributes["rotation_frequency"]), lidar.attributes["range"]) == (20, "50")


@pytest.mark.slow
@pytest.mark.parametrize("api", ["tf_agents", "gymnasium", "dm_env"])
def test_every_face_conforms_with_repeat_and_stack(api, load):
    arguments = {"number_of_vehicles": 0, "pixor": True, "max_time_episode": 6}
    wanted = ["lidar", "birdeye", "state", "vh_regr", "pixor_state"]
    env = load(
        "carla-v0",
        api=api,
        env_kwargs=arguments,
        observations=wanted,
        action_repeat=2,
        frame_stack=2,
    )
    envpair.testing.check_environment(env)


def test_eval_films_every_tick(pair, tmp_path):
    _, evaluation = pair(action_repeat=4, max_time_episode=8, obs_channels=["state"])
    evaluation.start_rendering()
    while not evaluation.step(GO).is_last():
        pass
    evaluation.save_video(tmp_path / "drive.mp4")
    with av.open(tmp_path / "drive.mp4") as video:
        assert (video.streams.video[0].frames, video.streams.video[0].average_rate) == (9, 10)


def test_on_one_simulator_a_reset_truncates_the_other_side(pair, servers):
    train, evaluation = pair(action_repeat=2)
    train.reset()
    last_seen = train.step(GO).observation
    evaluation.reset()
    frame = servers[2000]._frame
    cut = train.step(GO)
    assert (
        cut.is_last() and (cut.reward, cut.discount) == (0, 1) and train.get_info()["interrupted"]
    )
    assert_same(cut.observation, last_seen)
    assert evaluation.step(GO).is_mid() and servers[2000]._frame == frame + 2
    assert train.step(GO).is_first() and evaluation.step(GO).is_last()


def test_with_eval_port_the_two_never_meet(pair, servers):
    servers[2003] = World()
    train, evaluation = pair(eval_port=2003)
    train.reset(), evaluation.reset()
    assert train.step(GO).is_mid() and evaluation.step(COAST).is_mid()
    assert ego_of(servers[2000])._speed > ego_of(servers[2003])._speed == 0


def test_a_pool_takes_a_port_for_each_copy(pair, servers):
    servers[3000] = World()
    train, _ = pair(port=[2000, 3000], num_envs=2, obs_channels=["state"])
    train.reset()
    speeds = train.step(np.array([GO, COAST])).observation["state"][:, 2]
    assert list(speeds) == [np.float32(0.4), 0] and list(servers[3000]._managers) == [9000]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"obs_channels": ["lidr"]}, "Did you mean 'lidar'"),
        ({"obs_channels": ["vh_clas"]}, "pixor=True"),
        ({"task_mode": "roundabout", "town": "Town01"}, "Town03"),
        ({"task_mode": "race"}, "roundabout"),
        ({"lidar_bin": 0.3}, "must divide"),
        ({"max_waypt": 2}, "max_waypt"),
        ({"eval_port": 2002}, "overlap"),
        ({"eval_port": 2000}, "overlap"),
        ({"eval_port": 8000}, "overlap"),
        ({"num_envs": 2}, "one port for each"),
        ({"port": [2000, 2010], "num_envs": 2, "backend": "process"}, "eval_port"),
    ],
)
def test_a_mistake_is_refused_before_any_connection(monkeypatch, arguments, message):
    monkeypatch.setattr(carla, "Client", lambda *_: pytest.fail("It connected."))
    with pytest.raises(envpair.ConfigError, match=message):
        envpair.load_carla_env(**arguments)


@pytest.mark.parametrize(
    "fault, message",
    [({"_alive": False}, "still runs"), ({"_silent": True}, "no camera data.*port 2001")],
)
def test_a_fault_in_mid_episode_names_the_server_and_the_remedy(pair, servers, fault, message):
    env, _ = pair(timeout=0.5)
    env.reset()
    vars(servers[2000]).update(fault)
    with pytest.raises(RuntimeError, match=f"localhost:2000.*{message}"):
        env.step(GO)


def test_another_version_is_refused(pair, servers):
    servers[2000]._version = "0.9.13"
    with pytest.raises(RuntimeError, match=r"localhost:2000 is version 0.9.13.*0.9.16"):
        pair()


def test_retries_are_bounded(pair, servers, caplog):
    world = servers[2000]
    world._navigable = False
    env, _ = pair(
        town="Town10HD", number_of_vehicles=50, number_of_walkers=5, max_ego_spawn_times=7
    )
    env.reset()
    assert "50 of the vehicles" in caplog.text and "5 of the walkers" in caplog.text
    world._add(Vehicle, "vehicle.audi.tt", 7, 1.75)
    with pytest.raises(RuntimeError, match="no free place for the ego in 7 tries"):
        env.reset()


@pytest.mark.parametrize("silent", [False, True])
def test_close_removes_only_our_actors_and_restores_the_settings(pair, servers, silent):
    servers[2000] = world = World(BUSY)
    world._settings = False, 0.02
    world._add(Vehicle, "vehicle.audi.tt", 170, 1.75)
    theirs = set(world._actors)
    train, evaluation = pair(
        town="Town10HD", number_of_vehicles=3, number_of_walkers=2, timeout=0.5
    )
    train.reset()
    assert world._settings == (True, 0.1) and len(world._actors) == len(theirs) + 1 + 3 + 4 + 4
    world._silent = silent
    if silent:
        with pytest.raises(RuntimeError):
            evaluation.reset()
    train.close(), evaluation.close()
    assert set(world._actors) == theirs and not world._destroyed_running
    assert world._settings == (False, 0.02) and not world._managers[8000]._synchronous
    assert not world._managers[8000]._running


def test_the_check_command_drives_and_saves_a_picture(tmp_path, capsys):
    assert main(["check-carla", f"--image={tmp_path / 'seen.png'}"]) == 0
    assert capsys.readouterr().out.count("ok ") == 5 and (tmp_path / "seen.png").exists()


@pytest.mark.slow
def test_the_real_client_reports_a_port_that_stays_silent():
    with socket.create_server(("127.0.0.1", 0)) as held:
        port = held.getsockname()[1]
        code = f"""
            import envpair
            try:
                envpair.load_carla_env(host="127.0.0.1", port={port}, timeout=0.5, api="dm_env")
            except RuntimeError as error:
                print(error)
        """
        printed = run_script(code).stdout
    assert f"127.0.0.1:{port} does not answer" in printed and "CarlaUE4.sh" in printed


@pytest.mark.parametrize("version", ["0.9.16-dirty", "0.9.16-12-gb67ba6c3", "294096eb1-dirty"])
def test_a_server_built_from_source_is_accepted(pair, servers, version):
    servers[2000]._version = version
    assert pair()[0].reset().is_first()


def test_two_hosts_with_one_port_get_a_traffic_manager_each(servers, closing):
    worlds = servers["one", 2000], servers["two", 2000] = World(BUSY), World(BUSY)
    for host in ("one", "two"):
        arguments = {"host": host, "number_of_vehicles": 2}
        closing([envpair.load("carla-v0", env_kwargs=arguments, seed=0)])[0].reset()
    assert [len(world._managers) for world in worlds] == [1, 1]
    assert list(worlds[0]._managers) != list(worlds[1]._managers)


def test_each_actors_box_is_asked_for_once(pair, servers):
    world = servers[2000] = World(BUSY)
    env, _ = pair(number_of_vehicles=5)
    env.reset()
    for _ in range(4):
        env.step(COAST)
    assert world._box_calls == 1 + 5


@pytest.mark.parametrize("dt", [0.1, 0.025])
def test_a_turn_of_the_lidar_has_as_many_points_at_any_time_step(pair, servers, dt):
    pair(dt=dt)[0].reset()
    (lidar,) = servers[2000]._all("sensor.lidar.*")
    assert int(lidar.attributes["points_per_second"]) * dt == pytest.approx(5600)
