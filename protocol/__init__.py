"""The protocol that everything inside envpair speaks.

A `Source` is one simulator, and a `Layer` is a source around another. `steps.Stage` changes the
steps of many copies at once. Gymnasium's spaces describe values; step types are dm_env's.
"""

import abc
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from . import images
from .nests import AnySpace as AnySpace
from .nests import Nest as Nest
from .nests import Spec as Spec

FIRST, MID, LAST = range(3)
# Two more endings, which users see as LAST.
ABORTED = 3  # the simulator never took this step
INTERLUDE = 4  # the game goes on in the next episode, unless that one gets a seed

Outcome = tuple[int, float, float]  # step type, reward, discount; a termination has discount 0
Size = tuple[int, int]  # height, width
Camera = int | str | Sequence[int | str] | None
State = dict[str, Any]
Options = dict[str, Any] | None


class Source(abc.ABC):
    """One simulator, in the simplest form that envpair can load.

    Give it `action_space` and `channels`, and write `reset`, `advance` and `observe`. Advancing is
    separate from observing, so that a repeated action observes once.

    Attributes:
        action_space: A Gymnasium space.
        channels: The space of each thing that `observe` can give. "state" is the usual one.
        control_timestep: The seconds that one step stands for.
        max_episode_steps: A limit that envpair enforces, unless the config has another.
    """

    action_space: AnySpace
    channels: Mapping[str, AnySpace]
    control_timestep: float = 1 / 30
    max_episode_steps: int | None = None

    @abc.abstractmethod
    def reset(self, seed: int | None = None, options: Options = None) -> None:
        """Starts an episode.

        Args:
            seed: The episode's seed. Without one, the random stream goes on.
            options: What the user has given to `reset`.
        """

    @abc.abstractmethod
    def advance(self, action: Nest) -> Outcome:
        """Takes one control step.

        Args:
            action: A value of `action_space`, which must be left as it is.

        Returns:
            The step type, the reward and the discount. The type is 1 within an episode and 2 at
            its end, as in `dm_env.StepType`. A termination has discount 0.
        """

    @abc.abstractmethod
    def observe(self, channel: str) -> Nest:
        """Returns the present value of a `channel`. The caller copies it before the next step."""

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        """Returns a new uint8 picture for people, of `size` (height, width), from each `camera`."""
        raise NotImplementedError(f"A {type(self).__name__} draws no images.")

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        """Draws an image for the agent.

        Args:
            kind: "pixels", "gray", "depth" or "segmentation".
            size: Its (height, width).
            camera: One or several cameras; by default the config's.
        """
        image = self.render(size, camera)
        return images.to_gray(image) if kind == "gray" else image

    def info(self) -> dict[str, Any]:
        """Returns the info of the last reset or step."""
        return {}

    def get_state(self) -> State:
        """Returns all that `set_state` needs, as a dict that can be pickled."""
        raise NotImplementedError(f"A {type(self).__name__} cannot be snapshotted.")

    def set_state(self, state: State) -> None:
        """Goes back to a `state` that `get_state` gave. The dict may have gained keys."""
        raise NotImplementedError(f"A {type(self).__name__} cannot be snapshotted.")

    def close(self) -> None:  # noqa: B027
        """Frees what the simulator holds."""


class _PassedOn:
    """A descriptor that reads a layer's attribute from its source, until the layer sets its own."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, layer: "Layer | None", _: type) -> object:
        return self if layer is None else getattr(layer.source, self._name)


def _passed_on() -> Any:
    return _PassedOn()


class Layer(Source):
    """A wrapper that fits every source. It passes on whatever a subclass leaves alone.

    Name a subclass in the config's `wrappers`. One that keeps state must add it to `get_state`.

    Examples:
        >>> import envpair
        >>> class Halved(Layer):
        ...     def advance(self, action):
        ...         step_type, reward, discount = self.source.advance(action)
        ...         return step_type, reward / 2, discount
        >>> env = envpair.load("CartPole-v1", api="dm_env", wrappers=[Halved])
        >>> _ = env.reset()
        >>> float(env.step(0).reward)
        0.5

    Args:
        source: What it wraps.

    Attributes:
        source: The same.
        acts_in: Which of "reset", "step" and "observe" it changes. No kernel skips it in those.
    """

    action_space = _passed_on()
    channels = _passed_on()
    control_timestep = _passed_on()
    max_episode_steps = _passed_on()
    acts_in: Collection[str] = ("reset", "step", "observe")

    def __init__(self, source: Source) -> None:
        self.source = source

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        self.source.reset(seed, options)

    def advance(self, action: Nest) -> Outcome:
        return self.source.advance(action)

    def observe(self, channel: str) -> Nest:
        return self.source.observe(channel)

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        return self.source.render(size, camera)

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        return self.source.view(kind, size, camera)

    def info(self) -> dict[str, Any]:
        return self.source.info()

    def get_state(self) -> State:
        return self.source.get_state()

    def set_state(self, state: State) -> None:
        self.source.set_state(state)

    def close(self) -> None:
        self.source.close()
