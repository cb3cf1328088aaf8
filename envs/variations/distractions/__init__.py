"""Changes to the picture of any MuJoCo source: the distractions, and the looks of `randomize`.

They change the picture only, never the dynamics or the reward. The ranges and the update rules are
those of the Distracting Control Suite (Stone et al., 2021).
"""

import copy
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import mujoco
import numpy as np

from ....configs import distraction, randomize, seeds
from ....configs.config import EnvConfig, distraction_of
from ....protocol import Camera, Nest, Options, Outcome, Size, Source, State, images, nests
from ....protocol.adapters import layers_of
from ....wrappers.time_limit import TimeLimit
from .. import ModelLayer
from . import clips, styles
from .background import Background
from .camera import DriftingCamera
from .color import Colors

_SPEEDS = ("max_vel", "max_roll_vel", "step_std")
_STREAMS = {"background": 0, "camera": 1, "color": 2}  # further cameras follow
_STYLE = "random "  # before the name of a part that is one of the looks


class Part(Protocol):
    """One distraction. All that it draws at random is in `state`, as plain data."""

    state: dict[str, Any]

    def reset(self, random: np.random.Generator) -> None: ...
    def step(self, random: np.random.Generator, steps: int) -> None: ...
    def show(self) -> None:
        """Writes the state into the simulation's look."""


class Footage(NamedTuple):
    """The clips and the pictures of a config, found and checked once for all copies."""

    backgrounds: list[clips.Clip]
    textures: list[Path]

    @classmethod
    def of(cls, config: EnvConfig) -> "Footage":
        background = _values(config, "").get("background")
        table = config.randomize.get("textures")
        path = table.get("path") if isinstance(table, dict) else None
        return cls(
            clips.choose(background) if background else [], clips.pictures_in(path) if path else []
        )


def _values(config: EnvConfig, domain: str) -> dict[str, dict[str, Any]]:
    asked = distraction_of(config)
    return {} if asked is None else distraction.resolve(asked, domain)


class Distractions(ModelLayer):
    """The layer that applies the visual distractions.

    It need not see each step: before a frame is drawn, it catches up on the steps it has missed.
    """

    def __init__(self, source: Source, config: EnvConfig, footage: Footage, seed: int) -> None:
        super().__init__(source)
        self._clips, self._textures = footage
        self._values = values = _values(config, self.simulation.domain)
        self._strengths = randomize.looks_in(config.randomize)
        self._is_dynamic = (distraction_of(config) or {}).get("dynamic", False)
        self._limit = [layer for layer in layers_of(source) if isinstance(layer, TimeLimit)][-1]
        self._steps = 0  # of this episode, that the parts have taken
        # Whether the source draws images of its own, which must show the look too.
        self._is_watched = any(nests.is_image(leaf) for _, leaf in nests.leaves(source.channels))
        if self._is_dynamic or any(part.get(key) for part in values.values() for key in _SPEEDS):
            self.simulation.before_drawing = self._catch_up
        self._make_parts()
        self._seed(seed)

    @property
    def acts_in(self) -> tuple[str, ...]:  # type: ignore[override]
        if self._is_watched:
            return "reset", "step", "observe"
        return ("reset", "observe") if self._backdrop else ("reset",)

    def _make_parts(self) -> None:
        simulation = self.simulation
        values = self._values
        simulation.look.follow(simulation.model)
        self._model = simulation.model
        self._parts = dict[str, Part]()
        self._first_colours = self._model.mat_rgba.copy(), self._model.geom_rgba.copy()
        self._backdrop = None  # a background that has no sky to be painted on
        for key, strength in self._strengths.items():  # first, as a background covers their sky
            if key == "textures":
                self._parts[_STYLE + key] = styles.Textures(simulation, strength, self._textures)
            elif key != "camera":
                kind = styles.Hues if key == "colors" else styles.Lights
                self._parts[_STYLE + key] = kind(simulation, strength)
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
        if strength := self._strengths.get("camera", 0):
            self._parts[_STYLE + "camera"] = styles.Jitter(simulation, strength, "camera" in values)

    def _seed(self, seed: int) -> None:
        """Seeds the parts.

        Each part has a stream of its own, so switching one off leaves the others alone.
        """
        self._random = {}
        for name in self._parts:
            if name.startswith(_STYLE):
                key = seeds.Stream.LOOKS, randomize.LOOKS.index(name.removeprefix(_STYLE))
            else:
                place = _STREAMS[name] if name in _STREAMS else 2 + int(name.removeprefix("camera"))
                key = seeds.Stream.DISTRACTIONS, place
            self._random[name] = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))

    def _catch_up(self) -> None:
        steps = self._limit.elapsed - self._steps
        self._steps = self._limit.elapsed
        if steps > 0 and self.simulation.before_drawing:
            for name, part in self._parts.items():
                if part.state:
                    part.step(self._random[name], steps)
                    part.show()

    def _start(self) -> None:
        if self.simulation.model is not self._model:
            self._make_parts()
        self._steps = self._limit.elapsed
        self.simulation.look.paintings.clear()
        for name, part in self._parts.items():
            part.reset(self._random[name])
            part.show()

    def _keep_up(self) -> None:
        if self.simulation.model is not self._model:  # a call or a step has replaced it
            self._start()
        if self._is_watched:
            self.simulation.show_look()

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
            name: (copy.deepcopy(part.state), self._random[name].bit_generator.state)
            for name, part in self._parts.items()
        }
        state = self.source.get_state() | {"distractions": parts, "distracted by": self._values}
        self._keep_up()
        return state

    def set_state(self, state: State) -> None:
        self.simulation.look.lift()
        self.source.set_state(state)
        self._steps = self._limit.elapsed
        is_same = state.get("distracted by", self._values) == self._values
        for name, part in self._parts.items():
            if name in state.get("distractions", ()) and (is_same or name.startswith(_STYLE)):
                saved, self._random[name].bit_generator.state = state["distractions"][name]
                part.state = dict(saved)
            else:  # the snapshot is of an environment that looks otherwise
                part.reset(self._random[name])
        self.simulation.look.paintings.clear()
        if state.get("look is in the model"):  # which `migrations.snapshots` says
            self._lift_stored_look()
        for part in self._parts.values():
            if part.state:
                part.show()
        self._keep_up()

    def _lift_stored_look(self) -> None:
        """Takes the look out of a model and a data that were saved with it."""
        model, data = self.simulation.present()
        model.mat_rgba[:], model.geom_rgba[:] = self._first_colours
        if any(name.startswith("camera") for name in self._parts):
            mujoco.mj_camlight(model, data)
