"""Standardising float observations with running statistics, and storing all statistics."""

import io
import json
import math
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from .. import storage
from ..configs.errors import ConfigError
from ..migrations.statistics import GOALS, OldObject, in_pickle, without_goals
from ..protocol import AnySpace, Nest, nests
from ..protocol.steps import Stage, Step
from .moments import Moments
from .normalize_rewards import FIRST_MOMENTS, Returns

FORMATS = (1, 2)  # the second also holds the rewards' statistics
CLIP = 10.0

Arrays = dict[str, np.ndarray]  # as the file has them


@dataclass
class Statistics:
    """The running statistics of a normaliser.

    The values are replaced whole, so a signal handler never finds half an update.
    """

    observations: dict[nests.Path, Moments]
    returns: Moments | None
    count: int = 0

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "Statistics":
        content = Path(path).expanduser().read_bytes()
        return cls.of(_read(content, path))

    @classmethod
    def of(cls, arrays: Arrays) -> "Statistics":
        count = int(arrays["count"])
        paths = [key[3:] for key in arrays if key.startswith("var")]
        observations = {
            tuple(json.loads(path)): Moments(count, arrays[f"mean{path}"], arrays[f"var{path}"])
            for path in paths
        }
        returns = Moments(*arrays["reward_moments"]) if "reward_moments" in arrays else None
        return cls(observations, returns, count)

    def arrays(self) -> Arrays:
        arrays = {"count": np.array(self.count)}
        if self.returns:
            arrays["reward_moments"] = np.array(self.returns, float)
        for path, (_, mean, var) in self.observations.items():
            arrays[f"mean{json.dumps(path)}"] = mean
            arrays[f"var{json.dumps(path)}"] = var
        return {key: array.copy() for key, array in arrays.items()}

    def standardized(self, path: nests.Path, array: Nest, clip: float = CLIP) -> Nest:
        """Standardises and clips an array. One for which there are no statistics stays as it is."""
        if (moments := self.observations.get(path)) is None:
            return array
        return np.minimum(np.maximum((array - moments.mean) / moments.deviation(), -clip), clip)


class Normalizer(Stage):
    """Turns x into (x - mean) / sqrt(var + 1e-8), clipped, with float64 statistics over all copies.

    Each observation joins the statistics before it is normalised, unless `frozen` is set. With a
    `leader`, it reads the leader's statistics and never changes them. With `returns`, it scales
    rewards too, and with `observations=False` only those.
    """

    def __init__(
        self,
        space: AnySpace,
        clip: float = CLIP,
        leader: "Normalizer | None" = None,
        *,
        observations: bool = True,
        returns: Returns | None = None,
    ) -> None:
        space = _with_exact_goals(space)
        self._source_space = space
        self._clip = clip
        self._returns = returns
        self._observations = observations
        self._follows = bool(leader)
        self._frozen = bool(leader)
        self._shapes = {path: leaf.shape for path, leaf in nests.leaves(space) if self._takes(leaf)}
        if observations and leader is not None and leader._shapes != self._shapes:
            raise ConfigError(
                "normalize_observations: eval reads train's statistics, so both need the same "
                f"float observations, but train has {leader._source_space} and eval {space}."
            )
        fresh = {path: Moments(0, np.zeros(n), np.ones(n)) for path, n in self._shapes.items()}
        self._statistics: Statistics = (
            leader._statistics if leader else Statistics(fresh, FIRST_MOMENTS if returns else None)
        )
        self._paths = [path if self._takes(leaf) else None for path, leaf in nests.leaves(space)]
        self.space: AnySpace = nests.map_space(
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
        moments = self._returns and self._statistics.returns
        return float(moments.var) if moments else None

    @property
    def mean(self) -> Nest:
        """The running mean, nested like the observation, with only the normalised arrays."""
        return _nested(
            {path: moments.mean for path, moments in self._statistics.observations.items()}
        )

    @property
    def var(self) -> Nest:
        """The running variance, nested like `mean`."""
        return _nested(
            {path: moments.var for path, moments in self._statistics.observations.items()}
        )

    @property
    def frozen(self) -> bool:
        """Whether the statistics have stopped changing. You may set it."""
        return self._frozen

    @frozen.setter
    def frozen(self, value: bool) -> None:
        if not value:
            self._refuse_if_following()
        self._frozen = bool(value)

    def normalize(self, observation: Nest) -> Nest:
        """Normalises a raw `observation`, or a batch, without adding it to the statistics."""
        paths = iter(self._paths)

        def normalized(space: AnySpace, array: np.ndarray) -> np.ndarray:
            if (path := next(paths)) is None:
                return array
            return self._statistics.standardized(path, array, self._clip).astype(space.dtype)

        return nests.map_values(normalized, self._source_space, observation)

    def apply(self, step: Step) -> None:
        statistics = self._statistics
        if self._returns and statistics.returns:
            if len(returns := self._returns.add(step)) and not self._frozen:
                statistics.returns = statistics.returns.joined_by(returns)
            step.reward = step.reward / statistics.returns.deviation()
        if self._observations:
            if not self._frozen:
                self._update(step.observation, len(step.ids))
            step.observation = self.normalize(step.observation)

    def restart(self) -> None:
        if self._returns:
            self._returns.restart()

    def _takes(self, space: AnySpace) -> bool:
        is_marked = isinstance(space, nests.Image | nests.Exact)
        return self._observations and nests.is_float(space) and not is_marked

    def _update(self, observation: Nest, rows: int) -> None:
        statistics = self._statistics
        joined = {}
        for path, moments in statistics.observations.items():
            batch = np.asarray(nests.at(observation, path), float)
            if not math.isfinite(np.add.reduce(batch, None)):
                raise ValueError(
                    "An observation holds a NaN or an infinity; it cannot be normalised."
                )
            joined[path] = moments.joined_by(batch)
        statistics.observations = joined
        statistics.count = statistics.count + rows

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the statistics in NumPy's .npz format, under exactly the name `path`."""
        storage.write(path, self.to_bytes())

    def load(self, path: str | os.PathLike[str]) -> None:
        """Reads what `save` wrote to `path`. Raises ValueError if it does not fit."""
        self.from_bytes(Path(path).expanduser().read_bytes(), path)

    def to_bytes(self) -> bytes:
        """Returns the bytes that `save` writes."""
        buffer = io.BytesIO()
        version = 1 if self._statistics.returns is None else 2
        np.savez(buffer, format=version, **self._statistics.arrays())
        return buffer.getvalue()

    def from_bytes(self, content: bytes, path: str | os.PathLike[str]) -> None:
        """Reads the statistics from the `content` of a file, whose `path` is for the errors."""
        self._refuse_if_following()
        arrays = without_goals(_read(content, path), self._statistics.arrays())
        theirs = {key: array.shape for key, array in arrays.items()}
        ours = {key: array.shape for key, array in self._statistics.arrays().items()}
        if theirs != ours:
            raise ValueError(
                f"{path} is for other observations or rewards: its shapes are {theirs}, not {ours}."
            )
        self._restore(arrays)

    def get_state(self) -> Nest:
        returns = () if self._returns is None else (self._returns.values.copy(),)
        return None if self._follows else (self._statistics.arrays(), self._frozen, *returns)

    def set_state(self, state: Nest) -> None:
        if state is not None and not self._follows:
            self._restore(state[0])
            self._frozen = state[1]
            if self._returns:
                self._returns.values[:] = state[2]

    def take_rows(self, state: Nest, rows: np.ndarray) -> Nest:
        if not state:
            return state
        statistics, is_frozen, *returns = state
        return statistics, is_frozen, *(values[rows] for values in returns)

    def put_rows(self, ids: np.ndarray, state: Nest) -> None:
        """Does nothing, as the statistics belong to all copies together."""
        if state is not None and self._returns and not self._follows:
            self._returns.values[ids] = state[2]

    def __setstate__(self, stored: dict[str, Nest]) -> None:
        vars(self).update(stored)
        if old := in_pickle(stored):
            moments = {path: Moments(*numbers) for path, numbers in old[0].items()}
            self._statistics = Statistics(moments, old[1] and Moments(*old[1]), old[2])

    def _restore(self, arrays: Arrays) -> None:
        vars(self._statistics).update(vars(Statistics.of(arrays)))  # in place: eval holds it too

    def _refuse_if_following(self) -> None:
        if self._follows:
            raise RuntimeError("Eval only reads train's statistics. Use train's normalizer.")


_Statistics = OldObject  # which stored pickles name


def _with_exact_goals(space: AnySpace) -> AnySpace:
    """Marks a goal environment's two goals to stay raw, as rewards are computed from them."""
    if not isinstance(space, spaces.Dict):
        return space
    goals = GOALS if set(space) >= GOALS else ()

    def exact(leaf: Any) -> AnySpace:
        return nests.Exact(leaf.low, leaf.high, dtype=leaf.dtype) if nests.is_float(leaf) else leaf

    return nests.dict_space(
        (key, nests.map_space(exact, part) if key in goals else _with_exact_goals(part))
        for key, part in space.items()
    )


def _read(content: bytes, path: str | os.PathLike[str]) -> Arrays:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            arrays = dict(file)
        version = int(arrays.pop("format"))
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile):
        raise ValueError(f"{path} is not a file of normalisation statistics.") from None
    if version not in FORMATS:
        raise ValueError(f"{path} has format {version}; this envpair reads formats {FORMATS}.")
    return arrays


def _nested(arrays: dict[nests.Path, np.ndarray]) -> Nest:
    if () in arrays:
        return arrays[()].copy()
    nest: Nest = {}
    for path, array in arrays.items():
        branch = nest
        for key in path[:-1]:
            branch = branch.setdefault(key, {})
        branch[path[-1]] = array.copy()
    return nest
