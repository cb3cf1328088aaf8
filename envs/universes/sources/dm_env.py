"""Any dm_env environment as a source."""

import contextlib
import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ....configs import seeds
from ....configs.config import EnvConfig
from ....foreign import chains, dm_control
from ....protocol import Camera, Nest, Options, Outcome, Size, Source, State, nests, specs
from ....protocol.adapters import Adapter, one_number
from ....wrappers.flatten import Flatten
from ... import attributes, generators
from ...rendering import simulation_of
from ...rendering.external import NO_IMAGES, ExternalRenderer, refuse_mujoco_fields
from . import seeding

if TYPE_CHECKING:
    from ...rendering.simulation import Simulation


class DmEnvSource(Adapter):
    """A dm_env as a source.

    It serves TF-Agents' environments too, which differ from dm_env's only in details.

    With `flatten`, a dict of arrays becomes one state vector, as on dm_control's suite.
    """

    simulation: "Simulation | None"

    def __init__(
        self,
        env: Any,
        config: EnvConfig,
        seed: int | None,
        flatten: bool,
        usual_camera: int = 0,
        remake: Callable[[int], Any] | None = None,
    ) -> None:
        """Wraps `env`.

        If its constructor took the seed, `remake(seed)` builds it again with another.
        """
        self.env = env
        self._config = config
        self._remake = remake
        self._seed = seed if remake is None or seeding.by_convention(env) else None
        self._action_spec = env.action_spec()
        self._own_actions = specs.to_space(self._action_spec)
        self.action_space = nests.as_float32(self._own_actions)
        self._widen = nests.widener(self._own_actions)
        self.control_timestep = chains.control_timestep(env) or Source.control_timestep
        spec = env.observation_spec()
        original = nests.as_float32(specs.to_space(spec))
        floats = all(nests.is_float(leaf) for _, leaf in nests.leaves(original))
        self._flatten = (
            Flatten(original) if flatten and floats and isinstance(spec, Mapping) else None
        )
        self.channels = {
            "state": self._flatten.space if self._flatten else original,
            "source": original,
        }
        self._time_step: Any = None
        self._remembered: Any = None  # the env to go back to after an evaluation
        if config.max_episode_steps is not None:
            chains.lift_time_limit(env)

        self._external = ExternalRenderer(lambda: self.env.render())
        if dm_control.is_physics(getattr(env, "physics", None)):
            from .. import physics

            self.simulation = physics.simulation(
                lambda: self.env, config, usual_camera, domain_of(env)
            )
        else:
            refuse_mujoco_fields(config)

    @property
    def renders(self) -> bool:
        render = getattr(type(self.env), "render", None)
        is_default = getattr(render, "__module__", "") == "tf_agents.environments.py_environment"
        return self.simulation is not None or (render is not None and not is_default)

    @property
    def hides_its_seed(self) -> bool:
        ways = seeding.by_convention(self.env) or seeding.by_streams(self.env) or self._remake
        return not ways and seeding.keeps_a_seed(self.env)

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        seed = self._seed if seed is None else seed
        self._seed = None
        if seed is not None:
            self._reseed(seeds.narrowed(seed))
        if self.simulation and self._config.render_quality == "fast":
            dm_control.draw_cameras_with(getattr(self.env, "task", None), self._trace)
        self._time_step = self.env.reset()

    def remember_streams(self) -> Callable[[], None]:
        """Returns a function that puts back the first seed, and an env that a seed has replaced."""
        seed = self._seed
        self._remembered = self.env

        def recall() -> None:
            self._seed = seed
            if self.env is not self._remembered:
                self._replace(self._remembered)
            self._remembered = None

        return recall

    def _trace(self, physics: Any, size: Size, camera: str, options: Any) -> np.ndarray:
        """Draws a fast frame for a camera that the task itself observes."""
        if self.simulation is None:  # composer looks once while it is built, and keeps only a shape
            return np.zeros((*size, 3), np.uint8)
        model = physics.model.ptr
        data = physics.data.ptr
        with self.simulation.look.with_options(options and options.ptr):
            return self.simulation.draw(model, data, "pixels", size, model.camera(camera).id)

    def _reseed(self, seed: int) -> None:
        if seeder := seeding.by_convention(self.env) or seeding.by_streams(self.env):
            generators.seed_all(chains.chain(self.env)[::-1], seed)  # also those of its wrappers
            with contextlib.suppress(NotImplementedError):  # nothing here is random
                seeder(seed)
        elif self._remake:
            self._replace(self._remake(seed))

    def _replace(self, env: Any) -> None:
        before = self.env
        self.env = env
        if before is not self._remembered:
            before.close()
        if self._config.max_episode_steps is not None:
            chains.lift_time_limit(env)

    def advance(self, action: Nest) -> Outcome:
        action = self._widen(action) if self._widen else action
        action = nests.map_values(
            lambda leaf, value: np.asarray(value, leaf.dtype), self._own_actions, action
        )
        step = self._time_step = self.env.step(specs.shaped_like(self._action_spec, action))
        reward = 0.0 if step.reward is None else one_number(step.reward)
        discount = 1.0 if step.discount is None else float(step.discount)
        return int(step.step_type), reward, discount

    def observe(self, channel: str) -> Nest:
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
        if self.simulation:
            return self.simulation.render(size, camera)
        if not self.renders:
            raise NotImplementedError(NO_IMAGES)
        return self._external.draw(size, camera)

    def simulators(self) -> list[Any]:
        envs = chains.chain(self.env)
        if self.simulation and hasattr(envs[-1], "task"):
            return [*envs, envs[-1].task]
        return envs

    def get_state(self) -> State:
        if not self._goes_by_attributes():
            written = chains.own_snapshots(self.env).get_state()
            return {"env": copy.deepcopy(written), "seed": self._seed}
        from ... import mujoco

        physics = mujoco.save(simulation_of(self))
        return {"env": attributes.save(self.simulators()), "physics": physics, "seed": self._seed}

    def set_state(self, state: State) -> None:
        self._seed = state["seed"]
        if not self._goes_by_attributes():
            chains.own_snapshots(self.env).set_state(copy.deepcopy(state["env"]))
            return
        from ... import mujoco

        attributes.restore(self.simulators(), state["env"])
        mujoco.restore(simulation_of(self), state["physics"])

    def _goes_by_attributes(self) -> bool:
        saves_itself = any(map(chains.writes_own_snapshots, chains.chain(self.env)))
        return self.simulation is not None and not saves_itself

    def close(self) -> None:
        if self.simulation:
            self.simulation.close()
            dm_control.free_contexts(self.env.physics)
        self._external.close(self.env.close)


def domain_of(env: object) -> str:
    """Returns the suite's name for the model, if the task is one of the suite's."""
    package, _, module = type(getattr(env, "task", None)).__module__.rpartition(".")
    return module if package == "dm_control.suite" else ""
