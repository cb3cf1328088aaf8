"""Replay buffers in files, so that a run resumes with what it had collected."""

import itertools
import math
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from dm_env import StepType
from dm_env import specs as dm_specs
from numpy.typing import DTypeLike

from ...configs.config import EnvConfig
from ...protocol import Nest, Spec, nests
from . import specs

_UNUSED = -1


def row_spec(observation: Nest, action: Nest) -> dict[str, Any]:
    kind = dm_specs.Array((), np.int32)
    number = dm_specs.Array((), np.float32)
    spec = {"step_type": kind, "observation": observation, "action": action}
    return spec | {"next_step_type": kind, "reward": number, "discount": number}


def row_bytes(spec: Spec) -> int:
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for _, leaf in nests.leaves(spec))


def mapped(path: Path, shape: tuple[int, ...], dtype: DTypeLike, is_new: bool) -> np.ndarray:
    """Returns an array that is mapped to a file.

    It reserves the disk space now, since a write to a map on a full disk would end the process.
    """
    path.parent.mkdir(exist_ok=True)
    try:  # "r+" would fill a short file up with zeros
        if not is_new and np.load(path, "r").shape != shape:
            raise ValueError
    except (OSError, ValueError, EOFError):
        raise ValueError(f"{path} is missing or damaged.") from None
    try:
        array = np.lib.format.open_memmap(path, "w+" if is_new else "r+", dtype, shape)
        with path.open("r+b") as file:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, path.stat().st_size)
    except OSError as error:
        if is_new:
            path.unlink(missing_ok=True)
        raise OSError(f"Cannot write {path}: {error.strerror}. Lower --replay_capacity.") from None
    return np.asarray(array)


class Replay:
    """A ring of rows, each with one step of every copy. An observation is stored once.

    A row carries its number. Two rows form a transition only if their numbers are consecutive,
    which rules out the ring's seam, a row half written at a kill, and the gap at a resume.
    """

    def __init__(self, folder: Path, spec: Spec, copies: int, capacity: int, rows: int) -> None:
        """Opens the buffer.

        `spec` is a dict that has "step_type". Rows past the first `rows` are forgotten.
        """
        self._spec = spec
        self._copies = copies
        self._size = max(capacity // copies, 2) + 1
        try:
            self._open(folder, is_new=not rows)
        except ValueError as error:
            warnings.warn(f"{error} The run goes on with an empty replay buffer.", stacklevel=2)
            self._open(folder, is_new=True)
        self._numbers[(self._numbers >= rows) | (self._numbers == 0)] = _UNUSED
        self.rows = rows + 1  # skips a number, as a resumed run starts new episodes

    def _open(self, folder: Path, is_new: bool) -> None:
        count = itertools.count()

        def column(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
            return mapped(folder / f"{next(count)}.npy", (self._size, *shape), dtype, is_new)

        self._numbers = column((), np.int64)
        self._arrays = nests.map_values(
            lambda leaf: column((self._copies, *leaf.shape), leaf.dtype), self._spec
        )

    def add(self, row: Nest) -> None:
        place = self.rows % self._size
        self._numbers[place] = _UNUSED
        nests.map_values(lambda array, value: array.__setitem__(place, value), self._arrays, row)
        self._numbers[place] = self.rows
        self.rows += 1

    def sample(self, count: int, random: np.random.Generator) -> Any | None:
        """Draws pairs of consecutive steps, as (count, 2, ...), or None if there are too few."""
        places, copies = self._candidates(count, random)
        usable = np.flatnonzero(self._leads_on(places, copies))
        if not len(usable):
            return None
        chosen = np.resize(usable, count)
        pairs = np.stack([places[chosen], (places[chosen] + 1) % self._size], axis=1)
        return nests.map_values(lambda array: array[pairs, copies[chosen, None]], self._arrays)

    def _candidates(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        places = random.integers(min(self.rows, self._size), size=4 * count)
        return places, random.integers(self._copies, size=4 * count)

    def _leads_on(self, places: np.ndarray, copies: np.ndarray) -> np.ndarray:
        """Whether the next row is the next step of the same episode."""
        consecutive = self._numbers[(places + 1) % self._size] == self._numbers[places] + 1
        return consecutive & (self._arrays["step_type"][places, copies] != StepType.LAST)


class Frames:
    """Splits stacked images into their frames, and gathers frames into stacks again."""

    def __init__(self, observed: Spec, config: EnvConfig) -> None:
        self._axis = -3 if config.channels_first else -1
        stack = config.frame_stack

        def count(path: tuple[Any, ...], spec: Spec) -> int:
            if not (specs.is_image(spec, config) and spec.dtype == np.uint8):
                return 1
            if isinstance(stack, int):
                return stack
            return stack.get(path[0], 1) if path else max(stack.values())

        counts = itertools.starmap(count, nests.leaves(observed))
        self.counts = nests.map_values(lambda _: next(counts), observed)
        self.depth = max(count for _, count in nests.leaves(self.counts))
        newest = self.newest(
            nests.map_values(lambda spec: np.zeros(spec.shape, spec.dtype), observed)
        )
        self.spec = nests.map_values(lambda array: dm_specs.Array(array.shape, array.dtype), newest)

    def newest(self, observation: Nest) -> Nest:
        return nests.map_values(
            lambda count, array: np.split(array, count, self._axis)[-1] if count > 1 else array,
            self.counts,
            observation,
        )

    def apart(self, observation: Nest) -> Nest:
        """Splits a batch's stacks, so that each array has an axis of frames."""
        return nests.map_values(
            lambda count, array: np.stack(
                np.split(array, count, self._axis if count > 1 else 0), 1
            ),
            self.counts,
            observation,
        )

    def gathered(self, stored: Nest, history: np.ndarray, copies: np.ndarray) -> Nest:
        """Gathers stacks of (batch, frames, ...).

        `history` has the places of each row's frames, the oldest first.
        """

        def frames(count: int, array: np.ndarray) -> np.ndarray:
            rows = history[:, -count:] * array.shape[1] + copies[:, None]
            return array.reshape(-1, *array.shape[2:]).take(rows, axis=0)

        return nests.map_values(frames, self.counts, stored)


class FrameReplay(Replay):
    """A replay buffer that stores each frame of a stack once, and samples n-step returns."""

    def __init__(
        self, folder: Path, frames: Frames, action: Nest, copies: int, capacity: int, rows: int
    ) -> None:
        super().__init__(folder, row_spec(frames.spec, action), copies, capacity, rows)
        self._frames = frames

    def add(self, row: Nest) -> None:
        super().add(row | {"observation": self._frames.newest(row["observation"])})

    def returns(
        self, count: int, steps: int, gamma: float, random: np.random.Generator
    ) -> Any | None:
        """Draws transitions of up to `steps` steps, or None if there are none yet.

        A transition stops at its episode's end.
        """
        places, copies = self._candidates(count, random)
        usable = np.flatnonzero(self._leads_on(places, copies) & self._history(places, copies)[1])
        if not len(usable):
            return None
        chosen = np.resize(usable, count)
        places = places[chosen]
        copies = copies[chosen]
        arrays = self._arrays
        later = places
        reward = np.zeros(count)
        discount = np.ones(count)
        for _ in range(steps):
            going = self._leads_on(later, copies)
            reward += np.where(going, discount * arrays["reward"][later, copies], 0)
            discount *= np.where(going, gamma * arrays["discount"][later, copies], 1)
            later = (later + going) % self._size
        now, then = (
            self._frames.gathered(arrays["observation"], self._history(moments, copies)[0], copies)
            for moments in (places, later)
        )
        action = arrays["action"][places, copies]
        return {
            "observation": now,
            "action": action,
            "reward": reward,
            "discount": discount,
            "later": then,
        }

    def _history(self, places: np.ndarray, copies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the places of a stack's frames, and whether the ring still has them all."""
        history = [places]
        whole = np.ones(len(places), bool)
        for _ in range(self._frames.depth - 1):
            first = self._arrays["step_type"][history[0], copies] == StepType.FIRST
            before = (history[0] - 1) % self._size
            whole &= first | self._leads_on(before, copies)
            history.insert(0, np.where(first, history[0], before))
        return np.stack(history, axis=1), whole
