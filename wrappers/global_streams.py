"""Giving a simulator global random streams of its own, from the moment that it draws from them.

A call of the simulator starts with the user's streams in place. Only if it is about to use one are
its own put there, until the call ends. So a simulator that never does takes no lock, and other
threads never see it.
"""

import functools
import os
import random
import sys
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from ..configs.seeds import Stream
from ..foreign import streams as global_streams
from ..foreign.gymnasium import is_seeding_a_space
from ..foreign.streams import Alarm, Contents
from ..protocol import Camera, Layer, Nest, Options, Outcome, Size, Source, State, adapters

T = TypeVar("T")


class _Running(threading.local):
    """Holds the streams of the simulator whose code this thread is running, if any."""

    streams: "Streams | None" = None


_RUNNING = _Running()
# Whose streams are in place. It is no lock, which Ctrl-C could leave held with no owner on record.
_TURN: dict[None, "Streams"] = {}
_PAUSE = 0.0002  # seconds between two asks for the turn


class Streams:
    """A simulator's own global random streams, which it draws from inside `run`.

    Attributes:
        outer: The streams of another environment, while that one is calling this one.
        is_eager: Whether they are put in place at each call, as its draws would go unnoticed.
        entropy: If set, a generator that is made without a seed gets one from this.
    """

    def __init__(self, seed: int, stream: Stream = Stream.GLOBALS) -> None:
        self._alarm = _alarm()
        self._stream = stream
        self.outer: Streams | None = None
        self._displaced: Contents | None = None
        self._is_in_place = False
        self.is_eager = False
        self.entropy: Callable[[int], int | None] | None = None
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._seed = seed
        self._contents: Contents | None = None  # made at the first draw

    def run(self, function: Callable[..., T], *args: object) -> T:
        """Calls a function with these streams, which are put in place only if it draws."""
        alarm = self._alarm
        if alarm.slot.value != alarm.address:
            alarm.rearm()
        outer = _RUNNING.streams
        if outer is self:
            return function(*args)
        self.outer = outer
        try:
            try:
                _RUNNING.streams = self
                if self.is_eager:
                    self.put_in_place()
                return function(*args)
            finally:
                _RUNNING.streams = outer
                if _TURN:
                    self.put_away()
        except BaseException:  # Ctrl-C may have broken the first try off
            _RUNNING.streams = outer
            self.put_away()
            raise

    def put_in_place(self) -> None:
        if self._displaced is not None:
            return
        if self.outer is not None:
            self.outer.put_in_place()
        else:
            while _TURN.setdefault(None, self) is not self:
                time.sleep(_PAUSE)
        self._displaced = self._alarm.read()
        self._alarm.write(self._contents or self._first_contents())
        self._is_in_place = True

    def put_away(self) -> None:
        """Puts back the streams that these have displaced. After Ctrl-C, call it again."""
        if self._is_in_place:
            self._contents = self._alarm.read()
            self._is_in_place = False
        if self._displaced is not None:
            self._alarm.write(self._displaced)
            self._displaced = None
        if _TURN.get(None) is self:
            _TURN.clear()

    def _first_contents(self) -> Contents:
        sequence = np.random.SeedSequence(self._seed, spawn_key=(self._stream,))
        python = random.Random(int(sequence.generate_state(1)[0]))
        return Contents.of(self._alarm.generator(sequence), None, python)

    def get_state(self) -> Nest:
        """Returns the streams' state, which is just the seed until something has been drawn."""
        if self._contents is None:
            return self._seed
        return self._contents.bits.state, self._contents.spare_normal, self._contents.python_state()

    def set_state(self, state: Nest) -> None:
        if not isinstance(state, tuple):
            self.seed(state)
            return
        bits = self._alarm.generator(0)
        python = random.Random(0)
        bits.state = state[0]
        python.setstate(state[2])
        self._contents = Contents.of(bits, state[1], python)

    def heed(self, code: Iterable[object]) -> None:
        """Sets `is_eager` if a module of these functions or classes can draw unnoticed."""
        homes = {getattr(item, "__module__", "") for item in code} & sys.modules.keys()
        namespaces = (vars(sys.modules[home]) for home in homes)
        self.is_eager |= any(map(global_streams.draws_unnoticed, namespaces))


class TakingTurns(Streams):
    """Stands for the streams of several simulators, so that one `run` can step them all.

    Before each simulator's call, set `streams`. After it, call `put_away` if it `has_drawn`.
    """

    def __init__(self) -> None:
        super().__init__(seed=0)
        self.streams = Streams(seed=0)
        self.has_drawn = False

    def put_in_place(self) -> None:
        self.has_drawn = True
        self.streams.outer = self.outer
        self.streams.put_in_place()

    def put_away(self) -> None:
        self.streams.put_away()
        self.has_drawn = False


def _before_a_draw() -> None:
    if (streams := _RUNNING.streams) is not None:
        streams.put_in_place()


def _entropy(bits: int) -> int | None:
    streams = _RUNNING.streams
    return streams.entropy(bits) if streams and streams.entropy else None


@functools.cache
def _alarm() -> Alarm:
    global_streams.route_entropy(_entropy)
    alarm = Alarm(_before_a_draw)
    if hasattr(os, "register_at_fork"):  # a thread that had the turn does not live on in the child
        os.register_at_fork(after_in_child=_TURN.clear)
        os.register_at_fork(after_in_child=alarm.after_fork)
    return alarm


class GlobalStreams(Layer):
    """Makes the seed decide what the layers beneath draw from the global random streams.

    Observed images and videos have separate streams, so that drawing them changes no episode. A
    generator that an unseeded reset makes also follows the last seed.

    Attributes:
        streams: What resets and steps draw from.
    """

    acts_in = ("reset", "step")
    _has_begun = False  # the source beneath has a seed of its own for its first reset

    def __init__(self, source: Source, streams: Streams, seed: int) -> None:
        super().__init__(source)
        streams.seed(seed)  # whatever building the source has drawn
        self.streams = streams
        self._entropy = seed, 0  # the last seed, and how many generators have had theirs from it
        self._views = Streams(seed, Stream.GLOBALS_IN_VIEWS)
        self._films = Streams(seed, Stream.GLOBALS_IN_FILMS)
        parts = *adapters.layers_of(source), *adapters.simulators_of(source)
        streams.heed(kind for part in parts for kind in type(part).__mro__)
        self._views.is_eager = self._films.is_eager = streams.is_eager
        if isinstance(source, adapters.Adapter):  # which only hands over what its last step gave
            vars(self).update(observe=source.observe, info=source.info)

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        if seed is not None:
            for streams in (self.streams, self._views, self._films):
                streams.seed(seed)
            self._entropy = seed, 0
        is_seeded = seed is not None or not self._has_begun
        self.streams.entropy = self._entropy_for_spaces if is_seeded else self._next_entropy
        self._has_begun = True
        try:
            self.streams.run(self.source.reset, seed, options)
        finally:
            self.streams.entropy = None

    def _entropy_for_spaces(self, bits: int) -> int | None:
        """Returns seed bits only for a new space, which a reset may make and sample."""
        return self._next_entropy(bits) if is_seeding_a_space() else None

    def _next_entropy(self, bits: int) -> int:
        seed, count = self._entropy
        self._entropy = seed, count + 1
        return random.Random(f"{seed} {count}").getrandbits(bits)

    def remember_streams(self) -> Callable[[], None]:
        return functools.partial(self._set_streams, self._get_streams())

    def advance(self, action: Nest) -> Outcome:
        return self.streams.run(self.source.advance, action)

    def observe(self, channel: str) -> Nest:
        return self.streams.run(self.source.observe, channel)

    def info(self) -> dict[str, Any]:
        return self.streams.run(self.source.info)

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        return self._views.run(self.source.view, kind, size, camera)

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        return self._films.run(self.source.render, size, camera)

    def get_state(self) -> State:
        return self.source.get_state() | self._get_streams()

    def set_state(self, state: State) -> None:
        self.streams.run(self.source.set_state, state)
        self._set_streams(state)

    def _get_streams(self) -> State:
        return {
            "global streams": self.streams.get_state(),
            "in views": self._views.get_state(),
            "entropy": (self._entropy, self._has_begun),
        }

    def _set_streams(self, state: State) -> None:
        """Restores the streams.

        It skips any that the snapshot lacks, as an older one or that of a built-in source does.
        """
        for key, streams in (("global streams", self.streams), ("in views", self._views)):
            if key in state:
                streams.set_state(state[key])
        self._entropy, self._has_begun = state.get("entropy", (self._entropy, True))
