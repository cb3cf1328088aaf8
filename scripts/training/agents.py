"""TF-Agents' agents, with networks that fit any observation of arrays."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces
from tf_agents.agents import PPOClipAgent, SacAgent
from tf_agents.agents.dqn.dqn_agent import DdqnAgent
from tf_agents.agents.sac.tanh_normal_projection_network import TanhNormalProjectionNetwork
from tf_agents.networks.actor_distribution_network import ActorDistributionNetwork
from tf_agents.networks.q_network import QNetwork
from tf_agents.networks.value_network import ValueNetwork
from tf_agents.policies.greedy_policy import GreedyPolicy
from tf_agents.specs import tensor_spec
from tf_agents.utils import common

from ...envs.apis import core_of
from ...wrappers import nests
from ...wrappers.protocol import MID
from ...wrappers.tf_agents import TimeStep, time_step_spec, to_spec
from .settings import Hyperparameters

layers = tf.keras.layers

_CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (64, 3, 2))  # filters, kernel size, stride
_IMAGE_FEATURES = 64


def _encoder(space: Any, channels_first: bool) -> Any:
    """From one array of an observation to a float vector."""
    if isinstance(space, spaces.Discrete) and space.start == 0:
        # Without the reshape, Keras takes a batch of one for a single value, and drops its axis.
        one_hot = layers.CategoryEncoding(space.n.item(), "one_hot")
        return tf.keras.Sequential([layers.Reshape((1,)), one_hot])
    if not nests.is_image(space):
        return tf.keras.Sequential([layers.Rescaling(1.0), layers.Flatten()])
    return tf.keras.Sequential(
        [
            layers.Rescaling(1 / 255, -0.5),
            *([layers.Permute((2, 3, 1))] if channels_first else []),
            *(layers.Conv2D(*shape, padding="same", activation="relu") for shape in _CONVOLUTIONS),
            layers.Flatten(),
            layers.Dense(_IMAGE_FEATURES),
            layers.LayerNormalization(),
            layers.Activation("tanh"),
        ]
    )


class Learner:
    """An agent, and its calls compiled into graphs."""

    def __init__(self, env: Any, hyper: Hyperparameters) -> None:
        core = core_of(env)
        self._hyper, self._channels_first = hyper, env.config.channels_first
        self._space, self._action_space = core.observation_space, core.action_space
        self._observation_spec = tensor_spec.from_spec(to_spec(self._space, "observation"))
        self._action_spec = tensor_spec.from_spec(to_spec(self._action_space, "action"))
        self._specs = time_step_spec(self._observation_spec), self._action_spec
        self.epsilon = tf.Variable(1.0, trainable=False)
        self.agent = {"dqn": self._dqn, "sac": self._sac, "ppo": self._ppo}[hyper.agent]()
        self.agent.initialize()
        self.checkpoint = tf.train.Checkpoint(agent=self.agent)
        # Unlike tf.function, this leaves out AutoGraph, which would double the time to start.
        self.explore = common.function(self.agent.collect_policy.action)
        self.update = common.function(lambda batch: self.agent.train(batch).loss)
        greedy = GreedyPolicy(self.agent.policy)  # SAC's own policy samples
        self._exploit = common.function(lambda step: greedy.action(step).action)

    def greedy(self, env: Any) -> Callable[[Any], Any]:
        """The policy without exploration, for an environment with the Gymnasium face."""
        batched, copies = env.config.num_envs is not None, len(env.seeds)
        rest = (
            np.full(copies, MID, np.int32),
            np.zeros(copies, np.float32),
            np.ones(copies, np.float32),
        )

        def policy(observation: Any) -> Any:
            rows = nests.map_values(
                lambda _, value: value if batched else np.asarray(value)[None],
                self._space,
                observation,
                mapping=OrderedDict,
            )
            actions = self.within_bounds(self._exploit(TimeStep(*rest, rows)).numpy())
            return actions if batched else actions[0]

        return policy

    def within_bounds(self, actions: np.ndarray) -> np.ndarray:
        """PPO samples from a Gaussian, which has none."""
        return actions.clip(*nests.bounds(self._action_space))

    def values(self, step: TimeStep) -> np.ndarray:
        """PPO's estimate of the return from each observation."""
        return self._value_network(step.observation, step.step_type)[0].numpy()

    def _network(self, kind: Any, *specs: Any, with_action: bool = False, **options: Any) -> Any:
        inputs = spaces.Tuple([self._space, self._action_space]) if with_action else self._space
        encoders = nests.map_values(lambda leaf: _encoder(leaf, self._channels_first), inputs)
        return kind(
            (self._observation_spec, self._action_spec) if with_action else self._observation_spec,
            *specs,
            preprocessing_layers=encoders,
            preprocessing_combiner=None if nests.is_array(inputs) else _Join(),
            fc_layer_params=self._hyper.hidden_sizes,
            **options,
        )

    def _adam(self) -> Any:
        return tf.keras.optimizers.legacy.Adam(self._hyper.learning_rate)

    def _dqn(self) -> Any:
        return DdqnAgent(
            *self._specs,
            q_network=self._network(QNetwork, self._action_spec),
            optimizer=self._adam(),
            epsilon_greedy=self.epsilon.read_value,
            target_update_tau=self._hyper.target_tau,
            gamma=self._hyper.gamma,
            td_errors_loss_fn=tf.math.squared_difference,
            gradient_clipping=10.0,
        )

    def _sac(self) -> Any:
        squashed = {"continuous_projection_net": TanhNormalProjectionNetwork}
        return SacAgent(
            *self._specs,
            actor_network=self._network(ActorDistributionNetwork, self._action_spec, **squashed),
            critic_network=self._network(ValueNetwork, with_action=True),
            actor_optimizer=self._adam(),
            critic_optimizer=self._adam(),
            alpha_optimizer=self._adam(),
            target_update_tau=self._hyper.target_tau,
            gamma=self._hyper.gamma,
        )

    def _ppo(self) -> Any:
        tanh = {"activation_fn": tf.nn.tanh}
        self._value_network = self._network(ValueNetwork, **tanh)
        return PPOClipAgent(
            *self._specs,
            optimizer=self._adam(),
            actor_net=self._network(ActorDistributionNetwork, self._action_spec, **tanh),
            value_net=self._value_network,
            importance_ratio_clipping=self._hyper.clip_ratio,
            discount_factor=self._hyper.gamma,
            entropy_regularization=self._hyper.entropy,
            num_epochs=self._hyper.epochs,
            use_gae=True,
            use_td_lambda_return=True,
            normalize_observations=False,  # the config's normalize_observations does that
            normalize_rewards=False,
        )


class _Join(tf.keras.layers.Layer):
    """Concatenates a nest of vectors, even a nest of one."""

    def call(self, inputs: Any) -> Any:
        return tf.concat(tf.nest.flatten(inputs), axis=-1)
