"""The clips that backgrounds come from: folders of images, video files, or generated ones."""

import abc
import contextlib
import functools
import itertools
import re
from collections.abc import Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ....configs.errors import ConfigError, refusal, unknown
from . import davis, drafts, waves

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (".avi", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".webm")
GENERATED_CLIPS = 90  # as many as DAVIS has
_VIDEO_RUN = 16  # frames decoded at a time, since a video cannot be decoded backwards

_KEPT_PIXELS = 50 * 160 * 160  # a whole generated clip

Frames = dict[int, np.ndarray]  # RGB pictures, by their numbers in the clip


class Clip(abc.ABC):
    """A sequence of pictures, which are decoded only when they are shown."""

    key: Hashable  # equal for clips with the same frames

    @functools.cached_property
    def detail(self) -> int:
        """The longer side of its frames."""
        return max(self.decode(0)[0].shape[:2])

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def decode(self, frame: int, side: int | None = None) -> Frames:
        """Decodes a frame, and any others that come cheaply with it.

        With a `side`, they are drafts: squares of that side, made quickly and less exactly.
        """


class Player:
    """A cache of a few MiB of one clip's decoded frames."""

    def __init__(self) -> None:
        self._playing: tuple[Clip, int | None] | None = None
        self._frames: Frames = {}

    def frame(self, clip: Clip, index: int, side: int | None = None) -> np.ndarray:
        """Returns a clip's frame: as it is, or as a draft with this `side`.

        Only the last drafts are kept, as the tracer has a cache of its own.
        """
        if (clip, side) != self._playing:
            self._playing = clip, side
            self._frames = {}
        if index not in self._frames:
            if side or sum(frame.size for frame in self._frames.values()) >= 3 * _KEPT_PIXELS:
                self._frames = {}
            self._frames |= clip.decode(index, side)
        return self._frames[index]


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Pillow and PyAV raise many kinds
        raise ConfigError(f"Cannot read {path}: {error}") from None


def picture(path: Path, least_side: int | None = None) -> Image.Image:
    """Returns an image file's picture, upright and in RGB.

    With a `least_side`, a JPEG is decoded at the smallest fraction of its size that keeps it.
    """
    with _reading(path), Image.open(path) as image:
        if least_side:
            image.draft("RGB", (least_side, least_side))
        ImageOps.exif_transpose(image, in_place=True)  # which also loads it
        return image if image.mode == "RGB" else image.convert("RGB")


def _sized(image: Image.Image | np.ndarray, side: int | None) -> np.ndarray:
    """Returns a picture as an array: as it is, or as a draft with this `side`."""
    return drafts.square(np.asarray(image), side) if side else np.asarray(image)


def pictures_in(path: str) -> list[Path]:
    """Returns the image files in a folder, each checked."""
    folder = Path(path).expanduser().absolute()
    if not (folder.is_dir() and (files := ImageFolder(folder).files)):
        raise refusal("randomize.textures.path", path, "it must be a folder that holds images.")
    return files


class ImageFolder(Clip):
    """The image files of a folder, in the order of their names. Each is checked at the start."""

    def __init__(self, folder: Path) -> None:
        self.files = [path for path in _entries(folder) if path.suffix.lower() in IMAGE_SUFFIXES]
        self.key = object()  # equal to no other clip's
        for path in self.files:
            with _reading(path), Image.open(path) as image:
                image.draft("L", (1, 1))  # a JPEG is read to its end, but at an eighth of its size
                image.load()

    def __len__(self) -> int:
        return len(self.files)

    def decode(self, frame: int, side: int | None = None) -> Frames:
        return {frame: _sized(picture(self.files[frame], side), side)}


class VideoFile(Clip):
    """A video file, which is decoded in runs of frames."""

    def __init__(self, path: Path) -> None:
        import av

        self._path = path
        self.key = object()  # equal to no other clip's
        with _reading(path), av.open(str(path)) as container:
            packets = container.demux(video=0)
            self._times = sorted(p.pts for p in packets if p.pts is not None and not p.is_discard)
            if not self._times:
                raise ValueError("it has no frames with time stamps")
        self.decode(0)

    def __len__(self) -> int:
        return len(self._times)

    def decode(self, frame: int, side: int | None = None) -> Frames:
        import av

        first = frame - frame % _VIDEO_RUN
        count = min(_VIDEO_RUN, len(self) - first)
        start = self._times[first]
        with _reading(self._path), av.open(str(self._path)) as container:
            stream = container.streams.video[0]
            if first:
                container.seek(start, stream=stream)
            due = (f for f in container.decode(stream) if f.pts is None or f.pts >= start)
            # FFmpeg's own scaling would be quicker, but it blurs the colours.
            images = [_sized(decoded.to_image(), side) for decoded in itertools.islice(due, count)]
            # Some formats stamp more packets than they have frames. The last frame fills in.
            return {first + i: images[min(i, len(images) - 1)] for i in range(count)}


class Generated(Clip):
    """A clip of coloured waves that drift. They need no download, and are unlike natural video."""

    _FRAMES = 50
    detail = waves.SIDE

    def __init__(self, number: int) -> None:
        self._number = self.key = number

    def __len__(self) -> int:
        return self._FRAMES

    @functools.cached_property
    def _waves(self) -> waves.Waves:
        return waves.Waves(self._number)

    def decode(self, frame: int, side: int | None = None) -> Frames:
        values = self._waves.draft(frame) if side else self._waves.frame(frame)
        return {frame: _sized(values, side)}


def choose(values: dict[str, Any]) -> list[Clip]:
    """Returns the clips that the values of the background distraction ask for, each checked."""
    if values["path"] is None:
        numbers = {f"generated-{number:02}": number for number in range(GENERATED_CLIPS)}
        return [Generated(numbers[name]) for name in _select(list(numbers), values)]
    paths = _find(Path(values["path"]).expanduser().absolute())
    with ThreadPoolExecutor(4) as threads:
        chosen = [paths[name] for name in _select(list(paths), values)]
        return list(threads.map(_opened, chosen))


def _opened(path: Path) -> Clip:
    return ImageFolder(path) if path.is_dir() else VideoFile(path)


def _find(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise refusal("distraction.background.path", str(folder), "there is no such folder.")
    folder = next((folder / part for part in davis.FOLDERS if (folder / part).is_dir()), folder)
    clips = {path.name: path for path in _entries(folder) if _is_clip(path)}
    if not clips and not _is_clip(folder):
        allowed = "it must hold video files, or folders of images."
        raise refusal("distraction.background.path", str(folder), allowed)
    return clips or {folder.name: folder}


def _is_clip(path: Path) -> bool:
    if path.is_dir():
        return any(entry.suffix.lower() in IMAGE_SUFFIXES for entry in _entries(path))
    return path.suffix.lower() in VIDEO_SUFFIXES


def _entries(folder: Path) -> list[Path]:
    """Returns a folder's entries that are not hidden, with frame2 before frame10."""
    with _reading(folder):
        paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    return sorted(paths, key=_natural_order)


def _natural_order(path: Path) -> tuple[str, str]:
    """Returns a sort key by which "frame2" comes before "frame10"."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)
    return padded, path.name


def _select(names: list[str], values: dict[str, Any]) -> list[str]:
    videos = values["videos"]
    if isinstance(videos, str):
        chosen = _splits(names)[videos]
    else:
        chosen = list(videos)
        for name in chosen:
            if name not in names:
                raise unknown("background video", name, names)
    chosen = [name for name in chosen if name not in values["exclude"]]
    count = values["num_videos"]
    if not chosen and count != 0:
        allowed = f"of the clips {names}, none is held out. Add a clip, or use 'all'."
        raise refusal("distraction.background.videos", videos, allowed)
    if count is not None and count > len(chosen):
        raise refusal("distraction.background.num_videos", count, f"there are only {len(chosen)}.")
    return chosen[: values["at_most"] if count is None else count]


def _splits(names: list[str]) -> dict[str, list[str]]:
    """Splits clips into train's and eval's.

    DAVIS has a published split. Of any other clips, the last third is held out.
    """
    train, val = ([name for name in part if name in names] for part in (davis.TRAIN, davis.VAL))
    if not (train and val):
        edge = len(names) - max(len(names) // 3, 1) or 1
        train = names[:edge]
        val = names[edge:]
    return {"train": train, "val": val, "all": names}
