"""Keeping a frame of every control step, and writing the frames as a video."""

import os
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .. import storage
from ..configs.errors import refusal
from ..protocol import Layer, Nest, Outcome, Size, Source, images

# The container and the codec of each ending.
_MP4 = "mp4", "libx264"
_FORMATS = {".mp4": _MP4, ".webm": ("webm", "libvpx-vp9"), ".gif": None}
_FORMATS |= {"": _MP4, ".m4v": _MP4, ".mov": ("mov", "libx264"), ".mkv": ("matroska", "libx264")}
_GIF_TICK = 20  # milliseconds; viewers slow a shorter frame down


class Video(Layer):
    """A layer that keeps a frame of every control step, once `start_rendering` is called.

    `frames` is a live list that only its user empties. A frame takes height x width x 3 bytes: 197
    MB for 1,000 control steps at 256 x 256.
    """

    public = (
        "frames",
        "rendering",
        "start_rendering",
        "stop_rendering",
        "clear_frames",
        "save_video",
    )

    def __init__(self, source: Source, size: Size) -> None:
        super().__init__(source)
        self._size = size
        self.frames: list[np.ndarray] = []
        self.rendering = False

    @property
    def acts_in(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("reset", "step") if self.rendering else ()

    def draw(self) -> np.ndarray:
        return self.source.render(self._size)

    def start_rendering(self) -> None:
        self.rendering = True

    def stop_rendering(self) -> None:
        self.rendering = False

    def clear_frames(self) -> None:
        self.frames.clear()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.source.reset(seed, options)
        if self.rendering:
            self.frames.append(self.draw())

    def advance(self, action: Nest) -> Outcome:
        outcome = self.source.advance(action)
        if self.rendering:
            self.frames.append(self.draw())
        return outcome

    def save_video(self, path: str | os.PathLike[str], fps: float | None = None) -> None:
        """Writes `frames` as .mp4, .gif or .webm, by default at the simulator's speed."""
        if not self.frames:
            raise ValueError("There are no frames to save. Call start_rendering(), then step.")
        if fps is not None and not 0.001 <= fps <= 10_000:
            raise ValueError(f"fps={fps!r} is not allowed: use a number from 0.001 to 10000.")
        check_path(path)
        frames = [images.checked(frame) for frame in self.frames]
        fps = fps or 1 / self.source.control_timestep
        form = _FORMATS[Path(path).suffix.lower()]
        with storage.replacing(path) as draft:
            if form is None:
                _write_gif(draft, frames, fps)
            else:
                _encode(draft, frames, fps, *form)


def check_path(path: str | os.PathLike[str]) -> None:
    storage.check_writable(path)
    if Path(path).suffix.lower() not in _FORMATS:
        raise refusal("video", os.fspath(path), "end its name in .mp4, .gif or .webm.")


def _write_gif(path: Path, frames: list[np.ndarray], fps: float) -> None:
    """Writes a GIF at the right speed. A GIF's rate is limited, so it may skip frames."""
    from PIL import Image

    tick = max(round(100 / fps) * 10, _GIF_TICK)
    places = np.arange(0, len(frames), max(_GIF_TICK / 1000 * fps, 1))
    first, *rest = (Image.fromarray(frames[int(place)]) for place in places)
    first.save(path, "GIF", save_all=True, append_images=rest, duration=tick, loop=0)


def _encode(path: Path, frames: list[np.ndarray], fps: float, form: str, codec: str) -> None:
    import av  # slow to load, and most environments never need it

    height, width = frames[0].shape[:2]
    to_even = ((0, height % 2), (0, width % 2), (0, 0))  # yuv420p, which all players take, needs it
    with av.open(str(path), "w", format=form) as container:
        stream: Any = container.add_stream(codec, rate=Fraction(fps).limit_denominator(1000))
        stream.height = height + height % 2
        stream.width = width + width % 2
        stream.pix_fmt = "yuv420p"
        for frame in frames:
            picture = av.VideoFrame.from_ndarray(np.pad(frame, to_even, "edge"), format="rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
