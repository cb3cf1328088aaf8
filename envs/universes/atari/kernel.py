"""The kernel that steps Atari games on the threaded pool."""

import ctypes
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numba import int64, intp, uint8

from ....foreign import ale
from ....protocol import INTERLUDE, MID
from ....protocol.infos import Column
from ...compiled import jit
from ...compiled.cache import c_functions
from ...compiled.structs import Pointer, Struct, at
from ...compiled.threads import Threads
from ...native import compiler
from ...native.drawing import Drawing
from ...native.engine import Engine, Program, Task
from ...vector.copies import Copy
from ...vector.edits import Edits
from . import emulator, rules, screen

_JOB = Struct(
    "ScreenJob",
    shrinking=intp,
    image=Pointer(uint8),
    batch=Pointer(intp),  # where the batch's address is kept
    offset=intp,  # of this copy's image in the batch
    **dict.fromkeys(
        ("count", "undrawn", "pixels", "values", "pixel_stride", "value_stride"), int64
    ),
)
_SOURCES = tuple(Path(__file__).parent.glob("*.py"))


@jit
def start(copy: Any, game: Any) -> None:
    rules.start(game)
    _observe(copy, game)


@jit
def play(copy: Any, game: Any) -> float:
    ending, reward = rules.play(game, int(copy.action[0]))
    copy.terminated = ending in (rules.TERMINATED, INTERLUDE)
    copy.ending = ending if ending > MID else 0
    _observe(copy, game)
    return reward


@jit
def _observe(copy: Any, game: Any) -> None:
    ram = emulator.ram(game)
    copy.info[0] = game.lives
    for i in range(emulator.RAM_BYTES):
        copy.state_bytes[i] = ram[i]


def draw(jobs: Any, copy: int) -> None:
    job = at(jobs, _JOB)[copy]
    if not job.count:
        return
    screen.shrink(job.shrinking, 0)
    image = job.image
    out = at(job.batch[0] + job.offset, uint8)
    if job.pixel_stride == job.values:
        for i in range(job.pixels * job.values):
            out[i] = image[i]
    else:
        for value in range(job.values):
            for i in range(job.pixels):
                out[value * job.value_stride + i] = image[i * job.values + value]


@functools.cache
def _compiled_draw() -> Any:
    return c_functions([draw], _SOURCES)[0]


class Screens(Drawing):
    def __init__(
        self, copies: Sequence[Copy], channel: str, threads: Threads, planar: bool
    ) -> None:
        super().__init__(copies, channel, threads, planar)
        self.jobs = _JOB.zeros(len(copies))
        self.function = _compiled_draw()
        self._shrinkers: dict[int, screen.Shrinker] = {}

    def _prepare(self, index: int) -> int:
        source: Any = self.copies[index].layers[0]
        self._shrinkers[index] = shrinker = source.game.screen.shrinker(self.kind, self.size, True)
        job = self.jobs[index]
        height, width, values = shrinker.image.shape
        job["shrinking"] = shrinker.address
        job["image"] = shrinker.image.ctypes.data
        job["pixels"] = height * width
        job["values"] = values
        return 1

    def _aim(self, ids: np.ndarray, offsets: np.ndarray, strides: tuple[int, ...]) -> None:
        self.jobs["batch"] = self.batch_address.ctypes.data
        self.jobs["offset"][ids] = offsets
        self.jobs["pixel_stride"], self.jobs["value_stride"] = strides[2:]


class Game(Task):
    """An Atari game that the engine steps.

    Python and the kernel keep its state in the same memory, so nothing needs copying.
    """

    drawing = Screens

    def resume(self, edits: Edits) -> None:
        self.can_restart = self.source.owed_state is None

    def program(self) -> Program:
        function = compiler.compiled(play, start, rules.GAME, _SOURCES)
        return Program(function, (Column("lives", int, 0),), is_threaded=True)

    def attach(self, engine: Engine, index: int) -> None:
        super().attach(engine, index)
        game = self.source.game
        shown = ale.screen_of(self.source.ale)
        self.copy["inputs"] = ctypes.addressof(game)
        game.emulator = ale.address(game.ale)
        for name, method in (ale.methods() or {}).items():
            setattr(game.methods, name, method)
        game.screens[:] = [frame.ctypes.data for frame in game.screen.frames]
        game.screen_words = shown.size // 8
        game.kept_frames = game.screen.kept_frames
        game.newest = game.screen.newest.ctypes.data
        # The kernel cannot learn colours as they come, so the emulator shows them all once.
        before = shown.copy()
        shown[:] = np.resize(np.arange(0, 256, 2), shown.shape)
        game.screen.learn_colours(shown)
        shown[:] = before
