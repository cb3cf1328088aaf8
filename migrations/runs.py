"""Run folders of formats 1 and 2."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from .. import storage

FORMAT = 3
TORCH_FILE = "checkpoint.pt"  # in which `Run.keep` had its one checkpoint


class TorchCheckpoint(NamedTuple):
    step: int
    state_dicts: dict[str, Any]
    statistics: bytes


def upgraded_about(about: dict[str, Any]) -> dict[str, Any]:
    """Returns the content of run.json in today's form."""
    hyperparameters = dict(about["hyperparameters"])
    if "spaces" in about:  # one of `envpair train`, which had only TF-Agents at first
        hyperparameters.setdefault("framework", "tf")
    return {"method": None, "task": None} | about | {"hyperparameters": hyperparameters}


def comparable(stored: dict[str, Any], proposed: dict[str, Any], about: dict[str, Any]) -> set[str]:
    """Returns the hyperparameters that can be compared between a stored run and a new one.

    An older run of `envpair train` lacks the newer ones, and has an object's address for its value.
    """
    keys = stored.keys() & proposed.keys() if "spaces" in about else stored.keys() | proposed.keys()
    return {key for key in keys if not re.search(r" at 0x[0-9a-f]+>", str(stored.get(key)))}


def upgraded_progress(progress: dict[str, Any]) -> dict[str, Any]:
    """Returns a checkpoint's progress.json in today's form.

    The old one of `envpair train` held all the rows of metrics so far.
    """
    if "metrics" not in progress:
        return progress
    notes = {"agent": {"rows": progress["replay_rows"]}}
    return {"step": progress["step"], "row": progress["metrics"][-1], "parts": notes}


def torch_checkpoint(folder: Path) -> TorchCheckpoint | None:
    if not (folder / TORCH_FILE).exists():
        return None
    import torch

    numpy_numbers = _numpy_numbers()
    with storage.reading(folder / TORCH_FILE), torch.serialization.safe_globals(numpy_numbers):
        saved = torch.load(folder / TORCH_FILE, map_location="cpu", weights_only=True)
        return TorchCheckpoint(saved["step"], saved["parts"], saved["normalizer"].encode("latin-1"))


def _numpy_numbers() -> list[Any]:
    """Returns the classes that PyTorch must allow, to load a NumPy number from a checkpoint."""
    import numpy as np

    kinds = [type(np.dtype(code)) for code in "?bBhilefd"]
    return [np.float64(0).__reduce__()[0], np.dtype, *kinds]
