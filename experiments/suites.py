"""The tasks of published benchmarks. docs/experiments.md gives the source of each list."""

import csv
import functools
from pathlib import Path
from typing import Any, Unpack

from ..configs import names, rules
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
_MT10 = """reach push pick-place door-open drawer-open drawer-close button-press-topdown
    peg-insert-side window-open window-close"""
_MT50 = """assembly basketball bin-picking box-close button-press-topdown button-press-topdown-wall
    button-press button-press-wall coffee-button coffee-pull coffee-push dial-turn disassemble
    door-close door-lock door-open door-unlock hand-insert drawer-close drawer-open faucet-open
    faucet-close hammer handle-press-side handle-press handle-pull-side handle-pull lever-pull
    pick-place-wall pick-out-of-hole pick-place plate-slide plate-slide-side plate-slide-back
    plate-slide-back-side peg-insert-side peg-unplug-side soccer stick-push stick-pull push
    push-wall push-back reach reach-wall shelf-place sweep-into sweep window-open window-close"""
_ML10 = """reach push pick-place door-open drawer-close button-press-topdown peg-insert-side
    window-open sweep basketball"""
_HELD_OUT = {
    "ml10": "drawer-open door-close shelf-place sweep-into lever-pull",
    "ml45": "bin-picking box-close hand-insert door-lock door-unlock",
}
_META_WORLD = "Meta-World"  # in place of a protocol
_SUITES = {  # the protocol, and the tasks
    "atari57": ("dqn", ""),
    "atari100k": ("atari100k", _ATARI_100K),
    "dmc100k": ("drq", _DMC_100K),
    "drqv2_easy": ("drqv2", _EASY),
    "drqv2_medium": ("drqv2", _MEDIUM),
    "drqv2_hard": ("drqv2", "humanoid-stand humanoid-walk humanoid-run"),
    "mujoco": (None, _MUJOCO),
    "mt10": (_META_WORLD, _MT10),
    "mt50": (_META_WORLD, _MT50),
    "ml10": (_META_WORLD, _ML10),
    "ml45": (_META_WORLD, _MT50),  # without those that it holds out
}
NAMES = tuple(_SUITES)
# DrQ-v2 takes this task's own camera.
_DUPLO = {"name": "pixels-dm-manipulation-reach_duplo_vision", "camera": "front_close"}


def suite(name: str, /, **fields: Unpack[AllKeywords]) -> list[EnvConfig]:
    """Returns the configs of a published benchmark, under its protocol.

    Examples:
        >>> [config.action_repeat for config in suite("dmc100k")]
        [4, 8, 4, 2, 4, 2]

    Args:
        name: "atari57", "atari100k", "dmc100k", "drqv2_easy", "drqv2_medium", "drqv2_hard",
            "mujoco", "mt10", "mt50", "ml10" or "ml45".
        **fields: They override the protocol's, in each config.

    Returns:
        A config for each task. "ml10" and "ml45" have just one, whose `tasks` are train's and whose
        eval has the held-out ones.

    Raises:
        ConfigError: The name or a field is not allowed.
    """
    spelt = name.replace("-", "_") if isinstance(name, str) else name
    protocol, listed = _SUITES[rules.one_of(*NAMES)("suite", spelt)]
    if spelt in _HELD_OUT:
        return [_meta_learning(listed.split(), _HELD_OUT[spelt].split(), dict(fields))]
    return [
        EnvConfig(**_fields(protocol, task, dict(fields)))
        for task in listed.split() or atari_scores()
    ]


def _fields(protocol: str | None, task: str, fields: dict[str, Any]) -> dict[str, Any]:
    if protocol is None:
        return {"name": f"{task}-v5"} | fields
    if protocol == _META_WORLD:
        return {"name": "metaworld:Meta-World/MT1"} | fields | _meta_world_task(task, fields)
    if task == "reach_duplo":
        return preset_fields(protocol, "cheetah-run", _DUPLO | fields)
    return preset_fields(protocol, task, fields)


def _meta_world_task(task: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Returns the config's fields for one Meta-World task.

    The `seed` in its `env_kwargs` chooses 50 goals. The config's seed draws one for each episode.
    """
    return {"env_kwargs": {"env_name": f"{task}-v3", "seed": 0, **fields.get("env_kwargs", {})}}


def _meta_learning(tasks: list[str], held_out: list[str], fields: dict[str, Any]) -> EnvConfig:
    for_train = [_meta_world_task(task, fields) for task in tasks if task not in held_out]
    for_eval = [_meta_world_task(task, fields) for task in held_out]
    fields = {"name": names.HIDDEN_GOAL, "tasks": for_train} | fields
    fields["eval"] = {"tasks": for_eval, "num_envs": len(for_eval), **fields.get("eval", {})}
    return EnvConfig(**fields)


@functools.cache
def atari_scores() -> dict[str, tuple[float, float]]:
    """Returns the random and the human score of each of the 57 games, from DeepMind's dqn_zoo."""
    text = Path(__file__).with_name("atari_scores.csv").read_text()
    rows = csv.DictReader(text.splitlines())
    return {
        r["game"].title().replace("_", ""): (float(r["random"]), float(r["human"])) for r in rows
    }
