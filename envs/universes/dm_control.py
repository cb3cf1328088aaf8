"""The tasks of the DeepMind Control Suite."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

from ...configs import names, seeds
from ...configs.config import EnvConfig
from ...configs.errors import refusal, unknown
from ...foreign import chains
from ...foreign import dm_control as private
from ...protocol import LAST, MID, AnySpace, Nest, Options, Outcome, Source, State, nests, specs
from ...protocol.adapters import Adapter
from ...wrappers.flatten import Flatten
from .. import attributes, mujoco, native
from ..native.library import Library, as_shipped
from ..rendering.simulation import Simulation
from . import Plan, Universe, physics, unknown_name
from .sources.dm_env import DmEnvSource
from .wrapping import wrapped

suite = physics.import_dm_control("suite")
control = physics.import_dm_control("rl.control")

_SHIPPED = as_shipped(control.__name__)["Environment"]  # whose loop `SuiteSource` restates
CAMERAS = {"quadruped": 2}  # the others use camera 0
_RANDOM_MODELS = ("lqr",)  # the seed decides the model itself
# The tasks that a reset leaves the model of as it is, by domain or by name.
_FIXED_MODELS = {"acrobot", "ball_in_cup", "cartpole", "cheetah", "hopper", "humanoid", "pendulum"}
_FIXED_MODELS |= {"point_mass-easy", "quadruped-walk", "quadruped-run", "quadruped-fetch", "walker"}
_LOAD_ARGUMENTS = ("task_kwargs", "environment_kwargs", "visualize_reward")


class Suite(Universe):
    def names(self) -> list[str]:
        return [f"dm-{domain}-{task}" for domain, task in suite.ALL_TASKS]

    def plan(self, config: EnvConfig) -> Plan:
        domain, task = _domain_and_task(config)
        tasks = suite.TASKS_BY_DOMAIN
        if domain not in tasks:
            raise unknown_name(config.name, f"The domains are: {', '.join(tasks)}.")
        if task not in tasks[domain]:
            raise unknown_name(
                config.name, f"The tasks of {domain} are: {', '.join(tasks[domain])}."
            )
        accepted = inspect.signature(getattr(suite, domain).SUITE[task]).parameters
        for key in _load_arguments(config)["task_kwargs"]:
            if key == "random":
                raise refusal("env_kwargs", config.env_kwargs, "give the seed in the field 'seed'.")
            if key not in accepted:
                known = sorted({*accepted, *_LOAD_ARGUMENTS} - {"random"})
                raise unknown("env_kwargs key", key, known)
        kernel, obstacle = native.suite_kernel(domain, task, config.env_kwargs)
        library = Library.behind(f"{suite.__name__}.{domain}")
        patch = library.patch()
        first: list[SuiteSource] = []  # of this process

        def make(seed: int, _: int) -> Source:
            if config.wrappers:
                remake = functools.partial(_load_wrapped, config)
                kind = _RandomModelSource if domain in _RANDOM_MODELS else DmEnvSource
                unlimited = config.replace(max_episode_steps=None, eval={}, evals={})
                return kind(remake(seed), unlimited, None, True, CAMERAS.get(domain, 0), remake)
            if patch or obstacle or (config.num_envs or 1) == 1:
                return SuiteSource(config, seed)
            first[:] = first or [SuiteSource(config, seed)]  # a task with a kernel is simple
            return SuiteSource(config, seed, twin_of=first[0])

        return Plan(make, engine=native.adopter(kernel), obstacle=obstacle, library=library)


UNIVERSE = Suite()


def _domain_and_task(config: EnvConfig) -> tuple[str, str]:
    domain, _, task = names.parse(config.name).task.removeprefix("dm-").partition("-")
    return domain, task


def _load_arguments(config: EnvConfig) -> dict[str, Any]:
    """Returns the arguments of `suite.load`.

    `env_kwargs` may hold those, and the task's own beside them.
    """
    arguments = {key: value for key, value in config.env_kwargs.items() if key in _LOAD_ARGUMENTS}
    for_task = {
        key: value for key, value in config.env_kwargs.items() if key not in _LOAD_ARGUMENTS
    }
    return arguments | {"task_kwargs": (arguments.get("task_kwargs") or {}) | for_task}


def _load(config: EnvConfig, seed: int) -> Any:
    arguments = _load_arguments(config)
    arguments["task_kwargs"]["random"] = seed
    return suite.load(*_domain_and_task(config), **arguments)


def _load_wrapped(config: EnvConfig, seed: int) -> Any:
    env = _load(config, seed)
    if config.max_episode_steps:  # as its own limit, so that the wrappers see it
        private.limit_steps(env, config.max_episode_steps)
    return wrapped(env, config)


class _RandomModelSource(DmEnvSource):
    """A task under a user's wrappers that is built anew for each seed, which decides its model."""

    def _reseed(self, seed: int) -> None:
        assert self._remake is not None
        self._replace(self._remake(seed))


class SuiteSource(Adapter):
    """A task of the suite, stepped as dm_control does it, but observed only on demand.

    A model takes 12 MB, nearly all of it textures. So the copies of a pool are twins of one
    original: they share its model if no reset changes that, and otherwise have one without
    textures.
    """

    simulation: Simulation
    _patched_observation: Nest = None  # what a patched `reset` or `step` has just given

    def __init__(self, config: EnvConfig, seed: int, twin_of: "SuiteSource | None" = None) -> None:
        self._config = config
        self._domain, task = _domain_and_task(config)
        fixed = self._domain in _FIXED_MODELS or f"{self._domain}-{task}" in _FIXED_MODELS
        self._shares_model = twin_of is not None and fixed
        self.env: Any = (
            _load(config, seed)
            if twin_of is None
            else private.twin(twin_of.env, seed, self._shares_model)
        )
        camera = CAMERAS.get(self._domain, 0)
        original = twin_of.simulation if twin_of else None
        self.simulation = physics.simulation(
            lambda: self.env, config, camera, self._domain, original, keeps_its_assets=True
        )
        if twin_of is not None and not self._shares_model:
            mujoco.drop_textures(self.simulation.model)
        if twin_of is None:
            keyed: AnySpace = nests.as_float32(specs.to_space(self.env.observation_spec()))
            self._flatten: Flatten = Flatten(keyed)
            self.channels = {"state": self._flatten.space, "source": keyed}
            self.action_space = nests.as_float32(specs.to_space(self.env.action_spec()))
        else:
            self._flatten = twin_of._flatten
            self.channels = twin_of.channels
            self.action_space = twin_of.action_space
        self.control_timestep = self.env.control_timestep()
        limit = private.setting(self.env, "step_limit")
        self.max_episode_steps = math.ceil(limit) if math.isfinite(limit) else None

    def claim_model(self) -> None:
        if self._shares_model:
            saved = mujoco.save(self.simulation)
            random = self.env.task.random
            self._replace_env(private.twin(self.env, 0, share_model=False))
            mujoco.drop_textures(self.simulation.model)
            self.set_state({"physics": saved, "random": random.get_state()})

    def _replace_env(self, env: Any) -> None:
        private.free_contexts(self.env.physics)
        self.env = env
        self._shares_model = False
        physics.dm_contexts.adopt(env.physics)

    def remember_streams(self) -> Callable[[], None]:
        if self._domain in _RANDOM_MODELS:
            return functools.partial(self._replace_env, self.env)
        return lambda: None

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        if seed is not None and self._domain in _RANDOM_MODELS:
            self._replace_env(_load(self._config, seeds.narrowed(seed)))
        elif seed is not None:
            self.env.task.random.seed(seeds.narrowed(seed))
        self._patched_observation = None
        if getattr(self.env.reset, "__code__", None) != _SHIPPED.reset.__code__:
            self._patched_observation = self.env.reset().observation
            return
        with private.no_new_contexts(self.env.physics), self.env.physics.reset_context():
            self.env.task.initialize_episode(self.env.physics)

    def advance(self, action: Nest) -> Outcome:
        if getattr(self.env.step, "__code__", None) != _SHIPPED.step.__code__:
            private.keep_in_episode(self.env)
            step = self.env.step(action)
            self._patched_observation = step.observation
            return int(step.step_type), float(step.reward), float(step.discount)
        self._patched_observation = None
        task = self.env.task
        physics = self.env.physics
        task.before_step(action, physics)
        try:
            physics.step(private.setting(self.env, "n_sub_steps"))
        except control.PhysicsError:
            raise self.diverged() from None
        task.after_step(physics)
        reward = float(task.get_reward(physics))
        discount = task.get_termination(physics)
        return (MID, reward, 1.0) if discount is None else (LAST, reward, discount)

    def diverged(self) -> Exception:
        return control.PhysicsError(mujoco.divergence(self.simulation.data))

    def observe(self, channel: str) -> Nest:
        observation = self._patched_observation
        if observation is None:
            observation = self.env.task.get_observation(self.env.physics)
            if private.setting(self.env, "flat_observation"):
                observation = control.flatten_observation(observation)
        return self._flatten.one(observation) if channel == "state" else observation

    def simulators(self) -> list[Any]:
        return [self.env, self.env.task]

    def get_state(self) -> State:
        saved = mujoco.save(self.simulation)
        settings = attributes.save(self.simulators(), skip=chains.BOOKKEEPING)
        return {"physics": saved, "random": self.env.task.random.get_state(), "task": settings}

    def set_state(self, state: State) -> None:
        saved = state["physics"]
        model = self.simulation.model
        if self._shares_model and (saved.get("textures") or mujoco.changed_fields(model, saved)):
            self.claim_model()
        mujoco.restore(self.simulation, saved)
        self.env.task.random.set_state(state["random"])
        if "task" in state:  # which a snapshot of format 1 lacks
            attributes.restore(self.simulators(), state["task"])

    def close(self) -> None:
        self.simulation.close()
        private.free_contexts(self.env.physics)
