"""A camera's intrinsics and pose, in OpenCV's convention: x right, y down and z forwards."""

import threading

import mujoco
import numpy as np

from ...configs.errors import ConfigError
from ...protocol import Size

_LOCAL = threading.local()


def of(
    model: mujoco.MjModel, data: mujoco.MjData, camera: mujoco.MjvCamera, size: Size
) -> dict[str, np.ndarray]:
    """Returns a camera's calibration.

    A pixel's centre lies at its integer index, and the pose is from camera to world.
    """
    if not hasattr(_LOCAL, "scene"):
        _LOCAL.scene = mujoco.MjvScene()
    mujoco.mjv_updateCamera(model, data, camera, _LOCAL.scene)
    eye = mujoco.mjv_averageCamera(*_LOCAL.scene.camera)
    height, width = size
    if eye.orthographic:
        raise ConfigError("observations: an orthographic camera has no intrinsics for 'camera'.")
    tall = eye.frustum_top - eye.frustum_bottom
    wide = 2 * eye.frustum_width or tall * width / height
    across = width / wide  # pixels for each unit of the near plane
    down = height / tall
    intrinsics = [
        [eye.frustum_near * across, 0, (wide / 2 - eye.frustum_center) * across - 0.5],
        [0, eye.frustum_near * down, eye.frustum_top * down - 0.5],
        [0, 0, 1],
    ]
    pose = np.eye(4, dtype=np.float32)
    pose[:3] = np.column_stack([np.cross(eye.forward, eye.up), -eye.up, eye.forward, eye.pos])
    return {"intrinsics": np.array(intrinsics, np.float32), "pose": pose}
