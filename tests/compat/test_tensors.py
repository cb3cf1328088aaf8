"""PyTorch's and JAX's arrays, TorchRL, OmegaConf and rliable. With a GPU, they run on it too."""

import shutil

import jax
import numpy as np
import pytest
import torch
from checks import TESTS, assert_same

import envpair
from envpair.envs.core import arrays
from envpair.experiments import statistics

KINDS = {"torch": torch.Tensor, "jax": jax.Array}
DEVICES = ["cpu", "stand-in", *["cuda"] * torch.cuda.is_available()]
PIXELS = {
    "render_quality": "fast",
    "image_size": 8,
    "frame_stack": 3,
    "observations": ["state", "pixels"],
}


def plain(value, kind):
    if isinstance(value, dict):
        return {key: plain(part, kind) for key, part in value.items()}
    assert isinstance(value, kind)
    return np.array(value.cpu() if kind is torch.Tensor else value)


@pytest.fixture(params=DEVICES)
def device(request, monkeypatch):
    """The stand-in runs a card's code path on the CPU."""
    if request.param != "stand-in":
        return request.param

    def on_the_cpu(name, _, real=arrays.library):
        monkeypatch.setattr(real(name, "cpu"), "free_bytes", lambda: 2**24)
        return real(name, "cpu")

    monkeypatch.setattr(arrays, "library", on_the_cpu)
    return "cuda"


@pytest.mark.parametrize("library", KINDS)
@pytest.mark.parametrize(
    "fields",
    [
        {"num_envs": 3, "autoreset_mode": "same_step", "channels_first": True},
        {"num_envs": 3, "backend": "serial", "normalize_observations": True},
        {},
    ],
)
def test_tensors_hold_numpys_numbers_and_never_change(load, library, device, fields):
    fields = PIXELS | fields | {"api": "gymnasium", "seed": 0, "max_episode_steps": 4}
    ours, usual = (
        load("dm-cartpole-swingup", **fields, **more)
        for more in ({"arrays": library, "device": device}, {})
    )
    kind, convert = KINDS[library], torch.tensor if library == "torch" else jax.numpy.array
    pairs = [(ours.reset()[0], usual.reset()[0])]
    for count in range(11):
        action = usual.action_space.sample()
        (seen, *numbers, info), (expected, *theirs, their_info) = (
            ours.step(convert(action)),
            usual.step(action),
        )
        np.testing.assert_allclose([plain(one, kind) for one in numbers], theirs, 1e-6)
        pairs.append((seen, expected))
        for i in np.flatnonzero(info.get("_final_obs", ())):
            pairs.append((info["final_obs"][i], their_info["final_obs"][i]))
        if count == 1 and "num_envs" in fields:
            pairs.append((ours.reset_envs([2, 0])[0], usual.reset_envs([2, 0])[0]))
        if count == 6:
            usual.step(action)
            ours.set_state(usual.get_state())
    for seen, expected in pairs:
        assert_same(plain(seen, kind), expected)


def test_a_card_gets_each_frame_once_and_a_pool_that_would_not_fit_is_refused(load, monkeypatch):
    library, sent = arrays.library("torch", "cpu"), []
    monkeypatch.setattr(arrays, "library", lambda *_: library)
    monkeypatch.setattr(library, "free_bytes", lambda: 2**20)
    fields = {
        "api": "gymnasium",
        "arrays": "torch",
        "device": "cuda",
        "render_quality": "fast",
        "frame_stack": 4,
    }
    pool = load("pixels-dm-cartpole-swingup", num_envs=2, **fields)
    pool.reset()
    monkeypatch.setattr(
        library, "tensor", lambda array: sent.append(array.nbytes) or torch.from_numpy(array)
    )
    pool.step(np.zeros((2, 1)))
    assert 0 <= sum(sent) - 2 * 84 * 84 * 3 < 100
    with pytest.raises(envpair.ConfigError, match="the card has"):
        load("pixels-dm-cartpole-swingup", num_envs=4, **fields)


@pytest.mark.parametrize("library", KINDS)
def test_a_card_that_is_not_there_is_refused_with_the_cure(load, library):
    with pytest.raises(envpair.ConfigError, match=r"NVIDIA's driver|the cards here"):
        load("CartPole-v1", api="gymnasium", arrays=library, device="cuda:99")


@pytest.mark.parametrize("mode", ["disabled", "same_step"])
@pytest.mark.filterwarnings("ignore")
def test_torchrl_rolls_out_a_pool_as_it_does_gymnasiums(load, mode):
    import gymnasium
    from torchrl.envs import GymWrapper

    pool = load("CartPole-v1", api="gymnasium", num_envs=2, autoreset_mode=mode)
    stock = gymnasium.vector.SyncVectorEnv(
        [lambda: gymnasium.make("CartPole-v1")] * 2, autoreset_mode=pool.autoreset_mode
    )
    rollouts = []

    def push_left(tensordict):
        return tensordict.set("action", torch.zeros(2, dtype=int))

    for side in (pool, stock):
        env = GymWrapper(side, categorical_action_encoding=True)
        side.reset(seed=[1, 2])
        rollouts.append(
            env.rollout(
                30,
                push_left,
                break_when_any_done=False,
            )
        )
    for key in ("observation", "reward", "terminated", "truncated"):
        torch.testing.assert_close(
            rollouts[0]["next", key], rollouts[1]["next", key], equal_nan=True
        )
    assert rollouts[0]["next", "terminated"].sum() >= 4


def test_omegaconfs_config_loads_and_is_stored(load):
    from omegaconf import OmegaConf

    fields = {
        "name": "Hopper-v5",
        "image_size": [8, 9],
        "observations": ["pixels"],
        "render_quality": "fast",
    }
    fields |= {
        "randomize": {"body_mass": [1, 2]},
        "env_kwargs": {"healthy_z_range": [0, 2]},
        "evals": {"a": {"action_delay": [0, 1]}},
    }
    env = load(OmegaConf.create(fields), api="gymnasium")
    assert envpair.EnvConfig.from_json(env.config.to_json()) == envpair.EnvConfig(
        seed=env.config.seed, **fields
    )


def test_the_statistics_are_rliables():
    from rliable import library, metrics

    random = np.random.default_rng(0)
    one, other = (
        random.uniform(size=(2, 8, 6)).round(1) + np.arange(6) / 5
    )  # runs by tasks, with ties
    assert statistics.interquartile_mean(*one.T) == pytest.approx(metrics.aggregate_iqm(one))
    assert statistics.improvement(*one.T, *other.T) == pytest.approx(
        metrics.probability_of_improvement(one, other)
    )
    thresholds = np.linspace(0, 2, 9)
    np.testing.assert_allclose(
        statistics.profile(one.T, thresholds), library.score_distributions(one, thresholds)
    )
    _, intervals = library.get_interval_estimates(
        {"a": one}, lambda x: np.array([metrics.aggregate_iqm(x)]), reps=4000
    )
    ours = statistics.stratified_interval(statistics.interquartile_mean, list(one.T))
    assert ours == pytest.approx(intervals["a"].ravel(), abs=0.015)


def test_torchrl_takes_our_ids_and_our_tensors(closing, load):
    from torchrl.envs import GymEnv, GymWrapper, check_env_specs

    check_env_specs(closing(GymEnv("envpair:envpair/Pendulum-v1")))
    fields = {"api": "gymnasium", "arrays": "torch", "num_envs": 2, "autoreset_mode": "same_step"}
    check_env_specs(GymWrapper(load("Pendulum-v1", **fields)))
    pool = load("Pendulum-v1", **fields)
    pool.reset()
    assert pool.step(torch.zeros((2, 1), dtype=torch.bfloat16))[1].dtype == torch.float32


def test_a_run_keeps_pytorchs_and_jaxs_parts_and_pytorchs_stream(tmp_path):
    def build(value):
        network = torch.nn.Linear(2, 1)
        return {
            "network": network,
            "adam": torch.optim.Adam(network.parameters(), np.logspace(-2, -1, 2)[0]),
            "alpha": torch.full((1,), value, dtype=torch.bfloat16, requires_grad=True),
            "tree": {"key": jax.random.key(value), "weights": jax.numpy.full(2, value)},
        }

    def learn(network, adam, alpha, tree):
        adam.zero_grad(), network(torch.rand(2)).backward(), adam.step()
        drawn = jax.random.normal(tree["key"]) + tree["weights"]
        return network.weight.tolist(), alpha.item(), drawn.tolist()

    with envpair.Run(tmp_path, "CartPole-v1") as run:
        parts = run.keep(**build(1))
        learn(**parts)
        run.checkpoint(torch.tensor(1), loss=jax.numpy.ones(()))
    expected = learn(**parts)
    with envpair.Run(tmp_path, "CartPole-v1") as run:
        assert learn(**run.keep(**build(2))) == expected


def test_a_run_of_format_2_resumes_from_its_checkpoint_pt(tmp_path):
    folder = shutil.copytree(TESTS / "samples/run-2-torch", tmp_path / "run")
    network = torch.nn.Linear(2, 1)
    with envpair.Run(folder, "Pendulum-v1", {"rate": 0.1}, normalize_observations=True) as run:
        env = run.load()
        run.keep(network=network)
        assert (run.step, network.weight.tolist(), env.normalizer.count) == (10, [[1, 2]], 1)
