"""`load_dataset`: the episodes of any format, and the environments that they belong to."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...configs.config import EnvConfig
from ...wrappers import nests
from ...wrappers.protocol import FIRST, LAST, MID
from .. import loaders
from . import manifest as manifests
from . import specs
from .episode import Episode, Summary
from .formats import store_of
from .manifest import Manifest, Root


def load_dataset(dataset_id: str, root: Root = None) -> "Dataset":
    """Opens a dataset that `record` wrote, in any of its formats. It unpickles nothing."""
    return Dataset(dataset_id, root)


class Dataset:
    """A sequence of episodes, each read from disk when it is reached."""

    def __init__(self, dataset_id: str, root: Root) -> None:
        self.id = dataset_id
        self.path = manifests.existing_folder(dataset_id, root)
        self._manifest = manifest = Manifest.read(self.path)
        self._store = store_of(self.path, manifest)
        self.format, self.metadata = manifest.format, manifest.metadata
        self.observation_space = manifest.observation_space
        self.action_space = manifest.action_space

    @functools.cached_property
    def _summaries(self) -> list[Summary]:
        return self._store.summaries()

    @property
    def total_episodes(self) -> int:
        return len(self._summaries)

    @property
    def total_steps(self) -> int:
        return sum(summary.steps for summary in self._summaries)

    @property
    def returns(self) -> np.ndarray:
        return np.array([summary.total_reward for summary in self._summaries])

    def __len__(self) -> int:
        return self.total_episodes

    def __iter__(self) -> Iterator[Episode]:
        return itertools.islice(self._store.episodes(), len(self))

    def __getitem__(self, index: int) -> Episode:
        return next(self._store.episodes(range(len(self))[index]))

    def __repr__(self) -> str:
        return f"<Dataset {self.id} ({self.format})>"

    def load_pair(self, api: str = "tf_agents", **fields: Any) -> tuple[Any, Any]:
        """The environment that made the episodes, and the one to evaluate in."""
        own = self._manifest.env_spec
        if own is None:
            raise ValueError(f"{self.id} does not know its environment: a function made it.")
        origins = specs.origin(own), specs.origin(self._manifest.eval_env_spec or own)
        return loaders.load_two(*origins, api=api, **fields)

    def trajectories(self) -> Any:
        """A `tf.data.Dataset` of TF-Agents trajectories, one for each step, as a driver gives them.

        Each episode ends with the boundary step, which has the last observation and a zero action.
        """
        from ...wrappers.tf_agents import to_spec  # isort: skip  # says why TensorFlow is missing
        import tensorflow as tf
        from tf_agents.trajectories import Trajectory

        config = self._manifest.env_spec and specs.config_in(self._manifest.env_spec)
        discount = config.discount if isinstance(config, EnvConfig) else 1.0

        def whole(episode: Episode) -> Any:
            types = np.array([FIRST, *[MID] * (len(episode) - 1), LAST], np.int32)
            return Trajectory(
                step_type=types,
                observation=episode.observations,
                action=nests.map_values(_with_boundary, self.action_space, episode.actions),
                policy_info=(),
                next_step_type=np.roll(types, -1),
                reward=np.append(episode.rewards, 0),
                discount=np.append(np.where(episode.terminations, 0, discount), 1),
            )

        def rows(space: Any) -> Any:
            specified = to_spec(space, "rows")
            return tf.nest.map_structure(
                lambda s: tf.TensorSpec((None, *s.shape), s.dtype), specified
            )

        kind, number = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None], tf.float32)
        signature = Trajectory(
            kind, rows(self.observation_space), rows(self.action_space), (), kind, number, number
        )
        episodes = tf.data.Dataset.from_generator(
            lambda: map(whole, self), output_signature=signature
        )
        return episodes.unbatch()


def _with_boundary(_: Any, actions: np.ndarray) -> np.ndarray:
    return np.concatenate([actions, actions[-1:] * 0]).astype(actions.dtype)
