"""Loading variants of one config, and playing the same actions on them, for the promises."""

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..configs import trust
from ..configs.config import EnvConfig, changed, tasks_of
from ..envs import loaders
from ..envs.apis import core_of
from ..envs.evaluation.drivers import public_driver_for
from ..protocol import FIRST, Nest, nests

EPISODES = 3  # of the longest kind, in each run
# With these, a copy's numbers are its own, and as a dataset has them.
UNSCALED = {
    "normalize_observations": False,
    "normalize_rewards": False,
    "clip_rewards": None,
    "clip_normalized_rewards": None,
}
IN_THIS_PROCESS: dict[str, Any] = {
    "backend": "serial",
    "restart_workers": False,
    "worker_timeout": None,
}


class Moment(NamedTuple):
    """What a reset or a step has given, with a row for each copy."""

    step_type: np.ndarray
    reward: np.ndarray
    observation: Nest


class Subject:
    """The config under test. Its episodes are cut to `steps` agent steps, to keep a check short.

    Attributes:
        config: The config, which always has a seed.
        api: The face.
    """

    def __init__(self, name: Any, api: str | None, steps: int, fields: dict[str, Any]) -> None:
        config, factory, _ = loaders.resolve(name, fields)
        self._function = factory.function if factory else None
        self.api = api or ("gymnasium" if config.discount == 1 else "dm_env")
        self.config = config.replace(arrays="numpy", device="cpu")
        self.steps = steps
        with self.load(**IN_THIS_PROCESS) as env:
            core = core_of(env)
            self.traits = core.pool.traits
            self._action_space = core.action_space
        limit = steps * config.action_repeat
        fields = copy.deepcopy({key: vars(config)[key] for key in ("eval", "evals", "tasks")})
        fields["max_episode_steps"] = self.traits.max_episode_steps or limit
        for part in trust.parts_of(fields):
            if "max_episode_steps" in part:
                part["max_episode_steps"] = min(part["max_episode_steps"] or limit, limit)  # type: ignore[index]
        self.config = changed(self.config, fields)
        sampler = copy.deepcopy(self._action_space)
        sampler.seed(0)
        self._actions = [sampler.sample() for _ in range(steps)]

    def variant(self, **fields: Any) -> EnvConfig:
        """Returns the config with these fields changed, for train and for eval."""
        for_eval = {key: value for key, value in self.config.eval.items() if key not in fields}
        return changed(self.config, {"eval": for_eval} | fields)

    def load(self, config: EnvConfig | None = None, api: str | None = None, **fields: Any) -> Any:
        """Loads a variant, or another `config` of the same source, with the calls for video."""
        config = changed(config, fields) if config else self.variant(**fields)
        return loaders.load_with_video(config, api or self.api, self._function)

    def single(self, **fields: Any) -> EnvConfig:
        """Returns the config of one copy. With `tasks`, that is of the first task."""
        for_eval = {key: value for key, value in self.config.eval.items() if key != "tasks"}
        alone: dict[str, Any] = {
            "tasks": (),
            "num_envs": None,
            "autoreset_mode": "next_step",
            "evals": {},
        }
        for key in (*alone, *fields):
            for_eval.pop(key, None)
        return changed(tasks_of(self.config)[0], {**alone, "eval": for_eval, **fields})

    def policy(self) -> Callable[[Nest, Any], Nest]:
        """Returns a policy that ignores what it sees, and acts alike in each episode."""
        ages = np.zeros(1, int)

        def act(_: Nest, starts: Any) -> Nest:
            nonlocal ages
            ages = np.where(starts, 0, ages + 1).reshape(-1)
            actions = [self._actions[age % self.steps] for age in ages]
            return nests.stack(self._action_space, actions) if np.ndim(starts) else actions[0]

        return act

    def play(self, env: Any, after: Callable[[Any], object] = lambda _: None) -> list[Moment]:
        """Resets `env`, and plays a few episodes. `after` is given what each call has returned."""
        return list(self.moments(env, EPISODES * (self.steps + 1), after))

    def moments(self, env: Any, count: int, after: Callable[[Any], object]) -> Iterator[Moment]:
        driver = public_driver_for(env)
        policy = self.policy()
        space = core_of(env).observation_space
        driver.reset()
        for _ in range(count):
            step_type, reward, _ = driver.numbers()
            seen = (
                driver.observation
                if driver.batch_size
                else nests.stack(space, [driver.observation])
            )
            yield Moment(step_type, reward, copy.deepcopy(seen))
            after(driver.result)
            if not driver.go_on():
                starts = step_type == FIRST
                driver.step(policy(None, starts if driver.batch_size else starts[0]))


def row(moments: list[Moment], space: Any, i: int) -> list[Moment]:
    """Returns the moments of one copy of a pool."""

    def one(_: object, rows: Any) -> Any:
        return (
            rows[i : i + 1] if isinstance(rows, np.ndarray) else np.array(rows[i : i + 1], object)
        )

    return [
        Moment(step_type[i : i + 1], reward[i : i + 1], nests.map_values(one, space, seen))
        for step_type, reward, seen in moments
    ]


def _unboxed(value: object) -> Any:
    """Returns an array of objects, such as text, as a list; or its one object if it has no axes."""
    return value.tolist() if isinstance(value, np.ndarray) and value.dtype == object else value


def are_equal(ours: Any, theirs: Any, tolerance: float = 0.0) -> bool:
    """Whether two nests are equal. A `tolerance` applies to floats."""
    ours = _unboxed(ours)
    theirs = _unboxed(theirs)
    if isinstance(ours, Mapping):
        is_alike = isinstance(theirs, Mapping) and ours.keys() == theirs.keys()
        return is_alike and all(are_equal(ours[key], theirs[key], tolerance) for key in ours)
    if isinstance(ours, list | tuple):
        pairs = zip(ours, theirs)
        return len(ours) == len(theirs) and all(are_equal(*pair, tolerance) for pair in pairs)
    ours = np.asarray(ours)
    theirs = np.asarray(theirs)
    if ours.shape != theirs.shape:
        return False
    if ours.dtype.kind == "f":
        return np.allclose(ours, theirs, tolerance, tolerance, equal_nan=True)
    return np.array_equal(ours, theirs)


def arrays_in(value: object) -> Iterator[np.ndarray]:
    """Yields the arrays of numbers in whatever a call has returned."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield value
    elif isinstance(value, Mapping | list | tuple | np.ndarray):
        items = value.ravel() if isinstance(value, np.ndarray) else value
        for item in items.values() if isinstance(items, Mapping) else items:
            yield from arrays_in(item)
