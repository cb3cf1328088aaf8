"""What a user has changed in one copy's simulator, as plain data that can be made again."""

import hashlib
from typing import Any

import numpy as np

from ...foreign import chains
from ...protocol import Source, nests
from ...protocol.adapters import simulation_of, simulators_of
from ..variations import ModelLayer

OPTION = "envpair"  # the key in a reset's options whose edits hold for that one episode

Changes = dict[str, Any]  # "attributes" has a dict for each simulator, and "model" one of fields

_ABSENT = object()


class Edits:
    """It compares the simulator with how it was when a user first reached it.

    What the simulator has done to itself since then counts too. A reset overwrites that, or else
    it does belong to the episode.
    """

    def __init__(self, layers: list[Source]) -> None:
        self._source, self._simulation = layers[-1], simulation_of(layers[-1])
        self._variations = [layer for layer in layers if isinstance(layer, ModelLayer)]
        self._first: Changes | None = None
        self._replaced: Changes | None = None  # by the edits that hold for this episode alone

    @property
    def hold_for_one_episode(self) -> bool:
        return self._replaced is not None

    def watch(self) -> None:
        self._first = self._first or self._present()

    def found(self) -> Changes:
        """Empty if there are none. A function that was put in gives `"unstorable"`."""
        if self._first is None:
            return {}
        now, first = _overlaid(self._present(), self._replaced), self._first
        attributes = list(map(_changed, now["attributes"], first["attributes"]))
        changes: Changes = {}
        if any(callable(value) for changed in attributes for value in changed.values()):
            changes["unstorable"] = True
        attributes = [
            {k: v for k, v in theirs.items() if nests.is_plain(v)} for theirs in attributes
        ]
        if any(attributes):
            changes["attributes"] = attributes
        if model := _changed(now["model"], first["model"]):
            changes["model"] = model
        return changes

    def fingerprint(self) -> bytes:
        """It changes with any edit, to the pose too."""
        now, simulation = self._present(), self._simulation
        plain = [
            {key: value if nests.is_plain(value) else id(value) for key, value in theirs.items()}
            for theirs in now["attributes"]
        ]
        pose = simulation and (simulation.data.qpos, simulation.data.qvel)
        with np.printoptions(threshold=2**62, floatmode="unique"):
            text = repr(plain).encode()
        arrays = (*now["model"].values(), *(pose or ()))
        return hashlib.sha256(text + b"".join(array.tobytes() for array in arrays)).digest()

    def make(self, changes: Changes) -> None:
        self._hide_look()
        for owner, attributes in zip(simulators_of(self._source), changes.get("attributes", ())):
            for name, value in attributes.items():
                if value is _ABSENT:
                    vars(owner).pop(name, None)
                elif not callable(getattr(owner, name, None)):  # a file must not hide a method
                    vars(owner)[name] = nests.detached(value)
        if changes.get("model"):
            from ..universes import mujoco

            mujoco.write_model(self._simulation.model, changes["model"])
            for variation in self._variations:
                variation.take_as_nominal(changes["model"])

    def make_for_one_episode(self, changes: Changes | None) -> None:
        """Takes back those of the episode before."""
        if self._replaced:
            self.make(self._replaced)
        self._replaced = None
        if changes:
            now = self._present()
            pairs = zip(now["attributes"], changes.get("attributes", ()))
            self._replaced = {
                "attributes": [
                    {key: theirs.get(key, _ABSENT) for key in new} for theirs, new in pairs
                ],
                "model": {k: v for k, v in now["model"].items() if k in changes.get("model", ())},
            }
            self.make(changes)

    def note_assignment(self) -> None:
        self._hide_look()
        for variation in self._variations:
            variation.note_assignment()

    def _hide_look(self) -> None:
        if self._simulation is not None:
            self._simulation.look.lift()

    def _present(self) -> Changes:
        self._hide_look()
        attributes = [
            {
                name: value.copy() if isinstance(value, np.ndarray) else value
                for name, value in getattr(owner, "__dict__", {}).items()
                if name not in chains.BOOKKEEPING and not nests.is_view(value)
            }
            for owner in simulators_of(self._source)
        ]
        model: dict[str, np.ndarray] = {}
        if self._simulation is not None:
            from ..universes import mujoco

            model = mujoco.read_model(self._simulation.model)
            for variation in self._variations:
                model |= variation.nominal()
        return {"attributes": attributes, "model": model}


def _changed(now: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    def is_same(value: object, earlier: object) -> bool:
        if isinstance(value, np.ndarray) and isinstance(earlier, np.ndarray):
            return value.shape == earlier.shape and value.tobytes() == earlier.tobytes()
        return value is earlier or (
            np.isscalar(value) and np.isscalar(earlier) and value == earlier
        )

    return {
        key: value for key, value in now.items() if not is_same(value, before.get(key, _ABSENT))
    }


def _overlaid(changes: Changes, other: Changes | None) -> Changes:
    if other:
        for attributes, others in zip(changes["attributes"], other["attributes"]):
            attributes |= others
        changes["model"] |= other["model"]
    return changes
