"""envpair describe"""

from typing import Any

import numpy as np
from absl import flags

from ..configs import distraction, names
from ..configs.config import EnvConfig, distraction_of
from ..configs.flags import config_from_flags, define_flags
from ..envs import loaders, native
from ..envs.apis import core_of
from ..wrappers import nests


def define(values: flags.FlagValues) -> None:
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    with loaders.load(config_from_flags(values), api="gymnasium") as env:
        core, config = core_of(env), env.config
        above = [type(stage).__name__ for stage in (*core.stages, core.normalizer) if stage]
        workers = f" ({core.pool.num_workers} workers)" if core.pool.num_workers > 1 else ""
        rescale = ["RescaleAction"] * config.rescale_actions
        print(f"name: {config.name}")
        print("observation:", *describe_space(core.observation_space), sep="\n  ")
        print("action:", *describe_space(core.action_space), sep="\n  ")
        print("layers:", " -> ".join([*core.pool.traits.layers, *rescale, *above]))
        print(f"backend: {core.pool.backend}{workers}")
        print(f"control step: {core.pool.traits.control_timestep:g} s")
        for note in _notes(config):
            print(f"note: {note}")
        print(f"config: {config.to_json()}")


def describe_space(space: Any) -> list[str]:
    """A line for each array."""
    lines = []
    for path, leaf in nests.leaves(space):
        text = str(leaf)
        if nests.is_array(leaf):
            low, high = nests.bounds(leaf)
            text = f"{leaf.dtype} {leaf.shape} in [{np.min(low):g}, {np.max(high):g}]"
        lines.append(f"{'.'.join(map(str, path))}: {text}" if path else text)
    return lines


def _notes(config: EnvConfig) -> list[str]:
    notes = []
    background = distraction.resolve(distraction_of(config) or {}, "").get("background")
    if distraction_of(config) is not None and background and background["path"] is None:
        notes.append("The backgrounds are generated, so scores do not compare with published ones.")
    if names.parse(config.name).universe == "meta":
        notes.append("The scene is rebuilt, so scores do not compare with published ones.")
    if names.parse(config.name).universe == "dm_control" and (obstacle := native.obstacle(config)):
        notes.append(f"It takes the general path: {obstacle}")
    return notes
