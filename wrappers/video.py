"""Keeping a frame of every control step, and writing the frames as an MP4."""

import os
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from . import atomic
from .protocol import Layer, Outcome, Source


class Video(Layer):
    """Costs nothing until `start_rendering()`.

    `frames` is a live list that only its user empties. A frame takes height x width x 3 bytes:
    197 MB for 1,000 control steps at 256 x 256.
    """

    public = ("frames", "rendering", "start_rendering", "stop_rendering", "save_video")

    def __init__(self, source: Source, draw: Callable[[], np.ndarray]) -> None:
        super().__init__(source)
        self._draw = draw
        self.frames: list[np.ndarray] = []
        self.rendering = False

    @property
    def watches_steps(self) -> bool:  # type: ignore[override]
        return self.rendering

    def start_rendering(self) -> None:
        self.rendering = True

    def stop_rendering(self) -> None:
        self.rendering = False

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.source.reset(seed, options)
        if self.rendering:
            self.frames.append(self._draw())

    def advance(self, action: Any) -> Outcome:
        outcome = self.source.advance(action)
        if self.rendering:
            self.frames.append(self._draw())
        return outcome

    def save_video(self, path: str | os.PathLike[str], fps: float | None = None) -> None:
        """Writes `frames` as an H.264 MP4, by default at the simulator's real speed."""
        if not self.frames:
            raise ValueError("There are no frames to save. Call start_rendering(), then step.")
        if fps is not None and not 0.001 <= fps <= 10_000:
            raise ValueError(f"fps={fps!r} is not allowed: use a number from 0.001 to 10000.")
        _write_mp4(path, self.frames, fps or 1 / self.source.control_timestep)


def _write_mp4(path: str | os.PathLike[str], frames: list[np.ndarray], fps: float) -> None:
    import av  # slow to load, and most environments never need it

    height, width = frames[0].shape[:2]
    to_even = ((0, height % 2), (0, width % 2), (0, 0))  # yuv420p, which all players take, needs it
    with atomic.replacing(path) as draft, av.open(str(draft), "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=Fraction(fps).limit_denominator(1000))
        stream.height, stream.width = height + height % 2, width + width % 2
        stream.pix_fmt = "yuv420p"
        for frame in frames:
            picture = av.VideoFrame.from_ndarray(np.pad(frame, to_even, "edge"), format="rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
