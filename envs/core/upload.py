"""Keeping each copy's observation on a GPU, to which a step sends only its new frames."""

import math
from collections.abc import Iterable

import numpy as np

from ...configs.config import EnvConfig
from ...configs.errors import refusal
from ...protocol import FIRST, AnySpace, Nest, nests
from ...protocol.steps import Stage, Step
from . import arrays
from .stages import Stages

UPLOAD = "upload"
_LIVE_BATCHES = 4  # the last two of ours, the one being made, and the user's


class Upload(Stage):
    """A stage that stacks images on the device.

    The host keeps its stacks too, for snapshots and datasets.

    Attributes:
        latest: The observations of all copies.
        before: The observations of the call before. "same_step" takes its final ones from here.
    """

    def __init__(self, config: EnvConfig, stages: Stages, copies: int) -> None:
        self._library = arrays.library(config.arrays, config.device)
        self._space = stages.space
        self._copies = copies
        self._axis = 1 if config.channels_first else 3
        self._widths = _frame_widths(stages)
        self.stale = np.ones(copies, bool)  # the copies whose earlier frames are not there
        needed = _LIVE_BATCHES * copies * nests.bytes_in(self._space)
        free = self._library.free_bytes()
        if needed > free:
            sizes = f"{needed / 2**30:.1f} GiB, and the card has {free / 2**30:.1f} free"
            raise refusal("num_envs", config.num_envs, f"the observations need {sizes}.")
        self.before = self.latest = nests.map_values(
            lambda _, rows: self._library.tensors(rows),
            self._space,
            nests.empty(self._space, copies),
        )

    def apply(self, step: Step) -> None:
        ids = step.ids
        widths = iter(self._widths)
        library = self._library
        starting = (step.step_type == FIRST).nonzero()[0]
        is_stale = self.stale[ids].any()
        self.stale[ids] = False

        def updated(leaf: AnySpace, kept: Nest, seen: np.ndarray) -> Nest:
            width = next(widths)
            if not nests.is_array(leaf):
                kept = kept.copy()
                kept[ids] = seen
                return kept
            if width is None or is_stale:
                rows = library.tensor(seen.copy())  # the copy may still be read after the step
            else:
                last_frame = self._along(slice(-width, None))
                newest = library.tensor(seen[last_frame].copy())
                stacks = kept if len(ids) == self._copies else kept[ids]
                older = stacks[self._along(slice(width, None))]
                rows = library.joined([older, newest], self._axis)
                if len(starting):
                    first = [newest[starting]] * (seen.shape[self._axis] // width)
                    rows = library.with_rows(rows, starting, library.joined(first, self._axis))
            return rows if len(ids) == self._copies else library.with_rows(kept, ids, rows)

        self.before = self.latest
        self.latest = nests.map_values(updated, self._space, self.latest, step.observation)

    def rows(self, observations: Nest, ids: np.ndarray) -> Nest:
        """Returns a copy of some rows of the observations on the device, for the user to keep."""
        return (
            nests.take(self._space, observations, ids, dict)
            if not nests.is_array(self._space)
            else observations[ids]
        )

    def interrupt(self, ids: Iterable[int]) -> None:
        self.stale[list(ids)] = True

    def _along(self, part: slice) -> tuple[slice, ...]:
        return (slice(None),) * self._axis + (part,)


def _frame_widths(stages: Stages) -> list[int | None]:
    """Returns the channels of one frame, for each observation that is a stack of images."""
    plain = stages.spaces_beneath.get("frame stack", (stages.space,))[0]
    pairs = zip(nests.leaves(plain), nests.leaves(stages.space))
    widths = []
    for (_, frame), (_, stack) in pairs:
        is_stack = nests.is_image(frame) and math.prod(frame.shape) < math.prod(stack.shape)
        widths.append(frame.shape[2] if is_stack else None)
    return widths
