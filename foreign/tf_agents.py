"""Access to TF-Agents' private attributes."""

from typing import Any

INNER = ("_env", "_gym_env")  # where wrappers keep what they wrap
LIMITS = {("tf_agents", "TimeLimit"): "_duration"}  # by the package and the class that enforce it
CURRENT = "_current_time_step"


def for_batches(eager_policy: Any) -> Any:
    """Returns a shallow copy of a `PyTFEagerPolicy` that takes time steps with a batch axis."""
    twin = object.__new__(type(eager_policy))  # `copy.copy` would recurse in its `__getattr__`
    vars(twin).update(vars(eager_policy), _batch_time_steps=False)
    return twin
