"""Gaussian noise on observations and on actions."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..configs.errors import refusal, unknown
from ..configs.seeds import Stream
from ..protocol import AnySpace, nests
from ..protocol.steps import Request, Rows, Step, rows_of
from .draws import RandomStage

_GRAIN = 2**21  # values, from any place among which an image takes its noise


class _Noise(RandomStage):
    def _noisy(
        self, leaf: AnySpace, values: np.ndarray, rows: Rows, deviation: float
    ) -> np.ndarray:
        from scipy.special import ndtri  # slow to load

        normal = ndtri(self.uniform(rows, values[0].size)).reshape(values.shape)
        noisy = np.minimum(np.maximum(values + deviation * normal, leaf.low), leaf.high)  # type: ignore[attr-defined]
        return noisy.astype(values.dtype)


class ObservationNoise(_Noise):
    """Adds Gaussian noise to observations, within the space's bounds.

    For an image of bytes, 1 is the whole range of 255.
    """

    def __init__(
        self,
        space: AnySpace,
        deviation: float | Mapping[str, float],
        seeds: Sequence[int],
        name: str,
        in_planes: bool,
    ) -> None:
        """Takes one standard deviation, or a table with one for each observation.

        If the observation is no dict, `name` is its channel's, which such a table may use.
        """
        super().__init__(seeds, Stream.OBSERVATION_NOISE)
        self._space = space
        self._in_planes = in_planes
        self._deviations = []
        keys = [str(path[0]) if path else name for path, _ in nests.leaves(space)]
        for key in deviation if isinstance(deviation, Mapping) else ():
            if key not in keys:
                raise unknown("observation_noise key", key, dict.fromkeys(keys))
        for key, (_, leaf) in zip(keys, nests.leaves(space)):
            is_float = nests.is_float(leaf) and not isinstance(leaf, nests.Exact)
            takes = is_float or (nests.is_image(leaf) and leaf.dtype == np.uint8)
            wanted = deviation.get(key, 0.0) if isinstance(deviation, Mapping) else deviation
            self._deviations.append(wanted * takes)
        if not any(self._deviations) and (
            not isinstance(deviation, Mapping) or any(deviation.values())
        ):
            raise refusal("observation_noise", deviation, f"{space} has no floats and no pixels.")

    def apply(self, step: Step) -> None:
        rows = rows_of(step.ids, self._copies)
        deviations = iter(self._deviations)

        def noisy(leaf: AnySpace, values: np.ndarray) -> np.ndarray:
            if not (deviation := next(deviations)):
                return values
            add = self._grainy if values.dtype == np.uint8 else self._noisy
            return add(leaf, values, rows, deviation)

        step.observation = nests.map_values(noisy, self._space, step.observation)

    def _grainy(self, _: AnySpace, images: np.ndarray, rows: Rows, deviation: float) -> np.ndarray:
        """Adds noise to images. It comes from a long table, as fresh numbers would be too slow."""
        starts = (self.uniform(rows, 1)[:, 0] * _GRAIN).astype(int)
        count, height, width, values = images.shape
        noise = _grain(deviation, images[0].size)[starts]
        if self._in_planes:  # as the images are, so that the sum is quick
            noise = np.moveaxis(noise.reshape(count, values, height, width), 1, -1)
        noise = noise.reshape(images.shape)
        noise += images
        return np.clip(noise, np.int16(0), np.int16(255), out=noise).astype(np.uint8)


@functools.lru_cache(4)
def _grain(deviation: float, size: int) -> np.ndarray:
    normal = np.random.default_rng(0).standard_normal(_GRAIN + size, np.float32)
    levels = np.rint(255 * deviation * normal).clip(-255, 255)
    return sliding_window_view(levels.astype(np.int16), size)


class ActionNoise(_Noise):
    """Adds Gaussian noise to actions, in the agent's units and within the space's bounds."""

    def __init__(self, space: AnySpace, deviation: float, seeds: Sequence[int]) -> None:
        super().__init__(seeds, Stream.ACTION_NOISE)
        self._space = space
        self._deviation = deviation
        if not any(nests.is_float(leaf) for _, leaf in nests.leaves(space)):
            raise refusal("action_noise", deviation, f"it needs float actions, not {space}.")

    def prepare(self, request: Request) -> None:
        super().prepare(request)
        acting: Rows = slice(None) if request.starts is None else ~request.starts
        if request.actions is None or not len(ids := request.ids[acting]):
            return

        def noisy(leaf: AnySpace, actions: np.ndarray) -> np.ndarray:
            if nests.is_float(leaf):
                actions = actions.copy()
                actions[acting] = self._noisy(leaf, actions[acting], ids, self._deviation)
            return actions

        request.actions = nests.map_values(noisy, self._space, request.actions, mapping=dict)
