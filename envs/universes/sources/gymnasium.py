"""A Gymnasium environment as a source."""

import copy
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from ....configs import seeds
from ....configs.config import EnvConfig
from ....foreign import chains
from ....foreign.gymnasium import COUNTERS, RANDOM
from ....foreign.python import keep_attributes_quick, loaded_class
from ....protocol import Camera, Nest, Options, Outcome, Size, Source, State, nests
from ....protocol.adapters import Adapter, gymnasium_outcome
from ... import attributes, generators
from ...rendering.external import NO_IMAGES, ExternalRenderer, refuse_mujoco_fields

STOCK = tuple(f"gymnasium.envs.{kind}" for kind in ("classic_control", "toy_text", "mujoco"))
_STATELESS_WRAPPERS = (
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.TimeLimit,
)


class GymnasiumSource(Adapter):
    def __init__(self, env: gymnasium.Env[Any, Any], config: EnvConfig, seed: int) -> None:
        if self.simulation is None:
            refuse_mujoco_fields(config)
        self.env = env
        self.channels = {"state": nests.as_float32(env.observation_space)}
        self.action_space = nests.as_float32(env.action_space)
        self.control_timestep = chains.control_timestep(env) or Source.control_timestep
        self._widen = nests.widener(env.action_space)
        self.is_plain_gymnasium = self.simulation is None and self._widen is None
        self._seed: int | None = seed  # for the first reset,
        self._first_random = self._random  # unless the user has replaced this
        self._may_ignore_seeds = not all(map(_is_stock, self._down_to_the_keeper()))
        self._observation: Nest = None
        self._info: dict[str, Any] = {}
        self._external = ExternalRenderer(
            env.render, type(env.unwrapped).__module__.startswith(STOCK)
        )
        if config.max_episode_steps is not None:
            chains.lift_time_limit(env)
        for owner in (*chains.chain(env), env.action_space):
            keep_attributes_quick(owner)

    @property
    def renders(self) -> bool:
        return self.simulation is not None or getattr(self.env, "render_mode", None) == "rgb_array"

    @property
    def _random(self) -> Any:
        """The environment's generator, or None if it is another library's beneath a wrapper."""
        return getattr(self.env.unwrapped, "np_random", None)

    @property
    def awaits_seed(self) -> bool:
        return self._seed is not None and self._random is self._first_random

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        seed = self._seed if seed is None and self.awaits_seed else seed
        self._seed = None
        if seed is not None and self._may_ignore_seeds:
            self._seed_generators(seed)
        self._observation, self._info = self.env.reset(seed=seed, options=options)

    def _seed_generators(self, seed: int) -> None:
        """Seeds all generators in the environment and its wrappers, before a reset.

        A wrapper may draw before it passes the seed on, or may drop the seed.
        """
        random = self._random
        generators.seed_all(self.simulators()[::-1], seeds.narrowed(seed), but=random)
        if random is not None:
            generators.reseed(random, seed if hasattr(random, "spawn") else seeds.narrowed(seed))

    def remember_streams(self) -> Callable[[], None]:
        """Returns a function that puts back the first seed, and an Atari emulator's own stream."""
        seed = self._seed
        game: Any = self.env.unwrapped
        is_atari = isinstance(game, loaded_class("ale_py.env", "AtariEnv"))
        emulator_state = game.clone_state(include_rng=True) if is_atari else None

        def recall() -> None:
            self._seed = seed
            if is_atari:
                game.restore_state(emulator_state)

        return recall

    def advance(self, action: Nest) -> Outcome:
        # Some environments scale the action in place, which would compound in an action repeat.
        if not isinstance(action, np.generic):
            action = action.copy() if type(action) is np.ndarray else copy.deepcopy(action)
        result = self.env.step(self._widen(action) if self._widen else action)
        self._observation, reward, terminated, truncated, self._info = result
        return gymnasium_outcome(reward, terminated, truncated)

    def observe(self, channel: str) -> Nest:
        return self._observation

    def info(self) -> dict[str, Any]:
        return self._info

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        if not self.renders:
            raise NotImplementedError(NO_IMAGES)
        return self._external.draw(size, camera)

    def simulators(self) -> list[Any]:
        return chains.chain(self.env)

    def get_state(self) -> State:
        counters = [
            {key: vars(wrapper)[key] for key in COUNTERS if key in vars(wrapper)}
            for wrapper in self._stateless()
        ]
        random = self._random and self._random.bit_generator.state
        seed = self._seed if self.awaits_seed else None
        return copy.deepcopy(self._save() | {"wrappers": counters, "random": random, "seed": seed})

    def set_state(self, state: State) -> None:
        self._restore(state)
        for wrapper, counters in zip(self._stateless(), state["wrappers"]):
            vars(wrapper).update(counters)
        if state["random"]:
            random = np.random.Generator(getattr(np.random, state["random"]["bit_generator"])(0))
            random.bit_generator.state = state["random"]
            self.env.unwrapped.np_random = self._first_random = random
        self._seed = state["seed"]

    def close(self) -> None:
        self._external.close(self.env.close)

    def _save(self) -> State:
        """Returns the state of the outermost wrapper that has snapshots, and of those above it."""
        *above, keeper = self._down_to_the_keeper()
        if _is_stock(keeper):
            saved = attributes.save([keeper], skip=RANDOM)[0]
        else:
            saved = chains.own_snapshots(keeper).get_state()
        return {"env": saved, "above": attributes.save(above, skip=chains.INNER)}

    def _restore(self, state: State) -> None:
        *above, keeper = self._down_to_the_keeper()
        saved = copy.deepcopy(state["env"])
        if _is_stock(keeper):
            attributes.restore([keeper], [saved])
        else:
            chains.own_snapshots(keeper).set_state(saved)
        if above:
            attributes.restore(above, state["above"])

    def _stateless(self) -> list[Any]:
        return [env for env in self.simulators() if type(env) in _STATELESS_WRAPPERS]

    def _down_to_the_keeper(self) -> list[Any]:
        """Returns the wrappers that hold state, outermost first, down to the keeper.

        The keeper is the first that has snapshots of its own, or else the innermost environment.
        """
        layers = [env for env in self.simulators() if type(env) not in _STATELESS_WRAPPERS]
        keepers = [place for place, env in enumerate(layers) if chains.has_snapshots(env)]
        return layers[: keepers[0] + 1] if keepers else layers


def _is_stock(env: object) -> bool:
    """Whether `env` is one of Gymnasium's own, which keep all their state in plain attributes."""
    return type(env).__module__.startswith(STOCK)
