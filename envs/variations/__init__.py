"""Layers that vary a MuJoCo source: its physics, or its picture.

`randomize` draws the physics, with the `effects` of each key on the `model_fields` and the
`contacts`. `distractions` changes the picture. They import MuJoCo only when used.
"""

import abc
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from ...configs.config import EnvConfig, distraction_of
from ...configs.errors import refusal
from ...configs.randomize import physics_in
from ...protocol import Layer, Source, adapters
from ..rendering import simulation_of

Vary = Callable[[Source, int], Source]  # wraps a source, given its seed


class ModelLayer(Layer):
    """A layer that edits the model, so that its copy cannot share a model with others."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        adapters.claim_model(source)
        self.simulation = simulation_of(source)


class PhysicsLayer(ModelLayer):
    """A layer that draws some of the model's fields anew for each episode.

    The values that it draws them from are called nominal.
    """

    @abc.abstractmethod
    def nominal(self) -> dict[str, np.ndarray]:
        """Returns the values that this layer's fields would have without it."""

    @abc.abstractmethod
    def at_nominal(self) -> AbstractContextManager[None]:
        """Puts the nominal values into the model for the block.

        What is written there becomes nominal.
        """

    @abc.abstractmethod
    def settle(self, by_user: bool) -> None:
        """Deals with values that were written into the model over this episode's draw.

        If the task wrote them, they become nominal. If a user did, it undoes them and raises
        ValueError.
        """


def physics(config: EnvConfig) -> Vary | None:
    table = physics_in(config.randomize)

    def randomize(source: Source, seed: int) -> Source:
        _require_mujoco(source, "randomize", config.randomize)
        from .randomize import Randomize

        return Randomize(source, table, seed)

    return randomize if table else None


def looks(config: EnvConfig) -> Vary | None:
    """Returns a function that adds the config's looks to a copy.

    It finds and checks the backgrounds once, for all copies.
    """
    if distraction_of(config) is None and config.randomize == physics_in(config.randomize):
        return None
    from . import distractions

    footage = distractions.Footage.of(config)
    field = "randomize" if distraction_of(config) is None else "distraction"

    def distract(source: Source, seed: int) -> Source:
        _require_mujoco(source, field, getattr(config, field))
        return distractions.Distractions(source, config, footage, seed)

    return distract


def _require_mujoco(source: Source, field: str, value: object) -> None:
    if adapters.simulation_of(source) is None:
        raise refusal(field, value, "it needs an environment with a MuJoCo model beneath it.")
