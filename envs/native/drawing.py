"""Tracing all copies' images in one native call, on the engine's threads, into the batch."""

from typing import Any

import numpy as np

from ..copies import Copy
from ..rendering.renderer import Undrawable
from ..rendering.tracer import assets
from ..rendering.tracer.structures import JOB, VIEW


class Drawing:
    """One channel. `copies` each have a `Pixels` layer on top."""

    def __init__(self, copies: dict[int, Copy], channel: str, threads: Any) -> None:
        self._sources: list[Any] = [copy.source for copy in copies.values()]
        self._simulations = [source.simulation for source in self._sources]
        self._kind, self._size = self._sources[0].kinds[channel], self._sources[0].size
        self._cameras, self._threads = self._simulations[0].cameras, threads
        self._tracers: list[Any] = [None] * len(copies)
        self._views = VIEW.zeros(len(copies) * len(self._cameras)).reshape(len(copies), -1)
        self._jobs = JOB.zeros(len(copies))
        self._jobs["views"] = [own.ctypes.data for own in self._views]

    def draw(self, batch: np.ndarray, ids: list[int]) -> list[int]:
        """Fills a row for each of `ids`. Returns the rows that the copies must draw themselves."""
        rows = [row for row, i in enumerate(ids) if self._is_ready(i)]
        traced = [ids[row] for row in rows]
        cameras = np.arange(len(self._cameras)) * (batch.strides[2] // len(self._cameras))
        starts = batch.ctypes.data + np.array(rows, np.intp) * batch.strides[0]
        self._views["out"][traced] = starts[:, None] + cameras
        self._jobs["count"] = 0
        self._jobs["count"][traced] = len(self._cameras)
        failed = self._threads.apply(assets.compiled().draw.address, self._jobs.ctypes.data)
        done = {row for row, i in zip(rows, traced) if not (failed or self._tracers[i].failed[0])}
        return [row for row in range(len(ids)) if row not in done]

    def _is_ready(self, i: int) -> bool:
        simulation = self._simulations[i]
        if not (simulation.is_traced and self._sources[i].pose()):
            return False
        model, data = simulation.present()
        tracer = simulation.renderer(model)
        if tracer is not self._tracers[i]:
            try:
                self._views[i] = tracer.views(data, self._size, self._cameras, self._kind)
            except Undrawable:
                return False
            self._tracers[i] = tracer
        return True
