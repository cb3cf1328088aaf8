"""Sources that stand for another library's simulator, and how to find one beneath its layers."""

import reprlib
from typing import Any, Protocol

import numpy as np

from . import LAST, MID, Camera, Layer, Nest, Outcome, Size, Source


class Drawable(Protocol):
    """What layers need of a MuJoCo simulation. `envs.rendering.Simulation` implements it.

    Attributes:
        cameras: The indices of the config's cameras.
    """

    cameras: tuple[int, ...]

    def render(self, size: Size, camera: Camera = None) -> np.ndarray: ...
    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray: ...
    def calibration(self, size: Size) -> dict[str, np.ndarray]: ...


class Adapter(Source):
    """The base of envpair's own sources, which offer more than a user's `Source` must.

    Attributes:
        simulation: Its model, data and renderer, if it is on MuJoCo.
        public: The source's own attributes that users can reach from outside.
        draws_itself: Whether its images are more than what the simulation draws.
        setters: The simulator's methods that write nominal values into its model.
        is_plain_gymnasium: Whether `advance` does no more than call `step` of its `env`.
    """

    simulation: Drawable | None = None
    public: tuple[str, ...] = ()
    draws_itself = False
    is_plain_gymnasium = False
    setters: tuple[str, ...] = ()

    @property
    def renders(self) -> bool:
        """Whether `render` works."""
        return self.simulation is not None or type(self).render is not Adapter.render

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        if self.simulation is None:
            return super().render(size, camera)
        return self.simulation.render(size, camera)

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        if self.simulation is None:
            return super().view(kind, size, camera)
        return self.simulation.view(kind, size, camera)

    def simulators(self) -> list[Any]:
        """Returns the library's objects, outermost first. Users reach their attributes too."""
        return []

    def claim_model(self) -> None:
        """Gives this copy a model of its own, as a layer or a user is about to edit it."""


def is_users(layer: Source) -> bool:
    """Whether a source or a layer is of a user's class, and not one of envpair's."""
    return type(layer).__module__.partition(".")[0] != __name__.partition(".")[0]


def layers_of(source: Source) -> list[Source]:
    """Returns a source and all that lies beneath it, innermost first."""
    return [*layers_of(source.source), source] if isinstance(source, Layer) else [source]


def shortcut(source: Source, name: str) -> Any:
    """Returns a source's method `name`, skipping those of our layers that only pass it on."""
    method = getattr(source, name)
    is_passed_on = getattr(method, "__func__", None) is getattr(Layer, name)
    if isinstance(source, Layer) and is_passed_on and not is_users(source):
        return shortcut(source.source, name)
    return method


def simulation_of(source: Source) -> Drawable | None:
    """Returns the source's simulation, or None if it is not on MuJoCo."""
    innermost = layers_of(source)[0]
    return innermost.simulation if isinstance(innermost, Adapter) else None


def simulators_of(source: Source) -> list[Any]:
    innermost = layers_of(source)[0]
    return innermost.simulators() if isinstance(innermost, Adapter) else []


def claim_model(source: Source) -> None:
    innermost = layers_of(source)[0]
    if isinstance(innermost, Adapter):
        innermost.claim_model()


def renders(source: Source) -> bool:
    innermost = layers_of(source)[0]
    if isinstance(innermost, Adapter):
        return innermost.renders
    return type(innermost).render is not Source.render


def gymnasium_outcome(reward: Nest, terminated: bool, truncated: bool) -> Outcome:
    """Returns the outcome that the numbers of a Gymnasium step stand for."""
    reward = float(reward) if isinstance(reward, float) else one_number(reward)
    step_type = LAST if terminated or truncated else MID
    return step_type, reward, 0.0 if terminated else 1.0


def one_number(reward: Nest) -> float:
    """Returns a reward as a float. Raises ValueError if it has several parts."""
    if getattr(reward, "size", 1) == 1 and not isinstance(reward, list | tuple | dict):
        return float(reward.item() if hasattr(reward, "item") else reward)
    raise ValueError(
        f"A reward must be one number, but the environment gave {reprlib.repr(reward)}. Add a "
        "wrapper that combines its parts."
    )
