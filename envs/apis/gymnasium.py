"""The environments and pools that have Gymnasium's API."""

import copy
import dataclasses
import functools
import json
import math
import re
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...configs import seeds
from ...configs.config import EnvConfig, is_storable
from ...configs.errors import ConfigError, refusal
from ...migrations.datasets import upgraded_config
from ...protocol import LAST, AnySpace, Nest, infos, nests
from ...protocol.steps import Step
from ..core import arrays
from ..core.environment import Environment, Ids, Seed
from ..core.upload import UPLOAD
from ..recipe import Recipe
from .face import Face, Filming, PoolFace

ENTRY_POINT = "envpair.envs.loaders:from_spec"
SPEC_VERSION = 2


def env_spec(config: EnvConfig) -> EnvSpec:
    """Returns the spec from which `gymnasium.make` rebuilds a config.

    Raises ConfigError if no spec can describe the config.
    """
    if not is_storable(config):
        raise ConfigError("it comes from a function that cannot be imported by name")
    return EnvSpec(
        re.sub(r"[^\w:.-]", "-", config.name),
        ENTRY_POINT,
        kwargs={"config": json.loads(config.to_json()), "version": SPEC_VERSION},
        order_enforce=False,
        disable_env_checker=True,
    )


def config_in_spec(config: dict[str, Any], version: int = 1) -> EnvConfig:
    """Returns the config that a Gymnasium spec's keyword arguments describe."""
    stored = EnvConfig.from_json(json.dumps(config))
    if version not in range(1, SPEC_VERSION + 1):
        raise refusal("version", version, f"this envpair reads specs up to {SPEC_VERSION}.")
    return upgraded_config(stored, version)


def _describe(face: Any, core: Environment) -> None:
    traits = core.pool.traits
    face.render_mode = "rgb_array" if traits.renders else None
    face.metadata = {
        "render_modes": ["rgb_array"] if traits.renders else [],
        "render_fps": 1 / (traits.control_timestep * core.config.action_repeat),
    }


def _value(space: AnySpace, observation: Nest) -> Nest:
    """Converts an observation to Gymnasium's types: arrays for boxes, and scalars for others."""
    return nests.map_values(
        lambda leaf, array: array if isinstance(leaf, spaces.Box) else array[()],
        space,
        observation,
        mapping=dict,
    )


def _typer(space: AnySpace) -> Callable[[Nest], Nest]:
    """Returns a function that converts an observation of `space` to Gymnasium's types."""
    if isinstance(space, spaces.Box):
        return np.asarray
    if isinstance(space, spaces.Dict) and all(isinstance(p, spaces.Box) for p in space.values()):
        return dict
    return functools.partial(_value, space)


class _Tensors(Face):
    """Turns what a Gymnasium face returns into the tensors that the field `arrays` asks for."""

    def __init__(self, core: Environment, recipe: Recipe) -> None:
        name = core.config.arrays
        device = core.config.device
        self._library = None if name == "numpy" else arrays.library(name, device)
        self._upload: Any = core.stages.by_name.get(UPLOAD)
        super().__init__(core, recipe)

    def _from_policy(self, action: Nest) -> Nest:
        return self._library.arrays(action) if self._library else action

    def _tensors(self, values: Nest, ids: Any, is_final: bool = False) -> Nest:
        """Returns the observations of the copies `ids` as tensors. `values` has them as NumPy's."""
        if self._upload and not self._upload.stale[ids].any():
            return self._upload.rows(self._upload.before if is_final else self._upload.latest, ids)
        return self._library.tensors(values) if self._library else values


class GymnasiumEnv(_Tensors, gymnasium.Env[Any, Any]):  # type: ignore[misc]
    """One environment, as a `gymnasium.Env`.

    Examples:
        >>> import envpair
        >>> env = envpair.load("CartPole-v1", api="gymnasium")
        >>> observation, info = env.reset(seed=0)
        >>> env.step(0)[1:]
        (1.0, False, False, {})
    """

    _api = "gymnasium"
    observation_space: Any = None  # on the class, so that `mock.create_autospec` finds them
    action_space: Any = None

    def __init__(self, core: Environment, recipe: Recipe) -> None:
        self.observation_space = core.observation_space
        self.action_space = copy.deepcopy(core.action_space)  # its sampler is the user's to seed
        self._typed = _typer(core.observation_space)
        _describe(self, core)
        config = core.config
        limit = core.pool.traits.max_episode_steps
        try:
            as_given = config if recipe.seed_given else config.replace(seed=None)
            agent_steps = limit and math.ceil(limit / config.action_repeat)
            self.spec = dataclasses.replace(
                env_spec(as_given),
                max_episode_steps=agent_steps,
                reward_threshold=recipe.plan.reward_threshold,
            )
        except ConfigError:
            self.spec = None
        super().__init__(core, recipe)

    @property
    def np_random(self) -> np.random.Generator:
        """The random generator of the next episodes.

        If you set it, they draw from yours, or from a seed that is drawn from yours.
        """
        return super().np_random

    @np_random.setter
    def np_random(self, random: np.random.Generator) -> None:
        gymnasium.Env.np_random.fset(self, random)  # type: ignore[attr-defined]
        if self._kind_of("np_random"):
            self.set_attr("np_random", random)
        else:
            self._core.seed(int(random.integers(seeds.MAX_SEED)))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Starts an episode, and returns (observation, info).

        Args:
            seed: The seed of this episode and the later ones. By default the streams go on.
            options: They are passed on to the simulator.
        """
        *_, observation, info = self._core.reset_alone(seed, options)
        if seed is not None:
            super().reset(seed=int(seed))
        return self._tensors(self._typed(observation), 0), info

    def step(self, action: Nest) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Takes an action, and returns (observation, reward, terminated, truncated, info).

        Args:
            action: A value of `action_space`.

        Raises:
            ValueError: The action does not fit the space.
        """
        library = self._library
        transition = self._core.step_alone(library.arrays(action) if library else action)
        step_type, reward, discount, observation, info = transition
        observation = self._typed(observation)
        terminated = step_type == LAST and discount == 0
        truncated = step_type == LAST and discount != 0
        if library:
            numbers = np.float32(reward), np.bool_(terminated), np.bool_(truncated)
            return self._tensors(observation, 0), *library.tensors(numbers), info
        return observation, reward, terminated, truncated, info

    def _for_policy(self, step: Step) -> Nest:
        return self._tensors(self._typed(self._only_observation(step)), 0)

    def render(self) -> Any:
        """Returns a uint8 picture at `render_size`."""
        return self._frames()


class GymnasiumPool(_Tensors, PoolFace, VectorEnv[Any, Any, Any]):  # type: ignore[misc]
    """A pool, as a `gymnasium.vector.VectorEnv`.

    Examples:
        >>> import envpair
        >>> pool = envpair.load("CartPole-v1", api="gymnasium", num_envs=3, seed=0)
        >>> observations, infos = pool.reset()
        >>> pool.step([0, 1, 0])[1].tolist()
        [1.0, 1.0, 1.0]
    """

    _api = "gymnasium"
    observation_space: Any = None  # on the class, so that `mock.create_autospec` finds them
    action_space: Any = None
    single_observation_space: Any = None
    single_action_space: Any = None

    def __init__(self, core: Environment, recipe: Recipe) -> None:
        self.single_observation_space = core.observation_space
        self.single_action_space = copy.deepcopy(core.action_space)
        self.observation_space = batch_space(core.observation_space, len(core.ids))
        self.action_space = batch_space(core.action_space, len(core.ids))
        _describe(self, core)
        self.autoreset_mode = AutoresetMode[str(core.config.autoreset_mode).upper()]
        self.metadata["autoreset_mode"] = self.autoreset_mode
        super().__init__(core, recipe)

    @property
    def closed(self) -> bool:  # type: ignore[override]
        """Whether `close` has been called."""
        return self._core.gate.closed

    @property
    def np_random(self) -> np.random.Generator:
        """The pool's generator.

        If you set it, the copies' next episodes start from a seed that it gives.
        """
        return super().np_random

    @np_random.setter
    def np_random(self, random: np.random.Generator) -> None:
        VectorEnv.np_random.fset(self, random)  # type: ignore[attr-defined]
        self._core.seed(int(random.integers(seeds.MAX_SEED)))

    def close(self, **_: object) -> None:
        """Frees the simulators and the workers. Any later use raises RuntimeError."""
        self._core.close()

    def reset(
        self, *, seed: Seed = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Starts an episode in every copy, and returns (observations, infos).

        Args:
            seed: One for the pool, or a list with one for each copy; by default the streams go on.
            options: They are passed on to the simulators. With the key "reset_mask", only the
                copies in that mask are reset.
        """
        mask: np.ndarray | None
        if options and "reset_mask" in options:
            options = dict(options)
            mask = np.asarray(options.pop("reset_mask"))
            if mask.shape != (self.num_envs,) or mask.dtype != bool:
                raise ValueError(f"reset_mask must hold {self.num_envs} booleans, not {mask}.")
            if mask.any():
                self._core.reset(seed, options or None, np.flatnonzero(mask))
            step = self._core.latest.step()
            if step is None:
                raise RuntimeError("Reset all copies once before resetting with a mask.")
        else:
            step = self._core.reset(seed, options)
            mask = None
        if isinstance(seed, int):
            super().reset(seed=seed)
        return self._values(step), infos.merged(step.infos, only=mask)

    def step(self, actions: Nest) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Steps every copy, and returns (observations, rewards, terminated, truncated, infos).

        Args:
            actions: A row for each copy.

        Raises:
            ValueError: An action does not fit the space.
        """
        return self._after_step(
            self._core.step(self._from_policy(actions) if self._library else actions)
        )

    def send(self, actions: Nest, env_ids: Ids = None) -> None:
        """Starts a step, and does not wait for it. `recv` gives the results.

        Args:
            actions: Row i is for the copy `env_ids[i]`.
            env_ids: The copies to step; by default all.
        """
        self._core.send(self._from_policy(actions), env_ids)

    def render(self) -> tuple[Any, ...]:
        """Returns a uint8 picture of each copy, at `render_size`."""
        return tuple(self._frames())

    def _after_reset(self, step: Step) -> tuple[Any, dict[str, Any]]:
        return self._values(step), infos.merged(step.infos)

    def _after_step(self, step: Step) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Any]:
        final: dict[str, Any] = {}
        if step.ends_an_episode():
            over = step.ended()
            terminated = over & (step.discount == 0)
            truncated = over ^ terminated
            if step.final:
                final = self._final_infos(step.final, over)
        else:
            terminated = np.zeros(len(step.ids), bool)
            truncated = np.zeros(len(step.ids), bool)
        reward = step.reward
        if self._library:
            arrays = (reward.astype(np.float32), terminated, truncated)
            reward, terminated, truncated = self._library.tensors(arrays)
        observation = self._values(step)
        info = infos.merged(step.infos) | final
        return observation, reward, terminated, truncated, info

    def _final_infos(self, final: Step, over: np.ndarray) -> dict[str, Any]:
        """Returns `final_obs` and `final_info` for the episodes that have just ended."""
        space = self._core.observation_space
        last = final.observation
        if type(last) is not np.ndarray or last.ndim == 1:
            rows = range(np.count_nonzero(over))
            last = [_value(space, nests.take(space, last, (row, ...))) for row in rows]
        if self._library:
            last = [
                self._tensors(final_row, i, True)
                for final_row, i in zip(last, final.ids[over].tolist())
            ]
        return {
            "final_info": infos.merged(final.infos, only=over),
            "_final_info": over.copy(),
            "final_obs": infos.objects(last, over),
            "_final_obs": over,
        }

    def _values(self, step: Step) -> Nest:
        values = step.observation
        if type(values) is not np.ndarray or values.dtype == object:
            values = nests.map_values(
                lambda _, rows: tuple(rows) if rows.dtype == object else rows,
                self.single_observation_space,
                values,
                mapping=dict,
            )
        return self._tensors(values, step.ids) if self._library else values

    _for_policy = _values


class GymnasiumEvalEnv(GymnasiumEnv, Filming):  # type: ignore[misc]
    """A `GymnasiumEnv` with the video calls."""


class GymnasiumEvalPool(GymnasiumPool, Filming):  # type: ignore[misc]
    """A `GymnasiumPool` with the video calls."""
