"""Adding rendered images to what a source offers."""

import numpy as np

from ..protocol import AnySpace, Layer, Nest, Size, Source, adapters, images, nests


class Pixels(Layer):
    """Adds the channel "pixels" and, for MuJoCo, "depth", "segmentation" and "camera".

    Each is drawn when it is observed, so once for each agent step.
    """

    def __init__(self, source: Source, size: Size, grayscale: bool) -> None:
        super().__init__(source)
        self.size = size
        self.kinds = (
            {"pixels": "gray" if grayscale else "pixels"} if adapters.renders(source) else {}
        )
        cameras = 1
        if simulation := adapters.simulation_of(source):
            self.kinds |= {"depth": "depth", "segmentation": "segmentation"}
            cameras = len(simulation.cameras)
        self.kinds = {name: k for name, k in self.kinds.items() if name not in source.channels}
        drawn = {name: images.space(kind, size, cameras) for name, kind in self.kinds.items()}
        offered = source.channels.get("pixels")  # such as two cameras, one above the other
        self._grays_given = grayscale and offered is not None and nests.is_image(offered)
        if self._grays_given:
            height, width, values = nests.bounds(offered)[0].shape
            drawn["pixels"] = images.space("gray", (height, width), values // 3)
        self._simulation = None if "camera" in source.channels else simulation
        self.channels = {**source.channels, **drawn}
        if self._simulation:
            self.channels["camera"] = _calibration_space(cameras)

    def observe(self, channel: str) -> Nest:
        if channel in self.kinds:
            return self.source.view(self.kinds[channel], self.size)
        if channel == "camera" and self._simulation:
            return self._simulation.calibration(self.size)
        value = self.source.observe(channel)
        return images.to_gray(value) if self._grays_given and channel == "pixels" else value


def _calibration_space(cameras: int) -> AnySpace:
    rows = (cameras,) if cameras > 1 else ()
    sides = {"intrinsics": 3, "pose": 4}
    return nests.dict_space(
        (key, nests.Exact(-np.inf, np.inf, (*rows, n, n), np.float32)) for key, n in sides.items()
    )
