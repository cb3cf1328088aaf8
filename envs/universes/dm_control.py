"""The tasks of the DeepMind Control Suite."""

import copy
import inspect
import math
from typing import Any

import numpy as np
from gymnasium import Space

from ...configs import names as naming
from ...configs.config import EnvConfig, distraction_of
from ...configs.errors import refusal, unknown
from ...wrappers import nests, specs
from ...wrappers.flatten import Flatten
from ...wrappers.protocol import LAST, MID, Camera, Outcome, Size, Source, State
from ..rendering import dm_contexts
from . import Plan, mujoco, unknown_name
from .physics import PhysicsRenderer, free_contexts, import_dm_control

suite = import_dm_control("suite")
PhysicsError = import_dm_control("rl.control").PhysicsError

CAMERAS = {"quadruped": 2}  # the others use camera 0
_RANDOM_MODELS = ("lqr",)  # the seed decides the model itself
_LOAD_ARGUMENTS = ("task_kwargs", "environment_kwargs", "visualize_reward")


def names() -> list[str]:
    return [f"dm-{domain}-{task}" for domain, task in suite.ALL_TASKS]


def domain_and_task(config: EnvConfig) -> tuple[str, str]:
    domain, _, task = naming.parse(config.name).task.partition("-")
    return domain, task


def plan(config: EnvConfig) -> Plan:
    domain, task = domain_and_task(config)
    tasks = suite.TASKS_BY_DOMAIN
    if domain not in tasks:
        raise unknown_name(config.name, f"The domains are: {', '.join(tasks)}.")
    if task not in tasks[domain]:
        raise unknown_name(config.name, f"The tasks of {domain} are: {', '.join(tasks[domain])}.")
    accepted = inspect.signature(getattr(suite, domain).SUITE[task]).parameters
    for key in _load_arguments(config)["task_kwargs"]:
        if key == "random":
            raise refusal("env_kwargs", config.env_kwargs, "give the seed in the field 'seed'.")
        if key not in accepted:
            raise unknown("env_kwargs key", key, sorted({*accepted, *_LOAD_ARGUMENTS} - {"random"}))
    if distraction_of(config) is None:
        return Plan(lambda seed, _: SuiteSource(config, seed))

    from . import distractions

    distract = distractions.plan(config, domain)
    return Plan(lambda seed, _: distract(SuiteSource(config, seed), seed))


def _load_arguments(config: EnvConfig) -> dict[str, Any]:
    """`env_kwargs` may hold the arguments of `suite.load`, and the task's own beside them."""
    arguments = {key: value for key, value in config.env_kwargs.items() if key in _LOAD_ARGUMENTS}
    own = {key: value for key, value in config.env_kwargs.items() if key not in _LOAD_ARGUMENTS}
    return arguments | {"task_kwargs": (arguments.get("task_kwargs") or {}) | own}


class SuiteSource(Source):
    """Steps the task and its physics as dm_control does, but observes only on demand."""

    def __init__(self, config: EnvConfig, seed: int) -> None:
        self._config = config
        self._domain, self._task_name = domain_and_task(config)
        self._load(seed)
        camera = CAMERAS.get(self._domain, 0) if config.camera is None else config.camera
        self._camera = camera
        self.renderer = PhysicsRenderer(self.env.physics, camera, config.render_quality)
        own: Space[Any] = nests.as_float32(specs.to_space(self.env.observation_spec()))
        self._flatten = Flatten(own)
        self.channels = {"state": self._flatten.space, "source": own}
        self.action_space = nests.as_float32(specs.to_space(self.env.action_spec()))
        self.control_timestep = self.env.control_timestep()
        limit = self.env._step_limit
        self.max_episode_steps = math.ceil(limit) if math.isfinite(limit) else None

    def _load(self, seed: int) -> None:
        arguments = _load_arguments(self._config)
        arguments["task_kwargs"]["random"] = seed
        self.env = suite.load(self._domain, self._task_name, **arguments)
        self._model_seed = seed
        self.shares_model = False
        dm_contexts.adopt(self.env.physics)

    def twin(self, seed: int) -> "SuiteSource":
        """Another copy on this one's model, for tasks that never change it. It saves 12 MB."""
        twin = copy.copy(self)
        twin.env = copy.copy(self.env)
        twin.env._physics = self.env.physics.copy(share_model=True)
        twin.env._task = copy.copy(self.env.task)
        twin.env.task._random = np.random.RandomState(seed)
        dm_contexts.adopt(twin.env.physics)
        self.shares_model = twin.shares_model = True
        return twin

    def own_model(self) -> None:
        """Stops sharing the model, and the renderer that goes with it, with any twin."""
        if self.shares_model:
            state = self.get_state()
            self._load(self._model_seed)
            self.renderer = PhysicsRenderer(
                self.env.physics, self._camera, self._config.render_quality
            )
            self.set_state(state)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None and self._domain in _RANDOM_MODELS:
            self._load(seed)
        elif seed is not None:
            self.env.task.random.seed(seed)
        with self.env.physics.reset_context():
            self.env.task.initialize_episode(self.env.physics)
        self.renderer.upload_terrain()

    def advance(self, action: Any) -> Outcome:
        task, physics = self.env.task, self.env.physics
        task.before_step(action, physics)
        try:
            physics.step(self.env._n_sub_steps)
        except PhysicsError:
            raise PhysicsError(mujoco.divergence(physics.data.ptr)) from None
        task.after_step(physics)
        reward, discount = float(task.get_reward(physics)), task.get_termination(physics)
        return (MID, reward, 1.0) if discount is None else (LAST, reward, discount)

    def observe(self, channel: str) -> Any:
        observation = self.env.task.get_observation(self.env.physics)
        if self.env._flat_observation:
            observation = import_dm_control("rl.control").flatten_observation(observation)
        return self._flatten.one(observation) if channel == "state" else observation

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        return self.renderer.draw(self.env.physics, size, camera)

    def simulators(self) -> list[Any]:
        return [self.env, self.env.task]

    def get_state(self) -> State:
        physics = self.env.physics
        return {
            "physics": mujoco.save(physics.model.ptr, physics.data.ptr),
            "random": self.env.task.random.get_state(),
        }

    def set_state(self, state: State) -> None:
        if self.shares_model and mujoco.changed_fields(
            self.env.physics.model.ptr, state["physics"]
        ):
            self.own_model()
        physics = self.env.physics
        mujoco.restore(physics.model.ptr, physics.data.ptr, state["physics"])
        self.env.task.random.set_state(state["random"])
        self.renderer.upload_terrain()

    def close(self) -> None:
        self.renderer.close()
        free_contexts(self.env.physics)
