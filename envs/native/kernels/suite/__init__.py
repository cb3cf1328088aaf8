"""dm_control's suite, one module a domain. A state is in the sorted order of the task's keys."""

from typing import Any


def named(env: Any) -> tuple[Any, Any]:
    """The model and the data, indexed by name."""
    return env.physics.named.model, env.physics.named.data
