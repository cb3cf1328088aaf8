"""DrQ-v2's parts, against arithmetic."""

import numpy as np
import pytest
from dm_env import specs

import envpair
from envpair.experiments.agents.replay import FrameReplay, Frames


def test_returns_stop_at_an_episodes_end_and_each_frame_is_stored_once(tmp_path):
    frames = Frames(specs.Array((4, 4, 2), np.uint8), envpair.EnvConfig("pixels-a", frame_stack=2))
    replay = FrameReplay(tmp_path, frames, specs.Array((), float), copies=1, capacity=99, rows=0)
    for start, last_discount in ((10, 1), (20, 0)):  # a truncation and a termination, of 4 steps
        for time, kind in enumerate([0, 1, 1, 1, 2]):
            stack = np.full((1, 4, 4, 2), [start + max(time - 1, 0), start + time], np.uint8)
            row = {"step_type": kind, "observation": stack, "action": time, "next_step_type": 1}
            replay.add(row | {"reward": time + 1, "discount": last_discount if time == 3 else 1})
    batch = replay.returns(300, 3, 0.5, np.random.default_rng(0))
    now, later = (batch[key][:, :, 0, 0, 0].tolist() for key in ("observation", "later"))
    seen = set(zip(map(tuple, now), map(tuple, later), batch["reward"], batch["discount"]))
    assert seen == {
        ((10, 10), (12, 13), 1 + 2 / 2 + 3 / 4, 1 / 8),
        ((10, 11), (13, 14), 2 + 3 / 2 + 4 / 4, 1 / 8),
        ((11, 12), (13, 14), 3 + 4 / 2, 1 / 4),
        ((12, 13), (13, 14), 4, 1 / 2),
        ((20, 20), (22, 23), 1 + 2 / 2 + 3 / 4, 1 / 8),
        ((20, 21), (23, 24), 2 + 3 / 2 + 4 / 4, 0),
        ((21, 22), (23, 24), 3 + 4 / 2, 0),
        ((22, 23), (23, 24), 4, 0),
    }
    assert (100, 1, 4, 4, 1) in [np.load(path).shape for path in tmp_path.iterdir()]


@pytest.mark.slow
def test_a_shift_is_a_crop_of_the_padded_stack():
    from envpair.experiments.agents.drqv2 import shifted

    random = np.random.default_rng(0)
    stack = random.integers(256, size=(2, 9, 11, 3), dtype=np.uint8)
    padded = np.pad(stack, [(0, 0), (4, 4), (4, 4), (0, 0)], "edge")
    crops = {padded[:, y : y + 9, x : x + 11].tobytes() for y in range(9) for x in range(9)}
    assert {own.tobytes() for own in shifted(np.array([stack] * 1500), random)} == crops


@pytest.mark.slow
def test_only_the_critic_trains_the_encoder(load):
    from envpair.experiments.agents.drqv2 import DrQV2
    from envpair.experiments.agents.settings import Hyperparameters

    env = load("pixels-dm-cartpole-swingup", api="dm_env", image_size=8, render_quality="fast")
    agent = DrQV2(env, Hyperparameters.fitted({"hidden_sizes": (8,)}, env))
    updated = []
    for optimizer in agent.checkpoint.optimizers:
        optimizer.apply_gradients = lambda pairs: updated.append({own.ref() for _, own in pairs})
    frames, ones = env.reset().observation[None, None], np.ones(1)
    batch = {
        "observation": frames,
        "later": frames,
        "action": ones[None],
        "reward": ones,
        "discount": ones,
    }
    agent.update(batch, 0, np.random.default_rng(0))
    encoder, critic, actor = (
        {own.ref() for own in getattr(agent.checkpoint, name).trainable_variables}
        for name in ("encoder", "critic", "actor")
    )
    assert encoder and updated == [encoder | critic, actor]


@pytest.mark.slow
def test_the_gradients_are_those_of_the_papers_losses(load):
    import tensorflow as tf

    from envpair.experiments.agents.drqv2 import DrQV2
    from envpair.experiments.agents.settings import Hyperparameters

    env = load("Pendulum-v1", api="dm_env")
    agent = DrQV2(env, Hyperparameters(agent="drqv2", hidden_sizes=(8,), target_tau=0.25))
    parts, gradients, random = agent.checkpoint, [], np.random.default_rng(0)
    for optimizer in parts.optimizers:
        optimizer.apply_gradients = lambda pairs: gradients.append([one for one, _ in pairs])
    for variable in parts.target.trainable_variables:
        variable.assign_add(random.normal(0, 0.3, variable.shape))
    now, later, action = (tf.constant(random.normal(size=(5, n)), tf.float32) for n in (3, 3, 1))
    reward, discount = tf.constant([1.0, -2, 3, 0, 5]), tf.constant([0.9, 0, 0.5, 1, 0.9])
    target = reward + discount * np.min(parts.target(later, tf.tanh(parts.actor(later))), axis=0)
    with tf.GradientTape(persistent=True) as tape:
        first, second = tf.unstack(parts.critic(now, action))
        critics = tf.reduce_mean((first - target) ** 2) + tf.reduce_mean((second - target) ** 2)
        unsquashed = parts.actor(now)
        value = tf.minimum(*tf.unstack(parts.critic(now, tf.tanh(unsquashed))))
        actors = -tf.reduce_mean(value) + 0.01 * tf.reduce_mean(unsquashed**2)
    losses = (critics, parts.critic), (actors, parts.actor)
    expected = [tape.gradient(loss, part.trainable_variables) for loss, part in losses]
    old, new = (part.trainable_variables[0].numpy() for part in (parts.target, parts.critic))
    agent._learn([now], [later], action, reward, discount, 0.0)
    for ours, theirs in zip(tf.nest.flatten(gradients), tf.nest.flatten(expected), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    np.testing.assert_allclose(
        parts.target.trainable_variables[0], 0.75 * old + 0.25 * new, 1e-5, 1e-6
    )


@pytest.mark.slow
def test_a_batch_reaches_the_losses_in_the_agents_units(load):
    from envpair.experiments.agents.drqv2 import DrQV2
    from envpair.experiments.agents.settings import Hyperparameters

    env, given = load("Pendulum-v1", api="dm_env", action_repeat=2), []
    agent = DrQV2(env, Hyperparameters(agent="drqv2", hidden_sizes=(8,), noise_steps=10))
    agent._update = lambda *arguments: given.extend(arguments[2:])
    seen, ones = np.ones((1, 1, 3)), np.ones(1)
    batch = {"observation": seen, "later": seen, "action": ones[None]}
    agent.update(batch | {"reward": 6 * ones, "discount": 0.7 * ones}, 5, np.random.default_rng(0))
    assert [one.item() for one in given] == pytest.approx([0.5, 3, 0.7, 0.55])
