"""Scaling a MuJoCo model's numbers anew for each episode."""

import copy
import zlib
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from ...configs import seeds
from ...protocol import Layer, Outcome, Source, State
from . import model_fields

_VIEW = ("extent", "center", "meansize")  # statistics that set the cameras' ranges, and must stay


class Randomize(Layer):
    """A value that the task or the user writes into the model becomes the nominal one."""

    watches_resets = True

    def __init__(self, source: Source, ranges: Mapping[str, Any], seed: int) -> None:
        super().__init__(source)
        self._ranges, model = ranges, source.simulation.model
        self._places = {key: model_fields.locate(model, key, own) for key, own in ranges.items()}
        self._nominal = {
            field: model_fields.read(model, field) for field, _ in self._places.values()
        }
        self._written = copy.deepcopy(self._nominal)
        self._factors: dict[str, np.ndarray] = {}
        self._at_reset = False
        self._seed(seed)

    def _seed(self, seed: int) -> None:
        """Each key has a stream of its own, so adding one leaves the others' draws alone."""
        streams = {key: (seeds.Stream.RANDOMIZE, zlib.crc32(key.encode())) for key in self._ranges}
        self._random = {
            key: np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))
            for key, stream in streams.items()
        }

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._seed(seed)
        for key, (_, rows) in self._places.items():
            low, high = np.broadcast_to(self._ranges[key], 2)
            self._factors[key] = self._random[key].uniform(low, high, len(rows))
        model, data = self.simulation.present()
        self._adopt_changes(model)
        self._scale(model, data)  # first, since many tasks simulate while they reset
        self.source.reset(seed, options)
        now, data = self.simulation.present()
        if self._adopt_changes(now):
            self._scale(now, mujoco.MjData(now))
            mujoco.mj_forward(now, data)
        self._at_reset = True

    def advance(self, action: Any) -> Outcome:
        self._at_reset = False
        return self.source.advance(action)

    def info(self) -> dict[str, Any]:
        if not self._at_reset:
            return self.source.info()
        drawn = {key: own.item() if len(own) == 1 else own for key, own in self._factors.items()}
        return {**self.source.info(), "randomize": drawn}

    def get_state(self) -> State:
        random = {key: own.bit_generator.state for key, own in self._random.items()}
        own = self._nominal, self._written, self._factors, random
        return self.source.get_state() | {"randomize": copy.deepcopy(own)}

    def set_state(self, state: State) -> None:
        self._nominal, self._written, self._factors, random = copy.deepcopy(state["randomize"])
        for key, own in random.items():
            self._random[key].bit_generator.state = own
        model, data = self.simulation.present()
        for field, values in self._written.items():
            model_fields.write(model, field, values)
        _update_derived(model, data)  # the model's statistics are in no source's state
        self.source.set_state(state)

    def _adopt_changes(self, model: mujoco.MjModel) -> bool:
        found = False
        for field, written in self._written.items():
            present = model_fields.read(model, field)
            changed = present != written
            self._nominal[field][changed] = present[changed]
            found = found or bool(changed.any())
        return found

    def _scale(self, model: mujoco.MjModel, scratch: mujoco.MjData) -> None:
        self._written = {field: values.copy() for field, values in self._nominal.items()}
        for key, (field, rows) in self._places.items():
            self._written[field].T[..., rows] *= self._factors[key]
        for field, values in self._written.items():
            model_fields.write(model, field, values)
        _update_derived(model, scratch)


def _update_derived(model: mujoco.MjModel, scratch: mujoco.MjData) -> None:
    kept = {name: copy.copy(getattr(model.stat, name)) for name in _VIEW}
    mujoco.mj_setConst(model, scratch)
    for name, value in kept.items():
        setattr(model.stat, name, value)
