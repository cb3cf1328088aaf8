import csv
import pickle

import ale_py
import gymnasium
import numpy as np
import pytest
from checks import TESTS, assert_same, run_script
from gymnasium.wrappers import AtariPreprocessing

import envpair
from envpair.configs.presets import ATARI_PROTOCOLS
from envpair.envs import universes

USUAL = {"api": "gymnasium", "action_repeat": 4, "grayscale": True}


def random_game(env, seed=0):
    """The steps up to the end of an episode."""
    env.action_space.seed(seed)
    steps = [env.step(env.action_space.sample())]
    while not any(steps[-1][2:4]):
        steps.append(env.step(env.action_space.sample()))
    return steps


@pytest.mark.parametrize(
    ("game", "sticky", "noops", "grayscale", "size"),
    [
        ("Breakout", 0.25, 30, True, 84),
        ("Pong", 0.0, 0, True, 84),
        ("SpaceInvaders", 0.25, 0, True, 64),
        ("MsPacman", 0.0, 30, False, 84),
    ],
)
def test_frames_and_rewards_are_those_of_gymnasiums_preprocessing(
    load, game, sticky, noops, grayscale, size
):
    fields = USUAL | {"grayscale": grayscale, "image_size": size}
    env = load(f"atari-{game}", seed=3, env_kwargs={"sticky": sticky, "noop_max": noops}, **fields)
    stock = gymnasium.make(f"ALE/{game}-v5", frameskip=1, repeat_action_probability=sticky)
    stock = AtariPreprocessing(
        stock, noops, 4, size, grayscale_obs=grayscale, grayscale_newaxis=True
    )
    assert_same(env.reset()[0], stock.reset(seed=3)[0])
    for action in np.random.default_rng(0).integers(env.action_space.n, size=450):
        ours, theirs = env.step(action), stock.step(action)
        assert ours[1:4] == theirs[1:4]
        if any(theirs[2:4]):
            ours, theirs = env.reset(), stock.reset()
        assert_same(ours[0], theirs[0])


def test_the_state_is_the_ram_and_the_last_frame_is_the_true_one(load):
    env = load(
        "atari-Breakout",
        api="gymnasium",
        observations=["state", "pixels"],
        image_size=(210, 160),
        seed=0,
    )
    env.reset()
    last = random_game(env)[-1][0]
    assert_same(last, {"state": env.ale.getRAM(), "pixels": env.ale.getScreenRGB()})
    assert env.ale.game_over()


def test_a_lost_life_ends_trains_episode_and_the_game_goes_on(load_pair):
    config = envpair.preset(
        "atari100k", "SpaceInvaders", episode_statistics=True, seed=0, eval={"seed": 0}
    )
    train, evaluation = load_pair(config, api="gymnasium")
    lives, steps = [], []
    for life in range(3):
        lives.append(train.reset()[1]["lives"])
        steps += random_game(train, life)
    assert lives == [3, 2, 1] and train.reset()[1]["lives"] == 3
    assert {step[1] for step in steps} == {0, 1}
    assert ["episode" in step[4] for step in steps if step[2]] == [False, False, True]
    whole = steps[-1][4]["episode"]
    assert whole["l"] == len(steps) and whole["r"] >= 5 * sum(step[1] for step in steps)
    evaluation.reset()
    game = random_game(evaluation)
    assert evaluation.ale.game_over() and max(step[1] for step in game) >= 5
    assert game[-1][4]["episode"]["r"] == sum(step[1] for step in game)


@pytest.mark.parametrize("protocol", ATARI_PROTOCOLS)
def test_every_presets_eval_plays_whole_games_for_raw_scores(load_pair, protocol):
    train, evaluation = load_pair(envpair.preset(protocol, "Pong"), api="gymnasium")
    frames = 1 if protocol == "tf_agents" else 4
    assert train.observation_space.shape == evaluation.observation_space.shape == (84, 84, frames)
    assert evaluation.config.clip_rewards is None and not evaluation.config.env_kwargs.get(
        "life_loss"
    )


def test_fire_on_reset_serves_the_ball(load):
    def loses_a_life(fire):
        env = load("atari-Breakout", env_kwargs={"fire_on_reset": fire}, **USUAL)
        env.reset()
        return [env.step(0)[4]["lives"] for _ in range(60)][-1] < 5

    assert (loses_a_life(False), loses_a_life(True)) == (False, True)


@pytest.mark.parametrize(("game", "before"), [("Breakout", 50), ("Qbert", 0), ("Qbert", 60)])
def test_a_snapshot_goes_on_exactly_with_sticky_actions(load, game, before):
    env, other = (load(envpair.preset("dopamine", game, seed=s), api="gymnasium") for s in range(2))
    actions = np.random.default_rng(0).integers(4, size=300)
    env.reset(), other.reset()
    for action in actions[:before]:
        env.step(action)
    for action in actions[: 60 - before]:
        other.step(action)
    other.set_state(pickle.loads(pickle.dumps(env.get_state())))
    for action in actions:
        assert_same(other.step(action), env.step(action))


@pytest.mark.slow
def test_a_process_pool_equals_single_games_and_is_filmed_and_recorded(load, load_pair, tmp_path):
    config = envpair.preset("dopamine", "Pong", seed=0, max_episode_steps=40)
    train, evaluation = load_pair(
        config, api="gymnasium", num_envs=2, backend="process", eval={"num_envs": None}
    )
    envpair.record(train, "pong-v0", root=tmp_path)
    for _ in range(11):
        train.step([2, 3])
    episode = envpair.load_dataset("pong-v0", tmp_path)[1]
    single = load(config, api="gymnasium")
    frames = [single.reset(seed=episode.seed)[0], *(single.step(a)[0] for a in episode.actions)]
    assert_same(np.array(frames), episode.observations)
    evaluation.start_rendering()
    evaluation.reset(), evaluation.step(0)
    assert np.shape(evaluation.frames) == (5, 256, 256, 3)


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("atari-Brekout", {}, "atari-Breakout"),
        ("atari-Combat", {}, "Unknown name"),
        ("atari-Breakout", {"mode": 5}, "Did you mean 4"),
        ("atari-Breakout", {"difficulty": 2}, "Did you mean 1"),
        ("atari-Pong", {"stickyy": 0.1}, "'sticky'"),
    ],
)
def test_a_mistake_gets_the_nearest_choice(load, name, keywords, message):
    with pytest.raises(envpair.ConfigError, match=message):
        load(name, api="gymnasium", env_kwargs=keywords)


def test_modes_and_the_full_action_space_reach_the_emulator(load):
    keywords = {"mode": 8, "difficulty": 1, "full_action_space": True}
    env = load(
        "atari-Breakout", api="gymnasium", observations=["state"], env_kwargs=keywords, seed=0
    )
    stock = gymnasium.make(
        "ALE/Breakout-v5", obs_type="ram", frameskip=1, repeat_action_probability=0, **keywords
    )
    assert_same(env.reset()[0], stock.reset(seed=0)[0])
    assert env.action_space.n == len(ale_py.Action.__members__)


@pytest.mark.slow
def test_gymnasiums_own_id_loads_with_no_import_and_a_second_skip_warns():
    run_script(
        """
        import envpair, pytest
        assert envpair.load("ALE/Pong-v5", api="gymnasium").reset()[0].shape == (210, 160, 3)
        with pytest.warns(UserWarning, match="action_repeat"):
            envpair.load("ALE/Pong-v5", api="gymnasium", action_repeat=4)
        """
    )


@pytest.mark.slow
def test_every_game_loads_and_steps():
    names = universes.named("atari").names()
    assert {name[4:-3] for name in gymnasium.registry if name.startswith("ALE/")} == {
        n[6:] for n in names
    }
    for name in names:
        with envpair.load(name, **USUAL) as env:
            env.reset()
            assert env.observation_space.contains(env.step(0)[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "games"), [("Pong", 6), ("Assault", 8), ("Asterix", 20), ("Alien", 10), ("Krull", 3)]
)
def test_random_play_scores_near_the_published_random_score(load, game, games):
    """Within three standard errors. The published agent chose an action every six frames."""
    with (TESTS.parent / "experiments/atari_scores.csv").open() as file:
        published = {row["game"]: float(row["random"]) for row in csv.DictReader(file)}
    fields = {"observations": ["state"], "env_kwargs": {"noop_max": 30}, "action_repeat": 6}
    env = load(f"atari-{game}", api="gymnasium", seed=0, **fields)
    scores = [env.reset() and sum(step[1] for step in random_game(env, n)) for n in range(games)]
    error = np.std(scores, ddof=1) / np.sqrt(games)
    assert np.mean(scores) == pytest.approx(published[game.lower()], abs=3 * error)
    assert error < 0.2 * abs(np.mean(scores))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocol", "game", "fields"),
    [
        ("dopamine", "Breakout", {"observations": ["pixels", "state"]}),
        ("sb3", "SpaceInvaders", {"max_episode_steps": 301, "env_kwargs": {"sticky": 0.6}}),
        ("atari100k", "Qbert", {"action_repeat": 9, "grayscale": False, "image_size": 30}),
        ("tf_agents", "Pong", {"action_repeat": 1, "max_episode_steps": 70}),
    ],
)
def test_a_native_pool_equals_the_general_path(load, protocol, game, fields):
    config = envpair.preset(protocol, game, num_envs=2, seed=0, **fields)
    ours, general = (load(config, api="gymnasium", backend=b) for b in ("native", "serial"))
    ours.action_space.seed(0)
    ends = 0
    for step in range(250):
        actions = ours.action_space.sample()
        result = general.step(actions)
        assert_same(ours.step(actions), result)
        ends += (result[2] | result[3]).sum()
        if step == 100:
            ours.set_state(general.get_state())
            assert_same(ours.reset_envs([1]), general.reset_envs([1]))
    assert ends


def test_a_native_pool_films_every_frame(load_pair):
    fields = {"num_envs": 2, "seed": 0, "render_size": 40} | USUAL
    pools = [load_pair("atari-Pong", backend=b, **fields)[1] for b in ("native", "serial")]
    for pool in pools:
        pool.start_rendering(env_ids=[1])
        for _ in range(20):
            pool.step([2, 3])
    assert_same(pools[0].frames, pools[1].frames)
    assert list(map(len, pools[0].frames)) == [0, 1 + 19 * 4]


def test_with_another_build_of_the_emulator_a_pool_takes_the_public_calls(load, monkeypatch):
    monkeypatch.setattr("envpair.foreign.ale.methods", lambda: None)
    assert load("atari-Pong", num_envs=2, num_workers=1, **USUAL).reset()[0].any()
    with pytest.raises(envpair.ConfigError, match="this build of ale-py"):
        load("atari-Pong", num_envs=2, backend="native", **USUAL)


@pytest.mark.slow
@pytest.mark.parametrize("game", ["Berzerk", "DoubleDunk"])
@pytest.mark.parametrize("backend", ["native", "serial"])
def test_games_that_act_while_they_start_stick_as_in_gymnasium(load, game, backend):
    fields = {"observations": ["state"], "env_kwargs": {"sticky": True}, "max_episode_steps": 90}
    env, other = (
        load(f"atari-{game}", api="gymnasium", seed=s, backend=backend, **fields) for s in (1, 2)
    )
    stock = gymnasium.make(f"ALE/{game}-v5", obs_type="ram", frameskip=1, max_episode_steps=90)
    for seed in (1, None):
        assert_same(env.step(0)[0], stock.reset(seed=seed)[0])
        for step, action in enumerate(np.random.default_rng(0).integers(18, size=90)):
            if step % 9 == 0:
                other.set_state(env.get_state())
            assert_same(
                [side.step(action)[0] for side in (env, other)], [stock.step(action)[0]] * 2
            )


def test_sb3s_eval_is_served_at_each_life(load_pair):
    _, evaluation = load_pair(
        envpair.preset("sb3", "Breakout", seed=0), api="gymnasium", max_episode_steps=4000
    )
    assert (
        envpair.evaluate(lambda _: 0, evaluation, 1).lengths[0] < 500 and evaluation.ale.game_over()
    )
