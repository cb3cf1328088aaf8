"""Keeping some keys of a dict observation."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from gymnasium import Space, spaces

from ..configs.errors import ConfigError, unknown
from ..protocol import nests
from ..protocol.steps import Stage, Step


class Filter(Stage):
    """Keeps some keys of a dict observation, in the order given."""

    def __init__(self, space: Space[Any], keys: Sequence[str]) -> None:
        if not isinstance(space, spaces.Dict):
            raise ConfigError(f"Only a dict observation can be filtered, not {space}.")
        for key in keys:
            if key not in space.spaces:
                raise unknown("observation", key, space)
        self._keys = keys
        self.space = nests.dict_space((key, space[key]) for key in keys)

    def apply(self, step: Step) -> None:
        step.observation = OrderedDict((key, step.observation[key]) for key in self._keys)
