"""DQN on an envpair pair, as a script to copy.

python examples/train_dqn.py --env CartPole-v1 --seed 0 --video cartpole.mp4
"""

from typing import Any

import tensorflow as tf
from absl import app, flags
from tf_agents.agents import DqnAgent
from tf_agents.drivers.dynamic_step_driver import DynamicStepDriver
from tf_agents.environments import TFPyEnvironment
from tf_agents.networks.q_network import QNetwork
from tf_agents.policies.py_tf_eager_policy import PyTFEagerPolicy
from tf_agents.replay_buffers.tf_uniform_replay_buffer import TFUniformReplayBuffer
from tf_agents.utils import common

import envpair

STEPS = flags.DEFINE_integer("steps", 5000, "Steps to train for.")
VIDEO = flags.DEFINE_string("video", None, "An .mp4 file for the last eval episode.")
envpair.define_flags()  # --env, --config, --preset, --seed, --action_repeat, ...


def episode_return(env: Any, policy: Any) -> float:
    step, total = env.reset(), 0.0
    while not step.is_last():
        step = env.step(policy.action(step).action)
        total += step.reward
    return total


def main(_: list[str]) -> None:
    train, evaluation = envpair.load_pair(envpair.config_from_flags())
    tf.keras.utils.set_random_seed(train.config.seed)
    env = TFPyEnvironment(train)
    agent = DqnAgent(
        env.time_step_spec(),
        env.action_spec(),
        QNetwork(env.observation_spec(), env.action_spec(), fc_layer_params=(128, 128)),
        tf.keras.optimizers.legacy.Adam(1e-3),
        gamma=0.99,
        target_update_tau=0.01,
        td_errors_loss_fn=tf.math.squared_difference,
    )
    agent.initialize()
    replay = TFUniformReplayBuffer(agent.collect_data_spec, env.batch_size, max_length=100_000)
    collect = common.function(DynamicStepDriver(env, agent.collect_policy, [replay.add_batch]).run)
    learn = common.function(agent.train)
    policy = PyTFEagerPolicy(agent.policy, use_tf_function=True)

    for _step in range(500):
        collect()
    batches = iter(replay.as_dataset(sample_batch_size=128, num_steps=2))
    for step in range(1, STEPS.value + 1):
        collect()
        learn(next(batches)[0])
        if step % 1000 == 0:
            print(f"step {step}: eval return {episode_return(evaluation, policy):.1f}")

    if VIDEO.value:
        evaluation.start_rendering()
    print(f"final eval return {episode_return(evaluation, policy):.1f}")
    if VIDEO.value:
        evaluation.save_video(VIDEO.value)
    train.close()
    evaluation.close()


if __name__ == "__main__":
    app.run(main)
