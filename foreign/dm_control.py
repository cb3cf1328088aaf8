"""Access to dm_control's private attributes. Importing this module does not import dm_control."""

import contextlib
import copy
import sys
import weakref
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from .python import loaded_class

_OBSERVABLES = "dm_control.composer.observation.observable.mjcf"
INNER = ("_env", "_environment")  # where wrappers keep what they wrap
LIMITS = {  # by the package and the class that enforce it
    ("dm_control", "Environment"): "_step_limit",
    ("dm_control", "_CommonEnvironment"): "_time_limit",
}
# Attributes that dm_control's own resets and rendering change.
BOOKKEEPING = (
    *("_timeout_progress", "_step_count", "_reset_next_step", "_contexts", "_named"),
    *("_hinge_names", "_sensor_types_to_names"),  # the quadruped's caches
    *("_make_rendering_contexts", "_free_rendering_contexts", "_warnings_before", "_new_warnings"),
)


def setting(owner: object, name: str) -> Any:
    """Returns an argument of a task or an environment, such as "n_sub_steps" or "move_speed"."""
    return getattr(owner, f"_{name}")


def limit_steps(env: Any, steps: int) -> None:
    """Replaces the time limit of one of the suite's environments."""
    env._step_limit = steps


def bit_generator(env: Any) -> np.random.BitGenerator:
    """Returns the source of the bits that a task of the suite draws."""
    return env.task.random._bit_generator


def keep_in_episode(env: Any) -> None:
    """Makes the environment's own `step` take one step, whatever its counters say."""
    env._reset_next_step = False
    env._step_count = 0


def last_of_reset(env: Any) -> tuple[Any, str]:
    """Returns the object and the name of the last method that a reset calls before observing."""
    if hasattr(env, "_observation_updater"):  # composer's, whose reset compiles a new physics
        return env.task, "initialize_episode"
    return env.physics, "after_reset"


def twin(env: Any, seed: int, share_model: bool) -> Any:
    """Returns another environment of the same task, without compiling its model again."""
    other = copy.copy(env)
    other._physics = _copied(env.physics, share_model)
    other._task = copy.copy(env.task)
    other._task._random = np.random.RandomState(seed)
    return other


def _copied(physics: Any, share_model: bool) -> Any:
    """Copies a physics.

    It is faster than `physics.copy`, most of whose time goes into indexing hundreds of fields by
    name.
    """
    if sum("_reload_from_data" in vars(kind) for kind in type(physics).__mro__) > 1:
        return physics.copy(share_model)  # a subclass sets up more
    other = physics.__new__(type(physics))
    other._warnings_cause_exception = True
    other._data = physics.data._make_copy(share_model)
    other._warnings = other.data.warning.number
    other._warnings_before = np.empty_like(other._warnings)
    other._new_warnings = np.empty(len(other._warnings), bool)
    other._named = type(physics.named)(*map(_Named, (other.model, other.data), physics.named))
    with other.suppress_physics_errors():
        other.after_reset()
    return other


class _Named:
    """A lazy `physics.named.model` or `.data`, which indexes each field at its first use."""

    __slots__ = ("_like", "_made", "_struct")

    def __init__(self, struct: object, like: Any) -> None:
        self._struct = struct
        self._made = dict[str, Any]()
        self._like: Any = getattr(like, "_like", like)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._made:
            template = getattr(self._like, name)
            self._made[name] = type(template)(self._struct, name, template._axes)
        return self._made[name]

    def __dir__(self) -> list[str]:
        return dir(self._like)

    def _asdict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._like._asdict()}


def warning_handler() -> Any:
    """Returns the warning handler that dm_control gives MuJoCo at its import."""
    return getattr(sys.modules.get("dm_control.mujoco.wrapper.core"), "_warning_callback", None)


def is_physics(physics: object) -> bool:
    engine = sys.modules.get("dm_control.mujoco.engine")
    return engine is not None and isinstance(physics, engine.Physics)


def make_contexts_with(physics: Any, make: Callable[[Any], Any]) -> None:
    """Makes `physics` get its GL contexts from `make(model)`, unless it has some already."""
    if physics._contexts is not None:
        return
    weak: Any = physics if isinstance(physics, weakref.ProxyType) else weakref.proxy(physics)
    made: list[Any] = []  # a destructor frees them, and by then the proxy is dead

    def create() -> None:
        made.append(make(weak.model.ptr))
        weak._contexts = made[0]

    def free() -> None:
        made.pop().gl.close()
        with contextlib.suppress(ReferenceError):
            weak._contexts = None

    physics._make_rendering_contexts = create
    physics._free_rendering_contexts = free


def free_contexts(physics: Any) -> None:
    if physics._contexts is not None:
        physics._free_rendering_contexts()


@contextlib.contextmanager
def no_new_contexts(physics: Any) -> Iterator[None]:
    """Keeps `physics` from creating GL contexts in the block.

    A task creates them just by asking whether there are any, as one with terrain does.
    """
    make = physics._make_rendering_contexts
    physics._make_rendering_contexts = lambda: None
    try:
        yield
    finally:
        physics._make_rendering_contexts = make


def ignore_timeout_flag(manipulation: Any) -> None:
    manipulation._TIMEOUT = True  # the flag's default, so that the flag is never read


def manipulation_task(manipulation: ModuleType, name: str) -> tuple[Any, float]:
    """Returns a new task, and its time limit."""
    return manipulation._registry.get_constructor(name)(), manipulation._TIME_LIMIT


def composer_class(composer: Any, prepare: Callable[[Any], None]) -> Any:
    """Returns an environment class that calls `prepare` on each physics that it compiles."""

    class Environment(composer.Environment):
        def _recompile_physics(self) -> None:
            super()._recompile_physics()
            prepare(self._physics)

    return Environment


def draw_cameras_with(task: Any, draw: Callable[..., Any]) -> None:
    """Makes `draw(physics, size, camera, options)` the source of a composer task's RGB cameras."""
    for camera in getattr(task, "observables", {}).values():
        if not isinstance(camera, loaded_class(_OBSERVABLES, "MJCFCamera")):
            continue
        if not (camera.depth or camera.segmentation or camera.render_flag_overrides):
            camera._callable = _observer_maker(camera, draw)


def _observer_maker(camera: Any, draw: Callable[..., Any]) -> Callable[[Any], Any]:
    """Returns a camera's `_callable`, which takes a physics and gives a function that observes."""

    def observe(physics: Any) -> Any:
        size = (camera.height, camera.width)
        return draw(physics, size, camera._mjcf_element.full_identifier, camera.scene_option)

    return lambda physics: lambda: observe(physics)
