"""Files: written so that a crash leaves the old one or the new, and named in every error."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path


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


def check_writable(path: str | os.PathLike[str], is_folder: bool = False) -> None:
    """Refuses an output path before the work that would fill it. It creates nothing."""
    full = Path(path).expanduser().absolute()
    nearest = next(own for own in (full, *full.parents) if os.path.exists(own))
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
    """Gives the file's name to whatever a reader raises, which each library does in its own way."""
    try:
        yield
    except (DamagedFile, MemoryError):
        raise
    except Exception as error:
        raise DamagedFile(f"{path} is missing or damaged: {error}") from error
