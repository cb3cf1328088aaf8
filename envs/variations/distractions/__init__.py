"""Visual distractions for any MuJoCo source: a video background, a drifting camera, and colours.

They change the picture only, never the dynamics or the reward. The ranges and the update rules are
those of the Distracting Control Suite (Stone et al., 2021).
"""

from typing import Any, Protocol

import numpy as np

from ....configs import distraction, seeds
from ....configs.config import EnvConfig, distraction_of
from ....protocol import Camera, Layer, Outcome, Size, Source, State, images, nests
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


def choose_clips(config: EnvConfig) -> list[clips.Clip]:
    values = distraction.resolve(distraction_of(config) or {}, domain="")
    return clips.choose(values["background"]) if "background" in values else []


class Distractions(Layer):
    watches_resets = True

    def __init__(
        self, source: Source, config: EnvConfig, chosen: list[clips.Clip], seed: int
    ) -> None:
        super().__init__(source)
        simulation, asked = source.simulation, distraction_of(config) or {}
        values, dynamic = distraction.resolve(asked, simulation.domain), asked.get("dynamic", False)
        self._parts: dict[str, Part] = {}
        self._places = {"background": 0, "camera": 1, "color": 2}  # of their random streams
        self._backdrop = None  # a background that has no sky to be painted on
        if "background" in values:
            self._parts["background"] = own = Background(
                simulation, values["background"], chosen, dynamic
            )
            self._backdrop = None if own.has_sky or not chosen else own
        for number, index in enumerate(
            dict.fromkeys(simulation.cameras) if "camera" in values else ()
        ):
            name = f"camera{number or ''}"
            self._parts[name] = DriftingCamera(simulation, values["camera"], index)
            self._places.setdefault(name, len(self._places))
        if "color" in values:
            self._parts["color"] = Colors(simulation, values["color"])
        speeds = ("max_vel", "max_roll_vel", "step_std")
        self._moves = dynamic or any(own.get(key) for own in values.values() for key in speeds)
        if self._moves:
            self.watches_steps = True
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
        if self._moves:
            for name, part in self._parts.items():
                part.step(self._random[name])
        return outcome

    def pose(self) -> bool:
        for part in self._parts.values():
            if part.state:
                part.apply()
        return self.source.pose() and self._backdrop is None

    def observe(self, channel: str) -> Any:
        if nests.is_image(self.channels[channel]):  # one that the source draws itself
            self.pose()
        return self.source.observe(channel)

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        self.pose()
        picture = self.source.render(size, camera)
        return (
            picture
            if self._backdrop is None
            else self._backdrop.behind(picture, size, camera, axis=1)
        )

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        self.pose()
        if self._backdrop is None or kind not in ("pixels", "gray"):
            return self.source.view(kind, size, camera)
        image = self._backdrop.behind(
            self.source.view("pixels", size, camera), size, camera, axis=2
        )
        return images.to_gray(image) if kind == "gray" else image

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
