"""Keeping some keys of a source's state."""

from collections.abc import Callable, Sequence

from gymnasium import spaces

from ..configs.errors import refusal, unknown
from ..protocol import Layer, Nest, Source, nests
from .flatten import Flatten


class StateKeys(Layer):
    """Keeps some keys of the state.

    If the source flattens its state, the result is a shorter vector of just these keys.
    """

    def __init__(self, source: Source, keys: Sequence[str]) -> None:
        super().__init__(source)
        self._keyed = "source" if "source" in source.channels else "state"
        whole = source.channels.get(self._keyed)
        if not isinstance(whole, spaces.Dict):
            raise refusal("state_keys", keys, f"the state has no keys: it is {whole}.")
        for key in keys:
            if key not in whole.spaces:
                raise unknown("state_keys key", key, whole)
        self._keys = keys
        kept = nests.dict_space((key, whole[key]) for key in keys)
        self._flatten = Flatten(kept) if nests.is_array(source.channels["state"]) else None
        state = self._flatten.space if self._flatten else kept
        self.channels = {**source.channels, self._keyed: kept, "state": state}

    def observe(self, channel: str) -> Nest:
        return self.select(channel, self.source.observe, batched=False)

    def select(self, channel: str, observe: Callable[[str], Nest], batched: bool) -> Nest:
        """Returns a channel with only the kept keys. `observe` gives the source's channels."""
        if channel not in ("state", "source"):
            return observe(channel)
        whole = observe(self._keyed)
        kept = {key: whole[key] for key in self._keys}
        if self._flatten and channel == "state":
            return self._flatten.many(kept) if batched else self._flatten.one(kept)
        return kept
