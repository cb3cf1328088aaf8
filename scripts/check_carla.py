"""`envpair check-carla`: tries the driving environment on a real CARLA server."""

import numpy as np
from absl import flags

from .. import storage
from ..envs import loaders

STEPS = 30


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("host", "localhost", "The server's host.", flag_values=values)
    flags.DEFINE_integer("port", 2000, "The server's RPC port.", flag_values=values)
    flags.DEFINE_string("town", "Town03", "The town to load.", flag_values=values)
    flags.DEFINE_float("timeout", 60.0, "Seconds to wait for the server.", flag_values=values)
    flags.DEFINE_string(
        "image", "carla.png", "Gets the last camera, lidar and map.", flag_values=values
    )


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from PIL import Image

    storage.check_writable(values.image)
    server = {name: getattr(values, name) for name in ("host", "port", "town", "timeout")}
    settings = server | {"number_of_vehicles": 5, "number_of_walkers": 2}
    with loaders.load("carla-v0", api="gymnasium", seed=0, env_kwargs=settings) as env:
        seen, _ = env.reset()
        for _ in range(STEPS):
            offset, error, speed, _ = seen["state"]
            seen, _, terminated, _, _ = env.step([2.0 * (speed < 5), -0.1 * offset - 0.5 * error])
            if terminated:
                break
    strip = np.hstack([seen[name] for name in ("camera", "lidar", "birdeye")])
    Image.fromarray(strip).save(values.image)
    checks = {
        "the car moves": seen["state"][2] > 0.5,
        "it keeps to its lane": not terminated,
        "the camera shows a picture": seen["camera"].std() > 1,
        "the lidar sees the ground": seen["lidar"][..., 0].any(),
        "the map shows the ego": (seen["birdeye"] == (255, 0, 0)).all(axis=-1).any(),
    }
    for check, passed in checks.items():
        print(f"{'ok' if passed else 'FAILED':6} {check}")
    print(f"image: {values.image}")
    if not all(checks.values()):
        raise RuntimeError(f"CARLA at {values.host}:{values.port} failed a check.")
