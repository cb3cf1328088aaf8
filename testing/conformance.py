"""One check of what every environment owes its agent, whichever of the three APIs it has."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import dm_env
import gymnasium
import numpy as np
from gymnasium import Space, spaces
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector.utils import batch_space

from ..protocol import FIRST, LAST, MID, Nest, Spec, nests, specs


class _Seen(NamedTuple):
    step_type: Any
    reward: Any
    discount: Any
    observation: Nest


class _Subject(NamedTuple):
    """An environment, with the batch's axis in its spaces if it has one."""

    observation_space: Space[Any]
    action_space: Space[Any]
    reset: Callable[[], _Seen]
    step: Callable[[Any, np.ndarray], _Seen]  # also given which copies had ended


def check_environment(env: object, steps: int = 100, seed: int = 0) -> None:
    """Takes random actions in `env`, and raises AssertionError at the first rule that it breaks.

    Observations fit the spec in structure, shape, dtype and bounds. Rewards are finite, and
    discounts within [0, 1]. FIRST comes at a reset and after LAST, and nowhere else. A step changes
    neither its action nor an observation returned before. `env` may be a PyEnvironment, a
    TFPyEnvironment, a dm_env or a Gymnasium env, batched or not. It is left open.

    Examples:
        >>> import gymnasium
        >>> check_environment(gymnasium.make("CartPole-v1"))

    Args:
        env: The environment to check.
        steps: How many steps to take.
        seed: The seed of the random actions.

    Raises:
        AssertionError: It names the rule and the step.
    """
    subject = (
        _gymnasium(env)
        if isinstance(env, gymnasium.Env | gymnasium.vector.VectorEnv)
        else _time_steps(env)
    )
    sampler = copy.deepcopy(subject.action_space)
    sampler.seed(seed)
    seen = subject.reset()
    _check(subject, seen, np.ones(np.shape(seen.step_type), bool), "the reset")
    for number in range(1, steps + 1):
        when = f"step {number}"
        ended = np.asarray(seen.step_type) == LAST
        action = sampler.sample()
        observation = seen.observation
        action_before, observation_before = copy.deepcopy((action, observation))
        seen = subject.step(action, ended)
        _require(data_equivalence(action, action_before, exact=True), when, "it changed its action")
        unchanged = data_equivalence(observation, observation_before, exact=True)
        _require(unchanged, when, "it changed an observation that it had returned")
        _check(subject, seen, ended, when)


def _check(subject: _Subject, seen: _Seen, starts: np.ndarray, when: str) -> None:
    first = np.asarray(seen.step_type) == FIRST
    _require(np.array_equal(first, starts), when, "FIRST must come at a reset and after LAST, only")
    if not first.all():
        _require(
            seen.reward is not None and np.isfinite(seen.reward).all(),
            when,
            f"the reward is {seen.reward}",
        )
        fraction = seen.discount is not None and np.all((seen.discount >= 0) & (seen.discount <= 1))
        _require(fraction, when, f"the discount is {seen.discount}")
    _check_value(subject.observation_space, seen.observation, when, "the observation")


def _check_value(space: Any, value: Any, when: str, name: str) -> None:
    if isinstance(space, spaces.Dict):
        fits = hasattr(value, "keys") and set(value) == set(space)
        _require(fits, when, f"{name} must be a dict with the keys {list(space)}")
        for key, part in space.items():
            _check_value(part, value[key], when, f"{name}[{key!r}]")
    elif isinstance(space, spaces.Tuple):
        _require(
            np.iterable(value) and len(list(value)) == len(space),
            when,
            f"{name} must have {len(space)} parts",
        )
        for index, part in enumerate(space.spaces):
            _check_value(part, value[index], when, f"{name}[{index}]")
    elif nests.is_array(space):
        array = np.asarray(value)
        low, high = nests.bounds(space)
        _require(
            array.shape == space.shape,
            when,
            f"{name} has the shape {array.shape}, not {space.shape}",
        )
        typed = array.dtype == space.dtype or type(value) is int
        _require(typed, when, f"{name} has the dtype {array.dtype}, not {space.dtype}")
        _require(
            np.all((low <= array) & (array <= high)), when, f"{name} is NaN or outside {space}"
        )


def _require(holds: object, when: str, complaint: str) -> None:
    if not holds:
        raise AssertionError(f"At {when}: {complaint}.")


def _time_steps(env: Any) -> _Subject:
    if not all(hasattr(env, name) for name in ("observation_spec", "action_spec", "step")):
        raise TypeError(f"A {type(env).__name__} is no PyEnvironment, dm_env or Gymnasium env.")
    copies = (
        getattr(env, "num_envs", None) if isinstance(env, dm_env.Environment) else env.batch_size
    )
    described = [specs.to_space(spec) for spec in (env.observation_spec(), env.action_spec())]
    observations, actions = (
        space if copies is None else _batched(space, copies) for space in described
    )
    return _Subject(
        observations,
        actions,
        lambda: _Seen(*_as_arrays(env.reset())),
        lambda action, _: _Seen(*_as_arrays(env.step(_in_containers(env.action_spec(), action)))),
    )


def _as_arrays(value: Any) -> Nest:
    """Converts the tensors that a `TFPyEnvironment` gives to arrays."""
    if isinstance(value, Mapping):
        return {key: _as_arrays(part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_as_arrays, value))
    return value.numpy() if hasattr(type(value), "numpy") else value


def _batched(space: Space[Any], copies: int) -> Space[Any]:
    return nests.map_space(
        lambda leaf: (
            nests.rearranged(leaf, lambda bound: np.stack([bound] * copies))
            if nests.is_array(leaf)
            else batch_space(leaf, copies)
        ),
        space,
    )


def _in_containers(spec: Spec, action: Nest) -> Nest:
    """Puts an action into its spec's containers.

    A bare array is passed as it is, so that a change to it shows.
    """
    return action if isinstance(action, np.ndarray) else specs.shaped_like(spec, action)


def _gymnasium(env: Any) -> _Subject:
    shape = (env.num_envs,) if isinstance(env, gymnasium.vector.VectorEnv) else ()

    def reset() -> _Seen:
        return _Seen(np.full(shape, FIRST), None, None, env.reset()[0])

    def step(action: Nest, ended: np.ndarray) -> _Seen:
        if ended.any() and not shape:  # a plain Gymnasium env leaves the reset to its caller
            return reset()
        observation, reward, terminated, truncated, _ = env.step(action)
        step_type = np.where(
            np.logical_or(terminated, truncated), LAST, np.where(ended, FIRST, MID)
        )
        return _Seen(step_type, reward, np.where(terminated, 0.0, 1.0), observation)

    return _Subject(env.observation_space, env.action_space, reset, step)
