"""Shifting the colour of every material."""

from typing import Any

import numpy as np


class Colors:
    """Each channel stays within `max_delta` of the model's own, and takes a random walk there."""

    def __init__(self, suite: Any, values: dict[str, Any]) -> None:
        self._suite, self._step_std = suite, values["step_std"]
        original = suite.env.physics.model.mat_rgba[:, :3].astype(float)
        self._low = np.clip(original - values["max_delta"], 0, 1)
        self._high = np.clip(original + values["max_delta"], 0, 1)
        self.state: dict[str, Any] = {}

    def reset(self, random: np.random.Generator) -> None:
        self.state = {"rgb": random.uniform(self._low, self._high)}

    def step(self, random: np.random.Generator) -> None:
        moved = random.normal(self.state["rgb"], self._step_std)
        self.state = {"rgb": np.clip(moved, self._low, self._high)}

    def apply(self) -> None:
        self._suite.env.physics.model.mat_rgba[:, :3] = self.state["rgb"]
