"""Each copy's last step."""

import numpy as np

from ...protocol import AnySpace, Nest, nests
from ...protocol.infos import Info, Infos
from ...protocol.steps import Step

_MOST_PARTS = 64  # after which they are put together, so that memory stays bounded

_Part = tuple[Step, np.ndarray, Nest, Infos]  # a step, and copies of what a face hands out of it


class Latest:
    """Keeps each copy's last step, in arrays of its own, since a user may change what they were
    given.

    Keeping a step must cost next to nothing, so the rows are put together only on demand.
    """

    def __init__(self, space: AnySpace, copies: int) -> None:
        self._space = space
        self._copies = copies
        self._parts: list[_Part] = []  # the last step of all copies, and those of fewer since

    def keep(self, step: Step) -> None:
        seen = step.observation
        seen = seen.copy() if type(seen) is np.ndarray else nests.detached(seen)
        infos = list(map(dict, step.infos)) if type(step.infos) is list else step.infos
        part = step, step.reward.copy(), seen, infos
        if len(step.ids) == self._copies:
            self._parts = [part]
        else:
            self._parts.append(part)
            if len(self._parts) > _MOST_PARTS:
                joined = self._joined()
                self._parts = [(joined, joined.reward, joined.observation, joined.infos)]

    def clear(self) -> None:
        self._parts = []

    def step(self) -> Step | None:
        """Returns a new step with a row for each copy; or None if a copy has had no reset yet."""
        step = self._joined() if self._parts else None
        return step if step and len(step.ids) == self._copies else None

    def infos(self) -> list[Info]:
        infos: list[Info] = [{} for _ in range(self._copies)]
        for step, _, _, kept in self._parts:
            for i, info in zip(step.ids.tolist(), kept):
                infos[i] = info
        return nests.detached(infos)

    def _joined(self) -> Step:
        is_taken = np.zeros(self._copies, bool)
        newest = []
        for step, reward, seen, infos in reversed(self._parts):
            kept = Step(step.ids, step.step_type, reward, step.discount, seen, infos, {})
            newest.append(kept.take(self._space, np.flatnonzero(~is_taken[step.ids])))
            is_taken[step.ids] = True
        joined = Step.join(self._space, newest)
        joined.infos = nests.detached(joined.infos)
        return joined
