"""Layers that vary a MuJoCo source: its physics, or its picture. They import MuJoCo when used."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...configs.config import EnvConfig
from ...configs.errors import refusal
from ...protocol import Layer, Source


class ModelLayer(Layer):
    """A layer that writes into the model, whose own values are then no longer to be seen there."""

    watches_resets = True

    def nominal(self) -> dict[str, np.ndarray]:
        """The fields that it writes, as they would be without it."""
        return {}

    def take_as_nominal(self, fields: Mapping[str, np.ndarray]) -> None:
        """Is told that these values have been written, and are meant as they are."""

    def note_assignment(self) -> None:
        """Is told that `set_attr` may have written values."""


def randomized(source: Source, factors: Mapping[str, Any], seed: int) -> Source:
    _require_mujoco(source, "randomize", factors)
    from .randomize import Randomize

    return Randomize(source, factors, seed)


def distracter(config: EnvConfig) -> Callable[[Source, int], Source]:
    """Finds and checks the backgrounds. The result wraps a source, given its seed."""
    from . import distractions

    chosen = distractions.choose_clips(config)

    def distract(source: Source, seed: int) -> Source:
        _require_mujoco(source, "distraction", config.distraction)
        return distractions.Distractions(source, config, chosen, seed)

    return distract


def _require_mujoco(source: Source, field: str, value: Any) -> None:
    if source.simulation is None:
        raise refusal(field, value, "it needs a MuJoCo environment, of dm_control or Gymnasium.")
