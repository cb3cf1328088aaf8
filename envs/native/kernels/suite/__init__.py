"""The kernels of dm_control's suite, a module for each domain.

A kernel writes the parts of the state in the sorted order of the task's keys.
"""

from typing import Any


def named(env: Any) -> tuple[Any, Any]:
    """Returns an environment's model and data, which can be indexed by name."""
    return env.physics.named.model, env.physics.named.data
