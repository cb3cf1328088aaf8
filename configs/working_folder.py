"""Importing the modules that a user names from the working folder, and no others from there.

Putting the folder on `sys.path` would let any file in it answer a library's optional import.
"""

import os
import sys
import traceback
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

_FOLDERS: dict[str, str] = {}  # by top-level module


class _Finder:
    """Finds the named modules in the working folder, after the installed packages have been tried.

    A named module may import its neighbours.
    """

    @staticmethod
    def find_spec(name: str, path: Any, target: object = None) -> ModuleSpec | None:
        folder = None if path else _FOLDERS.get(name) or _importers_folder()
        spec = PathFinder.find_spec(name, [folder]) if folder else None
        if folder and spec:
            _FOLDERS[name] = folder
        return spec


def _importers_folder() -> str | None:
    for frame, _ in traceback.walk_stack(None):
        module = frame.f_globals.get("__name__", "")
        if module != __name__ and not module.startswith(("importlib", "_frozen_importlib")):
            folder = _FOLDERS.get(module.partition(".")[0])
            return folder if folder and frame.f_code.co_filename.startswith(folder) else None
    return None


def search_for(code: Iterable[str]) -> None:
    """Lets the module of each `module:name` be found in the working folder."""
    modules = [name.rpartition(":")[0] for name in code]
    packages = [module.partition(".")[0] for module in modules]
    adopt(dict.fromkeys(packages, os.getcwd()))


def searched() -> dict[str, str]:
    """Returns the modules found in the working folder, for a worker to pass to `adopt`."""
    return dict(_FOLDERS)


def adopt(folders: dict[str, str]) -> None:
    _FOLDERS.update(folders)
    if folders and _Finder not in sys.meta_path:
        sys.meta_path.append(_Finder)
