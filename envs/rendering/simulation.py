"""A MuJoCo source's model, data and cameras, with the renderer that the config asks for."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

import mujoco
import numpy as np

from ...configs import rules
from ...configs.config import EnvConfig
from ...configs.errors import say_once
from ...foreign import chains
from ...protocol import Camera, Size
from . import assets, calibration
from .look import FREE_CAMERA, Look
from .opengl import backend
from .opengl.renderer import OpenGL
from .renderer import Preparation, Renderer, Undrawable, camera_index, texture_faces


class Simulation:
    """A simulator's model and data, and the way to draw them.

    The simulator owns the two, and may replace or change them at any reset or call.

    Attributes:
        present: Gives the model and the data as they are now.
        domain: The suite's name for the model, if it is one of the suite's.
        original: The simulation that this one is a twin of. It has the textures, and while both
            have one model, the OpenGL context.
        keeps_its_assets: Whether only a user can change its textures and meshes.
        last_of_reset: Gives an object, and its method that a reset calls just before it observes.
        before_drawing: What has been put off until a frame needs it.
    """

    def __init__(
        self,
        present: Callable[[], tuple[mujoco.MjModel, mujoco.MjData]],
        config: EnvConfig,
        usual_camera: int | str,
        domain: str = "",
        original: "Simulation | None" = None,
        keeps_its_assets: bool = False,
    ) -> None:
        backend.claim_device(config.render_device)
        self.present = present
        self._config = config
        self.domain = domain
        self.original = original
        self.keeps_its_assets = keeps_its_assets
        self.is_traced = config.render_quality == "fast"
        self.last_of_reset: Callable[[], tuple[Any, str]] = lambda: (None, "none")
        self.before_drawing: Callable[[], None] | None = None
        self.look = Look()
        self.look.centres_depth = "camera" in (config.observations or ())
        for camera in (self.look.usual_free_camera, self.look.camera(FREE_CAMERA)):
            mujoco.mjv_defaultFreeCamera(self.model, camera)
        self._camera = usual_camera if config.camera is None else config.camera
        self.cameras: tuple[int, ...] = self.indices(self._camera)
        self._renderer: Renderer | None = None
        self._painted: dict[int, Hashable] = {}
        self._signature: assets.Signature | None = None
        self._may_have_changed = False
        self._first_textures = None if keeps_its_assets else assets.checksums(self.model)

    @property
    def model(self) -> mujoco.MjModel:
        return self.present()[0]

    @property
    def data(self) -> mujoco.MjData:
        return self.present()[1]

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        """Returns the cameras' images, joined on the last axis."""
        return _joined(self._draw_each(kind, size, camera), axis=2)

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        """Returns the cameras' pictures, side by side."""
        return _joined(self._draw_each("pixels", size, camera), axis=1)

    def draw(
        self, model: mujoco.MjModel, data: mujoco.MjData, kind: str, size: Size, camera: int
    ) -> np.ndarray:
        """Returns one camera's image. What the tracer cannot draw, OpenGL does from then on."""
        try:
            return self.renderer(model, size).draw(data, size, camera, kind)
        except Undrawable as cause:
            say_once(
                self._config,
                f'The scene has {cause}, which render_quality="fast" cannot draw. It is drawn '
                "exactly instead, which is slower and needs OpenGL.",
            )
        self.close()
        self.is_traced = False
        return self.renderer(model, size).draw(data, size, camera, kind)

    def renderer(self, model: mujoco.MjModel, size: Size) -> Renderer:
        """Returns the renderer, ready for a frame of this size.

        It is made at the first frame, and brought up to date only here.
        """
        self._catch_up()
        self.look.follow(model)
        if self._renderer is not None and self._renderer.model is not model:
            self.close()
        if self._renderer is not None and self._may_have_changed:
            self._follow(self._renderer)
        if self._renderer is None:
            self._renderer = self._new_renderer(model, size)
            self._painted = {}
            self._signature = self._sign(model, None)
        self._may_have_changed = False
        for index in self._painted.keys() - self.look.paintings.keys():
            self._renderer.paint(index, None)
            del self._painted[index]
        self._paint(self._renderer, size, may_wait=False)
        return self._renderer

    def move_on(self, size: Size) -> list[Preparation]:
        """Brings a traced look up to date with the steps taken, for a frame of this size.

        That is all that `renderer` would do, if only compiled code has used the simulator since.

        Returns:
            The calls that build the textures which are still missing. If there are any, make them
            on any threads, and then call `renderer`.
        """
        self._catch_up()
        renderer = self._renderer
        if not self.is_traced or renderer is None or renderer.model is not self.look.model:
            return []
        return self._paint(renderer, size, may_wait=True)

    def calibration(self, size: Size) -> dict[str, np.ndarray]:
        """Returns the calibration of the config's cameras. Several lie along a leading axis."""
        self.show_look()
        try:
            calibrations = [
                calibration.of(*self.present(), self.look.camera(i), size) for i in self.cameras
            ]
        finally:
            self.look.lift()
        if len(calibrations) == 1:
            return calibrations[0]
        return {key: np.stack([each[key] for each in calibrations]) for key in calibrations[0]}

    def show_look(self) -> None:
        """Writes the look into the model and the data, so that a user's own `render` shows it.

        It is taken out again when envpair next uses them.
        """
        self._catch_up()
        self.look.imprint(*self.present())

    def warm_up(self, size: Size) -> None:
        """Draws a first frame, so that OpenGL allocates its buffers now."""
        if not self.is_traced:
            self.view("pixels", size)

    def note_change(self) -> None:
        """Notes that a reset or a call may have changed anything in the model."""
        self._may_have_changed = True
        if isinstance(self._camera, str | tuple):
            self.cameras = self.indices(self._camera)

    def expose(self) -> None:
        """Notes that a user now holds the model, and may change it at any time.

        A copy that has shared another's textures gets its own.
        """
        self._own_textures()
        if self.keeps_its_assets:
            self.keeps_its_assets = False
            self._first_textures = assets.checksums(self.model)
            self._signature = self._signature and self._sign(self.model, None)

    @contextlib.contextmanager
    def before_first_observation(self, prepare: Callable[[], None]) -> Iterator[None]:
        """Makes a reset in the block call `prepare`, just before its first observation."""
        owner, method = self.last_of_reset()
        if not hasattr(owner, method):
            yield
            return
        with chains.preceded(owner, method, prepare):
            yield

    def repainted_textures(self) -> dict[int, np.ndarray]:
        """Returns copies of the textures that are no longer as they were built."""
        if self._first_textures is None:
            return {}
        model = self.model
        pairs = zip(assets.checksums(self.model), self._first_textures)
        return {i: texture_faces(model, i).copy() for i, (a, b) in enumerate(pairs) if a != b}

    def repaint(self, textures: Mapping[int, np.ndarray]) -> None:
        if textures:
            self.expose()
        for index, faces in textures.items():
            texture_faces(self.model, index)[:] = faces

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()  # which a twin that shares it would only have to start anew
        self._renderer = None

    def indices(self, camera: Camera) -> tuple[int, ...]:
        """Returns the indices of some cameras, or with None, of the config's."""
        if camera is None:
            return self.cameras
        checked = rules.cameras("camera", camera)
        listed = checked if isinstance(checked, tuple) else (checked,)
        return tuple(camera_index(self.model, name) for name in listed)

    def _catch_up(self) -> None:
        self.look.lift()
        if self.before_drawing:
            self.before_drawing()

    def _paint(self, renderer: Renderer, size: Size, may_wait: bool) -> list[Preparation]:
        """Gives the renderer the paintings that it lacks, for a frame of this size.

        If it `may_wait`, it leaves out those that must first be built, and returns their calls.
        """
        preparations = []
        for index, painting in self.look.paintings.items():
            if self.is_traced:
                painting = painting.for_height(size[0])
            identity = painting.key, painting.detail
            if self._painted.get(index) == identity:
                continue
            if may_wait and (preparation := renderer.preparation(index, painting)):
                preparations.append(preparation)
            else:
                renderer.paint(index, painting)
                self._painted[index] = identity
        return preparations

    def _follow(self, renderer: Renderer) -> None:
        assert self._signature is not None
        before = self._signature
        now = self._sign(renderer.model, self._signature)
        self._signature = now
        if now.settings != before.settings:
            self.close()
            return
        if now.terrain != before.terrain:
            renderer.update_terrain()
        textures = [i for i, (a, b) in enumerate(zip(now.textures, before.textures)) if a != b]
        if textures or now.meshes != before.meshes:
            renderer.update_assets(textures, now.meshes != before.meshes)
            self._painted = {}

    def _sign(self, model: mujoco.MjModel, before: assets.Signature | None) -> assets.Signature:
        unread = before or assets.Signature(None, b"", [], 0)
        return assets.Signature.of(model, unread if self.keeps_its_assets else None)

    def _own_textures(self) -> None:
        if self.original is not None and self.original.model is not self.model:
            self.model.tex_data[:] = self.original.model.tex_data
            self.original = None

    def _new_renderer(self, model: mujoco.MjModel, size: Size) -> Renderer:
        if self.is_traced:
            from .tracer import Tracer

            tracer = Tracer(model, self.look, self.original.model if self.original else model)
            if self._signature is not None and not self.keeps_its_assets:
                tracer.update_assets((), True)  # those that it has found may be older than this
            return tracer
        self._own_textures()
        return self.original.renderer(model, size) if self.original else OpenGL(model, self.look)

    def _draw_each(self, kind: str, size: Size, camera: Camera) -> list[np.ndarray]:
        return [self.draw(*self.present(), kind, size, index) for index in self.indices(camera)]


def _joined(images: list[np.ndarray], axis: int) -> np.ndarray:
    return images[0] if len(images) == 1 else np.concatenate(images, axis)
