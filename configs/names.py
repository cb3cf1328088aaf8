"""What an environment's name says: its universe, its task, and whether it gives pixels."""

import re
from typing import NamedTuple

FACTORY = "<factory>"  # the name in the config of an environment that a function makes
CARLA = "carla-v0"
META_IDS = (
    "HalfCheetahVel-v0",
    "SawyerReach-v0",
    "SawyerReachMT-v0",
    "SawyerPeg-v0",
    "SawyerPegMT-v0",
    "SawyerPegMT4box-v0",
    "SawyerButtons-v0",
    "SawyerShelfMT-v0",
    "SawyerShelfMT-v2",
)
_UNIVERSE_OF = {FACTORY: "factory", CARLA: "carla", **dict.fromkeys(META_IDS, "meta")}


class Name(NamedTuple):
    universe: str
    task: str  # as its universe spells it: "cheetah-run", "CartPole-v1"
    pixels: bool
    distractor: bool = False


def parse(name: str) -> Name:
    """Takes a name apart. Whether the task exists is for its universe to say."""
    task = name.removeprefix("pixels-")
    pixels = task != name
    if not task.startswith("dm-") or re.search(r"-v\d+$", task):
        return Name(_UNIVERSE_OF.get(task, "gymnasium"), task, pixels)
    if task.startswith("dm-manipulation-"):
        return Name("manipulation", task.removeprefix("dm-manipulation-"), pixels)
    distractor = pixels and task.endswith("-distractor")
    task = task.removesuffix("-distractor") if distractor else task
    return Name("dm_control", task.removeprefix("dm-"), pixels, distractor)
