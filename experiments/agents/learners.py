"""TF-Agents' agents, with networks that fit any observation of arrays."""

from typing import Any

import numpy as np
import tensorflow as tf
from dm_env import specs as dm_specs
from tf_agents.agents import PPOClipAgent, SacAgent, TFAgent
from tf_agents.agents.dqn.dqn_agent import DdqnAgent
from tf_agents.agents.sac.tanh_normal_projection_network import TanhNormalProjectionNetwork
from tf_agents.networks import Network
from tf_agents.networks.actor_distribution_network import ActorDistributionNetwork
from tf_agents.networks.q_network import QNetwork
from tf_agents.networks.value_network import ValueNetwork
from tf_agents.policies.greedy_policy import GreedyPolicy
from tf_agents.specs import tensor_spec
from tf_agents.trajectories import StepType, TimeStep
from tf_agents.trajectories.time_step import time_step_spec
from tf_agents.utils import common

from ...configs.config import EnvConfig
from ...protocol import Nest, Spec, nests
from . import specs
from .settings import Hyperparameters

layers = tf.keras.layers

_CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (64, 3, 2))  # filters, kernel size, stride
_IMAGE_FEATURES = 64


def _tensor_spec(spec: Spec) -> tf.TensorSpec:
    if not isinstance(spec, dm_specs.BoundedArray):
        return tf.TensorSpec(spec.shape, spec.dtype, spec.name)
    low, high = np.broadcast_arrays(spec.minimum, spec.maximum)  # TF-Agents needs one shape
    return tensor_spec.BoundedTensorSpec(spec.shape, spec.dtype, low, high, spec.name)


def _encoder(spec: Spec, config: EnvConfig) -> tf.keras.layers.Layer:
    """Returns a network from one array of an observation to a float vector."""
    if isinstance(spec, dm_specs.DiscreteArray):
        # Without the reshape, Keras takes a batch of one for a single value, and drops its axis.
        one_hot = layers.CategoryEncoding(spec.num_values, "one_hot")
        return tf.keras.Sequential([layers.Reshape((1,)), one_hot])
    if not specs.is_image(spec, config):
        return tf.keras.Sequential([layers.Rescaling(1.0), layers.Flatten()])
    return tf.keras.Sequential(
        [
            layers.Rescaling(1 / 255, -0.5),
            *([layers.Permute((2, 3, 1))] if config.channels_first else []),
            *(layers.Conv2D(*shape, padding="same", activation="relu") for shape in _CONVOLUTIONS),
            layers.Flatten(),
            layers.Dense(_IMAGE_FEATURES),
            layers.LayerNormalization(),
            layers.Activation("tanh"),
        ]
    )


class Learner:
    """An agent, and its calls compiled into graphs."""

    def __init__(self, env: specs.Interface, hyper: Hyperparameters) -> None:
        self._hyper = hyper
        self._config = env.config
        self._observed = env.observation_spec()
        self._actions = env.action_spec()
        self._observation_spec = nests.map_values(_tensor_spec, self._observed)
        self._action_spec = _tensor_spec(self._actions)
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

    def exploit(self, observations: Nest) -> np.ndarray:
        """Returns the actions for a batch, without exploration."""
        _, first_array = next(nests.leaves(observations))
        zeros = np.zeros(len(first_array), np.float32)
        step = TimeStep(np.full(len(zeros), StepType.MID), zeros, zeros + 1, observations)
        return self.within_bounds(self._exploit(step).numpy())

    def within_bounds(self, actions: np.ndarray) -> np.ndarray:
        """Clips actions to their bounds, as PPO samples from a Gaussian, which has none."""
        return actions.clip(*specs.bounds(self._actions))

    def values(self, step: TimeStep) -> np.ndarray:
        """Returns PPO's estimate of the return from each observation."""
        return self._value_network(step.observation, step.step_type)[0].numpy()

    def _network(
        self, kind: Any, *more: object, with_action: bool = False, **options: object
    ) -> Network:
        inputs = (self._observed, self._actions) if with_action else self._observed
        encoders = nests.map_values(lambda spec: _encoder(spec, self._config), inputs)
        return kind(
            (self._observation_spec, self._action_spec) if with_action else self._observation_spec,
            *more,
            preprocessing_layers=encoders,
            preprocessing_combiner=None if isinstance(inputs, dm_specs.Array) else _Join(),
            fc_layer_params=self._hyper.hidden_sizes,
            **options,
        )

    def _adam(self) -> tf.keras.optimizers.Optimizer:
        return tf.keras.optimizers.legacy.Adam(self._hyper.learning_rate)

    def _dqn(self) -> TFAgent:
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

    def _sac(self) -> TFAgent:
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

    def _ppo(self) -> TFAgent:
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

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.concat(tf.nest.flatten(inputs), axis=-1)
