"""Random numbers for many copies at once, each copy's from its own seed."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from ..configs.seeds import Stream
from ..protocol import Nest
from ..protocol.steps import Request, Rows, Stage

_GOLDEN, *_MIXERS = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))
_SHIFTS = tuple(map(np.uint64, (30, 27, 31, 11)))


class RandomStage(Stage):
    """A stage with a SplitMix64 generator for each copy, all of them in one array."""

    def __init__(self, seeds: Sequence[int], stream: Stream) -> None:
        self._stream = stream
        self._copies = len(seeds)
        self._places = np.array([self._first_place(seed) for seed in seeds], np.uint64)

    def prepare(self, request: Request) -> None:
        for i, start in request.given.items():
            if start.seed is not None:
                self._places[i] = self._first_place(start.seed)

    def uniform(self, rows: Rows, count: int) -> np.ndarray:
        """Returns `count` random numbers in (0, 1) for each of these copies."""
        bits = self._places[rows, None] + np.arange(1, count + 1, dtype=np.uint64) * _GOLDEN
        self._places[rows] = bits[:, -1]
        for shift, mixer in zip(_SHIFTS, _MIXERS):
            bits ^= bits >> shift
            bits *= mixer
        bits ^= bits >> _SHIFTS[2]
        return ((bits >> _SHIFTS[3]) + 0.5) / 2.0**53

    def remember_streams(self) -> Callable[[], None]:
        return functools.partial(np.copyto, self._places, self._places.copy())

    def get_state(self) -> Nest:
        return {"places": self._places.copy()}

    def set_state(self, state: Nest) -> None:
        self._places[:] = state["places"]

    def _first_place(self, seed: int) -> np.uint64:
        sequence = np.random.SeedSequence(seed, spawn_key=(self._stream,))
        return sequence.generate_state(1, np.uint64)[0]
