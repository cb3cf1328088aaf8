"""Changing a MuJoCo model's numbers anew for each episode."""

import copy
import zlib
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from ...configs import randomize, seeds
from ...foreign import mujoco_versions as versions
from ...protocol import Nest, Options, Outcome, Source, State
from . import ModelLayer, model_fields
from .effects import Fields, effect_of


class Randomize(ModelLayer):
    """A value that the task or the user writes into the model becomes the nominal one.

    The exception is a user's `*= 2`, which has read a value that holds this episode's draw. An
    edit that changes a value by a round factor therefore changes the nominal one by that factor.
    """

    acts_in = ("reset",)

    def __init__(self, source: Source, table: Mapping[str, Any], seed: int) -> None:
        super().__init__(source)
        self._table, self._at_reset, self._is_exposed = table, False, False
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

    def _seed(self, seed: int) -> None:
        """Each key has a stream of its own, so adding one leaves the others' draws alone."""
        streams = {key: (seeds.Stream.RANDOMIZE, zlib.crc32(key.encode())) for key in self._table}
        self._random = {
            key: np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))
            for key, stream in streams.items()
        }

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        if self.simulation.model is not self._model:  # a call has replaced it
            self._plan(self.simulation.model)
        self._adopt(by_user=self._is_exposed)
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
        """Its reset may have written into the model, or have compiled another."""
        model, data = self.simulation.present()
        if is_new := model is not self._model:
            elements = [len(effect.rows) for effect in self._effects.values()]
            self._plan(model)
            if elements != [len(effect.rows) for effect in self._effects.values()]:
                self._draw()
        if is_new or self._adopt(by_user=False):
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

    def expose(self) -> None:
        self._is_exposed = True

    def nominal(self) -> Fields:
        self._adopt(by_user=True)
        return copy.deepcopy(self._nominal)

    def take_as_nominal(self, fields: Mapping[str, np.ndarray]) -> None:
        for field in self._nominal.keys() & fields.keys():
            self._nominal[field] = model_fields.read(self._model, field)
            self._written[field] = self._nominal[field].copy()

    def note_assignment(self) -> None:
        self._adopt(by_user=True, is_assignment=True)

    def get_state(self) -> State:
        random = {key: stream.bit_generator.state for key, stream in self._random.items()}
        kept = self._nominal, self._written, self._drawn, random, self._table
        return self.source.get_state() | {"randomize": copy.deepcopy(kept)}

    def set_state(self, state: State) -> None:
        nominal, written, self._drawn, random, *table = copy.deepcopy(state["randomize"])
        for key, stream_state in random.items():
            self._random[key].bit_generator.state = stream_state
        self._table = table[0] if table else randomize.as_first_stored(self._table)
        model, data = self.simulation.present()
        self._written = self._nominal  # the plan goes by the nominal values
        self._put(data)
        self._plan(model)
        self._nominal, self._written = nominal, written
        self._put(data)  # the model's statistics are in no source's state
        self.source.set_state(state)
        self._model = self.simulation.model

    def _adopt(self, by_user: bool, is_assignment: bool = False) -> bool:
        """Takes in what others have written into the model. Says whether there was anything."""
        found = False
        for field, written in self._written.items():
            present, nominal = model_fields.read(self._model, field), self._nominal[field]
            if (changed := present != written).any():
                values = present[changed]
                if by_user and values.dtype.kind == "f":
                    before = written[changed], nominal[changed]
                    values = _meant(field, values, *before, is_assignment)
                nominal[changed], written[:], found = values, present, True
        return found

    def _write(self, scratch: mujoco.MjData) -> None:
        self._written = copy.deepcopy(self._nominal)
        for key in sorted(self._effects, key=lambda key: self._effects[key].order):
            self._effects[key].apply(self._written, self._drawn[key])
        self._put(scratch)

    def _put(self, scratch: mujoco.MjData) -> None:
        draws = (randomize.Draw.of(entry) for k, entry in self._table.items() if "geom_size" in k)
        with versions.editing(self._model, scratch, by_hand=any(draw.raw for draw in draws)):
            for field, values in self._written.items():
                model_fields.write(self._model, field, values)


def _meant(
    field: str, values: np.ndarray, seen: np.ndarray, nominal: np.ndarray, is_assignment: bool
) -> np.ndarray:
    """The nominal values that a user means by writing `values` over those `seen`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        factor, of_nominal = _rounded(values / seen), _rounded(values / nominal)
    is_plain = (seen == nominal) | ~np.isnan(_rounded(values)) | ~np.isnan(of_nominal)
    if not (is_assignment or (is_plain | ~np.isnan(factor)).all()):
        raise ValueError(
            f"{field} was edited in place while it held this episode's draw of `randomize`, and "
            "the new values may or may not include that draw. Write the nominal values with "
            "set_attr, or multiply by a round factor such as 1.25."
        )
    return np.where(np.isnan(factor) | (seen == nominal), values, nominal * factor)


def _rounded(numbers: np.ndarray) -> np.ndarray:
    """Those that have at most four digits, or whose inverses have. The others become NaN."""

    def short(values: np.ndarray) -> np.ndarray:
        near = np.array([float(f"{value:.4g}") for value in values.tolist()])
        precision = 4 * float(np.finfo(numbers.dtype).eps)
        return np.where(np.isfinite(near) & np.isclose(near, values, precision, 0), near, np.nan)

    with np.errstate(divide="ignore", invalid="ignore"):
        direct = short(numbers)
        return np.where(np.isnan(direct), 1 / short(1 / numbers), direct)
