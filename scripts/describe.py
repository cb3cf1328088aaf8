"""`envpair describe`: says what a config builds, and where it runs."""

import numpy as np
from absl import flags

from ..configs.flags import config_from_flags, define_flags
from ..envs import backends, loaders, universes
from ..envs.apis import core_of, recipe_of
from ..protocol import AnySpace, nests
from .episodes import face_for


def define(values: flags.FlagValues) -> None:
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    config = config_from_flags(values)
    with loaders.load(config, api=face_for(config)) as env:
        core = core_of(env)
        config = env.config
        universe = universes.of(config)
        workers = f" ({core.pool.num_workers} workers)" if core.pool.num_workers > 1 else ""
        print(f"name: {config.name}")
        print("observation:", *describe_space(core.observation_space), sep="\n  ")
        print("action:", *describe_space(core.action_space), sep="\n  ")
        print("layers:", " -> ".join([*core.pool.traits.layers, *core.stages.names()]))
        print(f"backend: {core.pool.backend}{workers}")
        print(f"control step: {core.pool.traits.control_timestep:g} s")
        for note in universe.notes(config):
            print(f"note: {note}")
        if obstacle := backends.kernel_obstacle(recipe_of(env)):
            print(f"note: It takes the general path: {obstacle}")
        print(f"config: {config.to_json()}")


def describe_space(space: AnySpace) -> list[str]:
    """Describes a space, with a line for each array."""
    lines = []
    for path, leaf in nests.leaves(space):
        text = str(leaf)
        if nests.is_array(leaf):
            low, high = nests.bounds(leaf)
            text = f"{leaf.dtype} {leaf.shape} in [{np.min(low):g}, {np.max(high):g}]"
        lines.append(f"{'.'.join(map(str, path))}: {text}" if path else text)
    return lines
