"""One copy of an environment, and the way to the attributes inside it."""

import contextlib
import functools
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from dm_env import specs
from gymnasium import Env, Space
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import NormalizeObservation

from ...configs import rules
from ...configs.config import EnvConfig
from ...configs.errors import suggestion
from ...foreign import chains
from ...protocol import Camera, Layer, Options, Size, Source, State, adapters, nests
from ...wrappers.layout import Layout
from ...wrappers.pixels import Pixels
from ..universes.sources import attributes
from . import edits as user_edits

# What only an exposed simulator has as it is drawn: a twin borrows textures, and looks lie over it.
_AS_SHOWN = re.compile("tex_|_rgba|cam_x|light_")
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
    has_mujoco: bool


@contextlib.contextmanager
def closing_on_failure(part: Any) -> Iterator[None]:
    try:
        yield
    except BaseException:
        part.close()
        raise


class Copy:
    """Its methods are what `Pool.ask` can call.

    Attributes:
        layers: The source and its layers, innermost first.
        is_held: Whether a user holds a part of the simulator, and so may change it at any time.
    """

    public = ("render", "render_frame", "wrapped_env")

    def __init__(self, source: Source, layout: Layout, config: EnvConfig) -> None:
        self.source, self.layout, self.layers = source, layout, adapters.layers_of(source)
        self.simulation, self.is_held = adapters.simulation_of(source), False
        self._config, self._edits = config, user_edits.Edits(self.layers)
        self.observe = functools.partial(layout.assemble, source.observe)

    def traits(self) -> Traits:
        source, names = self.source, tuple(type(layer).__name__ for layer in self.layers)
        timing = source.control_timestep, source.max_episode_steps
        normalizes = any(isinstance(env, NormalizeObservation) for env in self._simulators())
        spaces = self.layout.space, source.action_space
        return Traits(
            *spaces, *timing, adapters.renders(source), names, normalizes, bool(self.simulation)
        )

    @property
    def has_passing_edits(self) -> bool:
        """Whether the next reset must take back what the options of the last one have set."""
        return self._edits.hold_for_one_episode

    def reset(self, seed: int | None, options: Options) -> None:
        changes = None
        if options and user_edits.OPTION in options:
            options = dict(options)
            changes, options = options.pop(user_edits.OPTION), options or None
            self._expose()
        self._edits.make_for_one_episode(changes)
        self._note_change()  # before, for a source that draws as it resets,
        self.source.reset(seed, options)
        self._note_change()  # and after

    def warm_up(self) -> None:
        """Takes the memory that the first frame would."""
        if self.simulation is not None and isinstance(self.source, Pixels):
            self.simulation.warm_up(self.source.size)

    def physics_state(self) -> np.ndarray:
        """Positions, velocities and activations, as dm_control's `physics.get_state()` has them."""
        data = self.simulation.data
        return np.concatenate([data.qpos, data.qvel, data.act])

    def edits(self) -> user_edits.Changes:
        return self._edits.found()

    def fingerprint(self) -> bytes:
        return self._edits.fingerprint()

    def redo(self, changes: user_edits.Changes) -> None:
        """Makes the `edits` of a copy that this one takes over from."""
        self._expose()
        self._edits.make(changes)

    def render(self) -> np.ndarray:
        return self.source.render(rules.height_width(self._config.render_size))

    def render_frame(self, size: int | Size, camera: Camera = None) -> np.ndarray:
        """An image of any size from any camera, as an agent may see it."""
        return self.source.view("pixels", rules.height_width(rules.size("size", size)), camera)

    def wrapped_env(self) -> object:
        """The simulator's own environment."""
        self._expose()
        self._hold()
        return self._simulators()[0]

    def get_state(self) -> State:
        return self.source.get_state() | {"patches": attributes.patches(self._unprotected())}

    def set_state(self, state: State) -> None:
        attributes.check_patches(self._unprotected(), state.get("patches"))
        self._edits.watch()
        self.source.set_state(state)
        self._note_change()

    def close(self) -> None:
        self.source.close()

    def kind_of(self, name: str) -> str | None:
        """What an attribute is; None if nothing has it.

        That is a "method", a "value", a "part" of the simulator, or another "object".
        """
        if self._find_owner(name.partition(".")[0]) is None:
            return None
        value = getattr(*self._place(name, expose=False))
        if callable(value):
            return "method"
        if nests.is_plain(value) or isinstance(value, _DESCRIPTIONS):
            return "value"
        homes = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
        is_part = homes & {"mujoco", "dm_control", "dm_env"} or isinstance(value, Env)
        return "part" if is_part else "object"

    def shape_of(self, name: str) -> tuple[int, ...] | None:
        """Of an attribute that holds numbers."""
        return nests.shape_of(getattr(*self._place(name, expose=False)))

    def reach(self, name: str) -> object:
        """The attribute itself."""
        value = getattr(*self._place(name, expose=False))
        if np.isscalar(value) or isinstance(value, _DESCRIPTIONS) or self._ours(name):
            return value
        value = getattr(*self._place(name, expose=True))
        self._hold()
        return value

    def get_attr(self, name: str) -> object:
        """A value that the copy's later steps leave alone, as one from a worker would be."""
        value = getattr(*self._place(name, expose=bool(_AS_SHOWN.search(name))))
        return nests.detached(value if nests.is_plain(value) else self.reach(name))

    def set_attr(self, name: str, value: object) -> None:
        owner, attribute = self._place(name, expose=True)
        setattr(owner, attribute, value)
        self._edits.note_assignment()
        self._note_change()

    def call(
        self, name: str | Callable[..., object], args: tuple[object, ...], kwargs: State
    ) -> object:
        if not (callable(name) or callable(getattr(*self._place(name, expose=False)))):
            return self.get_attr(name)
        if callable(name):
            self._expose()
            function = functools.partial(name, self._simulators()[0])
        else:
            function = getattr(*self._place(name, expose=True))
        references = list(map(sys.getrefcount, self._simulators()))
        try:
            result = nests.detached(function(*args, **kwargs))
        finally:
            self._note_change()
        has_kept = references != list(map(sys.getrefcount, self._simulators()))
        may_keep_a_part = callable(name) and self.simulation is not None
        if has_kept or may_keep_a_part or not nests.is_plain(result):
            self._hold()
        return result

    def _note_change(self) -> None:
        if self.simulation is not None:
            self.simulation.note_change()

    def _unprotected(self) -> list[object]:
        """The simulators, unless they answer for their own snapshots."""
        simulators = adapters.simulators_of(self.source)
        return [] if any(map(chains.writes_own_snapshots, simulators)) else simulators

    def _expose(self) -> None:
        for layer in self.layers:
            if isinstance(layer, adapters.Adapter | adapters.Attentive):
                layer.expose()
        self._edits.watch()
        if self.simulation is not None:
            self.simulation.show_look()

    def _hold(self) -> None:
        self.is_held = True
        for layer in self.layers:
            if isinstance(layer, adapters.Attentive):
                layer.hold()

    def _simulators(self) -> list[object]:
        """A user's own `Source` is its own simulator."""
        return adapters.simulators_of(self.source) or [self.layers[0]]

    def _ours(self, name: str) -> object:
        parts = [self, *self.layers]
        return next((part for part in parts if name in getattr(part, "public", ())), None)

    def _find_owner(self, name: str) -> object:
        users = [
            layer for layer in self.layers[:0:-1] if _is_users(layer) and name in _added(layer)
        ]
        around = [one for one in getattr(self.source, "wrappers", ()) if hasattr(type(one), name)]
        found = self._ours(name) or next(iter(users + around), None)
        return found or chains.owner(self._simulators(), name)

    def _place(self, name: str, expose: bool) -> tuple[object, str]:
        """The object that has the last part of a dotted name, and that part."""
        *path, last = parts = name.split(".")
        owner = self._find_owner(parts[0])
        if owner is None:
            known = [known for layer in self.layers for known in getattr(layer, "public", ())]
            known += [known for simulator in self._simulators() for known in dir(simulator)]
            raise _missing(name, parts[0], known)
        if expose and self._ours(parts[0]) is None:
            self._expose()
            owner = self._find_owner(parts[0])
        for part, following in zip(path, parts[1:]):
            owner = getattr(owner, part)
            if not hasattr(owner, following):
                raise _missing(name, following, dir(owner))
        return owner, last


def _is_users(layer: Source) -> bool:
    return type(layer).__module__.partition(".")[0] != __name__.partition(".")[0]


def _added(layer: Source) -> set[str]:
    return set(dir(layer)) - {*dir(Layer), "source"}


def _missing(name: str, part: str, known: list[str]) -> AttributeError:
    return AttributeError(f"The environment has no attribute {name!r}.{suggestion(part, known)}")
