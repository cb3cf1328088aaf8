"""The record of which copies of a threaded pool need Python in a step."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...configs.config import EnvConfig
from ...configs.errors import say_once
from ...protocol.steps import Request, Rows
from ...wrappers.action_repeat import ActionRepeat
from ...wrappers.pixels import Pixels
from ...wrappers.state_keys import StateKeys
from ...wrappers.time_limit import TimeLimit
from ...wrappers.video import Video
from ..vector.copies import Copy
from .compiler import RESET, SKIP
from .engine import Engine, Task
from .library import PATCH_OBSTACLE

# The pool passes over no other layer, except in what that layer's `acts_in` leaves out.
CARRIED_OUT = TimeLimit, ActionRepeat, StateKeys, Pixels

# A status is a sum of the calls that Python must make for a copy. With 0, compiled code does all.
RESETS = 1
STEPS = 2
OBSERVES = 4
RESTORES = 8
_PHASES = {"reset": RESETS, "step": STEPS, "observe": OBSERVES}


class Statuses:
    """Keeps, for each copy, which phases of a step need Python. Only `review` changes that.

    Attributes:
        of: The status of each copy.
        in_any: The union of all copies' statuses.
        reviewed: The copies that Python has used since the observer last took them from here.
        tasks: The `Task` of each copy; empty if the pool has no engine.
    """

    def __init__(
        self,
        copies: Sequence[Copy],
        tasks: Sequence[Task],
        engine: Engine | None,
        config: EnvConfig,
    ) -> None:
        self._copies = copies
        self._engine = engine
        self._config = config
        self.tasks = tasks
        self.of = np.zeros(len(copies), np.uint8)
        self.in_any = 0
        self.reviewed: set[int] = set()
        # The attributes of the simulators that users hold, and how they were at the last review.
        self._held: dict[int, list[dict[str, Any]]] = {}
        self._seen: dict[int, list[dict[str, Any]]] = {}
        self._callbacks: list[Any] = []
        if engine and copies[0].simulation:
            from ...foreign.mujoco import CALLBACKS

            self._callbacks = CALLBACKS
        self._no_callbacks = bytes(8 * len(self._callbacks))
        self._has_usual_orders = False
        self.review(range(len(copies)))

    def release(self, ids: Iterable[int]) -> None:
        """Readies these copies for Python. `review` must follow, unless Python only reads."""
        if self.tasks:
            for i in ids:
                self.tasks[i].release()

    def review(self, ids: Iterable[int]) -> None:
        """Works out these copies' statuses anew, after Python has used them."""
        for i in ids:
            self.of[i] = self._status(i)
            self.reviewed.add(i)
        self.in_any = int(np.bitwise_or.reduce(self.of))
        self._has_usual_orders = False

    def notice_changes(self, patch: str | None) -> None:
        """Takes in what a user has changed since the last step, such as the library's `patch`.

        While nothing has changed, that costs no Python for each copy.
        """
        engine = self._engine
        assert engine is not None
        obstacle = PATCH_OBSTACLE.format(patch) if patch else ""
        if b"".join(self._callbacks) != self._no_callbacks:
            obstacle = "a MuJoCo callback has been set."
        try:
            is_as_seen = self._held == self._seen
        except ValueError:  # an array has taken a value's place
            is_as_seen = False
        if obstacle != engine.obstacle or engine.with_users or not is_as_seen:
            self._take_notice(engine, obstacle, is_as_seen)

    def order_steps(self) -> None:
        """Tells the engine to take a step of every copy."""
        if self._engine and not self._has_usual_orders:
            self._engine.orders[:] = self._config.action_repeat
            self._has_usual_orders = True

    def give_orders(self, request: Request, rows: Rows) -> np.ndarray | None:
        """Tells the engine what to do for a request. Returns the rows that Python must step."""
        if request.starts is None and type(rows) is slice and not self.in_any & STEPS:
            self.order_steps()
            return None
        engine = self._engine
        assert engine is not None
        self._has_usual_orders = False
        if request.starts is None:
            orders: int | np.ndarray = self._config.action_repeat
            left = self.of[rows] & STEPS
        elif request.actions is None:
            orders = RESET
            left = self.of[rows] & RESETS
        else:
            orders = np.where(request.starts, RESET, self._config.action_repeat)
            left = self.of[rows] & np.where(request.starts, RESETS, STEPS)
        if request.given:
            left[request.ids.searchsorted(list(request.given))] = RESETS
        if type(rows) is not slice:
            engine.orders.fill(SKIP)
        engine.orders[rows] = orders
        left = left.nonzero()[0]
        if not len(left):
            return None
        engine.orders[request.ids[left]] = SKIP
        return left

    def _take_notice(self, engine: Engine, obstacle: str, is_as_seen: bool) -> None:
        ids = engine.with_users | (set() if is_as_seen else self._held.keys())
        if obstacle != engine.obstacle:
            ids = set(range(len(self._copies)))
        self.release(ids)
        engine.obstacle = obstacle
        self.review(ids)
        for i in list(engine.with_users):
            self.tasks[i].borrow()

    def _status(self, i: int) -> int:
        copy = self._copies[i]
        layers: list[Any] = [layer for layer in copy.layers[1:] if type(layer) not in CARRIED_OUT]
        status = sum({_PHASES[phase] for layer in layers for phase in layer.acts_in})
        if self._engine is None:
            return status | RESETS | STEPS | RESTORES
        task = self.tasks[i]
        task.resume(copy.edits)
        if copy.edits.is_held and copy.simulation:
            self._held[i] = list(map(vars, copy.edits.owners()))
            self._seen[i] = list(map(_remembered, self._held[i]))
        obstacle = self._engine.obstacle or task.obstacle
        if obstacle or status & STEPS:
            self._tell(obstacle, layers)
        if obstacle:
            status |= RESETS | STEPS
        if copy.edits.hold_for_one_episode:
            status |= RESETS
        if status or isinstance(copy.source, Pixels) or not task.can_be_cloned:
            status |= RESTORES
        return status if task.can_restart else status | RESETS

    def _tell(self, obstacle: str, layers: list[Any]) -> None:
        """Warns that a copy has left the fast path, unless a video is the only cause."""
        watching = [
            layer for layer in layers if "step" in layer.acts_in and type(layer) is not Video
        ]
        if obstacle or watching:
            cause = obstacle or f"the layer {type(watching[0]).__name__} must see each step."
            say_once(self._config, f"A copy of {self._config.name} has left the fast path: {cause}")


def _remembered(attributes: dict[str, Any]) -> dict[str, Any]:
    """Copies an object's attributes, so that a later comparison shows whether any has changed."""
    return {
        name: list(value) if type(value) is list else value for name, value in attributes.items()
    }
