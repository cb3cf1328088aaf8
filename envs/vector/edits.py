"""The log of what a user has changed in one copy's simulator.

The recorder stores it with each episode, a restarted worker replays it, and a kernel reads in it
whether it still restates the task.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...foreign import chains, dm_control
from ...protocol import Source, adapters, nests
from ..rendering import find_simulation, simulation_of
from ..variations import PhysicsLayer

OPTION = "envpair"  # the key in a reset's options whose edits hold for that one episode
ABSENT = object()

Changes = dict[str, Any]  # "attributes" has a dict for each owner, and "model" one of fields


class Log(NamedTuple):
    """The edits so far, as data that can be sent to another process.

    Attributes:
        changes: The present value of all that has been edited. It has the key "unstorable" if
            something is missing from it, such as a function that was put in.
        assignments: The last value that `set_attr` gave to each name.
        revision: It rises with every edit, one to the pose too.
        is_held: Whether a user may hold a part of the simulator, and so change it at any time.
    """

    changes: Changes
    assignments: dict[str, Any]
    revision: int
    is_held: bool


class _Picture(NamedTuple):
    owners: list[Any]
    attributes: list[dict[str, Any]]
    model: dict[str, bytes]
    pose: bytes


class Edits:
    """Finds a user's edits, by comparing the simulator with a record of how it was before.

    It compares only when somebody reads the log. So the simulator's own changes since that record
    count as edits too. That is harmless: a reset overwrites them, or else the episode needs them.

    Attributes:
        is_held: Whether a user may hold a part of the simulator, and so change it at any time.
    """

    def __init__(self, layers: list[Source]) -> None:
        self._layers = layers
        self._simulation = find_simulation(layers[0])
        self._physics = next((layer for layer in layers if isinstance(layer, PhysicsLayer)), None)
        self._picture: _Picture | None = None
        self._originals: dict[tuple[int, str], Any] = {}  # by an owner's place, and the name
        self._original_fields: dict[str, bytes | None] = {}
        self._assignments: dict[str, Any] = {}
        self._is_complete = True
        self._revision = 0
        self._replaced: Changes | None = None  # by the edits that hold for this episode alone
        self.is_held = False

    @property
    def may_have_any(self) -> bool:
        return self._picture is not None or self._revision > 0

    @property
    def hold_for_one_episode(self) -> bool:
        return self._replaced is not None

    def owners(self) -> list[Any]:
        """Returns the objects whose attributes are logged: the simulator's, and users' layers."""
        simulators = adapters.simulators_of(self._layers[0])
        physics = [getattr(env, "physics", None) for env in simulators[:1]]
        layers = filter(adapters.is_users, self._layers)
        return [*simulators, *filter(dm_control.is_physics, physics), *layers]

    def begin(self, hands_over: bool = False) -> None:
        """Records how the simulator is now, as a user is about to reach it.

        With `hands_over`, the user gets a part of it, and may change that at any later time.
        """
        self.settle()
        self._picture = self._picture or self._take_picture()
        self.is_held |= hands_over

    def settle(self) -> None:
        """Deals with values that were written in place into the fields that `randomize` draws.

        They are a user's, and so refused, if a user holds the simulator. Otherwise they are the
        task's.
        """
        if self._physics:
            self._physics.settle(by_user=self.is_held)

    @contextlib.contextmanager
    def at_nominal(self) -> Iterator[None]:
        """Puts the nominal values into the model for the block.

        What is written there becomes nominal.
        """
        self._hide_look()
        with self._physics.at_nominal() if self._physics else contextlib.nullcontext():
            yield

    def assign(self, name: str, owner: object, value: object, is_ours: bool) -> None:
        """Carries out `set_attr`, whose dotted `name` leads to `owner`."""
        with self.at_nominal():
            setattr(owner, name.rpartition(".")[2], value)
        self._assignments.pop(name, None)  # so that they are replayed in their order
        self._assignments[name] = nests.detached(value)
        in_mujoco = type(owner).__module__.startswith(("mujoco", "dm_control.mujoco"))
        is_seen = in_mujoco or any(owner is known for known in self.owners())
        is_data = nests.is_plain(value) or isinstance(value, np.random.Generator)
        if not (is_ours or (is_seen and is_data)):
            self._is_complete = False
            self._revision += 1

    def changed_attributes(self) -> Iterator[tuple[Any, str, Any, Any]]:
        """Yields (owner, name, value, original value) for each attribute that has been edited."""
        owners = self.owners()
        for (place, name), original in (self._unlogged(owners) | self._originals).items():
            value = vars(owners[place]).get(name, ABSENT)
            if not nests.is_same(value, original):
                yield owners[place], name, value, original

    def read(self) -> Log:
        """Brings the log up to date."""
        if self._picture is not None:
            before = self._picture
            now = self._take_picture()
            attributes = self._unlogged(now.owners)
            fields = {
                name: before.model.get(name)
                for name, value in now.model.items()
                if value != before.model.get(name)
            }
            self._revision += bool(attributes or fields or now.pose != before.pose)
            self._originals = attributes | self._originals
            self._original_fields = fields | self._original_fields
            self._picture = now if self.is_held else None
        return Log(self._changes(), self._assignments, self._revision, self.is_held)

    def pass_over(self) -> None:
        """Keeps the changes since the last `read` out of the log, as a step has made them."""
        self._picture = self._picture and self._take_picture()

    def make(self, changes: Changes) -> None:
        for owner, attributes in zip(self.owners(), changes.get("attributes", ())):
            for name, value in attributes.items():
                if value is ABSENT:
                    vars(owner).pop(name, None)
                elif not callable(getattr(owner, name, None)):  # a file must not hide a method
                    vars(owner)[name] = nests.detached(value)
        if changes.get("model"):
            from .. import mujoco

            with self.at_nominal():
                mujoco.write_model(simulation_of(self._layers[0]).model, changes["model"])

    def start_episode(self, changes: Changes | None) -> None:
        """Undoes the changes that were made for the last episode alone, and makes these instead."""
        if self.is_held:
            self.settle()
        if self._replaced:
            self.make(self._replaced)
        self._replaced = None
        if changes:
            pairs = zip(self.owners(), changes.get("attributes", ()))
            attributes = [
                {name: vars(owner).get(name, ABSENT) for name in new} for owner, new in pairs
            ]
            fields = self._nominal_fields(changes.get("model", ()))
            self._replaced = {"attributes": attributes, "model": fields}
            self.make(changes)

    def _changes(self) -> Changes:
        owners = self.owners()
        replaced = self._replaced or {"attributes": [], "model": {}}
        lasting = dict(enumerate(replaced["attributes"]))
        attributes: list[dict[str, Any]] = [{} for _ in owners]
        changes: Changes = {} if self._is_complete else {"unstorable": True}
        for (place, name), original in self._originals.items():
            value = lasting.get(place, {}).get(name, vars(owners[place]).get(name, ABSENT))
            if nests.is_same(value, original):
                continue
            if nests.is_plain(value):
                attributes[place][name] = nests.detached(value)
            elif callable(value):
                changes["unstorable"] = True
        if any(attributes):
            changes["attributes"] = attributes
        fields = self._nominal_fields(self._original_fields) | replaced["model"]
        originals = self._original_fields
        model = {
            name: value
            for name, value in fields.items()
            if name in originals and value.tobytes() != originals[name]
        }
        if model:
            changes["model"] = model
        return changes

    def _unlogged(self, owners: list[Any]) -> dict[tuple[int, str], Any]:
        """Returns the old value of each attribute that has changed since it was recorded."""
        originals = {}
        earlier = zip(self._picture.owners, self._picture.attributes) if self._picture else ()
        for place, (owner, (pictured, before)) in enumerate(zip(owners, earlier)):
            now = _attributes(owner)
            for name in now.keys() | before.keys():
                value = now.get(name, ABSENT)
                is_rebuilt = owner is not pictured and not nests.is_plain(value)
                if not (is_rebuilt or nests.is_same(value, before.get(name, ABSENT))):
                    originals[place, name] = before.get(name, ABSENT)
        return originals

    def _take_picture(self) -> _Picture:
        owners = self.owners()
        attributes = [
            {name: nests.detached(value) for name, value in _attributes(owner).items()}
            for owner in owners
        ]
        if self._simulation is None:
            return _Picture(owners, attributes, {}, b"")
        model = {name: array.tobytes() for name, array in self._nominal_arrays().items()}
        data = self._simulation.data
        return _Picture(owners, attributes, model, data.qpos.tobytes() + data.qvel.tobytes())

    def _nominal_fields(self, names: Any) -> dict[str, np.ndarray]:
        arrays = self._nominal_arrays() if names and self._simulation else {}
        return {name: arrays[name].copy() for name in names if name in arrays}

    def _nominal_arrays(self) -> dict[str, np.ndarray]:
        from .. import mujoco

        self._hide_look()
        arrays = mujoco.model_fields(simulation_of(self._layers[0]).model)
        return arrays | (self._physics.nominal() if self._physics else {})

    def _hide_look(self) -> None:
        if self._simulation is not None:
            self._simulation.look.lift()


def _attributes(owner: object) -> dict[str, Any]:
    """Returns the attributes of `owner` in which the log looks for edits.

    A view of MuJoCo's memory is left out, as it is logged with the model or the pose.
    """
    return {
        name: value
        for name, value in getattr(owner, "__dict__", {}).items()
        if name not in chains.BOOKKEEPING and not nests.is_view(value)
    }
