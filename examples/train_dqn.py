"""DQN on TF-Agents, as a script to copy. envpair evaluates, logs and resumes.

python examples/train_dqn.py --env CartPole-v1 --seed 0 --root_dir runs/dqn --video cartpole.mp4
"""

import tensorflow as tf
from absl import app, flags
from tf_agents.agents import DqnAgent
from tf_agents.drivers.dynamic_step_driver import DynamicStepDriver
from tf_agents.environments import TFPyEnvironment
from tf_agents.networks.q_network import QNetwork
from tf_agents.replay_buffers.tf_uniform_replay_buffer import TFUniformReplayBuffer
from tf_agents.utils import common

import envpair

ROOT_DIR = flags.DEFINE_string("root_dir", "runs/dqn", "The run's folder. A run there resumes.")
STEPS = flags.DEFINE_integer("steps", 5000, "Steps to train for.")
VIDEO = flags.DEFINE_string("video", None, "An .mp4 file for one eval episode at the end.")
envpair.define_flags()  # --env, --config, --preset, --seed, --action_repeat, ...

LEARNING_RATE = 1e-3


def main(_: list[str]) -> None:
    hyperparameters = {"learning_rate": LEARNING_RATE}
    config = envpair.config_from_flags()
    with envpair.Run(ROOT_DIR.value, config, hyperparameters, method="dqn") as run:
        env = TFPyEnvironment(run.load(api="tf_agents"))
        tf.keras.utils.set_random_seed(run.config.seed)
        agent = DqnAgent(
            env.time_step_spec(),
            env.action_spec(),
            QNetwork(env.observation_spec(), env.action_spec(), fc_layer_params=(128, 128)),
            tf.keras.optimizers.legacy.Adam(LEARNING_RATE),
            gamma=0.99,
            target_update_tau=0.01,
            td_errors_loss_fn=tf.math.squared_difference,
        )
        agent.initialize()
        replay = TFUniformReplayBuffer(agent.collect_data_spec, env.batch_size, max_length=100_000)
        run.keep(agent=agent, replay=replay)
        driver = DynamicStepDriver(env, agent.collect_policy, [replay.add_batch])
        collect = common.function(driver.run)
        learn = common.function(agent.train)

        while replay.num_frames() < 500:
            collect()
        batches = iter(replay.as_dataset(sample_batch_size=128, num_steps=2))
        for step in range(run.step + 1, STEPS.value + 1):
            collect()
            loss = learn(next(batches)[0]).loss
            if step % 1000 == 0:
                run.log(step, loss=loss)
                print(f"step {step}: {run.evaluate(step, agent.policy)}")
        last = run.evaluate(max(run.step, STEPS.value), agent.policy, video=VIDEO.value)
        print(f"in the end: {last}; in the first episode {last.returns[0]}")


if __name__ == "__main__":
    app.run(main)
