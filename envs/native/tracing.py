"""Drawing all copies of a threaded pool at once with the ray tracer."""

from collections.abc import Callable, Collection, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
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
        self.has_moving_looks = any(simulation.before_drawing for simulation in self._simulations)
        self._painters = ThreadPoolExecutor(threads.count, "envpair-paint")
        self.jobs["views"] = [views.ctypes.data for views in self._views]

    def refresh(self, ids: Collection[int], by_themselves: np.ndarray) -> None:
        calls: dict[Hashable, Callable[[], None]] = {}
        waiting = []
        is_alone = by_themselves.tolist()
        for index in range(len(self.copies)) if self.has_moving_looks else ids:
            if not is_alone[index] and (missing := self._simulations[index].move_on(self.size)):
                waiting.append(index)
                for key, call in missing:
                    calls.setdefault(key, call)
        if calls:
            self._build(list(calls.values()))
        # In this order, a copy that has built a texture shares it before another looks for it.
        super().refresh(dict.fromkeys([*waiting, *ids]), by_themselves)

    def _build(self, calls: list[Callable[[], None]]) -> None:
        """Builds textures here and on other threads, as decoding and resizing release the GIL."""
        remaining = iter(calls)

        def work() -> None:
            for call in remaining:
                call()

        helpers = min(len(calls), self._threads.count) - 1
        if helpers > 0:
            self._threads.refuse_fork()
        futures = [self._painters.submit(work) for _ in range(helpers)]
        try:
            work()
        finally:
            wait(futures)
        for future in futures:
            future.result()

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
