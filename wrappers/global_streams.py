"""Giving a simulator global random streams of its own."""

import random
import threading

import numpy as np

from ..configs.seeds import Stream
from ..foreign.streams import PYTHON_STREAM, SPARE_NORMAL, twister_of
from ..protocol import Layer, Nest, Options, Outcome, Source, State

_ONE_AT_A_TIME = threading.RLock()
_GLOBAL_TWISTER = twister_of(PYTHON_STREAM)


class Streams:
    """In a `with` block, `np.random.rand` and `random.random` draw from these."""

    def __init__(self, seed: int) -> None:
        self._python = random.Random(0)
        self._twister = twister_of(self._python)
        self.seed(seed)

    def seed(self, seed: int) -> None:
        sequence = np.random.SeedSequence(seed, spawn_key=(Stream.GLOBALS,))
        self._bits: np.random.BitGenerator = np.random.MT19937(sequence)
        self._spare = bytes(len(SPARE_NORMAL))
        self._python.seed(int(sequence.generate_state(1)[0]))

    def get_state(self) -> Nest:
        return self._bits.state, self._spare, self._python.getstate()

    def set_state(self, state: Nest) -> None:
        self._bits.state, self._spare, python = state
        self._python.setstate(python)

    def __enter__(self) -> None:
        _ONE_AT_A_TIME.acquire()
        self._swap()

    def __exit__(self, *_: object) -> None:
        self._swap()
        _ONE_AT_A_TIME.release()

    def _swap(self) -> None:
        bits, spare = np.random.get_bit_generator(), SPARE_NORMAL.tobytes()
        np.random.set_bit_generator(self._bits)
        SPARE_NORMAL[:], self._bits, self._spare = self._spare, bits, spare
        ours, theirs = self._python, PYTHON_STREAM
        _GLOBAL_TWISTER[:], self._twister[:] = self._twister, _GLOBAL_TWISTER.tobytes()
        ours.gauss_next, theirs.gauss_next = theirs.gauss_next, ours.gauss_next  # type: ignore[attr-defined]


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
        with self._streams:
            self.source.reset(seed, options)

    def advance(self, action: Nest) -> Outcome:
        with self._streams:
            return self.source.advance(action)

    def get_state(self) -> State:
        return self.source.get_state() | {"global streams": self._streams.get_state()}

    def set_state(self, state: State) -> None:
        with self._streams:
            self.source.set_state(state)
        if "global streams" in state:
            self._streams.set_state(state["global streams"])
