"""Gymnasium's MuJoCo and classic-control tasks.

The classic ones do their sums in Gymnasium's order, since their states must be equal bit for bit.
"""

from typing import Any

import numpy as np

from .....foreign.gymnasium import keyword
from .....protocol.infos import Column
from .. import AS_ACTION, WEAK_SCALARS, Unfit
from ..terms import Row, jit, squares


def mujoco_inputs(env: Any, *keywords: str, **absent: Any) -> dict[str, Any]:
    """Returns the inputs that most MuJoCo kernels read, with the task's keyword arguments.

    `absent` has the values of those arguments that some versions of the task lack.
    """
    inputs = {"qpos": env.data.qpos, "qvel": env.data.qvel}
    inputs |= {"init_qpos": env.init_qpos, "init_qvel": env.init_qvel}
    for start in (env.init_qpos, env.init_qvel):
        if not (
            isinstance(start, np.ndarray) and start.dtype == float and start.flags.c_contiguous
        ):
            raise Unfit("the start pose is no plain array of float64")
    inputs |= {"noise": keyword(env, "reset_noise_scale", 0)}
    inputs |= {"hides_position": keyword(env, "exclude_current_positions_from_observation", False)}
    for name, default in (dict.fromkeys(keywords) | absent).items():
        value = keyword(env, name, default)
        inputs[name] = np.array(value, float) if np.ndim(value) else value
    return inputs


def columns(
    places: dict[str, Any], keys: str, at_reset: int = 0, **kinds: Any
) -> tuple[Column, ...]:
    """Returns a column for each of the infos `keys`. A reset has only the first `at_reset`.

    `places` names the infos that the kernel writes, in their order.
    """
    kinds = {"reward_ctrl": AS_ACTION} | kinds
    return tuple(
        Column(
            key,
            kinds.get(key, np.array if isinstance(places[key], slice) else np.float64),
            places[key],
            i < at_reset,
        )
        for i, key in enumerate(keys.split())
    )


def places(keys: str) -> dict[str, Any]:
    return {key: place for place, key in enumerate(keys.split())}


def constants(env: Any, names: str) -> dict[str, Any]:
    return {name.lower(): getattr(env, name) for name in names.split()}


@jit
def effort(copy: Row, weight: float) -> Any:
    if WEAK_SCALARS and copy.single:
        return np.float32(weight) * np.float32(_squares_of_action(copy))
    return weight * _squares_of_action(copy)


@jit
def _squares_of_action(copy: Row) -> Any:
    """Sums the action's squares, in its own precision and in the order in which NumPy adds."""
    action = copy.action
    if not copy.single:
        return squares(action)
    if len(action) == 8:
        left = _pair(action, 0) + _pair(action, 2)
        return left + (_pair(action, 4) + _pair(action, 6))
    total = np.float32(0)
    for i in range(len(action)):
        total += np.float32(action[i] * action[i])
    return total


@jit
def _pair(action: Any, i: int) -> Any:
    return np.float32(action[i] * action[i]) + np.float32(action[i + 1] * action[i + 1])
