"""Layers that vary a MuJoCo source: its physics, or its picture. They import MuJoCo when used."""

from collections.abc import Callable, Mapping
from typing import Any

from ...configs.config import EnvConfig
from ...configs.errors import refusal
from ...protocol import Source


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
