"""Ending an episode after a number of control steps."""

from ..configs.config import EnvConfig
from ..configs.errors import say_once
from ..protocol import FIRST, LAST, MID, Layer, Nest, Options, Outcome, Source, State


class TimeLimit(Layer):
    """Truncates an episode after a number of control steps.

    The last step keeps the source's discount, so a termination stays one. Given the `config` that
    asks for the limit, it warns if the source cuts an episode short. `key` names its count in a
    snapshot.
    """

    def __init__(
        self,
        source: Source,
        steps: int | None,
        config: EnvConfig | None = None,
        key: str = "elapsed",
    ) -> None:
        super().__init__(source)
        self.max_episode_steps = steps
        self._config = config
        self._key = key
        self.clock = memoryview(bytearray(8)).cast("q")  # a pool may put its own memory here

    @property
    def elapsed(self) -> int:
        return self.clock[0]

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        self.clock[0] = 0
        self.source.reset(seed, options)

    def advance(self, action: Nest) -> Outcome:
        return self.counted(self.source.advance(action))

    def lift(self) -> None:
        """Stops counting steps. It still declares its `max_episode_steps`."""
        vars(self)["advance"] = self.source.advance

    def counted(self, outcome: Outcome) -> Outcome:
        """Counts a step of the source, and returns its outcome under the limit."""
        step_type, reward, discount = outcome
        self.clock[0] = elapsed = 0 if step_type == FIRST else self.clock[0] + 1
        if elapsed == self.max_episode_steps:
            return (LAST, reward, discount) if step_type == MID else outcome
        if step_type == LAST and discount and self._config and self._config.max_episode_steps:
            say_once(
                self._config,
                f"The environment truncates its own episodes before max_episode_steps="
                f"{self.max_episode_steps}. Raise its own limit too, such as through env_kwargs.",
            )
        return outcome

    def get_state(self) -> State:
        return self.source.get_state() | {self._key: self.elapsed}

    def set_state(self, state: State) -> None:
        self.source.set_state(state)
        self.clock[0] = state.get(self._key, state.get("elapsed", 0))  # an older one has one count
