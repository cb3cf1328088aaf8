"""What all faces have, and what all pools have."""

import functools
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ...configs.config import EnvConfig
from ...wrappers import nests
from ...wrappers.normalize import Normalizer
from .. import snapshots
from ..environment import Environment
from ..vector.pool import Step


class Face:
    """A public attribute that a face lacks is read from, and written to, the layer that has it."""

    _core: Environment  # set last in a constructor: until then, assignments stay on the face

    @property
    def config(self) -> EnvConfig:
        """The config that rebuilds this environment, with the drawn seed if none was given."""
        return self._core.config

    @property
    def seeds(self) -> tuple[int, ...]:
        """The seed of each copy."""
        return tuple(self._core.pool.seeds)

    @property
    def normalizer(self) -> Normalizer | None:
        return self._core.normalizer

    def get_info(self) -> Any:
        """The source's info for the last reset or step. A pool gives a list, one for each copy."""
        infos = self._core.infos()
        return infos if self._core.batched else infos[0]

    def get_state(self) -> Any:
        """A snapshot that can be pickled, and set on any environment with the same config."""
        return snapshots.get_state(self._core)

    def set_state(self, state: Any) -> None:
        snapshots.set_state(self._core, state)

    def close(self) -> None:
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.config.name}>"

    __str__ = __repr__

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        if self._core.closed:
            raise _ClosedError(f"The environment is closed, so {name!r} cannot be reached.")
        return self._reach(name)

    def __setattr__(self, name: str, value: Any) -> None:
        ours = name[0] == "_" or "_core" not in vars(self) or name in vars(self)
        if ours or hasattr(type(self), name) or self._kind_of(name) is None:
            super().__setattr__(name, value)
        else:
            self._core.each("set_attr", name, value)

    def _kind_of(self, name: str) -> str | None:
        return self._core.ask("kind_of", {0: (name,)})[0]

    def _reach(self, name: str) -> Any:
        return self._core.each("reach", name)[0]

    def _frames(self) -> Any:
        frames = self._core.each("render")
        return np.stack(frames) if self._core.batched else frames[0]

    def _observation(self, step: Step, mapping: type) -> Any:
        """The step's observation, without its leading axis unless this is a pool."""
        rows: Any = slice(None) if self._core.batched else (0, ...)
        if type(step.observation) is np.ndarray:
            return step.observation[rows]
        return nests.take(self._core.observation_space, step.observation, rows, mapping)


class _ClosedError(RuntimeError, AttributeError):
    """An AttributeError too, so that `hasattr` still works on a closed environment."""


class PoolFace(Face):
    """An inner method is called on every copy, and an inner value is a tuple, one for each copy."""

    def _after_reset(self, step: Step) -> Any:
        return self._after_step(step)

    def _after_step(self, step: Step) -> Any:
        """The step in the face's own form."""
        raise NotImplementedError

    @property
    def num_envs(self) -> int:
        return len(self._core.ids)

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each copy's result of a method, or its value of a plain attribute."""
        self.call_async(name, *args, **kwargs)
        return self.call_wait()

    def call_async(self, name: str, /, *args: Any, **kwargs: Any) -> None:
        self._core.call_async(name, args, kwargs)

    def call_wait(self, timeout: float | None = None) -> tuple[Any, ...]:
        """The results of `call_async`. After a TimeoutError the call is still pending."""
        return self._core.call_wait(timeout)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self._core.each("get_attr", name)

    def set_attr(self, name: str, values: Any) -> None:
        """A list or a tuple holds one value for each copy. Anything else goes to all."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(
                f"set_attr({name!r}) got {len(values)} values for {self.num_envs} copies. "
                "Nothing was set."
            )
        self._core.ask("set_attr", {i: (name, nests.detached(v)) for i, v in enumerate(values)})

    def reset_envs(self, env_ids: Sequence[int]) -> Any:
        """Resets just these copies, and returns their rows in the order given."""
        return self._after_reset(self._core.reset(env_ids=env_ids))

    def send(self, actions: Any, env_ids: Sequence[int] | None = None) -> None:
        """Starts a step of these copies, or of all. Row i of `actions` is for `env_ids[i]`."""
        self._core.send(actions, env_ids)

    def recv(
        self, min_envs: int | None = None, timeout: float | None = None
    ) -> tuple[np.ndarray, Any]:
        """(env_ids, result) for all that are ready, once `min_envs` are: by default, all sent."""
        step = self._core.recv(min_envs, timeout)
        return step.ids.copy(), self._after_step(step)

    def save_video(
        self, path: str | os.PathLike[str], fps: float | None = None, env_id: int = 0
    ) -> None:
        """Writes the frames of one copy of an eval pool."""
        if env_id not in range(self.num_envs):
            raise ValueError(f"env_id={env_id!r} is not one of the {self.num_envs} copies.")
        absolute = os.path.abspath(os.path.expanduser(path))  # a worker has a folder of its own
        self._core.ask("call", {env_id: ("save_video", (absolute, fps), {})})

    def _reach(self, name: str) -> Any:
        if self._kind_of(name) == "method":
            return functools.partial(self.call, name)
        return self.get_attr(name)
