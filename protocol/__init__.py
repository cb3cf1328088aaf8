"""The protocol that everything inside envpair speaks.

A `Source` is one simulator, and a `Layer` is a source around another. `steps.Stage` changes the
steps of many copies at once. Gymnasium's spaces describe values; step types are dm_env's.
"""

import abc
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space

from . import images

FIRST, MID, LAST = range(3)
# Two more endings, which users see as LAST.
ABORTED = 3  # the simulator never took this step
INTERLUDE = 4  # the game goes on in the next episode, unless that one gets a seed

Outcome = tuple[int, float, float]  # step type, reward, discount; a termination has discount 0
Size = tuple[int, int]  # height, width
Camera = int | str | Sequence[int | str] | None
State = dict[str, Any]


class Source(abc.ABC):
    """One simulator, in the least form that envpair can load.

    Give it `action_space` and `channels`, and write `reset`, `advance` and `observe`. Advancing is
    apart from observing, so that a repeated action observes once.

    Attributes:
        action_space: A Gymnasium space.
        channels: The space of each thing that `observe` can give. "state" is the usual one.
        control_timestep: The seconds that one step stands for.
        max_episode_steps: A limit that envpair enforces, unless the config has another.
    """

    action_space: Space[Any]
    channels: Mapping[str, Space[Any]]
    control_timestep: float = 1 / 30
    max_episode_steps: int | None = None
    public: tuple[str, ...] = ()  # the attributes that users can reach from outside
    simulation: Any = None  # a MuJoCo source's model, data and cameras
    watches_steps: bool = False  # whether compiled code must not step past it
    watches_resets: bool = False  # nor reset past it

    @abc.abstractmethod
    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Starts an episode. Without a seed, the random stream goes on."""

    @abc.abstractmethod
    def advance(self, action: Any) -> Outcome:
        """Takes one control step, and leaves `action` as it is.

        Returns:
            The step type, the reward and the discount. The type is 1 within an episode and 2 at
            its end, as in `dm_env.StepType`. A termination has discount 0.
        """

    @abc.abstractmethod
    def observe(self, channel: str) -> Any:
        """A channel's present value. The caller copies it before the next step."""

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        """A new uint8 picture for people, of shape (height, width, 3) for each camera."""
        if self.simulation is None:
            raise NotImplementedError(f"A {type(self).__name__} draws no images.")
        return self.simulation.render(size, camera)

    @property
    def renders(self) -> bool:
        """Whether `render` works."""
        return self.simulation is not None or type(self).render is not Source.render

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        """A new image for an agent: "pixels", "gray", "depth" or "segmentation"."""
        if self.simulation is not None:
            return self.simulation.view(kind, size, camera)
        image = self.render(size, camera)
        return images.to_gray(image) if kind == "gray" else image

    def pose(self) -> bool:
        """Readies the scene. Says whether the simulation alone then gives what `view` would."""
        return self.simulation is not None

    def info(self) -> dict[str, Any]:
        """What the last reset or step has to say beside its numbers."""
        return {}

    def simulators(self) -> list[Any]:
        """The foreign objects beneath, outermost first. Users reach their attributes too."""
        return []

    def lend(self) -> None:  # noqa: B027
        """Is told that from now on a user may change the simulators at any time."""

    def get_state(self) -> State:
        """All that `set_state` needs, as a dict that can be pickled."""
        raise NotImplementedError(f"A {type(self).__name__} cannot be snapshotted.")

    def set_state(self, state: State) -> None:
        """Goes back to what `get_state` gave. The dict may have gained keys."""
        raise NotImplementedError(f"A {type(self).__name__} cannot be snapshotted.")

    def close(self) -> None:  # noqa: B027
        """Frees what the simulator holds."""


class _PassedOn:
    """A layer's attribute that is its source's, until the layer sets its own."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, layer: Any, _: type) -> Any:
        return self if layer is None else getattr(layer.source, self._name)


def _passed_on() -> Any:
    return _PassedOn()


class Layer(Source):
    """A source around another. It passes on whatever a subclass leaves alone."""

    action_space = _passed_on()
    channels = _passed_on()
    control_timestep = _passed_on()
    max_episode_steps = _passed_on()
    public = _passed_on()
    simulation = _passed_on()
    watches_steps = _passed_on()
    watches_resets = _passed_on()
    renders = _passed_on()

    def __init__(self, source: Source) -> None:
        self.source = source

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.source.reset(seed, options)

    def advance(self, action: Any) -> Outcome:
        return self.source.advance(action)

    def observe(self, channel: str) -> Any:
        return self.source.observe(channel)

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        return self.source.render(size, camera)

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        return self.source.view(kind, size, camera)

    def pose(self) -> bool:
        return self.source.pose()

    def info(self) -> dict[str, Any]:
        return self.source.info()

    def simulators(self) -> list[Any]:
        return self.source.simulators()

    def lend(self) -> None:
        self.source.lend()

    def get_state(self) -> State:
        return self.source.get_state()

    def set_state(self, state: State) -> None:
        self.source.set_state(state)

    def close(self) -> None:
        self.source.close()
