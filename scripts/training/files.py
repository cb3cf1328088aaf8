"""Writing a run's files whole."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path


def write(path: Path, content: str | bytes) -> None:
    """A kill leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.partial")
    draft.write_bytes(content.encode() if isinstance(content, str) else content)
    draft.replace(path)


@functools.cache
def plain_name(folder: Path) -> Path:
    """A link to an absolute folder, since TensorFlow takes a checkpoint's path for a pattern.

    It lasts until the exit: an optimiser's state is read only at its first update.
    """
    links = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, links, ignore_errors=True)
    (links / "folder").symlink_to(folder)
    return links / "folder"
