"""One copy of an environment: its layers, and the way to the attributes inside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space

from ..configs import names, rules
from ..configs.config import EnvConfig
from ..configs.errors import refusal, suggestion, unknown
from ..wrappers import foreign, nests
from ..wrappers.action_repeat import ActionRepeat
from ..wrappers.layout import layout
from ..wrappers.pixels import Pixels
from ..wrappers.protocol import Camera, Layer, Size, Source, State
from ..wrappers.time_limit import TimeLimit
from ..wrappers.video import Video
from .rendering import backend
from .universes import Plan

_NO_PICTURES = "this environment draws no images. A Gymnasium one needs render_mode='rgb_array'."


class Traits(NamedTuple):
    """What all copies have in common."""

    observation_space: Space[Any]
    action_space: Space[Any]
    control_timestep: float
    renders: bool
    layers: tuple[str, ...]


@dataclass(frozen=True)
class Recipe:
    """All that is needed to build a copy, here or in a worker."""

    config: EnvConfig
    plan: Plan
    video: bool

    def __post_init__(self) -> None:
        offered = (*self.plan.channels, "pixels")
        for channel in self.channels:
            if channel not in offered:
                raise unknown("observations channel", channel, offered)

    @property
    def channels(self) -> Sequence[str]:
        if self.config.observations is not None:
            return self.config.observations
        if self.config.layout == "joint":
            return ("state", "pixels")
        if names.parse(self.config.name).pixels:
            return ("state", "pixels") if self.config.layout == "source" else ("pixels",)
        return self.plan.default_channels

    def build(self, seed: int, index: int) -> "Copy":
        backend.claim_device(self.config.render_device)
        source = self.plan.make(seed, index)
        try:
            return self.stack(TimeLimit(source, self.time_limit(source)))
        except BaseException:
            source.close()
            raise

    def time_limit(self, source: Source) -> int | None:
        return self.config.max_episode_steps or source.max_episode_steps

    def stack(self, limited: Source) -> "Copy":
        """The layers above the time limit. Those above the copy are in environment.py."""
        config, source = self.config, limited
        frame_size = rules.height_width(config.render_size)
        if self.video:
            source = Video(source, lambda: limited.render(frame_size))
        if config.action_repeat > 1:
            source = ActionRepeat(source, config.action_repeat)
        own = source.channels.get("pixels")
        if "pixels" in self.channels and (own is None or nests.is_image(own)):
            source = Pixels(source, rules.height_width(config.image_size), config.grayscale)
        return Copy(source, self)


class Copy:
    public = ("render", "render_frame", "wrapped_env")

    def __init__(self, source: Source, recipe: Recipe) -> None:
        self.source = source
        self.layers = [source]  # outermost first
        while isinstance(self.layers[-1], Layer):
            self.layers.append(self.layers[-1].source)
        config = recipe.config
        if "pixels" in recipe.channels and not self.layers[-1].renders:
            raise refusal("observations", tuple(recipe.channels), _NO_PICTURES)
        self._frame_size = rules.height_width(config.render_size)
        self._layout = layout(config.layout, source.channels, recipe.channels, config.pixels_key)

    def traits(self) -> Traits:
        return Traits(
            self._layout.space,
            self.source.action_space,
            self.source.control_timestep,
            self.layers[-1].renders,
            tuple(type(layer).__name__ for layer in reversed(self.layers)),
        )

    def observe(self) -> Any:
        return self._layout.assemble(self.source.observe)

    def render(self) -> np.ndarray:
        if not self.layers[-1].renders:
            raise NotImplementedError(_NO_PICTURES.capitalize())
        return self.source.render(self._frame_size)

    def render_frame(self, size: int | Size, camera: Camera = None) -> np.ndarray:
        """An image of any size from any camera, as an agent may see it."""
        camera = self.layers[-1].observed_camera if camera is None else camera
        return self.source.render(rules.height_width(rules.size("size", size)), camera)

    def wrapped_env(self) -> Any:
        """The simulator's own environment."""
        return next(iter(self.source.simulators()), self.layers[-1])

    def get_state(self) -> State:
        return self.source.get_state()

    def set_state(self, state: State) -> None:
        self.source.set_state(state)

    def close(self) -> None:
        self.source.close()

    def kind_of(self, name: str) -> str | None:
        """Whether an attribute is a "method" or a "value"; None if nothing has it."""
        owner = self._find_owner(name)
        if owner is None:
            return None
        return "method" if callable(getattr(owner, name)) else "value"

    def reach(self, name: str) -> Any:
        """The attribute itself."""
        return getattr(self._owner(name), name)

    def get_attr(self, name: str) -> Any:
        """A value that the copy's later steps leave alone, as one from a worker would be."""
        return nests.detached(self.reach(name))

    def set_attr(self, name: str, value: Any) -> None:
        setattr(self._owner(name), name, value)

    def call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        found = self.reach(name)
        return nests.detached(found(*args, **kwargs) if callable(found) else found)

    def _find_owner(self, name: str) -> Any:
        for ours in (self, *self.layers):
            if name in ours.public:  # type: ignore[attr-defined]
                return ours
        return foreign.owner(self.source.simulators(), name)

    def _owner(self, name: str) -> Any:
        owner = self._find_owner(name)
        if owner is None:
            known = [known for layer in self.layers for known in layer.public]
            known += [known for simulator in self.source.simulators() for known in dir(simulator)]
            raise AttributeError(
                f"The environment has no attribute {name!r}.{suggestion(name, known)}"
            )
        return owner
