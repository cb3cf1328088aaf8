"""One copy of an environment, and the way to the attributes inside it."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from dm_env import specs
from gymnasium import Env, Space
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import NormalizeObservation

from ..configs import rules
from ..configs.config import EnvConfig
from ..configs.errors import suggestion
from ..foreign import chains
from ..protocol import Camera, Layer, Size, Source, State, nests
from ..wrappers.layout import Layout
from . import edits as user_edits
from .universes.sources import attributes

_DESCRIPTIONS = Space, EnvSpec, specs.Array


class Traits(NamedTuple):
    """What all copies have in common."""

    observation_space: Space[Any]
    action_space: Space[Any]
    control_timestep: float
    max_episode_steps: int | None
    renders: bool
    layers: tuple[str, ...]
    keeps_statistics: bool  # in a wrapper of the user's, which normalises its observations


@contextlib.contextmanager
def closing_on_failure(part: Any) -> Iterator[None]:
    try:
        yield
    except BaseException:
        part.close()
        raise


class Copy:
    public = ("render", "render_frame", "wrapped_env")

    def __init__(self, source: Source, layout: Layout, config: EnvConfig) -> None:
        self.source, self.layout = source, layout
        self.layers = [source]  # innermost first
        while isinstance(self.layers[0], Layer):
            self.layers.insert(0, self.layers[0].source)
        self._frame_size = rules.height_width(config.render_size)
        self._edits = user_edits.Edits(self.layers)
        self.observe = functools.partial(layout.assemble, source.observe)

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        changes = None
        if options and user_edits.OPTION in options:
            options = dict(options)
            changes, options = options.pop(user_edits.OPTION), options or None
            self._lend()
        self._edits.make_for_one_episode(changes)
        self.source.reset(seed, options)

    def edits(self) -> user_edits.Changes:
        return self._edits.found()

    def fingerprint(self) -> bytes:
        return self._edits.fingerprint()

    def redo(self, changes: user_edits.Changes) -> None:
        """Makes the `edits` of a copy that this one takes over from."""
        self._lend()
        self._edits.make(changes)

    def traits(self) -> Traits:
        source, names = self.source, tuple(type(layer).__name__ for layer in self.layers)
        timing = source.control_timestep, source.max_episode_steps
        normalizes = any(isinstance(env, NormalizeObservation) for env in source.simulators())
        spaces = self.layout.space, source.action_space
        return Traits(*spaces, *timing, source.renders, names, normalizes)

    def render(self) -> np.ndarray:
        return self.source.render(self._frame_size)

    def render_frame(self, size: int | Size, camera: Camera = None) -> np.ndarray:
        """An image of any size from any camera, as an agent may see it."""
        return self.source.view("pixels", rules.height_width(rules.size("size", size)), camera)

    def wrapped_env(self) -> Any:
        """The simulator's own environment."""
        self._lend()
        return self._simulators()[0]

    def get_state(self) -> State:
        return self.source.get_state() | {"patches": attributes.patches(self._unprotected())}

    def set_state(self, state: State) -> None:
        attributes.check_patches(self._unprotected(), state.get("patches"))
        self._edits.watch()
        self.source.set_state(state)

    def close(self) -> None:
        self.source.close()

    def kind_of(self, name: str) -> str | None:
        """What an attribute is; None if nothing has it.

        That is a "method", a "value", a "part" of the simulator, or another "object".
        """
        if self._find_owner(name.partition(".")[0]) is None:
            return None
        value = getattr(*self._place(name, lend=False))
        if callable(value):
            return "method"
        if nests.is_plain(value) or isinstance(value, _DESCRIPTIONS):
            return "value"
        homes = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
        is_part = homes & {"mujoco", "dm_control", "dm_env"} or isinstance(value, Env)
        return "part" if is_part else "object"

    def reach(self, name: str) -> Any:
        """The attribute itself."""
        value = getattr(*self._place(name, lend=False))
        return value if np.isscalar(value) else getattr(*self._place(name, lend=True))

    def get_attr(self, name: str) -> Any:
        """A value that the copy's later steps leave alone, as one from a worker would be."""
        value = getattr(*self._place(name, lend="tex_" in name))  # copies borrow their textures
        return nests.detached(value if nests.is_plain(value) else self.reach(name))

    def shape_of(self, name: str) -> tuple[int, ...] | None:
        """Of an attribute that holds numbers."""
        return nests.shape_of(getattr(*self._place(name, lend=False)))

    def set_attr(self, name: str, value: Any) -> None:
        setattr(*self._place(name, lend=True), value)
        self._edits.note_assignment()

    def call(
        self, name: str | Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if callable(name):
            return nests.detached(name(self.wrapped_env(), *args, **kwargs))
        if not callable(getattr(*self._place(name, lend=False))):
            return self.get_attr(name)
        return nests.detached(self.reach(name)(*args, **kwargs))

    def _unprotected(self) -> list[Any]:
        """The simulators, unless they answer for their own snapshots."""
        simulators = self.source.simulators()
        return [] if any(map(chains.writes_own_snapshots, simulators)) else simulators

    def _lend(self) -> None:
        self.source.lend()
        self._edits.watch()

    def _simulators(self) -> list[Any]:
        return self.source.simulators() or self.layers[:1]

    def _ours(self, name: str) -> Any:
        parts: list[Any] = [self, *self.layers]
        return next((part for part in parts if name in part.public), None)

    def _find_owner(self, name: str) -> Any:
        return self._ours(name) or chains.owner(self._simulators(), name)

    def _place(self, name: str, lend: bool) -> tuple[Any, str]:
        """The object that has the last part of a dotted name, and that part."""
        *path, last = parts = name.split(".")
        owner = self._find_owner(parts[0])
        if owner is None:
            known = [known for layer in self.layers for known in layer.public]
            known += [known for simulator in self._simulators() for known in dir(simulator)]
            raise _missing(name, parts[0], known)
        if lend and self._ours(parts[0]) is None:
            self._lend()
            owner = self._find_owner(parts[0])
        for part, following in zip(path, parts[1:]):
            owner = getattr(owner, part)
            if not hasattr(owner, following):
                raise _missing(name, following, dir(owner))
        return owner, last


def _missing(name: str, part: str, known: list[str]) -> AttributeError:
    return AttributeError(f"The environment has no attribute {name!r}.{suggestion(part, known)}")
