"""The last phase of a threaded pool's step: drawing and observing all copies at once."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from ...configs.config import EnvConfig
from ...protocol import Nest, nests
from ...protocol.steps import Step
from ...wrappers.flatten import Flatten
from ...wrappers.state_keys import StateKeys
from ..compiled.threads import Threads
from ..vector import stepping
from ..vector.copies import Copy
from .drawing import Drawing
from .engine import Engine
from .statuses import OBSERVES, Statuses


class Observer:
    """Builds the observations of a threaded pool.

    States come from the engine and frames from the threads. Each copy gives anything else itself.

    Attributes:
        is_bare: Whether an observation is just the state, as the kernel writes it.
    """

    def __init__(
        self,
        copies: Sequence[Copy],
        channels: Sequence[str],
        config: EnvConfig,
        engine: Engine | None,
        statuses: Statuses,
        threads: Threads,
    ) -> None:
        first = copies[0]
        self._copies = copies
        self._engine = engine
        self._statuses = statuses
        self._drawings: dict[str, Drawing] = {}
        if kind := _kind_of_drawing(first, statuses):
            for name in channels:
                if name in getattr(first.source, "kinds", ()):
                    self._drawings[name] = kind(copies, name, threads, config.channels_first)
        self._state_keys = next((layer for layer in first.layers if type(layer) is StateKeys), None)
        keyed = first.layers[0].channels.get("source")
        self._flatten = Flatten(keyed) if engine and keyed else None
        is_state = config.layout == "auto" and tuple(channels) == ("state",)
        self.is_bare = is_state and not config.state_keys

    def observe(self, step: Step) -> Nest:
        """Returns the observations of a step's copies. What a copy raises goes to its errors."""
        statuses = self._statuses
        for drawing in self._drawings.values():
            if statuses.reviewed or drawing.has_moving_looks:
                drawing.refresh(statuses.reviewed, statuses.of & OBSERVES)
        statuses.reviewed.clear()
        has_states = self._engine is not None and not statuses.in_any & OBSERVES
        observe: Callable[[str], Nest] = functools.partial(self._channel, step, has_states)
        if self._state_keys and has_states:
            observe = functools.partial(self._state_keys.select, observe=observe, batched=True)
        layout = self._copies[0].layout
        observation = layout.assemble(observe)
        if type(observation) is np.ndarray:
            return observation
        return nests.map_values(_as_it_is, layout.space, observation)  # in the space's order

    def close(self) -> None:
        for drawing in self._drawings.values():
            drawing.close()

    def _channel(self, step: Step, has_states: bool, channel: str) -> Nest:
        if self._engine and has_states and channel in ("state", "source"):
            states = self._engine.states[step.ids]
            return self._flatten.undone(states) if self._flatten and channel == "source" else states
        space = self._copies[0].source.channels[channel]
        if channel in self._drawings:
            batch, rows = self._drawings[channel].draw(step.ids)
        else:
            batch = nests.empty(space, len(step.ids))
            rows = list(range(len(step.ids)))
        if not rows:
            return batch
        places = dict(zip(step.ids[rows].tolist(), rows))

        def observe(i: int) -> None:
            stepping.store(space, batch, self._copies[i].source.observe(channel), places[i])

        self._statuses.release(places)
        if channel in self._drawings:
            self._statuses.reviewed.update(places)
        stepping.collect(places, observe, step.errors)
        return batch


def _kind_of_drawing(copy: Copy, statuses: Statuses) -> type[Drawing] | None:
    """Returns the class that draws all copies at once, or None if each must draw by itself."""
    if statuses.tasks and statuses.tasks[0].drawing:
        return statuses.tasks[0].drawing
    if copy.simulation and copy.simulation.is_traced and hasattr(copy.source, "kinds"):
        from .tracing import Tracing

        return Tracing
    return None


def _as_it_is(_: object, value: Nest) -> Nest:
    return value
