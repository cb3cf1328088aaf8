"""Random actions, for the commands."""

import copy
from collections.abc import Callable
from typing import Any

from gymnasium.vector.utils import batch_space

from ..envs.apis import core_of


def random_policy(env: Any, played: int = 0) -> Callable[[Any], Any]:
    """Returns a policy of random actions.

    Its seed depends on how many episodes were `played` before, so an appended recording differs.
    """
    core = core_of(env)
    space = copy.deepcopy(core.action_space)
    space = batch_space(space, len(core.ids)) if core.batched else space
    space.seed(env.config.seed + (played << 32))
    return lambda _: space.sample()


def face_for(config: Any) -> Any:
    """Returns an API that accepts all of a config's fields, for a command that needs any."""
    return "dm_env" if config.discount != 1 else "gymnasium"
