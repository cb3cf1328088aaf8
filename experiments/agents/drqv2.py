"""DrQ-v2 (Yarats et al., 2021), with networks sized for a CPU."""

from typing import Any

import numpy as np
import tensorflow as tf

from ...protocol import Nest, nests
from . import specs
from .replay import Frames
from .settings import Hyperparameters

layers = tf.keras.layers

SHIFT = 4  # pixels, at most, in each direction
PATCH = 4  # the first convolution's size and stride
_STRIDES = (2, 1)  # of the others
_FILTERS = 32
_FEATURES = 50
_MOTION_GAIN = 4
_NOISE_CLIP = 0.3
_SATURATION_COST = 0.01  # small batches can drive the actor so far into tanh that it never returns
_FIRST_NOISE = 1.0
_LAST_NOISE = 0.1


def shifted(stacks: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Shifts each stack of images by a few random pixels, and repeats its edges to fill in.

    The stacks are (batch, frames, height, width, channels).
    """
    result = np.empty_like(stacks)
    height, width = stacks.shape[2:4]
    most = min(SHIFT, height - 1, width - 1)
    moves = random.integers(-most, most + 1, (len(stacks), 2)).tolist()
    for old, new, (y, x) in zip(stacks, result, moves):
        top = max(y, 0)
        bottom = height + min(y, 0)
        left = max(x, 0)
        right = width + min(x, 0)
        rows = new[:, top:bottom]
        rows[:, :, left:right] = old[:, top - y : bottom - y, left - x : right - x]
        rows[:, :, :left] = rows[:, :, left, None]
        rows[:, :, right:] = rows[:, :, right - 1, None]
        new[:, :top] = rows[:, :1]
        new[:, bottom:] = rows[:, -1:]
    return result


def patches(stacks: np.ndarray) -> np.ndarray:
    """Cuts images into patches, as (batch, rows, columns, values).

    A dense layer on those is a convolution, and far faster.
    """
    if any(spare := [-side % PATCH for side in stacks.shape[2:4]]):
        stacks = np.pad(stacks, [(0, 0), (0, 0), (0, spare[0]), (0, spare[1]), (0, 0)], "edge")
    batch, frames, height, width, channels = stacks.shape
    runs = np.ascontiguousarray(stacks).reshape(batch, frames, height // PATCH, PATCH, -1)
    runs = runs.view(f"V{PATCH * channels * stacks.itemsize}")  # NumPy moves each run as one item
    moved = np.ascontiguousarray(runs.transpose(0, 2, 4, 1, 3)).view(stacks.dtype)
    return moved.reshape(batch, height // PATCH, width // PATCH, -1)


def _dense(width: int, activation: str | None = None) -> tf.keras.layers.Layer:
    return layers.Dense(width, activation, kernel_initializer="orthogonal")


def _trunk() -> tf.keras.layers.Layer:
    return tf.keras.Sequential(
        [_dense(_FEATURES), layers.LayerNormalization(), layers.Activation("tanh")]
    )


def _head(widths: tuple[int, ...], outputs: int) -> tf.keras.layers.Layer:
    return tf.keras.Sequential([*(_dense(width, "relu") for width in widths), _dense(outputs)])


class _Patches(tf.Module):
    """The first convolution, which sees the newest frame and the differences between frames.

    That is quicker to learn from than the frames. It costs nothing, as the change of basis is made
    on the small kernel.
    """

    def __init__(self, frames: int, values: int, is_bytes: bool) -> None:
        mix = _MOTION_GAIN * (np.eye(frames, k=-1) - np.eye(frames))
        mix[-1, -1] = 1
        scale = 255 if is_bytes else 1
        self._basis = tf.constant(np.kron(mix, np.eye(values // frames)) / scale, tf.float32)
        self._grey = tf.fill([1, values], scale / 2)
        self.kernel = tf.Variable(tf.keras.initializers.HeUniform()((values, _FILTERS)))
        self.bias = tf.Variable(tf.zeros(_FILTERS))

    def __call__(self, patches: tf.Tensor) -> tf.Tensor:
        kernel = self._basis @ self.kernel
        rows = tf.reshape(patches, (-1, kernel.shape[0])) @ kernel
        rows = tf.nn.relu(tf.nn.bias_add(rows, self.bias - (self._grey @ kernel)[0]))
        return tf.reshape(rows, (-1, *patches.shape[1:3], _FILTERS))


class _Encoder(tf.Module):
    """A network from an observation's arrays to one vector.

    `stacks` has each image's number of frames.
    """

    def __init__(self, examples: list[np.ndarray], stacks: list[int | None]) -> None:
        options = {"padding": "same", "activation": "relu", "kernel_initializer": "he_uniform"}
        self.networks = [
            [
                _Patches(frames, example.shape[-1], example.dtype == np.uint8),
                *(layers.Conv2D(_FILTERS, 3, stride, **options) for stride in _STRIDES),
            ]
            if frames
            else []
            for example, frames in zip(examples, stacks)
        ]

    def __call__(self, arrays: list[Any]) -> tf.Tensor:
        features = []
        for network, array in zip(self.networks, arrays):
            values = tf.cast(array, tf.float32)
            for layer in network:
                values = layer(values)
            features.append(layers.Flatten()(values))
        return tf.concat(features, axis=1)


class _Critic(tf.Module):
    def __init__(self, widths: tuple[int, ...]) -> None:
        self.trunk = _trunk()
        self.heads = [_head(widths, 1) for _ in range(2)]

    def __call__(self, features: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        """Returns both estimates of the value, as (2, batch)."""
        joined = tf.concat([self.trunk(features), action], axis=1)
        return tf.stack([head(joined)[:, 0] for head in self.heads])


class DrQV2:
    """The DrQ-v2 agent.

    Inside, actions are flat and in [-1, 1], and images have their channels last.
    """

    def __init__(self, env: specs.Interface, hyper: Hyperparameters) -> None:
        self._hyper = hyper
        self._actions = env.action_spec()
        self._config = env.config
        observed = [spec for _, spec in nests.leaves(env.observation_spec())]
        self._images = [specs.is_image(spec, env.config) for spec in observed]
        low, high = (
            np.broadcast_to(bound, self._actions.shape) for bound in specs.bounds(self._actions)
        )
        self._centre = (high + low) / 2
        self._reach = (high - low) / 2
        self._frames = Frames(env.observation_spec(), env.config)
        zeros = nests.map_values(
            lambda leaf: np.zeros((1, *leaf.shape), leaf.dtype), env.observation_spec()
        )
        example = self._arrays(zeros)
        counts = nests.leaves(self._frames.counts)
        stacks = [count if is_image else None for (_, count), is_image in zip(counts, self._images)]
        self._encoder = _Encoder(example, stacks)
        self._actor = tf.keras.Sequential([_trunk(), _head(hyper.hidden_sizes, low.size)])
        self._critic = _Critic(hyper.hidden_sizes)
        self._target = _Critic(hyper.hidden_sizes)
        features = self._encoder(example)
        for critic in (self._critic, self._target):
            critic(features, self._actor(features))
        self._follow(1.0)
        self._optimizers = [tf.keras.optimizers.legacy.Adam(hyper.learning_rate) for _ in range(2)]
        self.checkpoint = tf.train.Checkpoint(
            encoder=self._encoder,
            actor=self._actor,
            critic=self._critic,
            target=self._target,
            optimizers=self._optimizers,
        )
        self._mean = tf.function(
            lambda seen: tf.tanh(self._actor(self._encoder(seen))),
            autograph=False,
            reduce_retracing=True,
        )
        self._update = tf.function(self._learn, autograph=False)

    def noise(self, step: int) -> float:
        share = min(step / self._hyper.noise_steps, 1.0)
        return _FIRST_NOISE + share * (_LAST_NOISE - _FIRST_NOISE)

    def exploit(self, observations: Nest) -> np.ndarray:
        """Returns the actions for a batch, without exploration."""
        mean = self._mean(self._arrays(observations))
        return self._outer(mean.numpy())

    def explore(self, observations: Nest, step: int, random: np.random.Generator) -> np.ndarray:
        mean = self._mean(self._arrays(observations))
        return self._outer(random.normal(mean, self.noise(step)))

    def update(self, batch: dict[str, Any], step: int, random: np.random.Generator) -> None:
        now, later = (self._inputs(batch[key], random) for key in ("observation", "later"))
        action = (batch["action"] - self._centre) / np.where(self._reach > 0, self._reach, 1)
        numbers = (
            action.reshape(len(action), -1),
            batch["reward"] / self._config.action_repeat,  # so that values keep their scale
            batch["discount"],
            self.noise(step),
        )
        self._update(now, later, *(np.asarray(column, np.float32) for column in numbers))

    def _arrays(self, observations: Nest) -> list[np.ndarray]:
        return self._inputs(self._frames.apart(observations), None)

    def _inputs(self, frames: Nest, random: np.random.Generator | None) -> list[np.ndarray]:
        """Returns the encoder's inputs. With `random`, the images are shifted."""
        inputs = []
        for (_, array), is_image in zip(nests.leaves(frames), self._images):
            if is_image:
                array = np.moveaxis(array, 2, -1) if self._config.channels_first else array
                array = patches(array if random is None else shifted(array, random))
            inputs.append(array)
        return inputs

    def _outer(self, actions: np.ndarray) -> np.ndarray:
        scaled = self._centre + self._reach * actions.reshape(-1, *self._actions.shape)
        return scaled.astype(self._actions.dtype).clip(*specs.bounds(self._actions))

    def _noisy(self, unsquashed: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
        mean = tf.tanh(unsquashed)
        action = mean + tf.clip_by_value(
            noise * tf.random.normal(tf.shape(mean)), -_NOISE_CLIP, _NOISE_CLIP
        )
        return action + tf.stop_gradient(tf.clip_by_value(action, -1, 1) - action)

    def _learn(
        self,
        now: Nest,
        later: Nest,
        action: tf.Tensor,
        reward: tf.Tensor,
        discount: tf.Tensor,
        noise: tf.Tensor,
    ) -> None:
        ahead = self._encoder(later)
        next_actions = self._noisy(self._actor(ahead), noise)
        next_value = tf.reduce_min(self._target(ahead, next_actions), axis=0)
        target = reward + discount * next_value
        with tf.GradientTape() as tape:
            features = self._encoder(now)
            loss = 2 * tf.reduce_mean(tf.square(self._critic(features, action) - target))
        weights = [*self._encoder.trainable_variables, *self._critic.trainable_variables]
        self._optimizers[0].apply_gradients(zip(tape.gradient(loss, weights), weights))
        with tf.GradientTape() as tape:  # the features are constants: only the critic trains them
            unsquashed = self._actor(features)
            value = tf.reduce_min(self._critic(features, self._noisy(unsquashed, noise)), axis=0)
            loss = _SATURATION_COST * tf.reduce_mean(tf.square(unsquashed)) - tf.reduce_mean(value)
        weights = self._actor.trainable_variables
        self._optimizers[1].apply_gradients(zip(tape.gradient(loss, weights), weights))
        self._follow(self._hyper.target_tau)

    def _follow(self, share: float) -> None:
        for target, weight in zip(
            self._target.trainable_variables, self._critic.trainable_variables
        ):
            target.assign_add(share * (weight - target))
