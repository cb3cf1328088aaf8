"""The wrappers as TF-Agents classes. Each is a `Shell` around one layer or stage."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ..configs import rules
from ..configs.config import RULES
from ..hooks import with_bindings
from ..protocol import LAST, Camera, Nest, Spec, images, nests, specs
from ..protocol.steps import Stage, Step
from ..protocol.tf_agents import PyEnvironmentSource, TimeStep, to_spec
from . import action_repeat, frame_stack, rescale_action, time_limit, video
from .filter import Filter
from .flatten import Flatten
from .layout import layout
from .normalize import Normalizer
from .shell import Shell


class ActionRepeat(Shell):
    """Takes each action `times` times and sums the rewards. It stops at an episode's edge.

    Examples:
        >>> from envpair.testing import ScriptedEnvironment
        >>> env = ActionRepeat(ScriptedEnvironment(rewards=[1, 2, 3]), times=2)
        >>> _ = env.reset()
        >>> [float(env.step(0.0).reward) for _ in range(2)]
        [3.0, 3.0]

    Args:
        env: The PyEnvironment to wrap.
        times: How often each action is taken, from 2 to 1000.

    Raises:
        ConfigError: `times` is out of range.
    """

    @with_bindings
    def __init__(self, env: object, times: int) -> None:
        super().__init__(env)
        times = rules.integer(2, 1000)("times", times)
        self._use_layer(action_repeat.ActionRepeat(self._inner, times))

    def _must_reset(self) -> bool:
        return False


class TimeLimit(Shell):
    """Ends an episode after `duration` steps, and keeps that step's discount.

    Examples:
        >>> from envpair.testing import ScriptedEnvironment
        >>> env = TimeLimit(ScriptedEnvironment(rewards=[1, 2, 3]), duration=2)
        >>> _ = env.reset()
        >>> [bool(env.step(0.0).is_last()) for _ in range(2)]
        [False, True]

    Args:
        env: The PyEnvironment to wrap.
        duration: The most steps in an episode, at least 1.

    Raises:
        ConfigError: `duration` is out of range.
    """

    @with_bindings
    def __init__(self, env: object, duration: int) -> None:
        super().__init__(env)
        duration = rules.integer(1, 10**9)("duration", duration)
        self._use_layer(time_limit.TimeLimit(self._inner, duration))

    def _must_reset(self) -> bool:
        if self._current_time_step is None:
            return True
        stepped = self._current_time_step is not self._inner.time_step  # a reset's stays unread
        return stepped and self._current_time_step.step_type == LAST


class VideoWrapper(Shell):
    """Keeps `env.render()` of each reset and step in `frames`, after `start_rendering()`.

    Examples:
        >>> from envpair.testing import ScriptedEnvironment
        >>> env = VideoWrapper(ScriptedEnvironment(rewards=[1, 2]))
        >>> env.start_rendering()
        >>> _ = env.reset(), env.step(0.0)
        >>> len(env.frames)
        2

    Args:
        env: The PyEnvironment to wrap.
    """

    @with_bindings
    def __init__(self, env: object) -> None:
        super().__init__(env)
        self._film = _Film(self._inner, (0, 0))
        self._use_layer(self._film)

    @property
    def frames(self) -> list[np.ndarray]:
        """The frames so far, as a live list."""
        return self._film.frames

    @frames.setter
    def frames(self, frames: list[np.ndarray]) -> None:
        self._film.frames = frames

    @property
    def rendering(self) -> bool:
        """Whether the wrapper films."""
        return self._film.rendering

    @rendering.setter
    def rendering(self, rendering: bool) -> None:
        self._film.rendering = rendering

    def start_rendering(self) -> None:
        """Keeps a frame of every reset and step from now on."""
        self._film.start_rendering()

    def stop_rendering(self) -> None:
        """Stops filming, and keeps the frames."""
        self._film.stop_rendering()

    def clear_frames(self) -> None:
        """Forgets the frames."""
        self._film.clear_frames()

    def save_video(self, path: str | os.PathLike[str], fps: float | None = None) -> None:
        """Writes the frames as a video.

        Args:
            path: An .mp4, a .gif or a .webm.
            fps: Frames a second; by default, the simulator's own speed.
        """
        self._film.save_video(path, fps)


class _Film(video.Video):
    """A wrapped environment as a source of frames, which have the size that it gives them."""

    source: PyEnvironmentSource

    def draw(self) -> Any:
        frame = self.source.env.render(mode="rgb_array")
        return frame.copy() if isinstance(frame, np.ndarray) else frame


class RescaleAction(Shell):
    """Takes actions in [-1, 1], and maps them onto the bounds of `env`'s float actions.

    Examples:
        >>> import envpair
        >>> float(RescaleAction(envpair.load("Pendulum-v1")).action_spec().maximum)
        1.0

    Args:
        env: The PyEnvironment to wrap.

    Raises:
        ConfigError: The actions are not floats with finite bounds.
    """

    @with_bindings
    def __init__(self, env: object) -> None:
        super().__init__(env)
        self._rescale = rescale_action.RescaleAction(self._inner.action_space)

    def action_spec(self) -> Spec:
        return to_spec(self._rescale.action_space, "action")

    def step(self, action: Nest) -> TimeStep:
        if self._must_reset():
            return self.reset()
        return super().step(
            specs.shaped_like(self._env.action_spec(), self._rescale.rescaled(action))
        )


class FrameStack(Shell):
    """Joins the last `count` observations on the last axis of each array, oldest first.

    Examples:
        >>> from envpair.testing import ScriptedEnvironment
        >>> env = FrameStack(ScriptedEnvironment(rewards=[0, 0], observations=[5, 6, 7]), count=3)
        >>> env.reset().observation.tolist(), env.step(0.0).observation.tolist()
        ([5, 5, 5], [5, 5, 6])

    Args:
        env: The PyEnvironment to wrap.
        count: How many observations to join, from 1 to 128.

    Raises:
        ConfigError: `count` is out of range, or the observation holds text.
    """

    @with_bindings
    def __init__(self, env: object, count: int) -> None:
        super().__init__(env)
        count = rules.integer(1, 128)("count", count)
        self._use_stage(functools.partial(frame_stack.FrameStack, count=count, copies=self._copies))


class FlattenObservations(Shell):
    """Joins a nested observation into one float32 vector, in sorted key order.

    Examples:
        >>> from envpair.testing import ScriptedEnvironment
        >>> script = ScriptedEnvironment([0], observations=[{"b": 2.0, "a": 1.0}] * 2)
        >>> FlattenObservations(script).reset().observation.tolist()
        [1.0, 2.0]

    Args:
        env: The PyEnvironment to wrap.
    """

    @with_bindings
    def __init__(self, env: object) -> None:
        super().__init__(env)
        self._use_stage(Flatten)


class FilterObservations(Shell):
    """Keeps only `keys` of a dict observation, in the order given.

    Examples:
        >>> from envpair.testing import ScriptedEnvironment
        >>> script = ScriptedEnvironment([0], observations=[{"a": 1.0, "b": 2.0}] * 2)
        >>> list(FilterObservations(script, ["b"]).reset().observation)
        ['b']

    Args:
        env: The PyEnvironment to wrap.
        keys: The keys to keep.

    Raises:
        ConfigError: The observation lacks a key.
    """

    @with_bindings
    def __init__(self, env: object, keys: Sequence[str]) -> None:
        super().__init__(env)
        self._use_stage(functools.partial(Filter, keys=rules.names("keys", keys)))


class NormalizeObservations(Shell):
    """Standardises float observations with running statistics, and clips them to +-`clip`.

    Examples:
        >>> import envpair
        >>> env = NormalizeObservations(envpair.load("Pendulum-v1"))
        >>> _ = env.reset()
        >>> env.normalizer.count
        1

    Args:
        env: The PyEnvironment to wrap.
        clip: The largest size of a result.
        normalizer: Train's, for an eval environment: it is then read and never changed.

    Raises:
        ConfigError: `clip` is not positive.
    """

    @with_bindings
    def __init__(
        self, env: object, clip: float = 10.0, normalizer: Normalizer | None = None
    ) -> None:
        super().__init__(env)
        clip = rules.number(1e-6, 1e30)("clip", clip)
        self._use_stage(functools.partial(Normalizer, clip=clip, leader=normalizer))

    @property
    def normalizer(self) -> Normalizer:
        assert isinstance(self._stage, Normalizer)
        return self._stage


class PixelObservations(Shell):
    """Observes a rendered image.

    An environment of envpair's, or one with `physics`, is drawn at `image_size`. Any other's
    `render()` is resized.

    Examples:
        >>> from envpair.testing import ScriptedEnvironment
        >>> env = PixelObservations(ScriptedEnvironment([0]), 16, observations=["pixels"])
        >>> env.observation_spec().shape
        (16, 16, 3)

    Args:
        env: The PyEnvironment to wrap.
        image_size: A side, or (height, width).
        observations: "pixels", "state" or both.
        pixels_key: The image's key in a dict observation.
        camera: An index or a name, or several.
        grayscale: One channel instead of three.

    Raises:
        ConfigError: An argument is not allowed.
    """

    @with_bindings
    def __init__(
        self,
        env: object,
        image_size: int | tuple[int, int] = 84,
        *,
        observations: Sequence[str] = ("pixels",),
        pixels_key: str = "pixels",
        camera: Camera = None,
        grayscale: bool = False,
    ) -> None:
        super().__init__(env)
        photograph = functools.partial(
            _Photograph,
            self._inner,
            rules.height_width(rules.size("image_size", image_size)),
            rules.several(rules.one_of("state", "pixels"))("observations", observations),
            rules.text("pixels_key", pixels_key),
            RULES["camera"]("camera", camera),
            rules.boolean("grayscale", grayscale),
        )
        self._use_stage(photograph)


class _Photograph(Stage):
    """Renders the wrapped environment, and lays the image out beside its observation."""

    def __init__(
        self,
        source: PyEnvironmentSource,
        size: tuple[int, int],
        names: Sequence[str],
        pixels_key: str,
        camera: Camera,
        grayscale: bool,
        space: Space[Any],
    ) -> None:
        self._source = source
        self._size = size
        self._camera = camera
        self._kind = "gray" if grayscale else "pixels"
        cameras = len(camera) if isinstance(camera, tuple) else 1
        self._image: spaces.Box = images.space(self._kind, size, cameras)
        channels = {"state": space, "pixels": self._image}
        self._layout = layout("auto", channels, names, pixels_key)
        self.space = self._layout.space

    def apply(self, step: Step) -> None:
        def observe(channel: str) -> Nest:
            if channel == "state":
                return step.observation
            image = self._source.view(self._kind, self._size, self._camera)
            return image.reshape(len(step.ids), *self._image.shape)

        assembled = self._layout.assemble(observe)
        step.observation = nests.map_values(lambda _, array: array, self.space, assembled)
