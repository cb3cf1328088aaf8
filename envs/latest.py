"""Each copy's last step."""

from typing import Any

import numpy as np
from gymnasium import Space

from ..protocol.steps import Row, Step


class Latest:
    """Keeping a step must cost next to nothing, so the rows are put together only on demand."""

    def __init__(self, space: Space[Any], copies: int) -> None:
        self._space, self._copies = space, copies
        self._all: Step | Row | None = None  # the last step of all copies,
        self._later: dict[int, tuple[Step, int]] = {}  # and what single copies did since

    def keep(self, step: Step) -> None:
        if len(step.ids) == self._copies:
            self.keep_all(step)
        else:
            self._later.update((i, (step, row)) for row, i in enumerate(step.ids.tolist()))

    def keep_all(self, step: Step | Row | None) -> None:
        self._all, self._later = step, {}

    def step(self) -> Step | None:
        """None if a copy has had no reset yet."""
        earlier = self._earlier()
        if self._later and (earlier or len(self._later) == self._copies):
            parts = [step.take(self._space, [row]) for step, row in self._later.values()]
            if earlier:
                parts.append(earlier.take(self._space, np.setdiff1d(earlier.ids, [*self._later])))
            self.keep_all(Step.join(self._space, parts))
        return self._earlier()

    def infos(self) -> list[dict[str, Any]]:
        earlier = self._earlier()
        infos = list(earlier.infos) if earlier else [{} for _ in range(self._copies)]
        for i, (step, row) in self._later.items():
            infos[i] = step.infos[row]
        return infos

    def _earlier(self) -> Step | None:
        if self._all is None or isinstance(self._all, Step):
            return self._all
        return Step.of_row(self._space, self._all)
