"""Making a new dataset's folder."""

import contextlib
import secrets
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ... import storage
from ...configs import rules
from ...configs.errors import refusal
from .episode import Episode
from .formats import STORES, store_of
from .manifest import Manifest


def options_of(
    format: str, max_rows: object, columns: Sequence[str] | None, compress: object
) -> dict[str, Any]:
    """Checks a format's own options, and returns them."""
    rules.one_of(*STORES)("format", format)
    if max_rows is not None and format == "minari":
        raise refusal("max_rows_per_file", max_rows, "it is for the RLlib formats.")
    if columns and format != "rllib":
        raise refusal("compress_columns", columns, "it is for format='rllib'.")
    listed = columns
    if listed is None:
        listed = ["obs"] if rules.boolean("compress", compress) else []
    column = rules.one_of("obs", "new_obs", "actions")
    if isinstance(listed, str):
        listed = [listed]
    row_count = rules.optional(rules.integer(1, 10**9))
    return {
        "max_rows_per_file": row_count("max_rows_per_file", max_rows),
        "compress_columns": sorted(column("compress_columns", name) for name in listed),
        "compress": bool(compress),
    }


def create(folder: Path, manifest: Manifest, episodes: Iterable[Episode] | None = None) -> None:
    """Writes a new dataset. The dataset appears whole or not at all, and never over another."""
    draft = folder.with_name(f".{secrets.token_hex(8)}.partial")
    _remove_dead_drafts(folder.parent)
    draft.mkdir(parents=True)
    unlock = storage.lock(draft, f"Another process is writing {draft}.")
    try:
        manifest.write(draft)
        store = store_of(draft, manifest)
        store.create()
        if episodes is not None:
            store.begin()
            for episode in episodes:
                store.append(episode)
            store.finish()
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        unlock()
    for namespace in folder.parents[: manifest.dataset_id.count("/")]:
        if not (namespace / "namespace_metadata.json").exists():
            storage.write(namespace / "namespace_metadata.json", "{}")


def _remove_dead_drafts(parent: Path) -> None:
    """Removes the folders that a killed `save` or `record` has left. A live one holds its lock."""
    for lock in parent.glob(".*.partial/.lock"):
        with contextlib.suppress(RuntimeError, OSError):
            unlock = storage.lock(lock.parent, "It is being written.")
            shutil.rmtree(lock.parent, ignore_errors=True)
            unlock()
