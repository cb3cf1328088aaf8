"""Shifting the colour of every material."""

from typing import Any

import numpy as np

from ...compiled.structs import span
from ...rendering.simulation import Simulation
from . import walks

NO_COLOUR = (0.5, 0.5, 0.5, 1.0)  # a geom with any other hides its material's


class Tinted:
    """Finds the geoms that at first showed their material's colour, and now have their own."""

    def __init__(self, simulation: Simulation) -> None:
        self._model = model = simulation.model
        self._plain = (model.geom_matid >= 0) & (model.geom_rgba == NO_COLOUR).all(axis=1)

    def find(self) -> np.ndarray:
        return np.flatnonzero(self._plain & (self._model.geom_rgba != NO_COLOUR).any(axis=1))


class Colors:
    """The distraction of the colours.

    Each channel stays within `max_delta` of the model's own, and takes a random walk there.

    The suite's models are coloured by materials. In others, geoms that have none are shifted too.
    """

    def __init__(self, simulation: Simulation, values: dict[str, Any]) -> None:
        self._step_std = values["step_std"]
        self._model = model = simulation.model
        self._geoms = np.flatnonzero((model.geom_matid < 0) & (not simulation.domain))
        self._usual = np.vstack([model.mat_rgba, model.geom_rgba[self._geoms]])[:, :3].astype(float)
        self._low = np.clip(self._usual - values["max_delta"], 0, 1)
        self._high = np.clip(self._usual + values["max_delta"], 0, 1)
        self._materials = simulation.look.shift_of("mat_rgba", model.mat_rgba.shape, self)[:, :3]
        self._shifts = simulation.look.shift_of("geom_rgba", model.geom_rgba.shape, self)[:, :3]
        self._tinted = Tinted(simulation)
        self._followers = self._geoms[:0]
        self._rgb = np.empty_like(self._low)
        self._walk = walks.COLOURS.zeros()
        self._walk[0] = span(self._rgb), span(self._low), span(self._high), 0
        self._address = self._walk.ctypes.data
        self._pushes = self._walk["pushes"]
        self._shown: object = None
        self.state: dict[str, Any] = {}

    def reset(self, random: np.random.Generator) -> None:
        self.state = {"rgb": random.uniform(self._low, self._high)}

    def step(self, random: np.random.Generator, steps: int) -> None:
        if self.state["rgb"] is not self._rgb:  # after a reset or a restore
            self._rgb[:] = self.state["rgb"]
            self.state["rgb"] = self._rgb
        pushes = random.normal(0, self._step_std, steps * self._rgb.size)
        self._pushes[0] = pushes.ctypes.data
        walks.compiled().step_colours(self._address, steps)

    def show(self) -> None:
        if self._shown is not self.state:  # after a reset or a restore
            self._shifts[self._followers] = 0
            self._shown = self.state
            self._followers = self._tinted.find()
        shifts = self.state["rgb"] - self._usual
        materials = len(self._materials)
        self._materials[:] = shifts[:materials]
        if len(self._geoms):
            self._shifts[self._geoms] = shifts[materials:]
        if len(self._followers):
            self._shifts[self._followers] = shifts[self._model.geom_matid[self._followers]]
