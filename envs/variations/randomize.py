"""Changing a MuJoCo model's numbers anew for each episode."""

import contextlib
import copy
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import mujoco
import numpy as np

from ...configs import randomize, seeds
from ...foreign import mujoco_versions as versions
from ...protocol import Nest, Options, Outcome, Source, State, nests
from . import PhysicsLayer, model_fields
from .effects import Fields, effect_of


class Randomize(PhysicsLayer):
    """Draws each episode's physics from the nominal values, so that nothing compounds."""

    acts_in = ("reset",)

    def __init__(self, source: Source, table: Mapping[str, Any], seed: int) -> None:
        super().__init__(source)
        self._table = table
        self._at_reset = False
        self._drawn: Fields = {}
        self._plan(self.simulation.model)
        self._seed(seed)

    def _plan(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._effects = {
            k: effect_of(model, k, entry, self._table) for k, entry in self._table.items()
        }
        fields = {field for effect in self._effects.values() for field in effect.fields}
        self._nominal = {field: model_fields.read(model, field) for field in sorted(fields)}
        self._written = copy.deepcopy(self._nominal)

    def _move_to(self, model: mujoco.MjModel) -> None:
        """Takes up a new model. The old one is left nominal, as the source may come back to it."""
        self._copy_in(self._nominal)
        self._plan(model)

    def _seed(self, seed: int) -> None:
        """Seeds the draws.

        Each key has a stream of its own, so adding one leaves the others' draws alone.
        """
        streams = {key: (seeds.Stream.RANDOMIZE, zlib.crc32(key.encode())) for key in self._table}
        self._random = {
            key: np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))
            for key, stream in streams.items()
        }

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        self.settle(by_user=False)
        if seed is not None:
            self._seed(seed)
        self._draw()
        self._write(self.simulation.data)  # first, since many tasks simulate while they reset
        with self.simulation.before_first_observation(self._follow_task):
            self.source.reset(seed, options)
        self._follow_task()
        self._at_reset = True

    def _draw(self) -> None:
        self._drawn = {key: effect.draw(self._random[key]) for key, effect in self._effects.items()}

    def _follow_task(self) -> None:
        """Takes in what the task's reset has done: writes to the model, or a new model."""
        model, data = self.simulation.present()
        if is_new := model is not self._model:
            elements = [len(effect.rows) for effect in self._effects.values()]
            self._move_to(model)
            if elements != [len(effect.rows) for effect in self._effects.values()]:
                self._draw()
        if is_new or self._adopt():
            self._write(mujoco.MjData(model))
            mujoco.mj_forward(model, data)

    def advance(self, action: Nest) -> Outcome:
        self._at_reset = False
        return self.source.advance(action)

    def info(self) -> dict[str, Any]:
        if not self._at_reset:
            return self.source.info()
        drawn = {
            key: values.item() if values.size == 1 else values
            for key, values in self._drawn.items()
        }
        return {**self.source.info(), "randomize": drawn}

    def nominal(self) -> Fields:
        return {
            field: rows[0] if field.startswith("opt.") else rows
            for field, rows in self._nominal.items()
        }

    @contextlib.contextmanager
    def at_nominal(self) -> Iterator[None]:
        self.settle(by_user=False)
        self._copy_in(self._nominal)
        try:
            yield
        finally:
            nominal = {field: model_fields.read(self._model, field) for field in self._nominal}
            self._copy_in(self._written)
            if not nests.is_same(nominal, self._nominal):
                self._nominal = nominal
                self._write(mujoco.MjData(self._model))

    def settle(self, by_user: bool) -> None:
        if self.simulation.model is not self._model:  # a call has replaced it
            self._move_to(self.simulation.model)
            self._drawn = {}
        if not by_user:
            self._adopt()
            return
        self.simulation.look.lift()
        for field, written in self._written.items():
            if not nests.is_same(model_fields.read(self._model, field), written):
                self._copy_in(self._written)
                raise ValueError(
                    f"{field} was edited in place, but `randomize` owns it, and it held this "
                    "episode's draw. The edit has been undone. Write the nominal values with "
                    f"set_attr, as in set_attr('model.{field}', values), or with "
                    f"'physics.model.{field}' on dm_control."
                )

    def get_state(self) -> State:
        random = {key: stream.bit_generator.state for key, stream in self._random.items()}
        kept = self._nominal, self._written, self._drawn, random, self._table
        return self.source.get_state() | {"randomize": copy.deepcopy(kept)}

    def set_state(self, state: State) -> None:
        nominal, written, self._drawn, random, self._table = copy.deepcopy(state["randomize"])
        for key, stream_state in random.items():
            self._random[key].bit_generator.state = stream_state
        model, data = self.simulation.present()
        self._written = self._nominal  # the plan goes by the nominal values
        self._put(data)
        self._plan(model)
        self._nominal = nominal
        self._written = written
        self._put(data)  # the model's statistics are in no source's state
        self.source.set_state(state)
        self._model = self.simulation.model

    def _adopt(self) -> bool:
        """Makes what the task has written into the model nominal. Returns whether it wrote."""
        self.simulation.look.lift()
        has_written = False
        for field, written in self._written.items():
            present = model_fields.read(self._model, field)
            if (changed := present != written).any():
                self._nominal[field][changed] = present[changed]
                written[:] = present
                has_written = True
        return has_written

    def _write(self, scratch: mujoco.MjData) -> None:
        self._written = copy.deepcopy(self._nominal)
        for key in sorted(self._drawn, key=lambda key: self._effects[key].order):
            self._effects[key].apply(self._written, self._drawn[key])
        self._put(scratch)

    def _put(self, scratch: mujoco.MjData) -> None:
        draws = (randomize.Draw.of(entry) for k, entry in self._table.items() if "geom_size" in k)
        with versions.editing(self._model, scratch, by_hand=any(draw.raw for draw in draws)):
            self._copy_in(self._written)

    def _copy_in(self, fields: Fields) -> None:
        for field, values in fields.items():
            model_fields.write(self._model, field, values)
