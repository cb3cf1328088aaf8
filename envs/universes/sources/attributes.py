"""Snapshots of the Python side of a task that has none of its own."""

import copy
import dis
import enum
import inspect
import os
import re
import types
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import gymnasium
import numpy as np
from dm_env import specs

from ....protocol import nests
from ....wrappers.raw_rewards import RewardTap

_RANDOM = np.random.RandomState, np.random.Generator
_FIXED: tuple[type, ...] = (gymnasium.Space, gymnasium.envs.registration.EnvSpec, specs.Array)
_FIXED += (os.PathLike, np.dtype, types.ModuleType, type, enum.Enum, RewardTap)
# The physics has a snapshot of its own, and what only draws needs none.
_SAVED_APART: tuple[str, ...] = (
    "mujoco",
    "dm_control.mujoco",
    "gymnasium.envs.mujoco.mujoco_rendering",
    "pygame",
)
_SAVED_APART += ("tf_agents.specs", "xml.etree", "lxml", "logging", "dm_control.mjcf")
_MOST_HELPERS = 5000
_LIBRARY = re.compile(rf"(site|dist)-packages|^<frozen|^{re.escape(os.path.dirname(os.__file__))}")
_MUTATORS = ("add", "append", "clear", "extend", "insert", "pop", "popleft", "setdefault", "update")
_CURE = "Give the outermost environment the methods get_state() and set_state(state)."


def with_helpers(owners: Sequence[Any]) -> list[Any]:
    """The owners, and the objects of their own package that they hold, such as controllers."""
    found = {id(owner): owner for owner in owners}
    packages = {type(owner).__module__.partition(".")[0] for owner in owners} - {"gymnasium"}

    def visit(value: object) -> None:
        if isinstance(value, dict) and id(value) not in found and _mixes_arrays_in(value):
            found[id(value)] = table = _Table()
            table.__dict__ = value
        if isinstance(value, dict | list | tuple):
            for part in value.values() if isinstance(value, dict) else value:
                visit(part)
        elif id(value) not in found and hasattr(value, "__dict__") and not _is_fixed(value):
            is_theirs = type(value).__module__.partition(".")[0] in packages
            if is_theirs and len(found) < _MOST_HELPERS:
                found[id(value)] = value
                visit(list(vars(value).values()))

    for owner in owners:
        visit(list(vars(owner).values()))
    return list(found.values())


class _Table:
    """It has a dict's entries as its attributes, so that its arrays can be saved by themselves."""


def _mixes_arrays_in(table: dict[Any, Any]) -> bool:
    is_mutable = (nests.is_plain(part) and not _is_constant(part) for part in table.values())
    return any(is_mutable) and not nests.is_plain(table)


def _is_fixed(value: object) -> bool:
    is_apart = any(kind.__module__.startswith(_SAVED_APART) for kind in type(value).__mro__)
    return is_apart or isinstance(value, _FIXED) or type(value).__name__ == "Clock"


def save(owners: Sequence[Any], skip: Collection[str] = ()) -> list[dict[str, Any]]:
    """Their plain attributes and random streams. Any other state is refused, not left out."""
    saved: list[dict[str, Any]] = []
    for owner in owners:
        saved.append({})
        for name, value in vars(owner).items():
            if name in skip:
                continue
            is_boxed = isinstance(value, np.ndarray) and value.dtype == object
            if nests.is_plain(value.tolist() if is_boxed else value) or isinstance(value, _RANDOM):
                saved[-1][name] = copy.deepcopy(value)
            elif not _is_stateless(value, owners):
                raise _refusal(owner, name, value)
    return saved


def restore(owners: Sequence[Any], saved: list[dict[str, Any]]) -> None:
    if len(owners) != len(saved):
        raise ValueError(
            "The snapshot is of an environment with other parts. Reset this one first."
        )
    copied: dict[int, object] = {}
    for owner, attributes in zip(owners, saved):
        for name, value in attributes.items():
            present = vars(owner).get(name)
            if isinstance(present, np.random.RandomState):  # others may hold it too
                present.set_state(value.get_state())
            elif type(present) is type(value) is np.random.Generator:
                present.bit_generator.state = value.bit_generator.state
            elif not nests.is_view(present):  # which is restored with the physics
                vars(owner)[name] = copy.deepcopy(value, copied)


def patches(owners: Sequence[Any]) -> list[str]:
    """The methods that have been replaced on these objects, which no snapshot can bring along.

    Raises NotImplementedError if one of their functions keeps state of its own.
    """
    found = []
    for owner in owners:
        for home in (owner, *type(owner).__mro__[:-1]):
            for name, value in vars(home).items():
                is_patch = home is owner and callable(getattr(type(owner), name, None))
                is_code = is_patch or (inspect.isfunction(value) and name != "__init__")
                if is_code and not _is_stateless(value, owners):
                    raise _refusal(owner, name, value)
                if is_patch and not isinstance(value, RewardTap) and name[0] != "_":
                    found.append(f"{type(owner).__name__}.{name}")
    return sorted(found)


def check_patches(owners: Sequence[Any], saved: list[str] | None) -> None:
    if saved is not None and (differing := set(saved) ^ set(patches(owners))):
        raise ValueError(
            f"{', '.join(sorted(differing))} has been replaced in only one of the snapshot's "
            "environment and this one. Replace it in both, or in neither."
        )


def _refusal(owner: object, name: str, value: object) -> NotImplementedError:
    return NotImplementedError(
        f"{type(owner).__name__} cannot be snapshotted: its {name!r} is a "
        f"{type(value).__name__}, whose state a snapshot cannot see. {_CURE}"
    )


def _is_stateless(value: object, owners: Sequence[Any]) -> bool:
    if inspect.isfunction(value):
        return not _keeps_state(value, owners)
    if any(type(owner) is _Table and vars(owner) is value for owner in owners):
        return True
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return all(_is_stateless(part, owners) or _is_constant(part) for part in parts)
    if _is_fixed(value) or any(value is owner for owner in owners):
        return True
    if inspect.ismethod(value):
        return _is_stateless(value.__self__, owners) and _is_stateless(value.__func__, owners)
    return inspect.isroutine(value)


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_constant, value))
    return value is None or np.isscalar(value)


def _keeps_state(function: Any, owners: Sequence[Any]) -> bool:
    """Whether it changes something outside itself, or holds something that can change."""
    code = function.__code__
    if _LIBRARY.search(code.co_filename):  # which keeps its state in attributes
        return False
    outer = {"STORE_GLOBAL": code.co_names, "STORE_DEREF": code.co_freevars}
    steps = list(dis.get_instructions(code))
    for place, step in enumerate(steps):
        if step.argval in outer.get(step.opname, ()):
            return True
        if step.opname == "LOAD_GLOBAL":
            value, following = function.__globals__.get(step.argval), steps[place + 1 : place + 3]
            if isinstance(value, (Iterator, *_RANDOM)) or _is_changed(value, following):
                return True
    held = [cell.cell_contents for cell in function.__closure__ or ()]
    if "<" in code.co_qualname:  # a lambda or an inner function, whose defaults capture too
        held += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    known = [*owners, function]
    return not all(
        _is_constant(value) or (not isinstance(value, list | dict) and _is_stateless(value, known))
        for value in held
    )


def _is_changed(value: object, following: list[dis.Instruction]) -> bool:
    """Whether a container that has just been loaded is appended to, or assigned into."""
    return isinstance(value, list | dict | set | deque | np.ndarray) and (
        following[0].argval in _MUTATORS or following[-1].opname in ("COPY", "STORE_SUBSCR")
    )
