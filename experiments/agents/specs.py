"""What the agents need to know of dm_env's specs."""

import re
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from dm_env import specs

from ...configs.config import EnvConfig
from ...protocol import Nest, Spec, nests
from ...protocol.specs import to_spec


def is_image(spec: Spec, config: EnvConfig) -> bool:
    drawn = config.layout == "joint" or bool({*(config.observations or ())} - {"state", "pixels"})
    return len(spec.shape) == 3 and (spec.dtype == np.uint8 or drawn)


def bounds(spec: Spec) -> tuple[Any, Any]:
    if isinstance(spec, specs.BoundedArray):
        return spec.minimum, spec.maximum
    return (0, 1) if spec.dtype == bool else (-np.inf, np.inf)


def describe(nest: Nest, with_bounds: bool = True) -> str:
    lines = []
    for path, spec in nests.leaves(nest):
        low, high = bounds(spec)
        text = f"{spec.dtype} {spec.shape}"
        if with_bounds:
            text += f" in [{np.min(low):g}, {np.max(high):g}]"
        lines.append(f"{'.'.join(map(str, path))}: {text}" if path else text)
    return ", ".join(lines)


class Interface(NamedTuple):
    """The parts of an environment that an agent is built from."""

    config: EnvConfig
    observations: Nest
    actions: Nest

    @classmethod
    def of(cls, env: Any) -> "Interface":
        """Returns the interface of an environment with the dm_env face or SB3's."""
        if hasattr(type(env), "observation_spec"):
            return cls(env.config, env.observation_spec(), env.action_spec())
        return cls(
            env.config,
            to_spec(env.observation_space, "observation"),
            to_spec(env.action_space, "action"),
        )

    def observation_spec(self) -> Spec:
        return self.observations

    def action_spec(self) -> Spec:
        return self.actions


def to_json(nest: Nest) -> Any:
    """Describes a nest of specs for JSON. A table becomes a list of pairs, as its order counts."""
    if isinstance(nest, Mapping):
        return {"dict": [[key, to_json(part)] for key, part in nest.items()]}
    if isinstance(nest, tuple):
        return {"tuple": list(map(to_json, nest))}
    if isinstance(nest, specs.DiscreteArray):
        return {"dtype": nest.dtype.name, "choices": nest.num_values}
    stored = {"dtype": nest.dtype.name, "shape": nest.shape}
    if isinstance(nest, specs.BoundedArray):
        stored["bounds"] = nest.minimum.tolist(), nest.maximum.tolist()
    return stored


def from_json(stored: dict[str, Any]) -> Spec:
    if "dict" in stored:
        return OrderedDict((key, from_json(part)) for key, part in stored["dict"])
    if "tuple" in stored:
        return tuple(map(from_json, stored["tuple"]))
    if "choices" in stored:
        return specs.DiscreteArray(stored["choices"], stored["dtype"])
    kind = specs.BoundedArray if "bounds" in stored else specs.Array
    return kind(stored["shape"], stored["dtype"], *stored.get("bounds", ()))


def from_description(text: str) -> tuple[Any, Any] | None:
    """Recovers the two specs from a run of format 1, which has them only in words.

    That works only if the words leave no doubt.
    """
    array = r"(\w+) \(([\d, ]*)\) in \[([^,]+), ([^\]]+)\]"
    if not (match := re.fullmatch(f"observations {array} and actions {array}", text)):
        return None
    parsed = []
    for dtype, sides, low, high in (match.groups()[:4], match.groups()[4:]):
        shape = tuple(map(int, re.findall(r"\d+", sides)))
        if np.dtype(dtype).kind in "iu" and not shape and low == "0":
            parsed.append(specs.DiscreteArray(int(float(high)) + 1, dtype))
        else:
            parsed.append(specs.BoundedArray(shape, dtype, float(low), float(high)))
    observations, actions = parsed
    return (observations, actions) if np.prod(actions.shape) == 1 else None  # else bounds may vary
