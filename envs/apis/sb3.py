"""The pool that has Stable-Baselines3's API."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from ...configs import seeds
from ...foreign import chains
from ...protocol import Nest, nests
from ...protocol.steps import Step
from ..core.environment import Environment
from ..recipe import Recipe
from .face import Filming

Indices = int | Iterable[int] | None


class SB3Pool(Filming, VecEnv):
    """A pool, as a `VecEnv`. Without `num_envs`, it holds the one environment that `load` gives.

    Train and eval have this one class, as SB3's `EvalCallback` expects. Only eval can film.
    """

    _api = "sb3"
    _restarts_at_once = True

    def __init__(self, core: Environment, recipe: Recipe) -> None:
        self.num_envs = len(core.ids)
        renders = core.pool.traits.renders
        self.observation_space = core.observation_space
        self.action_space = copy.deepcopy(core.action_space)
        self.render_mode = "rgb_array" if renders else None
        fps = 1 / (core.pool.traits.control_timestep * core.config.action_repeat)
        self.metadata = {"render_modes": ["rgb_array"] * renders, "render_fps": fps}
        self.reset_infos: list[dict[str, Any]] = [{} for _ in core.ids]
        self._options: list[dict[str, Any]] = [{} for _ in core.ids]
        super().__init__(core, recipe)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seeds the next episodes, and returns each copy's seed. No two seeds share a copy."""
        seed = seeds.draw() if seed is None else seed
        self._core.seed(seed)
        return list(seeds.for_copies(seed, self.config.num_envs))

    def reset(self) -> Any:
        """Starts an episode in every copy, with what `seed` and `set_options` were given."""
        core = self._core
        options = self._options
        self._options = [{} for _ in core.ids]
        if any(options):
            steps = [core.reset(None, theirs or None, [i]) for i, theirs in enumerate(options)]
            step = Step.join(core.observation_space, steps)
        else:
            step = core.reset()
        self.reset_infos = [dict(info) for info in step.infos]
        return step.observation

    def step_async(self, actions: np.ndarray) -> None:
        """Keeps the `actions`, a row for each copy, for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        """Steps, and returns (observations, rewards, dones, infos).

        A copy whose episode ends starts the next.
        """
        step = self._core.step(self._from_policy(self._actions))
        dones = step.ended()
        last = step.final or step
        infos = [{**info, "TimeLimit.truncated": False} for info in last.infos]
        for row, i in enumerate(dones.nonzero()[0].tolist()):
            infos[i]["TimeLimit.truncated"] = bool(step.discount[i])
            infos[i]["terminal_observation"] = nests.take(
                self.observation_space, last.observation, row, dict
            )
            self.reset_infos[i] = dict(step.infos[i])
        return step.observation, step.reward.astype(np.float32), dones, infos

    def get_images(self) -> Sequence[np.ndarray | None]:
        """Returns a uint8 picture of each copy, at `render_size`."""
        return list(self._core.calls.each("render")) if self.render_mode else [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        """Returns an attribute of the copies `indices`, or of all."""
        ids = self._ids(indices)
        if attr_name in ("render_mode", "metadata", "observation_space", "action_space"):
            return [vars(self)[attr_name]] * len(ids)
        return super().get_attr(attr_name, ids)

    def has_attr(self, attr_name: str) -> bool:
        """Whether the copies have an attribute or a method of this name."""
        return attr_name in vars(self) or self._kind_of(attr_name) is not None

    def set_attr(self, attr_name: str, value: object, indices: Indices = None) -> None:
        """Gives the one `value` to the copies `indices`, or to all."""
        arguments = {i: (attr_name, nests.detached(value)) for i in self._ids(indices)}
        self._core.calls.ask("set_attr", arguments)

    def env_method(
        self, method_name: str, *args: object, indices: Indices = None, **kwargs: object
    ) -> list[Any]:
        """Returns the results of a method of the copies `indices`, or of all."""
        return self.call(method_name, *args, env_ids=self._ids(indices), **kwargs)

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        """Whether each copy has such a wrapper.

        SB3's Monitor counts as there: `episode_statistics` does its job.
        """
        ids = self._ids(indices)
        if wrapper_class is Monitor and self.config.episode_statistics:
            return [True] * len(ids)
        if not (self.config.wrappers or not self._recipe.plan.is_stock):
            return [False] * len(ids)
        return self.call(
            lambda env: any(isinstance(layer, wrapper_class) for layer in chains.chain(env)),
            env_ids=ids,
        )

    def _ids(self, indices: Indices) -> list[int]:
        listed = [indices] if isinstance(indices, int) else indices
        return self._core.checked_ids(listed).tolist()  # type: ignore[arg-type]

    def _result(self, answers: Sequence[Any]) -> Any:
        return list(answers)

    def _for_policy(self, step: Step) -> Nest:
        return step.observation

    def _from_policy(self, action: Nest) -> Nest:
        return (
            action
            if self._core.batched
            else nests.map_values(lambda _, rows: rows[0], self.action_space, action)
        )


SB3EvalPool = SB3Pool
