"""Standardising float observations with running statistics, and storing all statistics."""

import io
import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from .. import storage
from ..configs.errors import ConfigError
from ..protocol import nests
from ..protocol.steps import Stage, Step
from .normalize_rewards import RewardScale

FORMATS = (1, 2)  # the second also holds the rewards' statistics
EPSILON = 1e-8  # added to the variance
CLIP = 10.0


@dataclass
class Statistics:
    """Its arrays are replaced, never changed, so that one handed out keeps its value."""

    count: int
    mean: dict[nests.Path, np.ndarray]
    var: dict[nests.Path, np.ndarray]

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "Statistics":
        return cls.of(_read(path))

    @classmethod
    def of(cls, arrays: dict[str, Any]) -> "Statistics":
        def moment(name: str) -> dict[nests.Path, np.ndarray]:
            keys = [key for key in arrays if key.startswith(name)]
            return {tuple(json.loads(k[len(name) :])): np.array(arrays[k], float) for k in keys}

        return cls(int(arrays["count"]), moment("mean"), moment("var"))

    def standardized(self, path: nests.Path, array: Any, clip: float = CLIP) -> Any:
        """An array for which there are no statistics stays as it is."""
        if path not in self.mean:
            return array
        standard = (array - self.mean[path]) / np.sqrt(self.var[path] + EPSILON)
        return np.clip(standard, -clip, clip)


class Normalizer(Stage):
    """(x - mean) / sqrt(var + 1e-8), clipped, with float64 statistics over all copies.

    Each observation joins the statistics before it is normalised, unless `frozen` is set. With a
    `leader`, it reads the leader's statistics and never changes them. With `rewards`, it scales
    those too, and with `observations=False` only those.
    """

    def __init__(
        self,
        space: Space[Any],
        clip: float = CLIP,
        leader: "Normalizer | None" = None,
        *,
        observations: bool = True,
        rewards: RewardScale | None = None,
    ) -> None:
        self._rewards: RewardScale | None = rewards
        if rewards and leader and leader._rewards:
            rewards.moments = leader._rewards.moments
        self._observations = observations
        self._source_space = space
        self._clip = clip
        self._follows = leader is not None
        self._frozen = self._follows
        self._shapes = {path: leaf.shape for path, leaf in nests.leaves(space) if self._takes(leaf)}
        if observations and leader is not None and leader._shapes != self._shapes:
            raise ConfigError(
                "normalize_observations: eval reads train's statistics, so both need the same "
                f"float observations, but train has {leader._source_space} and eval {space}."
            )
        zeros = {path: np.zeros(shape) for path, shape in self._shapes.items()}
        ones = {path: np.ones(shape) for path, shape in self._shapes.items()}
        self._statistics: Statistics = leader._statistics if leader else Statistics(0, zeros, ones)
        self.space = nests.map_space(
            lambda leaf: (
                spaces.Box(-clip, clip, leaf.shape, leaf.dtype) if self._takes(leaf) else leaf
            ),
            space,
        )

    @property
    def count(self) -> int:
        """How many observations the statistics hold."""
        return self._statistics.count

    @property
    def reward_var(self) -> float | None:
        """The variance of the discounted return, if rewards are scaled."""
        return None if self._rewards is None else float(self._rewards.moments[2])

    @property
    def mean(self) -> Any:
        """Nested like the observation, with only the arrays that are normalised."""
        return _nested(self._statistics.mean)

    @property
    def var(self) -> Any:
        """Nested like `mean`."""
        return _nested(self._statistics.var)

    @property
    def frozen(self) -> bool:
        """Set it to stop the statistics from changing."""
        return self._frozen

    @frozen.setter
    def frozen(self, value: bool) -> None:
        if not value:
            self._refuse_if_following()
        self._frozen = bool(value)

    def __call__(self, observation: Any, ids: np.ndarray, first: np.ndarray) -> Any:
        if not self._frozen:
            self._update(observation, len(ids))
        return self.normalize(observation)

    def normalize(self, observation: Any) -> Any:
        """A raw observation, or a batch, under the present statistics, which it leaves alone."""
        paths = iter(self._shapes)

        def normalized(space: Any, array: np.ndarray) -> np.ndarray:
            if not self._takes(space):
                return array
            return self._statistics.standardized(next(paths), array, self._clip).astype(space.dtype)

        return nests.map_values(normalized, self._source_space, observation)

    def apply(self, step: Step) -> Step:
        if self._rewards:
            step = step._replace(reward=self._rewards.scaled(step, self._frozen))
        return super().apply(step) if self._observations else step

    def restart(self) -> None:
        if self._rewards:
            self._rewards.restart()

    def _takes(self, space: Space[Any]) -> bool:
        return self._observations and nests.is_float(space) and not nests.is_image(space)

    def _update(self, observation: Any, rows: int) -> None:
        """Merges a batch's moments into the running ones (Chan's formula)."""
        batches = {path: np.asarray(nests.at(observation, path), float) for path in self._shapes}
        if not all(np.isfinite(batch).all() for batch in batches.values()):
            raise ValueError("An observation holds a NaN or an infinity; it cannot be normalised.")
        statistics = self._statistics
        count, mean, var = statistics.count + rows, {}, {}
        share = rows / count
        for path, batch in batches.items():
            shift = batch.mean(axis=0) - statistics.mean[path]
            within = (1 - share) * statistics.var[path] + share * batch.var(axis=0)
            mean[path] = statistics.mean[path] + share * shift
            var[path] = within + share * (1 - share) * shift**2
        # All at once, since a signal handler may save them at any moment.
        statistics.count, statistics.mean, statistics.var = count, mean, var

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the statistics in NumPy's .npz format, under exactly this name."""
        buffer = io.BytesIO()
        np.savez(buffer, format=FORMATS[self._rewards is not None], **self._arrays())
        storage.write(path, buffer.getbuffer())

    def load(self, path: str | os.PathLike[str]) -> None:
        """Reads what `save` wrote. Raises ValueError if that was for other observations."""
        self._refuse_if_following()
        arrays = _read(path)
        theirs, ours = (
            {key: np.shape(a) for key, a in x.items()} for x in (arrays, self._arrays())
        )
        if theirs != ours:
            raise ValueError(
                f"{path} is for other observations or rewards: its shapes are {theirs}, not {ours}."
            )
        self._restore(arrays)

    def get_state(self) -> Any:
        returns = () if self._rewards is None else (self._rewards.returns.copy(),)
        return None if self._follows else (self._arrays(), self._frozen, *returns)

    def set_state(self, state: Any) -> None:
        if state is not None and not self._follows:
            self._restore(state[0])
            self._frozen = state[1]
            if self._rewards:
                self._rewards.returns[:] = state[2]

    def _arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {"count": self.count}
        if self._rewards:
            arrays["reward_moments"] = self._rewards.moments.copy()
        for path in self._shapes:
            arrays[f"mean{json.dumps(path)}"] = self._statistics.mean[path].copy()
            arrays[f"var{json.dumps(path)}"] = self._statistics.var[path].copy()
        return arrays

    def _restore(self, arrays: dict[str, Any]) -> None:
        vars(self._statistics).update(vars(Statistics.of(arrays)))  # in place, as eval holds it too
        if self._rewards:
            self._rewards.moments[:] = arrays["reward_moments"]

    def _refuse_if_following(self) -> None:
        if self._follows:
            raise RuntimeError("Eval only reads train's statistics. Use train's normalizer.")


def _read(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with np.load(Path(path).expanduser(), allow_pickle=False) as file:
            arrays = dict(file)
        version = int(arrays.pop("format"))
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile):
        raise ValueError(f"{path} is not a file of normalisation statistics.") from None
    if version not in FORMATS:
        raise ValueError(f"{path} has format {version}; this envpair reads formats {FORMATS}.")
    return arrays


def _nested(arrays: dict[nests.Path, np.ndarray]) -> Any:
    if () in arrays:
        return arrays[()].copy()
    nest: dict[Any, Any] = {}
    for path, array in arrays.items():
        branch = nest
        for key in path[:-1]:
            branch = branch.setdefault(key, {})
        branch[path[-1]] = array.copy()
    return nest
