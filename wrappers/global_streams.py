"""Giving a simulator global random streams of its own."""

import contextlib
import random
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..configs.seeds import Stream
from ..protocol import Layer, Nest, Options, Outcome, Source, State

_ONE_AT_A_TIME = threading.RLock()


class Streams:
    """While they are `in_place`, `np.random.rand` and `random.random` draw from these."""

    def __init__(self, seed: int) -> None:
        self.seed(seed)

    def seed(self, seed: int) -> None:
        sequence = np.random.SeedSequence(seed, spawn_key=(Stream.GLOBALS,))
        self.bits: Any = np.random.MT19937(sequence)
        self.spare: Any = None  # NumPy's whole state, while that holds half of a pair of normals
        self.python = random.Random(int(sequence.generate_state(1)[0])).getstate()

    @contextlib.contextmanager
    def in_place(self) -> Iterator[None]:
        with _ONE_AT_A_TIME:
            self._swap()
            try:
                yield
            finally:
                self._swap()

    def _swap(self) -> None:
        state: Any = np.random.get_state(legacy=False)
        before = (
            np.random.get_bit_generator(),
            state if state["has_gauss"] else None,
            random.getstate(),
        )
        np.random.set_bit_generator(self.bits)
        if self.spare:
            np.random.set_state(self.spare)
        if self.python != before[2]:
            random.setstate(self.python)
        self.bits, self.spare, self.python = before


class GlobalStreams(Layer):
    """The seed then decides even what the simulator draws from those, and the user's stay put."""

    acts_in = ("reset", "step")

    def __init__(self, source: Source, streams: Streams, seed: int) -> None:
        super().__init__(source)
        self._streams = streams
        streams.seed(seed)  # whatever building it has drawn

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        if seed is not None:
            self._streams.seed(seed)
        with self._streams.in_place():
            self.source.reset(seed, options)

    def advance(self, action: Nest) -> Outcome:
        with self._streams.in_place():
            return self.source.advance(action)

    def get_state(self) -> State:
        saved = self._streams.bits.state, self._streams.spare, self._streams.python
        return self.source.get_state() | {"global streams": saved}

    def set_state(self, state: State) -> None:
        streams = self._streams
        with streams.in_place():
            self.source.set_state(state)
        if "global streams" in state:
            streams.bits.state, streams.spare, streams.python = state["global streams"]
