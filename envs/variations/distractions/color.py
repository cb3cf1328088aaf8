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
        self._walk = walk = walks.COLOURS.zeros()
        walk["rgb"] = span(self._rgb)
        walk["usual"] = span(self._usual)
        walk["low"] = span(self._low)
        walk["high"] = span(self._high)
        walk["push"] = values["step_std"]
        self._address = walk.ctypes.data
        self._noise = walks.Noise(walk)
        self._walked: object = None
        self.state: dict[str, Any] = {}

    def reset(self, random: np.random.Generator) -> None:
        self.state = {"rgb": random.uniform(self._low, self._high)}

    def step(self, random: np.random.Generator, steps: int) -> None:
        self._follow_state()
        self._noise.draw(random, steps * self._rgb.size)
        walks.compiled().step_colours(self._address, steps)

    def show(self) -> None:
        self._follow_state()
        walks.compiled().show_colours(self._address, 0)

    def _follow_state(self) -> None:
        """Copies a new `state`, from a reset or a restore, into the compiled walk.

        The state's colours then become the walk's memory.
        """
        if self._walked is self.state:
            return
        self._walked = self.state
        self._rgb[:] = self.state["rgb"]
        self.state["rgb"] = self._rgb
        self._shifts[self._followers] = 0
        self._followers = self._tinted.find()
        geoms = np.append(self._geoms, self._followers)
        self._targets = np.append(_addresses(self._materials), _addresses(self._shifts)[geoms])
        self._rows = np.append(np.arange(len(self._rgb)), self._model.geom_matid[self._followers])
        self._walk["shifts"] = span(self._targets)
        self._walk["rows"] = span(self._rows)


def _addresses(table: np.ndarray) -> np.ndarray:
    """Returns the address of each row of a table."""
    return table.ctypes.data + np.arange(len(table)) * table.strides[0]
