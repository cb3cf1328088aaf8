"""Each copy's last step."""

import numpy as np

from ...protocol import AnySpace
from ...protocol.infos import Info
from ...protocol.steps import Step

_MOST_PARTS = 64  # after which they are put together, so that memory stays bounded


class Latest:
    """Keeping a step must cost next to nothing, so the rows are put together only on demand."""

    def __init__(self, space: AnySpace, copies: int) -> None:
        self._space, self._copies = space, copies
        self.parts: list[Step] = []  # the last step of all copies, and those of fewer since

    def keep(self, step: Step) -> None:
        if len(step.ids) == self._copies:
            self.parts = [step]
        else:
            self.parts.append(step)
            if len(self.parts) > _MOST_PARTS:
                self._join()

    def step(self) -> Step | None:
        """None if a copy has had no reset yet."""
        self._join()
        return self.parts[0] if self.parts and len(self.parts[0].ids) == self._copies else None

    def infos(self) -> list[Info]:
        infos: list[Info] = [{} for _ in range(self._copies)]
        for step in self.parts:
            for i, info in zip(step.ids.tolist(), step.infos):
                infos[i] = info
        return infos

    def _join(self) -> None:
        if len(self.parts) > 1:
            is_taken, newest = np.zeros(self._copies, bool), []
            for step in reversed(self.parts):
                newest.append(step.take(self._space, np.flatnonzero(~is_taken[step.ids])))
                is_taken[step.ids] = True
            self.parts = [Step.join(self._space, newest)]
