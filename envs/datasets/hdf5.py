"""Opening an episode in an HDF5 file, without following the file to anywhere else.

HDF5 can keep an array's bytes in another file, by a link, by external storage or as a virtual
dataset, and it reads them from there unasked.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import h5py

from ... import storage


@contextlib.contextmanager
def episode_file(path: Path) -> Iterator[h5py.Group]:
    """Yields a file that holds one episode."""
    with storage.reading(path), h5py.File(path, "r") as file:
        _check_self_contained(file)
        yield file


@contextlib.contextmanager
def episode_in(main: Path, number: int) -> Iterator[h5py.Group]:
    """Yields an episode of Minari's `main` file, which may link to another file of its folder."""
    with storage.reading(main), h5py.File(main, "r") as file:
        name = f"episode_{number}"
        link = file.get(name, getlink=True)
        if isinstance(link, h5py.HardLink):
            _check_self_contained(file[name])
            yield file[name]
            return
        is_to_a_file = isinstance(link, h5py.ExternalLink) and link.path == "/"
        if not (is_to_a_file and storage.is_inside(main.parent / link.filename, main.parent)):
            raise ValueError(f"its {name} is missing, or lies outside the dataset")
    with episode_file(main.parent / link.filename) as group:
        yield group


def _check_self_contained(episode: h5py.Group) -> None:
    def check_link(name: bytes, link: h5py.h5l.LinkInfo) -> bytes | None:
        return name if link.type != h5py.h5l.TYPE_HARD else None

    def check_array(name: str, item: object) -> str | None:
        is_elsewhere = isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
        return name if is_elsewhere else None

    if name := episode.id.links.visit(check_link, info=True) or episode.visititems(check_array):
        raise ValueError(f"it keeps {name!r} outside itself, where envpair does not read")
