"""The built-in names as Gymnasium's ids, such as `envpair/dm-cheetah-run`.

It runs whenever envpair and Gymnasium have both been imported, so it imports no simulator. A test
holds its lists to the simulators' own.
"""

import importlib.util
import json
from pathlib import Path
from types import ModuleType
from typing import Any

ENTRY_POINT = "envpair.envs.loaders:from_id"
_SUITE = {
    "acrobot": "swingup swingup_sparse",
    "ball_in_cup": "catch",
    "cartpole": "balance balance_sparse swingup swingup_sparse two_poles three_poles",
    "cheetah": "run",
    "dog": "stand walk trot run fetch",
    "finger": "spin turn_easy turn_hard",
    "fish": "upright swim",
    "hopper": "stand hop",
    "humanoid": "stand walk run run_pure_state",
    "humanoid_CMU": "stand walk run",
    "lqr": "lqr_2_1 lqr_6_2",
    "manipulator": "bring_ball bring_peg insert_ball insert_peg",
    "pendulum": "swingup",
    "point_mass": "easy hard",
    "quadruped": "walk run escape fetch",
    "reacher": "easy hard",
    "stacker": "stack_2 stack_4",
    "swimmer": "swimmer6 swimmer15",
    "walker": "stand walk run",
}
_MANIPULATION = "stack_2_bricks stack_2_bricks_moveable_base stack_3_bricks lift_brick place_brick"
_MANIPULATION += " stack_2_of_3_bricks_random_order reassemble_3_bricks_fixed_order lift_large_box"
_MANIPULATION += " reassemble_5_bricks_random_order place_cradle reach_duplo reach_site"
_OTHERS = "HalfCheetahVel-v0 SawyerReach-v0 SawyerReachMT-v0 SawyerPeg-v0 SawyerPegMT-v0 carla-v0"
_OTHERS += " SawyerPegMT4box-v0 SawyerButtons-v0 SawyerShelfMT-v0 SawyerShelfMT-v2"
_FOR_TWO_PLAYERS = ("combat", "joust", "maze_craze", "warlords")

SUITE = {domain: tuple(tasks.split()) for domain, tasks in _SUITE.items()}


def names(gymnasium: ModuleType) -> list[str]:
    every_name = [f"dm-{domain}-{task}" for domain, tasks in SUITE.items() for task in tasks]
    every_name += [
        f"dm-manipulation-{t}_{s}" for t in _MANIPULATION.split() for s in ("features", "vision")
    ]
    every_name += [
        "dm-manipulation-stack_3_bricks_random_order_features",
        *_OTHERS.split(),
        *_games(),
    ]
    for name, spec in gymnasium.registry.items():
        is_bundled = str(spec.entry_point).startswith("gymnasium.envs.") and spec.namespace is None
        if is_bundled and not needs_mujoco_py(spec):
            every_name.append(name)
    return every_name


def needs_mujoco_py(spec: Any) -> bool:
    """Whether an id needs the abandoned package mujoco_py, as some in Gymnasium 1.1 do."""
    return str(spec.entry_point).startswith("gymnasium.envs.mujoco.") and (spec.version or 4) < 4


def register(gymnasium: ModuleType) -> None:
    for name in names(gymnasium):
        for spelling in (
            name,
            f"pixels-{name}",
            *[f"pixels-{name}-distractor"] * name.startswith("dm-"),
        ):
            # `gymnasium.register` goes through the whole registry for each id.
            gymnasium.registry[f"envpair/{spelling}"] = gymnasium.envs.registration.EnvSpec(
                f"envpair/{spelling}",
                ENTRY_POINT,
                vector_entry_point=ENTRY_POINT,
                kwargs={"name": spelling},
                order_enforce=False,
                disable_env_checker=True,
            )


def _games() -> list[str]:
    package = importlib.util.find_spec("ale_py")
    listing = Path(package.origin).parent / "roms/md5.json" if package and package.origin else None
    files = json.loads(listing.read_bytes()) if listing and listing.exists() else ()
    roms = [file.removesuffix(".bin") for file in files]
    return [f"atari-{rom.title().replace('_', '')}" for rom in roms if rom not in _FOR_TWO_PLAYERS]
