"""The tasks of published benchmarks. docs/experiments.md gives the source of each list."""

import csv
import functools
from pathlib import Path
from typing import Any, Unpack

from ..configs import rules
from ..configs.config import EnvConfig
from ..configs.keywords import AllKeywords
from ..configs.presets import preset_fields

_ATARI_100K = """Alien Amidar Assault Asterix BankHeist BattleZone Boxing Breakout ChopperCommand
    CrazyClimber DemonAttack Freeway Frostbite Gopher Hero Jamesbond Kangaroo Krull KungFuMaster
    MsPacman Pong PrivateEye Qbert RoadRunner Seaquest UpNDown"""
_DMC_100K = "ball_in_cup-catch cartpole-swingup cheetah-run finger-spin reacher-easy walker-walk"
_EASY = """ball_in_cup-catch cartpole-balance cartpole-balance_sparse cartpole-swingup finger-spin
    hopper-stand pendulum-swingup walker-stand walker-walk"""
_MEDIUM = """acrobot-swingup cartpole-swingup_sparse cheetah-run finger-turn_easy finger-turn_hard
    hopper-hop quadruped-run quadruped-walk reach_duplo reacher-easy reacher-hard walker-run"""
_MUJOCO = """Ant HalfCheetah Hopper Humanoid HumanoidStandup InvertedDoublePendulum InvertedPendulum
    Pusher Reacher Swimmer Walker2d"""
_SUITES = {  # the protocol, and the tasks
    "atari57": ("dqn", ""),
    "atari100k": ("atari100k", _ATARI_100K),
    "dmc100k": ("drq", _DMC_100K),
    "drqv2_easy": ("drqv2", _EASY),
    "drqv2_medium": ("drqv2", _MEDIUM),
    "drqv2_hard": ("drqv2", "humanoid-stand humanoid-walk humanoid-run"),
    "mujoco": (None, _MUJOCO),
}
NAMES = tuple(_SUITES)
# DrQ-v2 takes this task's own camera.
_DUPLO = {"name": "pixels-dm-manipulation-reach_duplo_vision", "camera": "front_close"}


def suite(name: str, /, **fields: Unpack[AllKeywords]) -> list[EnvConfig]:
    """The configs of a published benchmark, under its protocol.

    Examples:
        >>> [config.action_repeat for config in suite("dmc100k")]
        [4, 8, 4, 2, 4, 2]

    Args:
        name: "atari57", "atari100k", "dmc100k", "drqv2_easy", "drqv2_medium", "drqv2_hard" or
            "mujoco".
        **fields: They override the protocol's, in each config.
    """
    spelt = name.replace("-", "_") if isinstance(name, str) else name
    protocol, listed = _SUITES[rules.one_of(*NAMES)("suite", spelt)]
    return [
        EnvConfig(**_fields(protocol, task, dict(fields)))
        for task in listed.split() or atari_scores()
    ]


def _fields(protocol: str | None, task: str, fields: dict[str, Any]) -> dict[str, Any]:
    if protocol is None:
        return {"name": f"{task}-v5"} | fields
    if task == "reach_duplo":
        return preset_fields(protocol, "cheetah-run", _DUPLO | fields)
    return preset_fields(protocol, task, fields)


@functools.cache
def atari_scores() -> dict[str, tuple[float, float]]:
    """The random and the human score of each of the 57 games, from DeepMind's dqn_zoo."""
    rows = csv.DictReader(Path(__file__).with_name("atari_scores.csv").read_text().splitlines())
    return {
        r["game"].title().replace("_", ""): (float(r["random"]), float(r["human"])) for r in rows
    }
