"""The bridge to TF-Agents: its specs, and a PyEnvironment as a source."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space

from ..configs.errors import missing_tf_agents
from ..foreign import chains
from . import Camera, Outcome, Size, Source, State, images, nests, specs
from .nests import Nest, Spec

try:
    from tf_agents.environments.py_environment import PyEnvironment
    from tf_agents.specs import ArraySpec, BoundedArraySpec
    from tf_agents.trajectories import TimeStep
except ModuleNotFoundError as error:
    raise missing_tf_agents() from error


def to_spec(space: Space[Any], name: str) -> Spec:
    """Returns the nest of TF-Agents specs for a space."""

    def convert(_: Space[Any], spec: Spec) -> ArraySpec:
        if hasattr(spec, "minimum"):  # TF-Agents cannot sample between bounds of two shapes
            low, high = np.broadcast_arrays(spec.minimum, spec.maximum)
            return BoundedArraySpec(spec.shape, spec.dtype, low.copy(), high.copy(), name)
        return ArraySpec(spec.shape, spec.dtype, name)

    return nests.map_values(convert, space, specs.to_spec(space, name))


class BasePyEnvironment(PyEnvironment):
    """A PyEnvironment whose subclass has its own `reset` and `step`.

    TF-Agents' versions take no seed, and reset by themselves. Its constructor forbids overriding
    them, and otherwise only sets the two attributes below, so it is not called.
    """

    _handle_auto_reset = False
    _current_time_step: TimeStep | None = None

    def _reset(self) -> TimeStep:
        return self.reset()

    def _step(self, action: Nest) -> TimeStep:
        return self.step(action)


class PyEnvironmentSource(Source):
    """A PyEnvironment, or a mock of one. Its specs are read only when something needs them."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.time_step: Any = None

    @functools.cached_property
    def action_space(self) -> Space[Any]:  # type: ignore[override]
        return specs.to_space(self.env.action_spec())

    @functools.cached_property
    def channels(self) -> Mapping[str, Space[Any]]:  # type: ignore[override]
        if self.has_spec or self.time_step is None:
            return {"state": specs.to_space(self.env.observation_spec())}
        return {"state": specs.space_of(self.time_step.observation)}

    @functools.cached_property
    def has_spec(self) -> bool:
        """Whether the environment has a real spec.

        A bare mock has none, and its first observation stands in.
        """
        return specs.is_spec(getattr(self.env, "observation_spec", lambda: None)())

    @functools.cached_property
    def control_timestep(self) -> float:  # type: ignore[override]
        return chains.control_timestep(self.env) or Source.control_timestep

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.time_step = self.env.reset() if options is None else self.env.reset(options=options)

    def advance(self, action: Nest) -> Outcome:
        self.time_step = self.env.step(action)
        return self.time_step.step_type, self.time_step.reward, self.time_step.discount

    def observe(self, channel: str) -> Nest:
        return self.time_step.observation

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        if isinstance(self.env, PyEnvironment):  # a bare mock would claim to have both
            if hasattr(self.env, "render_frame"):
                return np.asarray(self.env.render_frame(size, camera))
            if hasattr(self.env, "physics"):
                cameras = camera if isinstance(camera, tuple) else (camera or 0,)
                return np.dstack([self.env.physics.render(*size, name) for name in cameras])
        if camera is not None:
            raise ValueError(f"camera={camera!r} is not allowed: this environment has no cameras.")
        image = self.env.render(mode="rgb_array")
        if is_batched(self.env):
            return np.stack([images.resized(frame, size) for frame in image])
        return images.resized(image, size)

    def get_state(self) -> State:
        return {"env": self.env.get_state()}

    def set_state(self, state: State) -> None:
        self.env.set_state(state["env"])


def is_batched(env: object) -> bool:
    return getattr(env, "batched", False) is True  # a mock's answer is a mock, and truthy
