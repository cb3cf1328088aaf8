"""Visual distractions for any MuJoCo source: a video background, a drifting camera, and colours.

They change the picture only, never the dynamics or the reward. The ranges and the update rules are
those of the Distracting Control Suite (Stone et al., 2021).
"""

from typing import Any, Protocol

import mujoco
import numpy as np

from ....configs import distraction, seeds
from ....configs.config import EnvConfig, distraction_of
from ....protocol import Camera, Nest, Options, Outcome, Size, Source, State, images, nests
from ....protocol.adapters import layers_of
from ....wrappers.time_limit import TimeLimit
from .. import ModelLayer
from . import clips
from .background import Background
from .camera import DriftingCamera
from .color import Colors

_SPEEDS = ("max_vel", "max_roll_vel", "step_std")
_STREAMS = {"background": 0, "camera": 1, "color": 2}  # further cameras follow


class Part(Protocol):
    """One distraction. All that it draws at random is in `state`, as plain data."""

    state: dict[str, Any]

    def reset(self, random: np.random.Generator) -> None: ...
    def step(self, random: np.random.Generator, steps: int) -> None: ...
    def show(self) -> None:
        """Writes the state into the simulation's look."""


def choose_clips(config: EnvConfig) -> list[clips.Clip]:
    values = distraction.resolve(distraction_of(config) or {}, domain="")
    return clips.choose(values["background"]) if "background" in values else []


class Distractions(ModelLayer):
    """It need not see each step: before a frame, it catches up with the time limit's clock."""

    def __init__(
        self, source: Source, config: EnvConfig, chosen: list[clips.Clip], seed: int
    ) -> None:
        super().__init__(source)
        asked, self._clips = distraction_of(config) or {}, chosen
        self._values = values = distraction.resolve(asked, self.simulation.domain)
        self._is_dynamic = asked.get("dynamic", False)
        self._limit = next(layer for layer in layers_of(source) if isinstance(layer, TimeLimit))
        self._steps = 0  # of this episode, that the parts have taken
        # Whether somebody else may draw the simulator, or look at it, at any time.
        self._is_watched = any(map(nests.is_image, source.channels.values()))
        if self._is_dynamic or any(part.get(key) for part in values.values() for key in _SPEEDS):
            self.simulation.before_drawing = self._catch_up
        self._make_parts()
        self._seed(seed)

    @property
    def acts_in(self) -> tuple[str, ...]:  # type: ignore[override]
        if self._is_watched:
            return "reset", "step", "observe"
        return ("reset", "observe") if self._backdrop else ("reset",)

    def hold(self) -> None:
        self._is_watched = True

    def _make_parts(self) -> None:
        simulation, values = self.simulation, self._values
        simulation.look.forget()
        self._model, self._parts = simulation.model, dict[str, Part]()
        self._first_colours = self._model.mat_rgba.copy(), self._model.geom_rgba.copy()
        self._backdrop = None  # a background that has no sky to be painted on
        if "background" in values:
            background = Background(simulation, values["background"], self._clips, self._is_dynamic)
            self._parts["background"] = background
            self._backdrop = background if self._clips and not background.has_sky else None
        for number, index in enumerate(dict.fromkeys(simulation.cameras)):
            if "camera" in values:
                camera = DriftingCamera(simulation, values["camera"], index)
                self._parts[f"camera{number or ''}"] = camera
        if "color" in values:
            self._parts["color"] = Colors(simulation, values["color"])

    def _seed(self, seed: int) -> None:
        """Each part has a stream of its own, so switching one off leaves the others alone."""
        self._random = {}
        for name in self._parts:
            place = _STREAMS[name] if name in _STREAMS else 2 + int(name.removeprefix("camera"))
            sequence = np.random.SeedSequence(seed, spawn_key=(seeds.Stream.DISTRACTIONS, place))
            self._random[name] = np.random.default_rng(sequence)

    def _catch_up(self) -> None:
        steps, self._steps = self._limit.elapsed - self._steps, self._limit.elapsed
        if steps > 0 and self.simulation.before_drawing:
            for name, part in self._parts.items():
                if part.state:
                    part.step(self._random[name], steps)
                    part.show()

    def _start(self) -> None:
        if self.simulation.model is not self._model:
            self._make_parts()
        self._steps = self._limit.elapsed
        for name, part in self._parts.items():
            part.reset(self._random[name])
            part.show()

    def _keep_up(self) -> None:
        if self.simulation.model is not self._model:  # a call or a step has replaced it
            self._start()
        if self._is_watched:
            self.simulation.show_look()

    def expose(self) -> None:
        self._keep_up()

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        self._catch_up()
        self.simulation.look.lift()
        self.source.reset(seed, options)
        if seed is not None:
            self._seed(seed)
        self._start()
        self._keep_up()

    def advance(self, action: Nest) -> Outcome:
        outcome = self.source.advance(action)
        self._keep_up()
        return outcome

    def observe(self, channel: str) -> Nest:
        value = self.source.observe(channel)
        self._keep_up()
        return value

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        self._keep_up()
        picture = self.source.render(size, camera)
        if self._backdrop:
            picture = self._backdrop.behind(picture, size, camera, axis=1)
        self._keep_up()
        return picture

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        self._keep_up()
        if self._backdrop and kind in ("pixels", "gray"):
            image = self.source.view("pixels", size, camera)
            image = self._backdrop.behind(image, size, camera, axis=2)
            image = images.to_gray(image) if kind == "gray" else image
        else:
            image = self.source.view(kind, size, camera)
        self._keep_up()
        return image

    def get_state(self) -> State:
        self._catch_up()
        self.simulation.look.lift()
        parts = {
            name: (dict(part.state), self._random[name].bit_generator.state)
            for name, part in self._parts.items()
        }
        state = self.source.get_state() | {"distractions": parts}
        self._keep_up()
        return state

    def set_state(self, state: State) -> None:
        self.simulation.look.lift()
        self.source.set_state(state)
        self._steps = self._limit.elapsed
        for name, (saved, random) in state["distractions"].items():
            self._parts[name].state = dict(saved)
            self._random[name].bit_generator.state = random
        if "textures" not in state.get("physics", {"textures": None}):  # format 1
            self._lift_stored_look()
        for part in self._parts.values():
            if part.state:
                part.show()
        self._keep_up()

    def _lift_stored_look(self) -> None:
        """A snapshot of format 1 has the look in its model and its data."""
        model, data = self.simulation.present()
        model.mat_rgba[:], model.geom_rgba[:] = self._first_colours
        if any(name.startswith("camera") for name in self._parts):
            mujoco.mj_camlight(model, data)
