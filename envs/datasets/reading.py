"""`load_dataset`: the episodes of any format, and the environments that they belong to."""

import functools
import importlib.util
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np

from ... import storage
from ...configs import rules
from ...configs.config import EnvConfig
from ...configs.errors import missing_tf_agents, refusal
from ...protocol import FIRST, LAST, MID, AnySpace, Nest, nests
from .. import loaders
from . import creating, specs
from . import manifest as manifests
from .episode import Episode
from .manifest import Root
from .readers import Chosen, Mapped, Reader, Stored
from .windows import BOUNDARIES, Batch, Windows


def load_dataset(dataset_id: str | os.PathLike[str], root: Root = None) -> "Dataset":
    """Opens a dataset that `record`, `save` or Minari wrote. It runs no code from it.

    Examples:
        >>> import envpair, tempfile
        >>> root = tempfile.mkdtemp()
        >>> env = envpair.load("Pendulum-v1", api="gymnasium")
        >>> with envpair.record(env, "a-v0", root=root):
        ...     _ = envpair.evaluate(lambda observation: [0.0], env, episodes=1)
        >>> load_dataset("a-v0", root).total_steps
        200

    Args:
        dataset_id: Such as "walker/random-v0"; or the path of the dataset's folder.
        root: The folder of datasets; by default Minari's.

    Raises:
        FileNotFoundError: There is no such dataset.
        ValueError: A file is damaged. Reading an episode can raise it too, with the file's name.
    """
    folder = manifests.existing_folder(dataset_id, root)
    return Dataset(Stored(folder), os.fspath(dataset_id), folder)


def concatenate(datasets: Iterable["Dataset"]) -> "Dataset":
    """Returns the episodes of all the `datasets`, one after another. It copies nothing.

    It has the first one's environments, and the metadata on which all agree.

    Examples:
        >>> import envpair, tempfile
        >>> root = tempfile.mkdtemp()
        >>> env = envpair.load("Pendulum-v1", api="gymnasium")
        >>> with envpair.record(env, "a-v0", root=root):
        ...     _ = envpair.evaluate(lambda observation: [0.0], env, episodes=1)
        >>> len(concatenate([load_dataset("a-v0", root)] * 3))
        3

    Args:
        datasets: One or more.

    Raises:
        ValueError: Their spaces differ.
    """
    first, *others = parts = list(datasets) or [None]  # type: ignore[list-item]
    if not all(isinstance(part, Dataset) for part in parts):
        raise TypeError("concatenate takes a list of one or more datasets.")
    for other in others:
        for name in ("observation_space", "action_space"):
            ours = getattr(first, name)
            theirs = getattr(other, name)
            if manifests.serialize_space(ours) != manifests.serialize_space(theirs):
                raise ValueError(
                    f"The {name} of {first.id} is {ours}, but that of {other.id} is {theirs}."
                )
    agreed = {
        key: value
        for key, value in first.metadata.items()
        if all(other.metadata.get(key) == value for other in others)
    }
    entries = [(place, number) for place, part in enumerate(parts) for number in range(len(part))]
    manifest = first._reader.manifest.replace(metadata=agreed)
    reader = Chosen(
        manifest, [part._reader for part in parts], np.array(entries, int).reshape(-1, 2)
    )
    return Dataset(reader, " + ".join(part.id for part in parts))


class Dataset:
    """A sequence of episodes, each read from disk when it is reached. `load_dataset` gives one.

    It holds the episodes that were whole at its first use, even while another process records. A
    slice, a list of indices or a mask gives a dataset too, which copies nothing.

    Attributes:
        id: The dataset's id, as it was given.
        path: Its folder; None for a dataset that was made from others.
        format: "minari", "rllib" or "rllib-episodes".
        metadata: What was given to its first `record`.
        observation_space: A Gymnasium space.
        action_space: A Gymnasium space.

    Examples:
        >>> import envpair, tempfile
        >>> root = tempfile.mkdtemp()
        >>> env = envpair.load("Pendulum-v1", api="gymnasium", max_episode_steps=5)
        >>> with envpair.record(env, "a-v0", root=root):
        ...     _ = envpair.evaluate(lambda observation: [0.0], env, episodes=4)
        >>> dataset = load_dataset("a-v0", root)
        >>> len(dataset.filter(lambda episode: episode.rewards.sum() < 0))
        4
        >>> [len(part) for part in dataset.split([0.75, 0.25], seed=0)]
        [3, 1]
        >>> halved = dataset.map(lambda episode: episode.replace(rewards=episode.rewards / 2))
        >>> halved.save("halved-v0", root=root).total_steps
        20
        >>> next(dataset.batches(8, length=2, seed=0)).rewards.shape
        (8, 2)
        >>> train, evaluation = dataset.load_pair(api="gymnasium")
        >>> evaluation.config.name
        'Pendulum-v1'
    """

    def __init__(self, reader: Reader, dataset_id: str, path: Path | None = None) -> None:
        self.id = dataset_id
        self.path = path
        self._reader = reader
        self._manifest = manifest = reader.manifest
        self.format = manifest.format
        self.metadata = manifest.metadata
        self.observation_space = manifest.observation_space
        self.action_space = manifest.action_space

    @property
    def total_episodes(self) -> int:
        """The number of episodes, which is also the dataset's length."""
        return self._reader.count()

    @property
    def total_steps(self) -> int:
        """The number of actions in all episodes."""
        return sum(self._reader.summary(number).steps for number in range(len(self)))

    @property
    def returns(self) -> np.ndarray:
        """The sum of each episode's rewards."""
        return np.array([self._reader.summary(number).total_reward for number in range(len(self))])

    @property
    def complete(self) -> np.ndarray:
        """For each episode, whether it reached its end. A reset or a close cuts one short."""
        return np.array([self._reader.is_complete(number) for number in range(len(self))], bool)

    def __len__(self) -> int:
        return self.total_episodes

    def __iter__(self) -> Iterator[Episode]:
        return map(self._reader.episode, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Episode: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "Dataset": ...
    def __getitem__(self, index: Any) -> Any:
        if rules.is_integer(index):
            return self._reader.episode(range(len(self))[index])
        if not isinstance(index, slice):
            index = np.asarray(index) if len(index) else np.zeros(0, int)
            if index.ndim != 1 or index.dtype.kind not in "biu":
                raise TypeError("A dataset takes an index, a slice, a list of indices or a mask.")
        numbers = np.arange(len(self))[index]
        entries = np.column_stack([np.zeros_like(numbers), numbers])
        return Dataset(Chosen(self._manifest, [self._reader], entries), self.id)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_windows"}

    def __repr__(self) -> str:
        return f"<Dataset {self.id} ({self.format})>"

    def filter(self, predicate: Callable[[Episode], object]) -> "Dataset":
        """Returns a dataset of the episodes that pass a test. It reads each of them now.

        Args:
            predicate: Takes an `Episode`, and returns whether to keep it.
        """
        return self[[bool(predicate(episode)) for episode in self]]

    def split(self, sizes: Sequence[float], seed: int | None = None) -> list["Dataset"]:
        """Splits the episodes at random into datasets of these `sizes`, with none in common.

        Args:
            sizes: Numbers of episodes; or shares, such as [0.9, 0.1].
            seed: The seed of the random draw.

        Raises:
            ConfigError: The sizes add up to more than the whole dataset.
        """
        amounts = rules.several(rules.number(0, 10**12))("sizes", sizes)
        total = len(self)
        are_counts = all(map(rules.is_integer, sizes))
        if sum(amounts) > (total if are_counts else 1 + 1e-9):
            allowed = f"give at most {total} episodes in all, or shares that add up to at most 1."
            raise refusal("sizes", sizes, allowed)
        ends = np.rint(np.cumsum(amounts) * (1 if are_counts else total)).astype(int)
        parts = np.split(np.random.default_rng(seed).permutation(total), ends)[:-1]
        return [self[np.sort(part)] for part in parts]

    def map(self, function: Callable[[Episode], Episode]) -> "Dataset":
        """Returns a dataset of changed episodes. Each is changed whenever it is read.

        An episode whose observations or actions have changed loses its seed.

        Args:
            function: Takes an `Episode` and returns another, as `episode.replace` does.

        Raises:
            ValueError: At a later read, if the function's result does not fit the spaces.
        """
        return Dataset(Mapped(self._reader, function), self.id)

    def save(
        self,
        dataset_id: str,
        format: str | None = None,
        root: Root = None,
        *,
        max_rows_per_file: int | None = None,
        compress: bool = True,
    ) -> "Dataset":
        """Writes the episodes as a new dataset, which appears whole or not at all, and opens that.

        Args:
            dataset_id: Such as "walker/best-v0".
            format: "minari", "rllib" or "rllib-episodes"; by default its own.
            root: The folder of datasets; by default Minari's.
            max_rows_per_file: The size of a Parquet file, for the RLlib formats.
            compress: Whether to compress frames.

        Raises:
            FileExistsError: There is a dataset with that id.
        """
        folder = manifests.folder_of(dataset_id, root)
        format = format or self.format
        options = creating.options_of(format, max_rows_per_file, None, compress)
        if folder.exists():
            raise FileExistsError(f"{folder} exists. Choose another id.")
        storage.check_writable(folder, is_folder=True)
        fields = {"dataset_id": dataset_id, "format": format, "options": options}
        creating.create(folder, self._manifest.replace(**fields, version=manifests.VERSION), self)
        return load_dataset(dataset_id, root)

    @functools.cached_property
    def _windows(self) -> Windows:
        return Windows(self, self.observation_space, self.action_space)

    def batches(
        self, batch_size: int, length: int = 1, seed: int | None = None, boundaries: str = "pad"
    ) -> Iterator[Batch]:
        """Yields random windows of `length` steps, without end.

        The first call reads the dataset once, into temporary files.

        Args:
            batch_size: The windows in a batch.
            length: The steps in a window.
            seed: The seed of the random draws.
            boundaries: With "pad", a window that meets an episode's edge is filled up with zeros,
                and with "cross" it goes on into the next episode. In both, every step is equally
                likely. "inside" gives only windows that fit an episode, and so few steps near its
                ends, and none of a shorter one.

        Raises:
            ValueError: There is no such window.
        """
        size = rules.integer(1, 10**8)("batch_size", batch_size)
        length = rules.integer(1, 10**9)("length", length)
        boundaries = rules.one_of(*BOUNDARIES)("boundaries", boundaries)
        return self._windows.batches(size, length, seed, boundaries)

    def tf_batches(
        self, batch_size: int, length: int = 1, seed: int | None = None, boundaries: str = "pad"
    ) -> Any:
        """Returns what `batches` yields, as a `tf.data.Dataset`. It takes the same arguments.

        Raises:
            ImportError: TensorFlow is not installed.
        """
        if importlib.util.find_spec("tensorflow") is None:
            raise missing_tf_agents()
        import tensorflow as tf

        draw = functools.partial(self.batches, batch_size, length, seed, boundaries)
        signature = tf.nest.map_structure(
            lambda rows: tf.TensorSpec(
                rows.shape, tf.string if rows.dtype == object else rows.dtype
            ),
            next(draw()),
        )
        return tf.data.Dataset.from_generator(draw, output_signature=signature)

    def load_eval(self, api: str = "tf_agents", trust: bool = False, **fields: object) -> Any:
        """Loads just the environment to evaluate in.

        Args:
            api: The face: "tf_agents", "gymnasium" or "dm_env".
            trust: Whether the dataset may name any code or file. See `EnvConfig.check_safe`.
            **fields: Fields of `EnvConfig`, which override the stored ones.

        Raises:
            ValueError: The dataset does not know that environment, or names code to run.
        """
        spec = self._manifest.eval_env_spec or self._manifest.env_spec
        if spec is None:
            raise ValueError(f"{self.id} does not know its eval environment: a function made it.")
        if not trust:
            specs.check_safe(spec, replaced=fields)
        collected = self._manifest.env_spec and specs.config_in(self._manifest.env_spec)
        return loaders.load_eval(collected or None, specs.origin(spec), api, **fields)

    def load_pair(
        self, api: str = "tf_agents", trust: bool = False, **fields: object
    ) -> tuple[Any, Any]:
        """Loads the environment that made the episodes, and the one to evaluate in.

        Args:
            api: The face: "tf_agents", "gymnasium" or "dm_env".
            trust: Whether the dataset may name any code or file. See `EnvConfig.check_safe`.
            **fields: Fields of `EnvConfig`, for both sides; or `eval`, for that side alone.

        Raises:
            ValueError: The dataset does not know its environment, or names code to run.
        """
        recorded = self._manifest.env_spec
        if recorded is None:
            raise ValueError(f"{self.id} does not know its environment: a function made it.")
        train = recorded
        evaluation = self._manifest.eval_env_spec or recorded
        for spec in () if trust else (train, evaluation):
            specs.check_safe(spec, replaced=fields)
        return loaders.load_two(specs.origin(train), specs.origin(evaluation), api=api, **fields)

    def trajectories(self) -> Any:
        """Returns a `tf.data.Dataset` with a TF-Agents trajectory for each step.

        Each episode ends with the boundary step, which has the last observation and a zero action.
        """
        from ...protocol.tf_agents import to_spec  # isort: skip  # says why TensorFlow is missing
        import tensorflow as tf
        from tf_agents.trajectories import Trajectory

        config = self._manifest.env_spec and specs.config_in(self._manifest.env_spec)
        discount = config.discount if isinstance(config, EnvConfig) else 1.0

        def whole(episode: Episode) -> Nest:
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

        def rows(space: AnySpace) -> Nest:
            specified = to_spec(space, "rows")
            return tf.nest.map_structure(
                lambda s: tf.TensorSpec((None, *s.shape), s.dtype), specified
            )

        kind = tf.TensorSpec([None], tf.int32)
        number = tf.TensorSpec([None], tf.float32)
        signature = Trajectory(
            kind, rows(self.observation_space), rows(self.action_space), (), kind, number, number
        )
        episodes = tf.data.Dataset.from_generator(
            lambda: map(whole, self), output_signature=signature
        )
        return episodes.unbatch()


def _with_boundary(_: object, actions: np.ndarray) -> np.ndarray:
    return np.concatenate([actions, actions[-1:] * 0]).astype(actions.dtype)
