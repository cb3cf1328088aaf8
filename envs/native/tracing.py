"""Drawing all copies of a threaded pool at once with the ray tracer."""

from collections.abc import Callable, Collection, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import cast

import numpy as np

from ...foreign.mujoco import address
from ...protocol.adapters import Adapter
from ...protocol.images import KINDS
from ..compiled.threads import Threads
from ..rendering import simulation_of
from ..rendering.renderer import Undrawable
from ..rendering.tracer import Tracer, assets
from ..rendering.tracer.structures import JOB, VIEW
from ..vector.copies import Copy
from .drawing import Drawing


class Tracing(Drawing):
    """Draws a channel of all copies with the ray tracer."""

    def __init__(
        self, copies: Sequence[Copy], channel: str, threads: Threads, planar: bool
    ) -> None:
        super().__init__(copies, channel, threads, planar)
        self._simulations = [simulation_of(copy.source) for copy in copies]
        cameras = len(self._simulations[0].cameras)
        self._views = VIEW.zeros(len(copies) * cameras).reshape(len(copies), cameras)
        self._made_for: list[object] = [None] * len(copies)
        self._memories: list[object] = [None] * len(copies)  # which the views point to
        self.jobs = JOB.zeros(len(copies))
        self.function = assets.compiled().draw
        self._painters = ThreadPoolExecutor(threads.count, "envpair-paint")
        self.jobs["views"] = [views.ctypes.data for views in self._views]

    def refresh(self, ids: Collection[int], by_themselves: np.ndarray) -> None:
        """Brings the copies' jobs up to date.

        It builds their new textures on several threads, since decoding and resizing release the
        GIL.
        """
        calls: dict[Hashable, Callable[[], None]] = {}
        for index in ids if self._threads.count > 1 else ():
            if not by_themselves[index]:
                for key, call in self._simulations[index].preparations(self.size):
                    calls.setdefault(key, call)
        if len(calls) > 1:
            self._threads.refuse_fork()
            for future in [self._painters.submit(call) for call in calls.values()]:
                future.result()
        super().refresh(ids, by_themselves)

    def close(self) -> None:
        self._painters.shutdown(cancel_futures=True)

    def _prepare(self, index: int) -> int:
        simulation = self._simulations[index]
        adapter = self.copies[index].layers[0]
        if not simulation.is_traced or cast(Adapter, adapter).draws_itself:
            return 0
        model, data = simulation.present()
        try:
            tracer = cast(Tracer, simulation.renderer(model, self.size))
            wanted = tracer, address(data), simulation.cameras, simulation.look.version
            if wanted != self._made_for[index]:
                views = tracer.views(data, self.size, simulation.cameras, self.kind)
                self._views[index] = views.records
                self._memories[index] = views.memories
                self._made_for[index] = wanted
        except Undrawable:
            return 0
        return len(simulation.cameras)

    def _aim(self, ids: np.ndarray, offsets: np.ndarray, strides: tuple[int, ...]) -> None:
        dtype, values = KINDS[self.kind][:2]
        apart = values * strides[3] * np.dtype(dtype).itemsize  # from one camera's to the next's
        self._views["batch"] = self.batch_address.ctypes.data
        self._views["offset"][ids] = offsets[:, None] + np.arange(self._views.shape[1]) * apart
        self._views["pixel_stride"], self._views["value_stride"] = strides[2:]
