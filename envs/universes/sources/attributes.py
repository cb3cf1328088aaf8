"""Snapshots of the Python side of a MuJoCo task that has none of its own."""

import copy
import inspect
import os
import sys
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from dm_env import specs

from ....protocol import nests

_RANDOM = np.random.RandomState, np.random.Generator
_FIXED = gymnasium.Space, gymnasium.envs.registration.EnvSpec, specs.Array, os.PathLike, np.dtype
_SAVED_APART = ("mujoco", "gymnasium.envs.mujoco.mujoco_rendering", "dm_control.mujoco")


def save(owners: Sequence[Any]) -> list[dict[str, Any]]:
    """Their plain attributes and random streams. Any other state is refused, not left out."""
    saved: list[dict[str, Any]] = []
    for owner in owners:
        saved.append({})
        for name, value in vars(owner).items():
            if nests.is_plain(value) or isinstance(value, _RANDOM):
                saved[-1][name] = copy.deepcopy(value)
            elif not _is_stateless(value, owners):
                raise NotImplementedError(
                    f"{type(owner).__name__} cannot be snapshotted: its {name!r} is a "
                    f"{type(value).__name__}, whose state a snapshot cannot see. Give the "
                    "outermost environment the methods get_state() and set_state(state)."
                )
    return saved


def restore(owners: Sequence[Any], saved: list[dict[str, Any]]) -> None:
    for owner, own in zip(owners, copy.deepcopy(saved), strict=True):
        for name, value in own.items():
            present = vars(owner).get(name)
            if isinstance(present, np.random.RandomState):  # others may hold it too
                present.set_state(value.get_state())
            elif not _is_view(present):  # which is restored with the physics
                vars(owner)[name] = value


def _is_view(value: Any) -> bool:
    while isinstance(value, np.ndarray) and value.base is not None:
        value = value.base
        if not isinstance(value, np.ndarray):
            return True
    return False


def _is_stateless(value: Any, owners: Sequence[Any]) -> bool:
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return all(
            _is_stateless(part, owners) or np.isscalar(part) or part is None for part in parts
        )
    if any(value is owner for owner in owners) or isinstance(value, (*_FIXED, type(sys))):
        return True
    saved_apart = any(kind.__module__.startswith(_SAVED_APART) for kind in type(value).__mro__)
    return saved_apart or inspect.isclass(value) or inspect.isroutine(value)
