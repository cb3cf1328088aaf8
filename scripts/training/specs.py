"""What the agents need to know of dm_env's specs."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from dm_env import specs

from envpair import EnvConfig


def leaves(nest: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """In the nest's own order, which stored replays have, where `tf.nest` would sort the keys."""
    if isinstance(nest, Mapping | tuple):
        for key, part in nest.items() if isinstance(nest, Mapping) else enumerate(nest):
            yield from leaves(part, (*path, key))
    else:
        yield path, nest


def each(function: Callable[..., Any], spec: Any, *nests: Any) -> Any:
    """The nest of `function(spec's leaf, *the others' leaves)`."""
    if isinstance(spec, Mapping):
        return OrderedDict((k, each(function, spec[k], *(n[k] for n in nests))) for k in spec)
    if isinstance(spec, tuple):
        return tuple(each(function, *parts) for parts in zip(spec, *nests, strict=True))
    return function(spec, *nests)


def is_image(spec: Any, config: EnvConfig) -> bool:
    drawn = config.layout == "joint" or bool({*(config.observations or ())} - {"state", "pixels"})
    return len(spec.shape) == 3 and (spec.dtype == np.uint8 or drawn)


def bounds(spec: Any) -> tuple[Any, Any]:
    if isinstance(spec, specs.BoundedArray):
        return spec.minimum, spec.maximum
    return (0, 1) if spec.dtype == bool else (-np.inf, np.inf)


def describe(nest: Any) -> str:
    lines = []
    for path, spec in leaves(nest):
        low, high = bounds(spec)
        text = f"{spec.dtype} {spec.shape} in [{np.min(low):g}, {np.max(high):g}]"
        lines.append(f"{'.'.join(map(str, path))}: {text}" if path else text)
    return ", ".join(lines)
