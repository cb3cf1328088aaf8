"""`load_dataset`: the episodes of any format, and the environments that they belong to."""

import functools
from collections.abc import Iterator
from typing import Any, overload

import numpy as np

from ...configs import rules
from ...configs.config import EnvConfig
from ...protocol import FIRST, LAST, MID, nests
from .. import loaders
from . import manifest as manifests
from . import specs
from .episode import Episode, Summary
from .formats import store_of
from .manifest import Manifest, Root
from .windows import Batch, Windows


def load_dataset(dataset_id: str, root: Root = None) -> "Dataset":
    """Opens a dataset that `record` wrote, in any of its formats. It runs no code from it.

    Args:
        dataset_id: Such as "walker/random-v0".
        root: The folder of datasets; by default Minari's.

    Raises:
        FileNotFoundError: There is no such dataset.
        ValueError: A file is damaged. Reading an episode can raise it too, with the file's name.
    """
    return Dataset(dataset_id, root)


class Dataset:
    """A sequence of episodes, each read from disk when it is reached. `load_dataset` gives one.

    It holds the episodes that were whole at its first use, even while another process records.

    Attributes:
        id: As given.
        path: Its folder.
        format: "minari", "rllib" or "rllib-episodes".
        metadata: What was given to `record`.
        observation_space: A Gymnasium space.
        action_space: A Gymnasium space.
    """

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
        """The same as its length."""
        return self._store.count()

    @property
    def total_steps(self) -> int:
        """The number of actions in all episodes."""
        return sum(summary.steps for summary in self._summaries)

    @property
    def returns(self) -> np.ndarray:
        """The sum of each episode's rewards."""
        return np.array([summary.total_reward for summary in self._summaries])

    @property
    def complete(self) -> np.ndarray:
        """For each episode, whether it reached its end. A reset or a close cuts one short."""
        return np.array([self._store.is_complete(number) for number in range(len(self))], bool)

    def __len__(self) -> int:
        return self.total_episodes

    def __iter__(self) -> Iterator[Episode]:
        return map(self._store.episode, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Episode: ...
    @overload
    def __getitem__(self, index: slice) -> list[Episode]: ...
    def __getitem__(self, index: int | slice) -> Episode | list[Episode]:
        if isinstance(index, slice):
            return list(map(self._store.episode, range(len(self))[index]))
        return self._store.episode(range(len(self))[index])

    @functools.cached_property
    def _windows(self) -> Windows:
        return Windows(self, self.observation_space, self.action_space)

    def batches(self, batch_size: int, length: int = 1, seed: int | None = None) -> Iterator[Batch]:
        """Random windows of `length` steps, without end. None crosses an episode's end.

        The first call reads the dataset once, into a temporary file.

        Args:
            batch_size: The windows in a batch. Each of the dataset's is equally likely.
            length: The steps in a window.
            seed: For the draws.

        Returns:
            Named tuples of `observations`, (batch, length + 1, ...), and of `actions`, `rewards`,
                `terminations` and `truncations`, (batch, length, ...).

        Raises:
            ValueError: No episode is that long, or the dataset holds text.
        """
        size = rules.integer(1, 10**8)("batch_size", batch_size)
        length = rules.integer(1, 10**9)("length", length)
        return self._windows.batches(size, length, seed)

    def __repr__(self) -> str:
        return f"<Dataset {self.id} ({self.format})>"

    def load_pair(
        self, api: str = "tf_agents", trust: bool = False, **fields: Any
    ) -> tuple[Any, Any]:
        """The environment that made the episodes, and the one to evaluate in.

        Args:
            api: The face: "tf_agents", "gymnasium" or "dm_env".
            trust: Whether the dataset may name any function, and not only registered ids and
                installed classes of environments and wrappers.
            **fields: Fields of `EnvConfig`, for both sides; or `eval`, for that side alone.

        Raises:
            ValueError: The dataset does not know its environment, or names code to run.
        """
        own = self._manifest.env_spec
        if own is None:
            raise ValueError(f"{self.id} does not know its environment: a function made it.")
        train, evaluation = own, self._manifest.eval_env_spec or own
        for spec in () if trust else (train, evaluation):
            specs.check_safe(spec, replaced=fields)
        return loaders.load_two(specs.origin(train), specs.origin(evaluation), api=api, **fields)

    def trajectories(self) -> Any:
        """A `tf.data.Dataset` of TF-Agents trajectories, one for each step, as a driver gives them.

        Each episode ends with the boundary step, which has the last observation and a zero action.
        """
        from ...protocol.tf_agents import to_spec  # isort: skip  # says why TensorFlow is missing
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
                discount=np.append(episode.discounts * discount, 1),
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
