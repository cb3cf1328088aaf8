"""Writing a run's files whole."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path


def write(path: Path, content: str | bytes) -> None:
    """A kill leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.partial")
    draft.write_bytes(content.encode() if isinstance(content, str) else content)
    draft.replace(path)


@contextlib.contextmanager
def plain_name(folder: Path) -> Iterator[Path]:
    """A link to the folder, since TensorFlow takes a checkpoint's path for a pattern."""
    with tempfile.TemporaryDirectory() as links:
        (Path(links) / "folder").symlink_to(folder.absolute())
        yield Path(links) / "folder"
