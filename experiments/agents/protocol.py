"""The interface that the training loop needs of an agent."""

import abc
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...protocol import Nest
from ..parts import SelfSaving
from . import require
from .settings import Hyperparameters
from .specs import Interface

# Is told the agent steps of each step of the pool, and the raw returns of the episodes that ended.
Report = Callable[[int, list[float]], None]


class Agent(SelfSaving):
    """An agent that the training loop can drive.

    Each framework's module has a subclass `Agent(interface, hyperparameters, seed)`.

    Attributes:
        saved_rows: The rows of its replay buffer at the checkpoint that it was restored from.
    """

    saved_rows = 0

    @abc.abstractmethod
    def exploit(self, observations: Nest) -> Nest:
        """Returns the actions for a batch, without exploration."""

    @abc.abstractmethod
    def begin(self, env: Any, folder: Path, step: int, seed: int) -> None:
        """Prepares to learn from `env`, from `step` on, where a checkpoint may have left off."""

    @abc.abstractmethod
    def learn(self, until: int, report: Report) -> None:
        """Collects and learns, up to that step or a little past it."""


FACES = {"tf": "dm_env", "torch": "sb3"}


def new_agent(interface: Interface, hyper: Hyperparameters, seed: int | None = None) -> Agent:
    require(hyper.framework)
    module = importlib.import_module(f".{hyper.framework}_agent", __package__)
    return module.Agent(interface, hyper, seed)
