"""Telling the agent which of a pool's tasks its copy plays."""

from typing import Any

from ..protocol import Layer, Source


class TaskIndex(Layer):
    acts_in = ("reset", "step")

    def __init__(self, source: Source, index: int) -> None:
        super().__init__(source)
        self._index = index

    def info(self) -> dict[str, Any]:
        return {**self.source.info(), "task_index": self._index}
