"""Snapshots of the Python side of a task that has none of its own.

A snapshot takes plain data and random generators. It passes over what describes or only draws, and
refuses anything else by name. State in a module's globals or in a class is outside it.
"""

import copy
import enum
import inspect
import os
import sys
import types
from collections.abc import Collection, Sequence
from typing import Any

import gymnasium
import numpy as np
from dm_env import specs

from ..protocol import nests
from ..wrappers.raw_rewards import RewardTap

_RANDOM = np.random.RandomState, np.random.Generator
_FIXED: tuple[type, ...] = (gymnasium.Space, gymnasium.envs.registration.EnvSpec, specs.Array)
_FIXED += (os.PathLike, np.dtype, types.ModuleType, type, enum.Enum, RewardTap)
# The physics has a snapshot of its own, and what only draws or describes needs none.
_SAVED_APART = (
    "dm_control.mjcf",
    "dm_control.mujoco",
    "gymnasium.envs.mujoco.mujoco_rendering",
    "logging",
    "lxml",
    "mujoco",
    "pygame",
    "tf_agents.specs",
    "xml.etree",
)
_MOST_HELPERS = 5000
_CAPTURED = "<captured>"  # the key, among an owner's attributes, of its closures' constants
_VIEWS = "<views>"  # and of where each of its views lies in another attribute
_CURE = "Give the outermost environment the methods get_state() and set_state(state)."


def with_helpers(owners: Sequence[Any]) -> list[Any]:
    """Returns the owners, and the helpers from their own packages that they hold."""
    by_id = {id(owner): owner for owner in owners}
    packages = {type(owner).__module__.partition(".")[0] for owner in owners} - {"gymnasium"}
    packages.add("dm_control")  # whose environment and task a Gymnasium one may hold

    def visit(value: object) -> None:
        if isinstance(value, dict) and id(value) not in by_id and _mixes_arrays_in(value):
            by_id[id(value)] = table = _Table()
            table.__dict__ = value
        if isinstance(value, dict | list | tuple):
            for part in value.values() if isinstance(value, dict) else value:
                visit(part)
        elif id(value) not in by_id and hasattr(value, "__dict__") and not _is_fixed(value):
            is_theirs = type(value).__module__.partition(".")[0] in packages
            if is_theirs and len(by_id) < _MOST_HELPERS:
                by_id[id(value)] = value
                visit(list(vars(value).values()))

    for owner in owners:
        visit(list(vars(owner).values()))
    return list(by_id.values())


class _Table:
    """Presents a dict's entries as attributes, so that its arrays are saved one by one."""


def _mixes_arrays_in(table: dict[Any, Any]) -> bool:
    is_mutable = (nests.is_plain(part) and not _is_constant(part) for part in table.values())
    return any(is_mutable) and not nests.is_plain(table)


def save(owners: Sequence[Any], skip: Collection[str] = ()) -> list[dict[str, Any]]:
    """Copies the owners' attributes. Raises NotImplementedError for state that is not plain."""
    known = _identities(owners)
    saved = []
    copied: dict[int, object] = {}  # so that one value under two names stays one
    for owner in owners:
        data = {}
        cells: list[types.CellType] = []
        for name, value in vars(owner).items():
            if name in skip:
                continue
            if _is_data(value):
                data[name] = copy.deepcopy(value, copied)
            elif not _is_stateless(value, known, cells):
                raise NotImplementedError(
                    f"{type(owner).__name__} cannot be snapshotted: its {name!r} is a "
                    f"{type(value).__name__}, whose state a snapshot cannot see. {_CURE}"
                )
        if cells:
            data[_CAPTURED] = [cell.cell_contents for cell in cells]
        saved.append(data)
    _note_views(owners, saved)
    return saved


def _note_views(owners: Sequence[Any], saved: list[dict[str, Any]]) -> None:
    """Notes each saved attribute that is a view of another, as `self.place = self.state[:2]` is."""
    arrays = {
        (place, name): vars(owner)[name]
        for place, owner in enumerate(owners)
        for name, value in saved[place].items()
        if type(value) is np.ndarray
    }
    homes = {id(array): home for home, array in arrays.items()}
    for (place, name), array in arrays.items():
        if id(array.base) in homes and array.size and not array.dtype.hasobject:
            offset = array.ctypes.data - array.base.ctypes.data
            views = saved[place].setdefault(_VIEWS, {})
            views[name] = *homes[id(array.base)], offset, array.strides


def _restore_views(owner: object, owners: Sequence[Any], views: dict[str, Any]) -> None:
    for name, (place, base_name, offset, strides) in views.items():
        array = vars(owner)[name]
        if not nests.is_view(array):  # as one of MuJoCo's memory, which has stayed in place
            memory = vars(owners[place])[base_name].ravel("K")
            vars(owner)[name] = np.ndarray(array.shape, array.dtype, memory, offset, strides)


def restore(owners: Sequence[Any], saved: list[dict[str, Any]]) -> None:
    if len(owners) != len(saved):
        raise ValueError(
            "The snapshot is of an environment with other parts. Reset this one first."
        )
    copied: dict[int, object] = {}
    for owner, attributes in zip(owners, saved):
        for name, value in attributes.items():
            present = vars(owner).get(name)
            if name == _CAPTURED:
                _restore_captured(owner, owners, value)
            elif isinstance(present, np.random.RandomState):  # others may hold it too
                present.set_state(value.get_state())
            elif type(present) is type(value) is np.random.Generator:
                present.bit_generator.state = value.bit_generator.state
            elif name != _VIEWS and not nests.is_view(present):  # the physics restores such a view
                vars(owner)[name] = copy.deepcopy(value, copied)
    for owner, attributes in zip(owners, saved):
        _restore_views(owner, owners, attributes.get(_VIEWS, {}))


def _identities(owners: Sequence[Any]) -> set[int]:
    """Returns the owners' ids. A `_Table` has the id of the dict that it presents."""
    return {id(vars(owner) if type(owner) is _Table else owner) for owner in owners}


def _restore_captured(owner: object, owners: Sequence[Any], values: list[object]) -> None:
    known = _identities(owners)
    cells: list[types.CellType] = []
    for value in vars(owner).values():
        _is_stateless(value, known, cells)
    if len(cells) != len(values):
        raise ValueError(f"The snapshot is of a {type(owner).__name__} with other functions.")
    for cell, value in zip(cells, values):
        cell.cell_contents = value


def patches(owners: Sequence[Any]) -> list[str]:
    """Returns the methods that have been replaced on these objects, as no snapshot holds them."""
    return sorted(
        f"{type(owner).__name__}.{name}"
        for owner in owners
        for name, value in vars(owner).items()
        if name[0] != "_"
        and callable(getattr(type(owner), name, None))
        and not isinstance(value, RewardTap)
    )


def check_patches(owners: Sequence[Any], saved: list[str] | None) -> None:
    if saved is not None and (differing := set(saved) ^ set(patches(owners))):
        raise ValueError(
            f"{', '.join(sorted(differing))} has been replaced in only one of the snapshot's "
            "environment and this one. Replace it in both, or in neither."
        )


def _is_data(value: object) -> bool:
    is_boxed = isinstance(value, np.ndarray) and value.dtype == object
    return nests.is_plain(value.tolist() if is_boxed else value) or isinstance(value, _RANDOM)  # type: ignore[attr-defined]


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_constant, value))
    return value is None or np.isscalar(value)


def _is_fixed(value: object) -> bool:
    if any(kind.__module__.startswith(_SAVED_APART) for kind in type(value).__mro__):
        return True
    pygame = sys.modules.get("pygame")  # the type of its clock names no module in some releases
    is_clock = pygame and type(value).__module__ == "builtins" and hasattr(value, "tick")
    return isinstance(value, _FIXED) or bool(is_clock and type(value) is type(pygame.time.Clock()))  # type: ignore[union-attr]


def _is_stateless(value: Any, known: set[int], cells: list[types.CellType]) -> bool:
    """Whether a value holds only `known` objects and constants.

    It adds a closure's constants to `cells`.
    """
    if id(value) in known:
        return True
    if inspect.isfunction(value):
        return _captures_no_state(value, known | {id(value)}, cells)
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return all(_is_constant(part) or _is_stateless(part, known, cells) for part in parts)
    if inspect.ismethod(value):
        return _is_stateless(value.__self__, known, cells)
    return _is_fixed(value) or inspect.isroutine(value)


def _captures_no_state(function: Any, known: set[int], cells: list[types.CellType]) -> bool:
    closure = function.__closure__ or ()
    cells += [cell for cell in closure if _is_constant(cell.cell_contents)]
    captured = [cell.cell_contents for cell in closure]
    captured += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return all(
        _is_constant(value)
        or (not isinstance(value, list | dict) and _is_stateless(value, known, cells))
        for value in captured
    )
