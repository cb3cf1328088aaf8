"""One copy of an environment in a pool, and access to the attributes inside it."""

import contextlib
import functools
import re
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
from ...protocol import Camera, Layer, Nest, Options, Size, Source, State, adapters, nests
from ...wrappers.layout import Layout
from ...wrappers.pixels import Pixels
from ...wrappers.raw_rewards import RawRewards
from .. import attributes, generators
from ..rendering import find_simulation, simulation_of
from . import edits as user_edits

# What only an exposed simulator has as it is drawn: a twin borrows textures, and looks lie over it.
_AS_SHOWN = re.compile("tex_|_rgba|cam_x|light_")
_DESCRIPTIONS = Space, EnvSpec, specs.Array


class Traits(NamedTuple):
    """The properties that all copies of a pool share."""

    observation_space: Space[Any]
    action_space: Space[Any]
    control_timestep: float
    max_episode_steps: int | None
    renders: bool
    layers: tuple[str, ...]
    keeps_statistics: bool  # in a wrapper of the user's, which normalises its observations
    reports_raw_rewards: bool  # in its infos, as wrappers have changed those of its steps
    has_mujoco: bool


@contextlib.contextmanager
def closing_on_failure(part: Any) -> Iterator[None]:
    try:
        yield
    except BaseException:
        part.close()
        raise


class Copy:
    """One source with its layers. Its methods are what `Pool.ask` can call.

    Attributes:
        layers: The source and its layers, innermost first.
        edits: The log of what a user has changed in it.
    """

    public = ("render", "render_frame", "wrapped_env")

    def __init__(self, source: Source, layout: Layout, config: EnvConfig) -> None:
        self.source = source
        self.layout = layout
        self.layers = adapters.layers_of(source)
        self.simulation = find_simulation(source)
        self.edits = user_edits.Edits(self.layers)
        self._config = config
        self._recalls: list[Callable[[], None]] = []
        self._observe = adapters.shortcut(source, "observe")
        self._may_share_memory = any(map(adapters.is_users, self.layers))
        self.info = adapters.shortcut(source, "info")

    def observe(self) -> Nest:
        """Returns the observation. It stays as it is until this copy's next step."""
        observation = self.layout.assemble(self._observe)
        # A user's `observe` may fill one buffer for all copies.
        return nests.detached(observation) if self._may_share_memory else observation

    def traits(self) -> Traits:
        return Traits(
            observation_space=self.layout.space,
            action_space=self.source.action_space,
            control_timestep=self.source.control_timestep,
            max_episode_steps=self.source.max_episode_steps,
            renders=adapters.renders(self.source),
            layers=tuple(type(layer).__name__ for layer in self.layers),
            keeps_statistics=any(
                isinstance(env, NormalizeObservation) for env in self._simulators()
            ),
            reports_raw_rewards=any(
                isinstance(layer, RawRewards) and not layer.replaces for layer in self.layers
            ),
            has_mujoco=self.simulation is not None,
        )

    def reset(self, seed: int | None, options: Options) -> None:
        changes = None
        if options and user_edits.OPTION in options:
            options = dict(options)
            changes = options.pop(user_edits.OPTION)
            options = options or None
            self._expose()
        self.edits.start_episode(changes)
        self._note_change()  # before, for a source that draws as it resets,
        self.source.reset(seed, options)
        self._note_change()  # and after

    def warm_up(self) -> None:
        """Draws a first frame, if the copy draws any, so that its memory can be measured."""
        if self.simulation is not None and isinstance(self.source, Pixels):
            self.simulation.warm_up(self.source.size)

    def physics_state(self) -> np.ndarray:
        """Positions, velocities and activations, as dm_control's `physics.get_state()` has them."""
        data = simulation_of(self.source).data
        return np.concatenate([data.qpos, data.qvel, data.act])

    def remember_streams(self) -> None:
        """Notes the state of the copy's random streams, for `recall_streams` to restore.

        It finds generators by itself. A layer with other random state, such as a seed for its first
        reset, has a method of this name, which returns a function that restores it.
        """
        ours = [layer for layer in self.layers if not adapters.is_users(layer)]
        self._recalls = [
            layer.remember_streams() for layer in ours if hasattr(layer, "remember_streams")
        ]
        self._recalls.append(generators.remember(lambda: [*self._simulators(), *self.layers]))

    def recall_streams(self) -> None:
        while self._recalls:
            self._recalls.pop(0)()
        self._note_change()

    def read_log(self) -> user_edits.Log:
        return self.edits.read()

    def pass_over_step(self) -> None:
        """Keeps the changes of the last step out of the log of edits, as no user made them."""
        self.edits.pass_over()

    def redo(self, log: user_edits.Log) -> None:
        """Repeats the edits in a log, for a copy that takes over from a lost one."""
        for name, value in log.assignments.items():
            self.set_attr(name, value)
        self._expose()
        self.edits.make(log.changes)

    def render(self) -> np.ndarray:
        return self.source.render(rules.height_width(self._config.render_size))

    def render_frame(self, size: int | Size, camera: Camera = None) -> np.ndarray:
        """Returns an image of any size from any camera, as an agent may see it."""
        checked = rules.size("size", size)
        return self.source.view("pixels", rules.height_width(checked), camera)

    def wrapped_env(self) -> object:
        """Returns the simulator's own environment."""
        self._expose(hands_over=True)
        return self._simulators()[0]

    def get_state(self) -> State:
        self.edits.settle()
        return self.source.get_state() | {"patches": attributes.patches(self._unprotected())}

    def set_state(self, state: State) -> None:
        attributes.check_patches(self._unprotected(), state.get("patches"))
        self.edits.begin()
        self.source.set_state(state)
        self._note_change()

    def close(self) -> None:
        self.source.close()

    def kind_of(self, name: str) -> str | None:
        """Returns what kind of thing an attribute is, or None if nothing has it.

        That is a "method", a "value", a "part" of the simulator, or another "object".
        """
        if self._find_owner(name.partition(".")[0]) is None:
            return None
        value = getattr(*self._place(name))
        if callable(value):
            return "method"
        if nests.is_plain(value) or isinstance(value, _DESCRIPTIONS):
            return "value"
        homes = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
        is_part = homes & {"mujoco", "dm_control", "dm_env"} or isinstance(value, Env)
        return "part" if is_part else "object"

    def shape_of(self, name: str) -> tuple[int, ...] | None:
        """Returns the shape of an attribute, if it holds numbers."""
        return nests.shape_of(getattr(*self._place(name)))

    def reach(self, name: str) -> object:
        """Returns an attribute itself, and not a copy of it."""
        value = getattr(*self._place(name))
        if np.isscalar(value) or isinstance(value, _DESCRIPTIONS) or self._ours(name):
            return value
        if name in getattr(self.layers[0], "setters", ()):
            return functools.partial(self._call_setter, name)
        self._expose(hands_over=True)
        return getattr(*self._place(name))

    def get_attr(self, name: str) -> object:
        """Returns a copy of an attribute, which later steps leave alone."""
        if _AS_SHOWN.search(name):
            self._expose()
        value = getattr(*self._place(name))
        return nests.detached(value if nests.is_plain(value) else self.reach(name))

    def set_attr(self, name: str, value: object) -> None:
        is_ours = self._ours(name.partition(".")[0]) is not None
        if not is_ours:
            self._expose()
        self.edits.assign(name, self._place(name)[0], value, is_ours)
        self._note_change()

    def call(
        self, name: str | Callable[..., object], args: tuple[object, ...], kwargs: State
    ) -> object:
        if callable(name):
            self._expose(hands_over=True)
            function: Any = functools.partial(name, self._simulators()[0])
        elif callable(getattr(*self._place(name))):
            function = self.reach(name)
        else:
            return self.get_attr(name)
        try:
            return nests.detached(function(*args, **kwargs))
        finally:
            self._note_change()
            self.edits.settle()

    def _call_setter(self, name: str, /, *args: object, **kwargs: object) -> object:
        self._expose()
        with self.edits.at_nominal():
            return getattr(*self._place(name))(*args, **kwargs)

    def _note_change(self) -> None:
        if self.simulation is not None:
            self.simulation.note_change()

    def _unprotected(self) -> list[object]:
        """Returns the simulators whose patched methods a snapshot must check.

        A simulator that has snapshots of its own is not checked.
        """
        simulators = adapters.simulators_of(self.source)
        return [] if any(map(chains.writes_own_snapshots, simulators)) else simulators

    def _expose(self, hands_over: bool = False) -> None:
        """Readies the simulator for a user's access.

        With `hands_over`, the user gets a part of it, and may change that at any later time.
        """
        adapters.claim_model(self.source)
        self.edits.begin(hands_over)
        if self.simulation is not None:
            self.simulation.expose()
            self.simulation.show_look()

    def _simulators(self) -> list[object]:
        """Returns the library's objects, outermost first.

        A user's own `Source` is its own simulator.
        """
        return adapters.simulators_of(self.source) or [self.layers[0]]

    def _ours(self, name: str) -> object:
        parts = [self, *self.layers]
        return next((part for part in parts if name in getattr(part, "public", ())), None)

    def _find_owner(self, name: str) -> object:
        users = [
            layer
            for layer in self.layers[:0:-1]
            if adapters.is_users(layer) and name in _added(layer)
        ]
        around = [
            wrapper
            for layer in self.layers[1:]
            if not adapters.is_users(layer)
            for wrapper in getattr(layer, "wrappers", ())
            if hasattr(type(wrapper), name)
        ]
        owner = self._ours(name) or next(iter(users + around), None)
        return owner or chains.owner(self._simulators(), name)

    def _place(self, name: str) -> tuple[object, str]:
        """Returns the object that has the last part of a dotted name, and that part."""
        *path, last = parts = name.split(".")
        owner = self._find_owner(parts[0])
        if owner is None:
            known = [known for layer in self.layers for known in getattr(layer, "public", ())]
            known += [known for simulator in self._simulators() for known in dir(simulator)]
            raise _missing(name, parts[0], known)
        for part, following in zip(path, parts[1:]):
            owner = getattr(owner, part)
            if not hasattr(owner, following):
                raise _missing(name, following, dir(owner))
        return owner, last


def _added(layer: Source) -> set[str]:
    return set(dir(layer)) - {*dir(Layer), "source"}


def _missing(name: str, part: str, known: list[str]) -> AttributeError:
    return AttributeError(f"The environment has no attribute {name!r}.{suggestion(part, known)}")
