"""The environment settings of published protocols. docs/training.md has the table's caveats."""

from typing import Any, NamedTuple

from . import names
from .config import EnvConfig
from .errors import ConfigError, unknown


class Protocol(NamedTuple):
    source: str  # the GitHub repository that the values come from
    image_size: int
    frame_stack: int
    rescale_actions: bool
    repeats: dict[str, int]
    other_repeat: int | None  # None: the protocol has no value for other tasks
    quadruped_camera: int = 2
    observations: tuple[str, ...] = ("pixels",)


_PLANET_REPEATS = {
    "cartpole-swingup": 8,
    "reacher-easy": 4,
    "cheetah-run": 4,
    "finger-spin": 2,
    "ball_in_cup-catch": 4,
    "walker-walk": 2,
}
# SLAC ran the -v2 ids, which need mujoco_py. Their -v4 successors stand in for them.
_SLAC_REPEATS = _PLANET_REPEATS | {
    "cartpole-swingup": 4,
    "HalfCheetah-v4": 1,
    "Hopper-v4": 2,
    "Walker2d-v4": 4,
    "Ant-v4": 4,
}
_PISAC_REPEATS = _PLANET_REPEATS | {
    "cartpole-swingup": 4,
    "finger-spin": 1,
    "cartpole-balance_sparse": 2,
    "walker-stand": 2,
    "hopper-stand": 2,
}
PROTOCOLS = {
    "slac": Protocol("alexlee-gk/slac", 64, 1, False, _SLAC_REPEATS, None, 0, ("state", "pixels")),
    "planet": Protocol(
        "google-research/planet", 64, 1, False, _PLANET_REPEATS | {"cartpole-balance": 8}, None, 0
    ),
    "dreamer": Protocol("danijar/dreamer", 64, 1, True, {}, 2),
    "dreamerv3": Protocol("danijar/dreamerv3", 64, 1, True, {}, 1),
    "drq": Protocol("denisyarats/drq", 84, 3, True, _PLANET_REPEATS, 4),
    "drqv2": Protocol("facebookresearch/drqv2", 84, 3, True, {}, 2),
    "pisac": Protocol("google-research/pisac", 84, 3, False, _PISAC_REPEATS, 4),
}


def preset(protocol: str, task: str, **fields: Any) -> EnvConfig:
    """The config that a published protocol uses for a task. `fields` override it.

    >>> config = preset("drq", "cartpole-swingup")
    >>> config.name, config.action_repeat, config.frame_stack
    ('pixels-dm-cartpole-swingup', 8, 3)
    """
    if protocol not in PROTOCOLS:
        raise unknown("protocol", protocol, PROTOCOLS)
    row = PROTOCOLS[protocol]
    task = task.removeprefix("pixels-").removeprefix("dm-")
    name = names.parse(f"pixels-dm-{task}")
    on_suite = name.universe == "dm_control"
    repeat = row.repeats.get(name.task, row.other_repeat) if on_suite else row.repeats.get(task)
    if repeat is None and not (on_suite and "action_repeat" in fields):
        known = row.repeats or ["DOMAIN-TASK of dm_control's suite"]
        advice = " For another task of the suite, give action_repeat." if on_suite else ""
        raise ConfigError(f"{unknown(f'{protocol} task', task, known)}{advice}")
    suite_camera = row.quadruped_camera if task.startswith("quadruped-") else 0
    values: dict[str, Any] = {
        "name": f"pixels-dm-{task}" if on_suite else f"pixels-{task}",
        "observations": row.observations,
        "image_size": row.image_size,
        "camera": suite_camera if on_suite else "track",
        "action_repeat": repeat,
        "frame_stack": row.frame_stack,
        "rescale_actions": row.rescale_actions,
    }
    return EnvConfig(**values | fields)
