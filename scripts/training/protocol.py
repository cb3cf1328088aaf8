"""What the training loop needs of an agent."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from envpair.protocol import Nest

from . import require
from .settings import Hyperparameters
from .specs import Interface

# Is told the agent steps of each step of the pool, and the raw returns of the episodes that ended.
Report = Callable[[int, list[float]], None]


class Agent(Protocol):
    """Each framework's module has a class `Agent(interface, hyperparameters, seed)`."""

    rows: int  # of its replay buffer, so far

    def exploit(self, observations: Nest) -> Nest:
        """The actions for a batch, without exploration."""

    def begin(self, env: Any, folder: Path, step: int, rows: int, seed: int) -> None:
        """Prepares to learn from `env`, where a checkpoint of this step and these rows left off."""

    def learn(self, until: int, report: Report) -> None:
        """Collects and learns, up to that step or a little past it."""

    def save(self, checkpoint: Path) -> None:
        """Writes into that folder. Raises OSError if it cannot."""

    def restore(self, checkpoint: Path) -> None:
        """Raises ValueError if its files there are damaged."""

    def note(self, row: dict[str, Any]) -> None:
        """Is told each row of results, for any log of the framework's own."""


FACES = {"tf": "dm_env", "torch": "sb3"}


def new_agent(interface: Interface, hyper: Hyperparameters, seed: int | None = None) -> Agent:
    require(hyper.framework)
    module = importlib.import_module(f".{hyper.framework}_agent", __package__)
    return module.Agent(interface, hyper, seed)
