"""The protocol that everything inside envpair speaks.

A `Source` is one simulator, a `Layer` is a source around another, and a `Stage` changes the
observations of many copies at once. Gymnasium's spaces describe values; step types are dm_env's.
"""

import abc
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space

FIRST, MID, LAST = range(3)

Outcome = tuple[int, float, float]  # step type, reward, discount; a termination has discount 0
Size = tuple[int, int]  # height, width
Camera = int | str | None
State = dict[str, Any]


class Source(abc.ABC):
    """One simulator. Advancing is apart from observing, so a repeated action observes once."""

    public: tuple[str, ...] = ()  # the attributes that users can reach from outside
    control_timestep: float = 1 / 30  # seconds
    max_episode_steps: int | None = None  # a limit that the source leaves to the time limit layer
    watches_steps: bool = False  # whether it must see each control step of an action repeat
    renders: bool = True
    observed_camera: Camera = None  # set where the default view shows what an agent must not see
    action_space: Space[Any]
    channels: Mapping[str, Space[Any]]  # what `observe` can give: "state", and others of its own

    @abc.abstractmethod
    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Starts an episode. Without a seed, the random stream goes on."""

    @abc.abstractmethod
    def advance(self, action: Any) -> Outcome:
        """Takes one control step, and leaves `action` as it is."""

    @abc.abstractmethod
    def observe(self, channel: str) -> Any:
        """A channel's present value. The caller copies it before the next step."""

    @abc.abstractmethod
    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        """A new uint8 image of shape (height, width, 3)."""

    def info(self) -> dict[str, Any]:
        return {}

    def simulators(self) -> list[Any]:
        """The foreign objects beneath, outermost first. Users reach their attributes too."""
        return []

    def get_state(self) -> State:
        raise NotImplementedError(f"A {type(self).__name__} cannot be snapshotted.")

    def set_state(self, state: State) -> None:
        raise NotImplementedError(f"A {type(self).__name__} cannot be snapshotted.")

    def close(self) -> None:  # noqa: B027
        """Frees what the simulator holds."""


class Layer(Source):
    """A source around another. It passes on whatever a subclass leaves alone."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.control_timestep = source.control_timestep

    @property
    def action_space(self) -> Space[Any]:  # type: ignore[override]
        return self.source.action_space

    @property
    def channels(self) -> Mapping[str, Space[Any]]:  # type: ignore[override]
        return self.source.channels

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.source.reset(seed, options)

    def advance(self, action: Any) -> Outcome:
        return self.source.advance(action)

    def observe(self, channel: str) -> Any:
        return self.source.observe(channel)

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        return self.source.render(size, camera)

    def info(self) -> dict[str, Any]:
        return self.source.info()

    def simulators(self) -> list[Any]:
        return self.source.simulators()

    def get_state(self) -> State:
        return self.source.get_state()

    def set_state(self, state: State) -> None:
        self.source.set_state(state)

    def close(self) -> None:
        self.source.close()


class Stage(abc.ABC):
    """A change to observations whose leading axis runs over copies."""

    space: Space[Any]  # of one copy's result

    @abc.abstractmethod
    def __call__(self, observation: Any, ids: np.ndarray, first: np.ndarray) -> Any:
        """Row i belongs to copy `ids[i]`, and starts an episode if `first[i]`."""

    def get_state(self) -> Any:
        return None

    def set_state(self, state: Any) -> None:  # noqa: B027
        """Restores what `get_state` gave."""
