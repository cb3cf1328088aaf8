"""Observations that come late, and actions that act late."""

import copy
from collections.abc import Iterable, Sequence

import numpy as np

from ..configs.errors import refusal
from ..configs.seeds import Stream
from ..protocol import FIRST, AnySpace, Nest, images, nests
from ..protocol.steps import Request, Step
from .draws import RandomStage


class _Delay(RandomStage):
    """The base of both delays.

    Each copy has a ring of its episode's last values, and a delay for that episode.
    """

    def __init__(
        self,
        space: AnySpace,
        delay: int | Sequence[int],
        seeds: Sequence[int],
        stream: Stream,
        in_planes: bool = False,
    ) -> None:
        super().__init__(seeds, stream)
        self._low, self._high = (delay, delay) if isinstance(delay, int) else delay
        self._space = space
        self._size = self._high + 1
        count = len(seeds)
        self._delays, self._ages = np.zeros((2, count), int)
        self._rings = nests.map_values(
            lambda leaf: (
                images.room(leaf, count * self._size, in_planes)
                if nests.is_array(leaf)
                else np.empty(count * self._size, object)
            ),
            space,
        )

    def _begin(self, ids: np.ndarray) -> None:
        choices = self._high - self._low + 1
        self._delays[ids] = self._low + (self.uniform(ids, 1)[:, 0] * choices).astype(int)
        self._ages[ids] = 0

    def _late(self, ids: np.ndarray, values: Nest) -> Nest:
        """Stores these copies' values, and returns their delayed ones, or the episode's first."""
        ages = self._ages[ids]
        rings = ids * self._size
        nests.put(self._space, self._rings, rings + ages % self._size, values)
        self._ages[ids] += 1
        earlier = np.maximum(ages - self._delays[ids], 0)
        return nests.take(self._space, self._rings, rings + earlier % self._size)

    def get_state(self) -> Nest:
        rings = nests.map_values(
            lambda _, ring: ring.reshape(self._copies, self._size, *ring.shape[1:]),
            self._space,
            self._rings,
        )
        kept = {"rings": rings, "delays": self._delays, "ages": self._ages}
        return super().get_state() | copy.deepcopy(kept)

    def set_state(self, state: Nest) -> None:
        super().set_state(state)
        self._delays[:] = state["delays"]
        self._ages[:] = state["ages"]
        self._rings = nests.map_values(_refilled, self._space, self._rings, state["rings"])


def _refilled(_: AnySpace, ring: np.ndarray, saved: np.ndarray) -> np.ndarray:
    ring = np.empty_like(ring, saved.dtype)
    ring[:] = saved.reshape(ring.shape)
    return ring


class ObservationDelay(_Delay):
    """Shows the agent earlier observations. An episode starts with copies of its first."""

    def __init__(
        self, space: AnySpace, delay: int | Sequence[int], seeds: Sequence[int], in_planes: bool
    ) -> None:
        super().__init__(space, delay, seeds, Stream.OBSERVATION_DELAY, in_planes)

    def apply(self, step: Step) -> None:
        if step.starts_an_episode():
            self._begin(step.ids[step.step_type == FIRST])
        step.observation = self._late(step.ids, step.observation)

    def forget(self, ids: Iterable[int]) -> None:
        self._begin(np.array(list(ids)))


class ActionDelay(_Delay):
    """Gives the simulator earlier actions.

    An episode's first action is held until the second one arrives.
    """

    def __init__(self, space: AnySpace, delay: int | Sequence[int], seeds: Sequence[int]) -> None:
        if not all(nests.is_array(leaf) for _, leaf in nests.leaves(space)):
            raise refusal("action_delay", delay, f"it needs arrays, not {space}.")
        super().__init__(space, delay, seeds, Stream.ACTION_DELAY)
        self._rings = nests.map_values(  # so that an action of float64 keeps its precision
            lambda leaf, ring: ring.astype(float) if nests.is_float(leaf) else ring,
            space,
            self._rings,
        )

    def prepare(self, request: Request) -> None:
        super().prepare(request)
        ids = request.ids
        if request.actions is not None:
            late = self._late(ids, request.actions)
            request.actions = nests.map_values(
                lambda _, new, original: new.astype(original.dtype),
                self._space,
                late,
                request.actions,
                mapping=dict,
            )
        if request.starts is not None:
            self._begin(ids[request.starts])
