"""Any dm_env environment as a source."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...configs.config import EnvConfig
from ...wrappers import foreign, nests, specs
from ...wrappers.flatten import Flatten
from ...wrappers.protocol import Camera, Outcome, Size, Source, State
from ..rendering import dm_contexts
from ..rendering.foreign import ForeignRenderer, refuse_camera


class DmEnvSource(Source):
    """It serves TF-Agents' environments too, which differ from dm_env's only in details.

    With `flatten`, a dict of arrays becomes one state vector, as on dm_control's suite.
    """

    def __init__(self, env: Any, config: EnvConfig, seed: int | None, flatten: bool) -> None:
        self.env = env
        self._seed = seed
        self._action_spec = env.action_spec()
        self._own_actions = specs.to_space(self._action_spec)
        self.action_space = nests.as_float32(self._own_actions)
        self.control_timestep = foreign.control_timestep(env) or Source.control_timestep
        spec = env.observation_spec()
        own = nests.as_float32(specs.to_space(spec))
        floats = all(nests.is_float(leaf) for _, leaf in nests.leaves(own))
        self._flatten = Flatten(own) if flatten and floats and isinstance(spec, Mapping) else None
        self.channels = {"state": self._flatten.space if self._flatten else own, "source": own}
        self._time_step: Any = None
        if config.max_episode_steps is not None:
            foreign.lift_time_limit(env)

        self._foreign = ForeignRenderer(lambda: env.render())
        self._renderer = None
        if hasattr(getattr(env, "physics", None), "_make_rendering_contexts"):
            from .physics import PhysicsRenderer

            dm_contexts.adopt(env.physics)
            self._renderer = PhysicsRenderer(env.physics, config.camera or 0, config.render_quality)
        else:
            refuse_camera(config.camera)
            render = getattr(type(env), "render", None)
            self.renders = getattr(render, "__qualname__", "") not in ("", "PyEnvironment.render")

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        seed, self._seed = self._seed if seed is None else seed, None
        if seed is not None:
            self._reseed(seed)
        self._time_step = self.env.reset()
        if self._renderer:
            self._renderer.upload_terrain()

    def _reseed(self, seed: int) -> None:
        """dm_env has no call for this, so it goes by the conventions of those who build on it."""
        for env in foreign.chain(self.env):
            random = getattr(
                getattr(env, "task", None), "random", getattr(env, "random_state", None)
            )
            if isinstance(random, np.random.RandomState):
                return random.seed(seed)
        if callable(getattr(self.env, "seed", None)):
            try:
                self.env.seed(seed)
            except NotImplementedError:  # PyEnvironment's default: nothing here is random
                return None
        return None

    def advance(self, action: Any) -> Outcome:
        action = nests.map_values(
            lambda leaf, value: np.asarray(value, leaf.dtype), self._own_actions, action
        )
        step = self._time_step = self.env.step(specs.shaped_like(self._action_spec, action))
        if np.ndim(step.reward) or isinstance(step.reward, Mapping):
            raise ValueError(
                f"A reward must be one number, but the environment gave {step.reward}."
            )
        discount = 1.0 if step.discount is None else float(step.discount)
        return int(step.step_type), float(step.reward or 0.0), discount

    def observe(self, channel: str) -> Any:
        observation = self._time_step.observation
        return (
            self._flatten.one(observation) if self._flatten and channel == "state" else observation
        )

    def info(self) -> dict[str, Any]:
        try:
            info = self.env.get_info()
        except (NotImplementedError, AttributeError):  # TF-Agents' wrappers have it, but forward it
            return {}
        return dict(info) if isinstance(info, Mapping) else {}

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        if self._renderer:
            return self._renderer.draw(self.env.physics, size, camera)
        return self._foreign.draw(size, camera)

    def simulators(self) -> list[Any]:
        return foreign.chain(self.env)

    def get_state(self) -> State:
        return {
            "env": copy.deepcopy(foreign.own_snapshots(self.env).get_state()),
            "seed": self._seed,
        }

    def set_state(self, state: State) -> None:
        foreign.own_snapshots(self.env).set_state(copy.deepcopy(state["env"]))
        self._seed = state["seed"]

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
        self._foreign.close(self.env.close)
