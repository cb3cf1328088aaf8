"""The Gymnasium face."""

import copy
import json
import re
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...configs import names
from ...configs.config import EnvConfig
from ...configs.errors import ConfigError
from ...wrappers import nests
from ...wrappers.protocol import LAST
from ..environment import Environment, Seed
from ..vector.infos import Infos, Table
from ..vector.pool import Step
from .face import Face, PoolFace

ENTRY_POINT = "envpair.envs.loaders:from_spec"


def env_spec(config: EnvConfig) -> EnvSpec:
    """The spec from which `gymnasium.make` rebuilds a config, or a ConfigError with the reason."""
    if config.name == names.FACTORY:
        raise ConfigError("it comes from a function, and a function cannot be stored")
    return EnvSpec(
        re.sub(r"[^\w:.-]", "-", config.name),
        ENTRY_POINT,
        kwargs={"config": json.loads(config.to_json())},
        order_enforce=False,
        disable_env_checker=True,
    )


def _describe(face: Any, core: Environment) -> None:
    traits = core.pool.traits
    face.render_mode = "rgb_array" if traits.renders else None
    face.metadata = {
        "render_modes": ["rgb_array"] if traits.renders else [],
        "render_fps": 1 / (traits.control_timestep * core.config.action_repeat),
    }


class GymnasiumEnv(Face, gymnasium.Env[Any, Any]):  # type: ignore[misc]
    def __init__(self, core: Environment) -> None:
        self.observation_space = core.observation_space
        self.action_space = copy.deepcopy(core.action_space)  # its sampler is the user's to seed
        _describe(self, core)
        try:
            self.spec = env_spec(core.config)
        except ConfigError:
            self.spec = None
        self._core = core

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        step = self._core.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        return self._value(step), step.infos[0]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._core.step(action)
        over = step.step_type.item() == LAST
        terminated = over and step.discount.item() == 0
        return (
            self._value(step),
            step.reward.item(),
            terminated,
            over and not terminated,
            step.infos[0],
        )

    def render(self) -> Any:
        return self._frames()

    def _value(self, step: Step) -> Any:
        """A Box's value is an array even with no axes; the other leaves give what they hold."""
        return nests.map_values(
            lambda leaf, rows: rows[0, ...] if isinstance(leaf, spaces.Box) else rows[0],
            self.observation_space,
            step.observation,
            mapping=dict,
        )


class GymnasiumPool(PoolFace, VectorEnv[Any, Any, Any]):  # type: ignore[misc]
    def __init__(self, core: Environment) -> None:
        self.single_observation_space = core.observation_space
        self.single_action_space = copy.deepcopy(core.action_space)
        self.observation_space = batch_space(core.observation_space, len(core.ids))
        self.action_space = batch_space(core.action_space, len(core.ids))
        _describe(self, core)
        self.metadata["autoreset_mode"] = AutoresetMode.NEXT_STEP
        self._core = core

    @property
    def closed(self) -> bool:  # type: ignore[override]
        return self._core.closed

    def close(self, **_: Any) -> None:
        self._core.close()

    def reset(
        self, *, seed: Seed = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """As in Gymnasium's own pools, `options={"reset_mask": mask}` resets only some copies."""
        if options and "reset_mask" in options:
            options = dict(options)
            mask = np.asarray(options.pop("reset_mask"))
            if mask.shape != (self.num_envs,) or mask.dtype != bool:
                raise ValueError(f"reset_mask must hold {self.num_envs} booleans, not {mask}.")
            self._core.reset(seed, options or None, np.flatnonzero(mask))
            step = self._core.latest()
            if step is None:
                raise RuntimeError("Reset all copies once before resetting with a mask.")
        else:
            step = self._core.reset(seed, options)
        if isinstance(seed, int):
            super().reset(seed=seed)
        return self._after_reset(step)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        return self._after_step(self._core.step(actions))

    def render(self) -> tuple[Any, ...]:
        return tuple(self._frames())

    def _after_reset(self, step: Step) -> tuple[Any, dict[str, Any]]:
        return self._values(step), _merged(step.infos)

    def _after_step(self, step: Step) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Any]:
        terminated, truncated = np.zeros(len(step.ids), bool), np.zeros(len(step.ids), bool)
        if step.ends_an_episode():
            over = step.step_type == LAST
            terminated = over & (step.discount == 0)
            truncated = over ^ terminated
        return self._values(step), step.reward, terminated, truncated, _merged(step.infos)

    def _values(self, step: Step) -> Any:
        return nests.map_values(
            lambda _, rows: tuple(rows) if rows.dtype == object else rows,
            self.single_observation_space,
            step.observation,
            mapping=dict,
        )


def _merged(infos: Infos) -> dict[str, Any]:
    """Gymnasium's form of a batch of infos: an array for each key, and its mask under `_key`."""
    merged: dict[str, Any] = {}
    if (table := Table.of(infos)) is not None:
        everywhere = np.ones(len(table), bool)
        for key, column in table.columns().items():
            merged[key], merged[f"_{key}"] = column, everywhere.copy()
        return merged
    if not any(infos):
        return merged
    rows: VectorEnv[Any, Any, Any] = VectorEnv()
    rows.num_envs = len(infos)
    for row, info in enumerate(infos):
        merged = rows._add_info(merged, info, row)
    return merged
