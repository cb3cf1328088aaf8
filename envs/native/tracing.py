"""The tracer's frames of all copies at once."""

from collections.abc import Sequence

import numpy as np

from ...foreign.mujoco import address
from ...protocol.images import KINDS
from ..compiled.threads import Threads
from ..rendering.renderer import Undrawable
from ..rendering.tracer import assets
from ..rendering.tracer.structures import JOB, VIEW
from ..vector.copies import Copy
from .drawing import Drawing


class Tracing(Drawing):
    def __init__(
        self, copies: Sequence[Copy], channel: str, threads: Threads, planar: bool
    ) -> None:
        super().__init__(copies, channel, threads, planar)
        cameras = len(copies[0].simulation.cameras)
        self._views = VIEW.zeros(len(copies) * cameras).reshape(len(copies), cameras)
        self._made_for: list[object] = [None] * len(copies)
        self.jobs, self.function = JOB.zeros(len(copies)), assets.compiled().draw
        self.jobs["views"] = [views.ctypes.data for views in self._views]

    def _prepare(self, index: int) -> int:
        simulation, adapter = self.copies[index].simulation, self.copies[index].layers[0]
        if not simulation.is_traced or adapter.draws_itself:  # type: ignore[attr-defined]
            return 0
        model, data = simulation.present()
        try:
            tracer = simulation.renderer(model)
            wanted = tracer, address(data), simulation.cameras, simulation.look.version
            if wanted != self._made_for[index]:
                self._views[index] = tracer.views(data, self.size, simulation.cameras, self.kind)
                self._made_for[index] = wanted
        except Undrawable:
            return 0
        return len(simulation.cameras)

    def _aim(self, ids: np.ndarray, addresses: np.ndarray, strides: tuple[int, ...]) -> None:
        dtype, values = KINDS[self.kind][:2]
        apart = values * strides[3] * np.dtype(dtype).itemsize  # from one camera's to the next's
        self._views["out"][ids] = addresses[:, None] + np.arange(self._views.shape[1]) * apart
        self._views["pixel_stride"], self._views["value_stride"] = strides[2:]
