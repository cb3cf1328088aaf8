"""What lies between a pool and the face."""

from collections.abc import Callable

from ...protocol import AnySpace, Nest
from ...protocol.steps import Request, Stage, Step
from ...wrappers.normalize import Normalizer

# The stages whose states a snapshot of format 1 lists by position, if the config has them.
_LISTED = ("frame stack", "channels first", "episode statistics", "reward clipping")


class Stages:
    """Stages by name, from the pool outwards. A request goes through them the other way.

    Attributes:
        preparing: The `prepare` of each that has one, in the order of the calls.
        applying: The same, for `apply`.
        committing: And for `commit`.
    """

    def __init__(self, space: AnySpace, action_space: AnySpace) -> None:
        self.space, self.action_space = space, action_space
        self.by_name: dict[str, Stage] = {}
        self.spaces_beneath: dict[str, tuple[AnySpace, AnySpace]] = {}
        self.preparing: list[Callable[[Request], None]] = []
        self.applying: list[Callable[[Step], None]] = []
        self.committing: list[Callable[[], None]] = []

    def add(self, name: str, stage: Stage) -> None:
        self.spaces_beneath[name] = self.space, self.action_space
        self.space = self.space if stage.space is None else stage.space
        self.action_space = self.action_space if stage.action_space is None else stage.action_space
        self.replace(name, stage)

    def replace(self, name: str, stage: Stage) -> None:
        """In the same place, and with the same spaces."""
        self.by_name[name] = stage
        self.preparing, self.applying, self.committing = (
            [getattr(one, call) for one in self.by_name.values() if _has(one, call)]
            for call in ("prepare", "apply", "commit")
        )
        self.preparing.reverse()

    @property
    def normalizer(self) -> Normalizer | None:
        return next((one for one in self.by_name.values() if isinstance(one, Normalizer)), None)

    def names(self) -> list[str]:
        return [type(one).__name__ for one in self.by_name.values() if type(one) is not Stage]

    def get_state(self) -> dict[str, object]:
        return {name: stage.get_state() for name, stage in self.by_name.items()}

    def set_state(self, states: dict[str, Nest]) -> None:
        for name, stage in self.by_name.items():
            stage.set_state(states.get(name))

    def named(self, listed: list[Nest], normalizer: Nest) -> dict[str, Nest]:
        """The states of format 1, as `set_state` takes them."""
        names = [name for name in _LISTED if name in self.by_name]
        return dict(zip(names, listed, strict=True)) | {"normalisation": normalizer}


def _has(stage: Stage, call: str) -> bool:
    return getattr(type(stage), call) is not getattr(Stage, call)
