"""The environment settings of published protocols. docs/presets.md has the caveats."""

import re
from typing import Any, NamedTuple, Unpack

from . import rules
from .config import EnvConfig
from .errors import ConfigError, unknown
from .keywords import AllKeywords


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


class AtariProtocol(NamedTuple):
    env_kwargs: dict[str, Any]
    clip_rewards: str | float | None
    frame_stack: int = 4


ATARI_PROTOCOLS = {
    "dqn": AtariProtocol({"noop_max": 30, "life_loss": True}, 1.0),
    "dopamine": AtariProtocol({"sticky": 0.25}, 1.0),
    "atari100k": AtariProtocol({"noop_max": 30, "life_loss": True}, "sign"),
    "sb3": AtariProtocol({"noop_max": 30, "fire_on_reset": True, "life_loss": True}, "sign"),
    "tf_agents": AtariProtocol({"sticky": 0.25}, None, frame_stack=1),
}
NAMES = (*PROTOCOLS, *ATARI_PROTOCOLS)


def preset(protocol: str, task: str, **fields: Unpack[AllKeywords]) -> EnvConfig:
    """Returns the config that a published protocol uses for a task.

    Examples:
        >>> config = preset("drq", "cartpole-swingup")
        >>> config.name, config.action_repeat, config.frame_stack
        ('pixels-dm-cartpole-swingup', 8, 3)

    Args:
        protocol: Such as "drq" for dm_control, or "atari100k" for Atari.
        task: Such as "cheetah-run" or "Pong".
        **fields: They override the protocol's. Atari's `env_kwargs` do so key by key.

    Raises:
        ConfigError: The protocol is unknown, or has no values for the task.
    """
    return EnvConfig(**preset_fields(protocol, task, dict(fields)))


def preset_fields(protocol: str, task: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Returns the fields that a protocol sets for a task, overridden by `fields`."""
    if protocol not in NAMES:
        raise unknown("protocol", protocol, NAMES)
    build = _for_atari if protocol in ATARI_PROTOCOLS else _for_control
    return build(protocol, task.removeprefix("pixels-"), fields)


def _for_atari(protocol: str, game: str, fields: dict[str, Any]) -> dict[str, Any]:
    row = ATARI_PROTOCOLS[protocol]
    common = {"name": f"atari-{game.removeprefix('atari-')}", "action_repeat": 4, "grayscale": True}
    arguments = row.env_kwargs | rules.keywords("env_kwargs", fields.get("env_kwargs", {}))
    return common | row._asdict() | fields | {"env_kwargs": arguments}


def _for_control(protocol: str, task: str, fields: dict[str, Any]) -> dict[str, Any]:
    row = PROTOCOLS[protocol]
    task = task.removeprefix("dm-")
    on_suite = not re.search(r"-v\d+$|^(manipulation|atari)-", task)
    plain = task.removesuffix("-distractor")
    repeat = row.repeats.get(plain, row.other_repeat) if on_suite else row.repeats.get(task)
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
    return values | fields
