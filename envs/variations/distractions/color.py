"""Shifting the colour of every material."""

from typing import Any

import numpy as np

from ...rendering.simulation import Simulation


class Colors:
    """Each channel stays within `max_delta` of the model's own, and takes a random walk there.

    The suite's models are coloured by materials. In others, geoms that have none are shifted too.
    """

    def __init__(self, simulation: Simulation, values: dict[str, Any]) -> None:
        self._simulation, self._step_std, model = simulation, values["step_std"], simulation.model
        self._geoms = np.flatnonzero((model.geom_matid < 0) & (not simulation.domain))
        original = np.concatenate([model.mat_rgba, model.geom_rgba[self._geoms]])[:, :3].astype(
            float
        )
        self._low = np.clip(original - values["max_delta"], 0, 1)
        self._high = np.clip(original + values["max_delta"], 0, 1)
        self.state: dict[str, Any] = {}

    def reset(self, random: np.random.Generator) -> None:
        self.state = {"rgb": random.uniform(self._low, self._high)}

    def step(self, random: np.random.Generator) -> None:
        moved = self.state["rgb"] + self._step_std * random.standard_normal(self._low.shape)
        self.state = {"rgb": np.minimum(np.maximum(moved, self._low), self._high)}

    def apply(self) -> None:
        model, rgb = self._simulation.model, self.state["rgb"]
        model.mat_rgba[:, :3], model.geom_rgba[self._geoms, :3] = (
            rgb[: model.nmat],
            rgb[model.nmat :],
        )
