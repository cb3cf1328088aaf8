"""The base classes of the faces, which are the environments that `load` returns.

`Face` is the base of all. `PoolFace` adds the calls of a pool, and `Filming` the video calls.
"""

import functools
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

import cloudpickle
import numpy as np

from ...configs.config import EnvConfig
from ...protocol import Nest, State, nests
from ...protocol.steps import Step
from ...wrappers.normalize import Normalizer
from ..core import snapshots
from ..core.environment import Environment, Ids
from ..recipe import Recipe

RECORDER = "recorder"  # its name among the core's watchers


class Face:
    """The base of every environment that `load` returns.

    A public attribute that it lacks is read from, and written to, the layer that has it.

    Type checkers do not know of those, so typed code uses `get_attr`, `set_attr` and `call`.
    """

    _api: str
    _restarts_at_once: bool = False  # whatever `autoreset_mode` says
    _core: Environment  # until it is set, assignments stay on the face

    def __init__(self, core: Environment, recipe: Recipe) -> None:
        self._recipe = recipe
        self._discount = core.config.discount
        self._core = core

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
        """The running statistics of observations and rewards, if either is normalised."""
        return self._core.stages.normalizer

    def get_info(self) -> Any:
        """Returns the info of the last reset or step. A pool gives a list, one for each copy."""
        return self._result(self._core.latest.infos())

    def get_state(self, env_ids: Ids = None) -> State:
        """Returns a snapshot that can be pickled, for `set_state`.

        Args:
            env_ids: In a pool, the copies that are meant; by default all.

        Raises:
            NotImplementedError: The source holds state that a snapshot cannot take.

        Examples:
            >>> import envpair
            >>> env = envpair.load("Pendulum-v1", api="gymnasium", seed=0)
            >>> _ = env.reset()
            >>> snapshot = env.get_state()
            >>> reward = env.step([1.0])[1]
            >>> env.set_state(snapshot)
            >>> env.step([1.0])[1] == reward
            True
        """
        return snapshots.get_state(self._core, env_ids)

    def set_state(self, state: State, env_ids: Ids = None) -> None:
        """Goes back to a snapshot.

        Args:
            state: What `get_state` gave. A snapshot of one copy goes to each of `env_ids`.
            env_ids: In a pool, the copies that are meant; by default all.

        Raises:
            ValueError: The snapshot's config differs in more than what is observed.

        Examples:
            >>> import envpair
            >>> pool = envpair.load("CartPole-v1", api="gymnasium", num_envs=3, seed=0)
            >>> _ = pool.reset()
            >>> pool.set_state(pool.get_state([0]))
            >>> seen = pool.step([1, 1, 1])[0]
            >>> bool((seen == seen[0]).all())
            True
        """
        snapshots.set_state(self._core, state, env_ids)

    def annotate(self, **values: object) -> None:
        """Adds values of your own, such as a log-probability, to the next step of a recording.

        Args:
            **values: Numbers or arrays. In a pool, each has a row for each copy.

        Raises:
            RuntimeError: Nothing is being recorded.

        Examples:
            >>> import envpair, tempfile
            >>> env = envpair.load("Pendulum-v1", api="gymnasium", max_episode_steps=1)
            >>> root = tempfile.mkdtemp()
            >>> _ = envpair.record(env, "a-v0", root=root).reset()
            >>> env.annotate(log_prob=-0.5)
            >>> _ = env.step([0.0])
            >>> env.stop_recording()
            >>> envpair.load_dataset("a-v0", root)[0].extras["log_prob"].tolist()
            [-0.5]
        """
        self._recorder().annotate(values)

    def stop_recording(self) -> None:
        """Ends what `record` began, and leaves the environment open.

        Raises:
            RuntimeError: Nothing is being recorded.
        """
        self._recorder()
        self._core.unwatch(RECORDER)

    def _recorder(self) -> Any:
        if RECORDER not in self._core.stages.watchers:
            raise RuntimeError("This environment is not being recorded. Call envpair.record first.")
        return self._core.stages.watchers[RECORDER]

    def get_attr(self, name: str, env_ids: Ids = None) -> Any:
        """Returns an attribute of the simulator or of a wrapper. Arrays are copied.

        Args:
            name: It may have dots, as in "physics.model.body_mass".
            env_ids: In a pool, the copies that are meant; by default all.

        Returns:
            The value; or from a pool, a tuple with a value for each copy.

        Raises:
            AttributeError: Nothing has that name, or it is a part of a simulator in a worker.

        Examples:
            >>> import envpair
            >>> pool = envpair.load("CartPole-v1", api="gymnasium", num_envs=3, seed=0)
            >>> pool.get_attr("gravity")
            (9.8, 9.8, 9.8)
        """
        if self._core.pool.is_remote and self._kind_of(name) == "part":
            raise _out_of_reach(name)
        return self._result(self._core.calls.ask("get_attr", self._for_each(env_ids, name)))

    def set_attr(self, name: str, values: Any, env_ids: Ids = None) -> None:
        """Sets an attribute on the simulator or the wrapper that has it.

        Args:
            name: It may have dots, as in "physics.model.body_mass".
            values: The value. In a pool, a list or a tuple holds one value for each copy, and
                anything else goes to them all.
            env_ids: In a pool, the copies that are meant; by default all.

        Raises:
            AttributeError: Nothing has that name.
            ValueError: A list has the wrong length, or could also be one value for all copies.

        Examples:
            >>> import envpair
            >>> pool = envpair.load("CartPole-v1", api="gymnasium", num_envs=3, seed=0)
            >>> pool.set_attr("gravity", 1.6, env_ids=[2])
            >>> pool.get_attr("gravity")
            (9.8, 9.8, 1.6)
        """
        ids = self._core.checked_ids(env_ids).tolist()
        spread = self._core.batched and isinstance(values, list | tuple)
        if spread:
            (shape,) = self._core.calls.ask("shape_of", {ids[0]: (name,)})
            if shape and nests.shape_of(values) == shape:
                raise ValueError(
                    f"set_attr({name!r}) takes a list as one value for each copy, but this one has "
                    "the attribute's own shape. Give np.array(value) for all copies, or a list "
                    "with a whole value for each. Nothing was set."
                )
        if spread and len(values) != len(ids):
            raise ValueError(
                f"set_attr({name!r}) got {len(values)} values for {len(ids)} copies. "
                "Nothing was set."
            )
        each = map(nests.detached, values if spread else [values] * len(ids))
        self._core.calls.ask("set_attr", {i: (name, value) for i, value in zip(ids, each)})

    def call(
        self,
        name: str | Callable[..., Any],
        /,
        *args: object,
        env_ids: Ids = None,
        **kwargs: object,
    ) -> Any:
        """Calls a method of the simulator or of a wrapper, and raises whatever that raises.

        Args:
            name: The method's name; or a function, whose first argument is the inner environment.
            *args: The method's arguments.
            env_ids: In a pool, the copies that are meant; by default all.
            **kwargs: The method's keyword arguments.

        Returns:
            Its result; or from a pool, a tuple with a result for each copy.

        Examples:
            >>> import envpair
            >>> env = envpair.load("Pendulum-v1", api="gymnasium", seed=0)
            >>> env.call(lambda inner: inner.unwrapped.max_torque)
            2.0
        """
        return self._result(self._core.calls.ask("call", self._call(name, args, kwargs, env_ids)))

    def close(self) -> None:
        """Frees the simulators and the workers. Any later use raises RuntimeError."""
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.config.name}>"

    __str__ = __repr__

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.get_state()
        leader = self.normalizer if self._recipe.video else None
        parts = self.config, self._recipe.plan.factory, self._recipe.video, self._recipe.seed_given
        kept = {name: value for name, value in vars(self).items() if name in _COPIED}
        return self._recipe.rebuild, (cloudpickle.dumps(parts), self._api, leader, state, kept)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
            if self._core.gate.closed:
                raise _ClosedError(f"The environment is closed, so {name!r} cannot be reached.")
            return self._reach(name)

        def __setattr__(self, name: str, value: object) -> None:
            ours = name[0] == "_" or "_core" not in vars(self) or name in vars(self)
            if ours or hasattr(type(self), name) or self._kind_of(name) is None:
                super().__setattr__(name, value)
            else:
                self._assign(name, value)

    def _assign(self, name: str, value: object) -> None:
        """Sets an attribute in every copy.

        Each gets a value of its own, as it would in a worker.
        """
        ids = self._core.ids.tolist()
        values = [nests.detached(value) for _ in ids] if self._core.batched else [value]
        self._core.calls.ask("set_attr", {i: (name, detached) for i, detached in zip(ids, values)})

    def _result(self, answers: Sequence[Any]) -> Any:
        return answers if self._core.batched else answers[0]

    def _for_each(self, env_ids: Ids, *args: object) -> dict[int, tuple[Any, ...]]:
        return dict.fromkeys(self._core.checked_ids(env_ids).tolist(), args)

    def _call(self, name: Any, args: Any, kwargs: Any, env_ids: Ids) -> dict[int, tuple[Any, ...]]:
        if name in ("reset", "step", "close"):
            raise ValueError(f"call({name!r}) would bypass envpair. Use its own {name}().")
        return self._for_each(env_ids, name, args, kwargs)

    def _kind_of(self, name: str) -> str | None:
        return self._core.calls.ask("kind_of", {0: (name,)})[0]

    def _reach(self, name: str) -> Any:
        return self._core.calls.each("reach", name)[0]

    def _only_observation(self, step: Step) -> Nest:
        """Returns an unbatched environment's observation. An array with no axes stays an array."""
        observation = step.observation
        if type(observation) is np.ndarray:
            return observation[0, ...]
        return nests.take(self._core.observation_space, observation, (0, ...))

    def _for_policy(self, step: Step) -> Nest:
        """Returns the observation, in the face's own form."""
        return step.observation if self._core.batched else self._only_observation(step)

    def _from_policy(self, action: Nest) -> Nest:
        """Returns the action, as the core takes it."""
        return action

    def _frames(self) -> Any:
        frames = self._core.calls.each("render")
        return np.stack(frames) if self._core.batched else frames[0]


_COPIED = ("action_space", "single_action_space", "_np_random", "_np_random_seed")  # samplers


class _ClosedError(RuntimeError, AttributeError):
    """The environment is closed. It is an AttributeError too, so that `hasattr` still works."""


def _out_of_reach(name: str) -> AttributeError:
    return AttributeError(
        f"{name!r} lives in a worker, and an edit to a copy of it would be lost. Read a value with "
        f"get_attr('{name}.…'), and edit with set_attr('{name}.…', value) or call(function)."
    )


class PoolFace(Face):
    """The base of the batched faces.

    An inner method is called on every copy, and an inner value is a tuple, one for each copy.
    """

    @property
    def num_envs(self) -> int:
        """The number of copies."""
        return len(self._core.ids)

    def call_async(
        self,
        name: str | Callable[..., Any],
        /,
        *args: object,
        env_ids: Ids = None,
        **kwargs: object,
    ) -> None:
        """Starts a `call`, and does not wait for it. `call_wait` gives its results.

        Args:
            name: The method, named as for `call`.
            *args: The method's arguments.
            env_ids: The copies to call; by default all.
            **kwargs: The method's keyword arguments.

        Raises:
            RuntimeError: Another call is pending.

        Examples:
            >>> import envpair
            >>> pool = envpair.load("CartPole-v1", api="gymnasium", num_envs=3, seed=0)
            >>> pool.call_async(lambda inner: inner.unwrapped.length)
            >>> pool.call_wait()
            (0.5, 0.5, 0.5)
        """
        self._core.calls.start("call", self._call(name, args, kwargs, env_ids))

    def call_wait(self, timeout: float | None = None) -> tuple[Any, ...]:
        """Returns the results of `call_async`, one for each copy.

        Args:
            timeout: The most seconds to wait; by default there is no limit.

        Raises:
            TimeoutError: The time is up. The call goes on, and you can wait again.
        """
        return self._core.calls.wait(timeout)

    def reset_envs(self, env_ids: Sequence[int] | np.ndarray) -> Any:
        """Starts a new episode in some copies, and leaves the others alone.

        Args:
            env_ids: The copies to reset.

        Returns:
            What `reset` returns, with a row for each of them, in the order given.

        Examples:
            >>> import envpair
            >>> pool = envpair.load("CartPole-v1", api="gymnasium", num_envs=3, seed=0)
            >>> observations, infos = pool.reset_envs([2, 0])
            >>> observations.shape
            (2, 4)
        """
        return self._after_reset(self._core.reset(env_ids=env_ids))

    def send(self, actions: Nest, env_ids: Ids = None) -> None:
        """Starts a step, and does not wait for it. `recv` gives the results.

        Args:
            actions: Row i is for the copy `env_ids[i]`.
            env_ids: The copies to step; by default all.

        Raises:
            ValueError: An action does not fit the space.
            RuntimeError: One of the copies is still in a step.
        """
        self._core.send(actions, env_ids)

    def recv(
        self, min_envs: int | None = None, timeout: float | None = None
    ) -> tuple[np.ndarray, Any]:
        """Returns the results of the steps that `send` has started, and that have ended.

        Args:
            min_envs: How many copies to wait for; by default, all that were sent.
            timeout: The most seconds to wait; by default there is no limit.

        Returns:
            The copies' ids, and what `step` would return, with a row for each of them.

        Raises:
            TimeoutError: The time is up. The steps are still pending.

        Examples:
            >>> import envpair
            >>> pool = envpair.load("CartPole-v1", api="gymnasium", num_envs=3, seed=0)
            >>> _ = pool.reset()
            >>> pool.send([0, 1], env_ids=[0, 2])
            >>> env_ids, (observations, rewards, *_) = pool.recv()
            >>> env_ids.tolist(), rewards.tolist()
            ([0, 2], [1.0, 1.0])
        """
        step = self._core.recv(min_envs, timeout)
        return step.ids.copy(), self._after_step(step)

    def _after_reset(self, step: Step) -> Any:
        return self._after_step(step)

    def _after_step(self, step: Step) -> Any:
        """Returns the step in the face's own form."""
        raise NotImplementedError

    def _reach(self, name: str) -> Any:
        kind = self._kind_of(name)
        if kind == "method":
            return functools.partial(self.call, name)
        if kind == "object" and self._core.pool.is_remote:
            raise _out_of_reach(name)
        values = self.get_attr(name)
        for value in values:
            if isinstance(value, np.ndarray):  # a copy, on which an edit would be lost
                value.flags.writeable = False
        return values


class Filming(Face):
    """The video calls of an eval environment.

    In a pool, each call is for the copies in `env_ids`, or by default for all.
    """

    @property
    def frames(self) -> Any:
        """The frames so far: a live list, or a tuple with a copy of each copy's list."""
        return self._reach("frames")

    @frames.setter
    def frames(self, frames: list[np.ndarray]) -> None:
        self._assign("frames", frames)

    @property
    def rendering(self) -> Any:
        """Whether the environment films. A pool gives a tuple, with an entry for each copy."""
        return self._reach("rendering")

    @rendering.setter
    def rendering(self, rendering: bool) -> None:
        self._assign("rendering", rendering)

    def start_rendering(self, env_ids: Ids = None) -> None:
        """Keeps a frame of every later reset and control step, of the copies `env_ids` or all."""
        self.call("start_rendering", env_ids=env_ids)

    def stop_rendering(self, env_ids: Ids = None) -> None:
        """Stops filming the copies `env_ids`, or all, and keeps the frames."""
        self.call("stop_rendering", env_ids=env_ids)

    def clear_frames(self, env_ids: Ids = None) -> None:
        """Forgets the frames of the copies `env_ids`, or of all."""
        self.call("clear_frames", env_ids=env_ids)

    def save_video(
        self, path: str | os.PathLike[str], fps: float | None = None, env_id: int = 0
    ) -> None:
        """Writes the frames that were kept since `start_rendering` as a video.

        Args:
            path: An .mp4, a .gif or a .webm.
            fps: Frames a second; by default, the simulator's own speed.
            env_id: In a pool, the copy whose frames to write.

        Raises:
            ValueError: There are no frames, or no such copy.

        Examples:
            >>> import envpair
            >>> _, env = envpair.load_pair("Pendulum-v1", api="gymnasium")
            >>> env.start_rendering()
            >>> _ = env.reset(), env.step([0.0])
            >>> len(env.frames)
            2
            >>> env.save_video("swing.mp4")
        """
        if env_id not in range(len(self.seeds)):
            raise ValueError(f"env_id={env_id!r} is not one of the {len(self.seeds)} copies.")
        absolute = os.path.abspath(os.path.expanduser(path))  # a worker has a folder of its own
        self.call("save_video", absolute, fps, env_ids=[env_id])
