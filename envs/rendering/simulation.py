"""A MuJoCo source's model, data and cameras, with the renderer that the config asks for."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import mujoco
import numpy as np

from ...configs import rules
from ...configs.config import EnvConfig
from ...configs.errors import say_once
from ...foreign import chains
from ...protocol import Camera, Size
from .opengl import backend
from .opengl.renderer import OpenGL
from .renderer import FREE_CAMERA, Look, Renderer, Undrawable, camera_index


class Simulation:
    """`present()` gives the model and the data, as some tasks make new ones at each reset.

    Attributes:
        domain: The suite's name for the model, if it is one of the suite's.
        original: The simulation that this one is a twin of. It has the textures, and while both
            have one model, the OpenGL context.
        last_of_reset: Gives an object, and its method that a reset calls just before it observes.
    """

    def __init__(
        self,
        present: Callable[[], tuple[mujoco.MjModel, mujoco.MjData]],
        config: EnvConfig,
        usual_camera: int | str,
        domain: str = "",
        original: "Simulation | None" = None,
    ) -> None:
        backend.claim_device(config.render_device)
        self.present, self._config, self.domain, self.original = present, config, domain, original
        self.last_of_reset: Callable[[], tuple[Any, str]] = lambda: (None, "none")
        self.look = Look()
        for camera in (self.look.usual_free_camera, self.look.camera(FREE_CAMERA)):
            mujoco.mjv_defaultFreeCamera(self.model, camera)
        self.cameras: tuple[int, ...] = self.indices(
            usual_camera if config.camera is None else config.camera
        )
        self.is_traced = config.render_quality == "fast"
        self._renderer: Renderer | None = None
        self._sky: Callable[[Renderer], None] | None = None  # paints it
        self._painted: tuple[Any, Any] = None, None

    @property
    def model(self) -> mujoco.MjModel:
        return self.present()[0]

    @property
    def data(self) -> mujoco.MjData:
        return self.present()[1]

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        """The cameras' images, joined on the channel axis."""
        return _joined(self._draw_each(kind, size, camera), axis=2)

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        """The cameras' pictures, side by side."""
        return _joined(self._draw_each("pixels", size, camera), axis=1)

    def draw(
        self, model: mujoco.MjModel, data: mujoco.MjData, kind: str, size: Size, camera: int
    ) -> np.ndarray:
        try:
            return self.renderer(model).draw(data, size, camera, kind)
        except Undrawable as cause:
            say_once(
                self._config,
                f'The scene has {cause}, which render_quality="fast" cannot draw. It is drawn '
                "exactly instead, which is slower and needs OpenGL.",
            )
        self.is_traced, self._renderer = False, None
        return self.renderer(model).draw(data, size, camera, kind)

    def renderer(self, model: mujoco.MjModel) -> Renderer:
        """Made at the first frame, and ready to draw."""
        if self._renderer is None or self._renderer.model is not model:
            self.close()
            self._renderer = self._new_renderer(model)
        if self._sky is not None and self._painted != (self._sky, self._renderer):
            self._sky(self._renderer)
            self._painted = self._sky, self._renderer
        return self._renderer

    @contextlib.contextmanager
    def before_first_observation(self, prepare: Callable[[], None]) -> Iterator[None]:
        """In the block, a reset calls `prepare` between setting up and observing."""
        owner, method = self.last_of_reset()
        if not hasattr(owner, method):
            yield
            return
        with chains.preceded(owner, method, prepare):
            yield

    def paint_sky(self, paint: Callable[[Renderer], None]) -> None:
        """`paint` will be given the renderer before the next frame, and any later renderer."""
        self._sky = paint

    def update_terrain(self) -> None:
        if self._renderer is not None and self._renderer.model is self.model:
            self._renderer.update_terrain()

    def own_textures(self) -> None:
        """Gives a twin's model the textures that it was made without."""
        if self.original is not None and self.original.model is not self.model:
            self.model.tex_data[:] = self.original.model.tex_data
            self.original = None

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()  # which a twin that shares it would only have to start anew
        self._renderer = None

    def _new_renderer(self, model: mujoco.MjModel) -> Renderer:
        if self.is_traced:
            from .tracer import Tracer

            return Tracer(model, self.look, self.original.model if self.original else model)
        self.own_textures()
        return self.original.renderer(model) if self.original else OpenGL(model, self.look)

    def _draw_each(self, kind: str, size: Size, camera: Camera) -> list[np.ndarray]:
        return [self.draw(*self.present(), kind, size, index) for index in self.indices(camera)]

    def indices(self, camera: Camera) -> tuple[int, ...]:
        """None stands for the config's cameras."""
        if camera is None:
            return self.cameras
        given = rules.cameras("camera", camera)
        listed = given if isinstance(given, tuple) else (given,)
        return tuple(camera_index(self.model, own) for own in listed)


def _joined(images: list[np.ndarray], axis: int) -> np.ndarray:
    return images[0] if len(images) == 1 else np.concatenate(images, axis)
