"""DrQ-v2 (Yarats et al., 2021), with networks sized for a CPU."""

from typing import Any

import numpy as np
import tensorflow as tf

from . import specs
from .replay import Frames
from .settings import Hyperparameters

layers = tf.keras.layers

SHIFT = 4  # pixels, at most, in each direction
PATCH = 4  # the first convolution's size and stride
_CONVOLUTIONS = ((32, 3, 2), (32, 3, 1))  # the others' filters, size and stride
_FEATURES = 50
_MOTION_GAIN = 4
_NOISE_CLIP = 0.3
_SATURATION_COST = 0.01  # small batches can drive the actor so far into tanh that it never returns
_FIRST_NOISE, _LAST_NOISE = 1.0, 0.1


def shifted(stacks: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each of (batch, frames, height, width, channels) moved at random, its edges drawn out."""
    result, (height, width) = np.empty_like(stacks), stacks.shape[2:4]
    most = min(SHIFT, height - 1, width - 1)
    moves = random.integers(-most, most + 1, (len(stacks), 2)).tolist()
    for old, new, (y, x) in zip(stacks, result, moves):
        top, bottom, left, right = max(y, 0), height + min(y, 0), max(x, 0), width + min(x, 0)
        rows = new[:, top:bottom]
        rows[:, :, left:right] = old[:, top - y : bottom - y, left - x : right - x]
        rows[:, :, :left], rows[:, :, right:] = rows[:, :, left, None], rows[:, :, right - 1, None]
        new[:, :top], new[:, bottom:] = rows[:, :1], rows[:, -1:]
    return result


def patches(stacks: np.ndarray) -> np.ndarray:
    """(batch, rows, columns, values). A dense layer on these is a convolution, and far faster."""
    if any(spare := [-side % PATCH for side in stacks.shape[2:4]]):
        stacks = np.pad(stacks, [(0, 0), (0, 0), (0, spare[0]), (0, spare[1]), (0, 0)], "edge")
    batch, frames, height, width, channels = stacks.shape
    runs = np.ascontiguousarray(stacks).reshape(batch, frames, height // PATCH, PATCH, -1)
    runs = runs.view(f"V{PATCH * channels * stacks.itemsize}")  # NumPy moves each run as one item
    moved = np.ascontiguousarray(runs.transpose(0, 2, 4, 1, 3)).view(stacks.dtype)
    return moved.reshape(batch, height // PATCH, width // PATCH, -1)


def _dense(width: int, activation: str | None = None) -> Any:
    return layers.Dense(width, activation, kernel_initializer="orthogonal")


def _trunk() -> Any:
    return tf.keras.Sequential(
        [_dense(_FEATURES), layers.LayerNormalization(), layers.Activation("tanh")]
    )


def _head(widths: tuple[int, ...], outputs: int) -> Any:
    return tf.keras.Sequential([*(_dense(width, "relu") for width in widths), _dense(outputs)])


def _convolutions() -> Any:
    usual = {"activation": "relu", "kernel_initializer": "he_uniform"}
    rest = (layers.Conv2D(*shape, "same", **usual) for shape in _CONVOLUTIONS)
    return tf.keras.Sequential([layers.Conv2D(32, 1, **usual), *rest, layers.Flatten()])


class _Encoder(tf.Module):
    """From an observation's arrays to one vector. `stacks` has each image's number of frames."""

    def __init__(self, stacks: list[int | None]) -> None:
        self._stacks = tuple(stacks)
        self.networks = [_convolutions() if frames else layers.Flatten() for frames in stacks]

    def __call__(self, arrays: list[Any]) -> Any:
        features = []
        for network, frames, array in zip(self.networks, self._stacks, arrays):
            if frames and array.dtype == tf.uint8:
                array = _with_motion(tf.cast(array, tf.float32), frames)
            features.append(network(tf.cast(array, tf.float32)))
        return tf.concat(features, axis=1)


def _with_motion(patches: Any, frames: int) -> Any:
    """The newest frame, and each older one's difference from the next, which is quick to learn."""
    width = patches.shape[-1] // frames
    motion = (patches[..., width:] - patches[..., :-width]) * (_MOTION_GAIN / 255)
    return tf.concat([motion, patches[..., -width:] / 255 - 0.5], axis=-1)


class _Critic(tf.Module):
    def __init__(self, widths: tuple[int, ...]) -> None:
        self.trunk, self.heads = _trunk(), [_head(widths, 1) for _ in range(2)]

    def __call__(self, features: Any, action: Any) -> Any:
        """Both estimates, as (2, batch)."""
        joined = tf.concat([self.trunk(features), action], axis=1)
        return tf.stack([head(joined)[:, 0] for head in self.heads])


class DrQV2:
    """Inside, actions are flat and in [-1, 1], and images have their channels last."""

    def __init__(self, env: Any, hyper: Hyperparameters) -> None:
        self._hyper, self._actions, self._config = hyper, env.action_spec(), env.config
        observed = [spec for _, spec in specs.leaves(env.observation_spec())]
        self._images = [specs.is_image(spec, env.config) for spec in observed]
        low, high = (
            np.broadcast_to(own, self._actions.shape) for own in specs.bounds(self._actions)
        )
        self._centre, self._reach = (high + low) / 2, (high - low) / 2
        self._frames = Frames(env.observation_spec(), env.config)
        counts = (count for _, count in specs.leaves(self._frames.counts))
        self._encoder = _Encoder([n if image else None for n, image in zip(counts, self._images)])
        self._actor = tf.keras.Sequential([_trunk(), _head(hyper.hidden_sizes, low.size)])
        self._critic, self._target = _Critic(hyper.hidden_sizes), _Critic(hyper.hidden_sizes)
        example = specs.each(
            lambda spec: np.zeros((1, *spec.shape), spec.dtype), env.observation_spec()
        )
        features = self._encoder([tf.constant(own) for own in self._arrays(example)])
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
            lambda own: tf.tanh(self._actor(self._encoder(own))),
            autograph=False,
            reduce_retracing=True,
        )
        self._update = tf.function(self._learn, autograph=False)

    def noise(self, step: int) -> float:
        share = min(step / self._hyper.noise_steps, 1.0)
        return _FIRST_NOISE + share * (_LAST_NOISE - _FIRST_NOISE)

    def exploit(self, observations: Any) -> np.ndarray:
        """The actions for a batch, without exploration."""
        return self._outer(self._mean(self._arrays(observations)).numpy())

    def explore(self, observations: Any, step: int, random: np.random.Generator) -> np.ndarray:
        return self._outer(random.normal(self._mean(self._arrays(observations)), self.noise(step)))

    def update(self, batch: dict[str, Any], step: int, random: np.random.Generator) -> None:
        now, later = (self._inputs(batch[key], random) for key in ("observation", "later"))
        action = (batch["action"] - self._centre) / np.where(self._reach > 0, self._reach, 1)
        numbers = (
            action.reshape(len(action), -1),
            batch["reward"] / self._config.action_repeat,  # so that values keep their scale
            batch["discount"],
            self.noise(step),
        )
        self._update(now, later, *(np.asarray(own, np.float32) for own in numbers))

    def _arrays(self, observations: Any) -> list[np.ndarray]:
        return self._inputs(self._frames.apart(observations), None)

    def _inputs(self, frames: Any, random: np.random.Generator | None) -> list[np.ndarray]:
        """With `random`, the images are shifted."""
        inputs = []
        for (_, array), is_image in zip(specs.leaves(frames), self._images):
            if is_image:
                array = np.moveaxis(array, 2, -1) if self._config.channels_first else array
                array = patches(array if random is None else shifted(array, random))
            inputs.append(array)
        return inputs

    def _outer(self, actions: np.ndarray) -> np.ndarray:
        scaled = self._centre + self._reach * actions.reshape(-1, *self._actions.shape)
        return scaled.astype(self._actions.dtype).clip(*specs.bounds(self._actions))

    def _noisy(self, unsquashed: Any, noise: Any) -> Any:
        mean = tf.tanh(unsquashed)
        action = mean + tf.clip_by_value(
            noise * tf.random.normal(tf.shape(mean)), -_NOISE_CLIP, _NOISE_CLIP
        )
        return action + tf.stop_gradient(tf.clip_by_value(action, -1, 1) - action)

    def _learn(
        self, now: Any, later: Any, action: Any, reward: Any, discount: Any, noise: Any
    ) -> None:
        ahead = self._encoder(later)
        target = reward + discount * tf.reduce_min(
            self._target(ahead, self._noisy(self._actor(ahead), noise)), axis=0
        )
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
        for target, own in zip(self._target.trainable_variables, self._critic.trainable_variables):
            target.assign_add(share * (own - target))
