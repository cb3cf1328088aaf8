"""Writing files so that a crash leaves the old or the new one, and naming them in errors."""

import contextlib
import os
import secrets
import signal
import tempfile
import threading
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

_USUAL_SIGNALS = "SIGINT", "SIGTERM", "SIGHUP", "SIGALRM", "SIGUSR1", "SIGUSR2"
_SIGNALS = [getattr(signal, name) for name in _USUAL_SIGNALS if hasattr(signal, name)]


class DamagedFile(ValueError):
    """A stored file cannot be read. The message names it."""


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a hidden path to write to, which takes the place of `path` if all goes well."""
    path = Path(path).expanduser().absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: str | os.PathLike[str], content: str | bytes | memoryview) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Delays Ctrl-C, and the other usual signals that Python handles, until the block ends."""
    is_main = threading.current_thread() is threading.main_thread()  # handlers run only there
    arrived: list[int] = []
    try:
        with contextlib.ExitStack() as stack:
            for number in _SIGNALS if is_main else ():
                if callable(handler := signal.getsignal(number)):
                    stack.callback(signal.signal, number, handler)
                    signal.signal(number, lambda number, _: arrived.append(number))
            yield
    finally:
        for number in arrived:
            signal.raise_signal(number)


def lock(folder: Path, refusal: str | None, name: str = ".lock") -> Callable[[], None]:
    """Locks a folder, and returns a function that unlocks it. It unlocks at the exit too.

    If another process has the lock, it raises RuntimeError with the text `refusal`. With no such
    text, it waits.
    """
    import fcntl

    file = (folder / name).open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if refusal else 0))
    except BlockingIOError:
        file.close()
        raise RuntimeError(refusal) from None

    def unlock() -> None:
        with file:  # closing alone would leave it locked while a forked child lives
            fcntl.flock(file, fcntl.LOCK_UN)

    return unlock


def check_writable(path: str | os.PathLike[str], is_folder: bool = False) -> None:
    """Refuses an output path before the work that would fill it. It creates nothing."""
    full = Path(path).expanduser().absolute()
    nearest = next(folder for folder in (full, *full.parents) if os.path.exists(folder))
    if nearest == full and not is_folder:
        if full.is_dir():
            raise IsADirectoryError(f"Cannot write {path}: it is a folder; name a file.")
        nearest = full.parent
    try:
        with tempfile.NamedTemporaryFile(dir=nearest, prefix="."):
            pass
    except OSError as error:
        raise type(error)(f"Cannot write {path}: {nearest}: {error.strerror}.") from None


@contextlib.contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turns any error in the block into a DamagedFile that names the file."""
    try:
        yield
    except (DamagedFile, MemoryError):
        raise
    except Exception as error:
        raise DamagedFile(f"{path} is missing or damaged: {error}") from error


def check_self_contained(folder: Path) -> None:
    """Refuses a stored folder that holds a link to somewhere outside it, or a device or a pipe."""
    top = folder.resolve()
    waiting = [str(top)]
    while waiting:
        with contextlib.suppress(FileNotFoundError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                elif entry.is_file(follow_symlinks=False):
                    continue
                elif not (entry.is_symlink() and is_inside(entry.path, top)):
                    raise DamagedFile(
                        f"{entry.path} leads outside {folder}, where envpair does not follow a "
                        "stored folder. Put a copy of the file in its place, as `cp -rL` does."
                    )


def is_inside(path: str | os.PathLike[str], folder: Path) -> bool:
    """Whether `path` lies in `folder` once all links have been followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def check_archive(path: Path) -> None:
    """Raises DamagedFile unless a zip file, such as an .npz, matches its checksums."""
    with reading(path), zipfile.ZipFile(path) as archive:
        if name := archive.testzip():
            raise ValueError(f"its {name} has a wrong checksum")
