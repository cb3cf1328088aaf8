"""What a key of `randomize` does: to its own field, and to whatever must move along with that."""

import re
from collections.abc import Collection
from typing import Any

import mujoco
import numpy as np

from ...configs.errors import refusal
from ...configs.randomize import Draw
from . import contacts, model_fields

Fields = dict[str, np.ndarray]

_OPERATIONS: dict[str, Any] = {"scale": np.multiply, "add": np.add, "set": lambda _, drawn: drawn}


class Effect:
    """What a key of `randomize` does to the model.

    This base class changes just the key's own field.

    Attributes:
        fields: All that it reads or writes.
    """

    follows: tuple[str, ...] = ()
    order = 0  # a lower one is applied first

    def __init__(self, model: mujoco.MjModel, field: str, rows: np.ndarray, draw: Draw) -> None:
        self.field = field
        self.rows = rows
        self._draw = draw
        self._model = model
        self.fields = field, *self.follows
        self._components = model_fields.components_of(field, model_fields.read(model, field), draw)

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """Draws an episode's value: one number, or a row for each element."""
        rows = len(self.rows)
        low, high = self._draw[:2]
        shape = {"all": (1,), "element": (rows,), "component": (rows, *self._components)}
        if not self._draw.log:
            return random.uniform(low, high, shape[self._draw.per])
        drawn = np.exp(random.uniform(np.log(low), np.log(high), shape[self._draw.per]))
        return drawn.clip(low, high)

    def apply(self, fields: Fields, drawn: np.ndarray) -> None:
        values = fields[self.field]
        values[self.rows] = self._changed(values[self.rows], drawn)

    def _changed(self, values: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        drawn = drawn.reshape(drawn.shape + (1,) * (values.ndim - drawn.ndim))
        return np.broadcast_to(_OPERATIONS[self._draw.operation](values, drawn), values.shape)

    def _ratio(self, fields: Fields, drawn: np.ndarray) -> np.ndarray:
        """Applies the effect, and returns the factor on each element's first number."""
        values = fields[self.field].reshape(len(fields[self.field]), -1)
        before = values[self.rows, 0]
        Effect.apply(self, fields, drawn)
        if self._draw.operation == "scale" and drawn.ndim == 1:
            return np.broadcast_to(drawn, len(before))
        return np.divide(values[self.rows, 0], before, out=np.ones(len(before)), where=before != 0)


class _Mass(Effect):
    """Changes a mass, and the inertia with it, as a change of density would."""

    follows = ("body_inertia",)

    def apply(self, fields: Fields, drawn: np.ndarray) -> None:
        fields["body_inertia"][self.rows] *= self._ratio(fields, drawn)[:, None]
        fields["body_mass"][0] = 0  # the world's


class _Gain(Effect):
    """Changes an actuator's gain.

    A servo's bias changes with it. Otherwise it would aim at another place, and push no harder.
    """

    follows = ("actuator_biasprm",)

    def apply(self, fields: Fields, drawn: np.ndarray) -> None:
        biases = fields["actuator_biasprm"]
        gains = fields[self.field][self.rows, :1]
        has_bias = self._model.actuator_biastype[self.rows, None] > 0
        mirrored = (biases[self.rows, 1:3] == -gains) & has_bias
        biases[self.rows, 1:3] *= np.where(mirrored, self._ratio(fields, drawn)[:, None], 1)


class _Tint(Effect):
    """Tints the colour that is seen, whether it is the geom's or its material's. Alpha stays."""

    follows = ("mat_rgba",)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._kind = self.field.partition("_")[0]
        self.order = 0 if self._kind == "mat" else 1  # materials are tinted first

    def apply(self, fields: Fields, drawn: np.ndarray) -> None:
        colours = fields[self.field]
        seen = colours[self.rows]
        borrowed = np.zeros(len(self.rows), bool)
        if self._kind in model_fields.COLOURED:
            borrowed = model_fields.shows_material(self._model, self._kind, colours)[self.rows]
            materials = getattr(self._model, f"{self._kind}_matid")[self.rows]
            seen[borrowed] = fields["mat_rgba"][materials[borrowed]]
        seen[:, :3] = self._changed(seen[:, :3], drawn).clip(0, 1)
        seen[borrowed & (seen[:, 0] == 0.5), 0] += 1e-6  # plain grey would mean the material again
        colours[self.rows] = seen


class _Friction(Effect):
    """Changes the friction of all contacts by one draw, those of explicit pairs too.

    A contact takes the larger friction of its two geoms, so a draw for each would favour high ones.
    """

    follows: tuple[str, ...] = ("pair_friction",)

    def draw(self, random: np.random.Generator) -> np.ndarray:
        return super().draw(random)[:1]

    def apply(self, fields: Fields, drawn: np.ndarray) -> None:
        super().apply(fields, drawn)
        by_geom = np.full((self._model.ngeom, *drawn.shape[1:]), -np.inf)
        by_geom[self.rows] = drawn
        for_pairs = np.maximum(by_geom[self._model.pair_geom1], by_geom[self._model.pair_geom2])
        axes_of_a_row = tuple(range(1, drawn.ndim))
        pairs = np.flatnonzero(np.isfinite(for_pairs).all(axis=axes_of_a_row))
        spread = for_pairs[pairs][:, [0, 0, 1, 2, 2]] if drawn.ndim > 1 else for_pairs[pairs]
        fields["pair_friction"][pairs] = self._changed(fields["pair_friction"][pairs], spread)


class _ContactFriction(_Friction):
    """Changes the friction of all the contacts of one geom."""

    follows = ("pair_friction", *contacts.FIELDS)
    order = 1

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._way = contacts.way_for(self._model, self.rows.item())

    def apply(self, fields: Fields, drawn: np.ndarray) -> None:
        geom = self.rows.item()
        along, like = self._way
        if like is not None:
            for name, value in contacts.contact_of(self._model, fields, geom, like).items():
                fields[name][geom] = value
            fields["geom_priority"][geom] = fields["geom_priority"].max() + 1
        fields[self.field][along] = self._changed(fields[self.field][along], drawn)
        super().apply(fields, drawn)


def effect_of(model: mujoco.MjModel, key: str, value: object, keys: Collection[str]) -> Effect:
    """Returns the effect of one key of `randomize`.

    It leaves a dependent field alone if that is among the table's `keys` itself.
    """
    field, rows = model_fields.locate(model, key, value)
    draw = Draw.of(value)
    named = {other.partition("/")[0] for other in keys}
    kind: type[Effect] = Effect
    if field == "body_mass" and "body_inertia" not in named:
        kind = _Mass
    elif field == "actuator_gainprm" and "actuator_biasprm" not in named:
        kind = _Gain
    elif re.fullmatch(r"\w+_rgba", field):
        kind = _Tint
    elif field == "geom_friction":
        kind = _ContactFriction if "/" in key else _Friction
    if (
        kind is _Friction
        and not draw.raw
        and isinstance(value, dict)
        and value.get("per") == "element"
    ):
        raise refusal(
            f"randomize.{key}",
            value,
            "a contact takes the larger friction of its two geoms, so these draws would favour "
            "high values. Leave `per` out, name single geoms, or add 'raw': True.",
        )
    if draw.raw:
        kind = Effect
    return kind(model, field, rows, draw)
