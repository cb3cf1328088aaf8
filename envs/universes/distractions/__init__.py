"""Visual distractions for dm_control's suite: a video background, a drifting camera, and colours.

They change the picture only, never the dynamics or the reward. The ranges and the update rules are
those of the Distracting Control Suite (Stone et al., 2021).
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ....configs import distraction, seeds
from ....configs.config import EnvConfig, distraction_of
from ....configs.errors import refusal
from ....wrappers.protocol import Camera, Layer, Outcome, Size, Source, State
from . import clips
from .background import Background
from .camera import DriftingCamera
from .color import Colors


class Part(Protocol):
    """One distraction. All that it draws at random is in `state`, as plain data."""

    state: dict[str, Any]

    def reset(self, random: np.random.Generator) -> None: ...
    def step(self, random: np.random.Generator) -> None: ...
    def apply(self) -> None:
        """Writes the state into the simulator."""


def plan(config: EnvConfig, domain: str) -> Callable[[Source, int], Source]:
    """Finds and checks the backgrounds. The result wraps a source, given its seed."""
    asked = distraction_of(config)
    assert asked is not None
    values = distraction.resolve(asked, domain)
    if "camera" in values and config.camera == -1:
        raise refusal("camera", -1, "the camera distraction needs one of the model's cameras.")
    chosen = clips.choose(values["background"]) if "background" in values else []
    return lambda source, seed: Distractions(
        source, values, chosen, asked.get("dynamic", False), seed
    )


class Distractions(Layer):
    def __init__(
        self,
        source: Source,
        values: dict[str, Any],
        chosen: list[clips.Clip],
        dynamic: bool,
        seed: int,
    ) -> None:
        super().__init__(source)
        self.max_episode_steps = source.max_episode_steps
        suite: Any = source.source if isinstance(source, Layer) else source
        makers: dict[str, Callable[[Any], Part]] = {
            "background": lambda own: Background(suite, own, chosen, dynamic),
            "camera": lambda own: DriftingCamera(suite, own),
            "color": lambda own: Colors(suite, own),
        }
        self._parts = {name: makers[name](own) for name, own in values.items()}
        self._places = {name: place for place, name in enumerate(makers)}
        speeds = ("max_vel", "max_roll_vel", "step_std")
        self.watches_steps = dynamic or any(
            own.get(key) for own in values.values() for key in speeds
        )
        self._seed(seed)

    def _seed(self, seed: int) -> None:
        """Each part has a stream of its own, so switching one off leaves the others alone."""
        keys = {name: (seeds.Stream.DISTRACTIONS, self._places[name]) for name in self._parts}
        self._random = {
            name: np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
            for name, key in keys.items()
        }

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.source.reset(seed, options)
        if seed is not None:
            self._seed(seed)
        for name, part in self._parts.items():
            part.reset(self._random[name])

    def advance(self, action: Any) -> Outcome:
        outcome = self.source.advance(action)
        if self.watches_steps:
            for name, part in self._parts.items():
                part.step(self._random[name])
        return outcome

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        for part in self._parts.values():
            if part.state:
                part.apply()
        return self.source.render(size, camera)

    def get_state(self) -> State:
        own = {
            name: (dict(part.state), self._random[name].bit_generator.state)
            for name, part in self._parts.items()
        }
        return self.source.get_state() | {"distractions": own}

    def set_state(self, state: State) -> None:
        self.source.set_state(state)
        for name, (own, random) in state["distractions"].items():
            self._parts[name].state = dict(own)
            self._random[name].bit_generator.state = random
