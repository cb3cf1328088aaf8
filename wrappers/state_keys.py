"""Keeping some keys of a source's state."""

from collections.abc import Sequence
from typing import Any

from gymnasium import spaces

from ..configs.errors import refusal, unknown
from ..protocol import Layer, Source, nests
from .flatten import Flatten


class StateKeys(Layer):
    """A state that the source makes one vector of is still one vector, of just these keys."""

    def __init__(self, source: Source, keys: Sequence[str]) -> None:
        super().__init__(source)
        self._own = "source" if "source" in source.channels else "state"
        own = source.channels.get(self._own)
        if not isinstance(own, spaces.Dict):
            raise refusal("state_keys", keys, f"the state has no keys: it is {own}.")
        for key in keys:
            if key not in own.spaces:
                raise unknown("state_keys key", key, own)
        self._keys, kept = keys, nests.dict_space((key, own[key]) for key in keys)
        self._flatten = Flatten(kept) if nests.is_array(source.channels["state"]) else None
        state = self._flatten.space if self._flatten else kept
        self.channels = {**source.channels, self._own: kept, "state": state}

    def observe(self, channel: str) -> Any:
        if channel not in ("state", "source"):
            return self.source.observe(channel)
        whole = self.source.observe(self._own)
        kept = {key: whole[key] for key in self._keys}
        return self._flatten.one(kept) if self._flatten and channel == "state" else kept
