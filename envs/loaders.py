"""`load` and `load_pair`, which build environments from a config."""

import contextlib
import dataclasses
import pickle
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from .. import hooks
from ..configs import files, names, seeds
from ..configs.config import FIELDS_HELP, RULES, EnvConfig, changed, tasks_of
from ..configs.errors import ConfigError, Notice, refusal, unknown
from ..configs.keywords import Keywords
from ..foreign.gymnasium import limit_given_to_make
from ..migrations.snapshots import upgraded_pickle
from ..protocol import Spec
from ..wrappers.normalize import Normalizer
from . import stack, universes
from .apis import api_of, core_of, fields_for, recipe_of
from .apis.gymnasium import config_in_spec
from .eval_side import all_sides, condition_configs, eval_config
from .recipe import Recipe
from .universes.factory import Factory
from .vector.copies import closing_on_failure

if TYPE_CHECKING:
    from .apis.dm_env import DmEnv, DmEvalEnv, DmEvalPool, DmPool
    from .apis.gymnasium import GymnasiumEnv, GymnasiumEvalEnv, GymnasiumEvalPool, GymnasiumPool
    from .apis.sb3 import SB3EvalPool, SB3Pool
    from .apis.tf_agents import TFAgentsEnv, TFAgentsEvalEnv, TFAgentsEvalPool, TFAgentsPool

Name = str | EnvConfig | Mapping[str, Any] | Callable[..., Any]

_IMAGE_FIELDS = ("image_size", "grayscale")
_NO_IMAGES = {"state", "env_info"}


# fmt: off
@overload
def load(name: Name, *, api: Literal["tf_agents"] = ..., num_envs: None = ...,
         **fields: Unpack[Keywords]) -> "TFAgentsEnv": ...
@overload
def load(name: Name, *, api: Literal["tf_agents"] = ..., num_envs: int,
         **fields: Unpack[Keywords]) -> "TFAgentsPool": ...
@overload
def load(name: Name, *, api: Literal["gymnasium"], num_envs: None = ...,
         **fields: Unpack[Keywords]) -> "GymnasiumEnv": ...
@overload
def load(name: Name, *, api: Literal["gymnasium"], num_envs: int,
         **fields: Unpack[Keywords]) -> "GymnasiumPool": ...
@overload
def load(name: Name, *, api: Literal["dm_env"], num_envs: None = ...,
         **fields: Unpack[Keywords]) -> "DmEnv": ...
@overload
def load(name: Name, *, api: Literal["dm_env"], num_envs: int,
         **fields: Unpack[Keywords]) -> "DmPool": ...
@overload
def load(name: Name, *, api: Literal["sb3"], num_envs: int | None = ...,
         **fields: Unpack[Keywords]) -> "SB3Pool": ...
# fmt: on
@hooks.configurable
def load(name: Name, *, api: str = "tf_agents", **fields: object) -> Any:
    """Builds one environment, or a pool of `num_envs` copies.

    Examples:
        >>> with load("CartPole-v1", api="gymnasium", frame_stack=2, seed=0) as env:
        ...     observation, info = env.reset()
        >>> observation.shape
        (8,)

    Args:
        name: A name, a config, a mapping of fields, or a function that returns a Gymnasium env, a
            dm_env, a PyEnvironment or a `Source`. Keywords override a config's fields.
        api: The face: "tf_agents", "gymnasium", "dm_env" or "sb3".

    Returns:
        The face's class for one environment, or for a pool.

    Raises:
        ConfigError: A name, a field or a value is not allowed.
    """
    recipe = _recipe(*resolve(name, fields_for(api) | fields))
    _warn_of_idle_fields(recipe)
    return stack.build(recipe, api)


# fmt: off
@overload
def load_pair(name: Name, *, api: Literal["tf_agents"] = ..., num_envs: None = ...,
              **fields: Unpack[Keywords]) -> tuple["TFAgentsEnv", "TFAgentsEvalEnv"]: ...
@overload
def load_pair(name: Name, *, api: Literal["tf_agents"] = ..., num_envs: int,
              **fields: Unpack[Keywords]) -> tuple["TFAgentsPool", "TFAgentsEvalPool"]: ...
@overload
def load_pair(name: Name, *, api: Literal["gymnasium"], num_envs: None = ...,
              **fields: Unpack[Keywords]) -> tuple["GymnasiumEnv", "GymnasiumEvalEnv"]: ...
@overload
def load_pair(name: Name, *, api: Literal["gymnasium"], num_envs: int,
              **fields: Unpack[Keywords]) -> tuple["GymnasiumPool", "GymnasiumEvalPool"]: ...
@overload
def load_pair(name: Name, *, api: Literal["dm_env"], num_envs: None = ...,
              **fields: Unpack[Keywords]) -> tuple["DmEnv", "DmEvalEnv"]: ...
@overload
def load_pair(name: Name, *, api: Literal["dm_env"], num_envs: int,
              **fields: Unpack[Keywords]) -> tuple["DmPool", "DmEvalPool"]: ...
@overload
def load_pair(name: Name, *, api: Literal["sb3"], num_envs: int | None = ...,
              **fields: Unpack[Keywords]) -> tuple["SB3Pool", "SB3EvalPool"]: ...
# fmt: on
@hooks.configurable
def load_pair(name: Name, *, api: str = "tf_agents", **fields: object) -> tuple[Any, Any]:
    """Builds the train and the eval environment of an experiment. It takes what `load` takes.

    Examples:
        >>> train, evaluation = load_pair("Pendulum-v1", seed=0, eval={"max_episode_steps": 50})
        >>> train.seeds, evaluation.config.max_episode_steps
        ((0,), 50)

    Returns:
        Train, which is what `load` gives, and eval. That has a seed and a simulator of its own,
            the config's `eval` fields, raw rewards and the video calls. It reads train's
            normalisation statistics.

    Raises:
        ConfigError: A name, a field or a value is not allowed.
    """
    config, factory, seed_given = resolve(name, fields_for(api) | fields)
    return _pair(config, eval_config(config), api, (factory, factory), seed_given)


for _loader in (load, load_pair):
    _loader.__doc__ = (_loader.__doc__ or "").rstrip(" ") + FIELDS_HELP


def load_evals(train: Any) -> dict[str, Any]:
    """Builds an eval environment for each of the conditions in a config's `evals`.

    Examples:
        >>> heavy = {"heavy": {"env_kwargs": {"g": 15.0}}}
        >>> train, _ = load_pair("Pendulum-v1", api="gymnasium", evals=heavy)
        >>> load_evals(train)["heavy"].get_attr("g")
        15.0

    Args:
        train: What `load` gave, or the first of a pair.

    Returns:
        By name, environments with train's face. They read train's statistics and have eval's
            seeds, so their episodes start as eval's do.

    Raises:
        ConfigError: A condition's fields do not fit the environment.
    """
    with contextlib.ExitStack() as loaded:
        configs = condition_configs(recipe_of(train).config)
        evals = {name: loaded.enter_context(eval_of(train, side)) for name, side in configs.items()}
        loaded.pop_all()
    return evals


def load_train(config: EnvConfig, api: str, factory: Factory | None) -> Any:
    """Loads a train environment from just this config, whatever gin binds."""
    config = changed(config, fields_for(api))
    if factory:
        factory.expect_several()
    fitted, _ = _fitted(config, eval_config(config))
    return stack.build(_recipe(fitted, factory, True), api)


def load_sides(config: EnvConfig, factory: Factory | None, train: Any) -> Iterator[tuple[Any, Any]]:
    """Yields (None, the eval environment), and then (name, environment) for each condition.

    They have the API and the statistics of `train`. If that is None, they have Gymnasium's API.
    """
    for name, side in all_sides(config).items():
        side = _fitted(config, side)[1]
        if train is None:
            api = "gymnasium" if side.discount == 1 else "dm_env"
            yield name, stack.build(_recipe(side, factory, True, video=True), api)
        else:
            fields = fields_for(api_of(train))
            yield name, eval_of(train, changed(side, fields))


def _fitted(config: EnvConfig, for_eval: EnvConfig) -> tuple[EnvConfig, EnvConfig]:
    if universes.of(config) is universes.of(for_eval):
        return universes.of(config).check_pair(config, for_eval)
    return config, for_eval


def eval_of(train: Any, config: EnvConfig) -> Any:
    """Loads an eval environment that reads the statistics of `train`."""
    recipe = recipe_of(train)
    for field in ("normalize_observations", "normalize_rewards"):
        if getattr(config, field) and not getattr(recipe.config, field):
            raise refusal(f"eval.{field}", True, "train has no statistics to read.")
    return _eval(train, _recipe(config, recipe.plan.factory, recipe.seed_given, video=True))


def _eval(train: Any, recipe: Recipe) -> Any:
    evaluation = stack.build(recipe, api_of(train), train.normalizer)
    with closing_on_failure(evaluation):
        if recipe.config.raw_rewards and core_of(evaluation).pool.traits.keeps_statistics:
            raise ConfigError(
                "The wrapper NormalizeObservation would give eval statistics of its own, in "
                "place of train's. Take it out, and use normalize_observations=True."
            )
    return evaluation


def load_two(train: Name, evaluation: Name, api: str, **fields: object) -> tuple[Any, Any]:
    """Loads a pair from two separate descriptions, as a dataset has. `fields` go to both."""
    config, factory, seed_given = resolve(train, fields := fields_for(api) | fields)
    described, eval_factory, _ = resolve(evaluation, fields)
    for_eval = eval_config(config, described)
    return _pair(config, for_eval, api, (factory, eval_factory), seed_given)


def load_eval(train: EnvConfig | None, evaluation: Name, api: str, **fields: object) -> Any:
    """Loads just the eval side of what `load_two` gives. With no `train`, it keeps its own seed."""
    described, factory, seed_given = resolve(evaluation, fields := fields_for(api) | fields)
    if train is None:
        config = eval_config(described.replace(eval={"seed": described.seed, **described.eval}))
    else:
        config = eval_config(resolve(train, fields)[0], described)
    if config.normalize_observations:
        raise refusal("normalize_observations", True, "eval has no train to read. Use load_pair.")
    return stack.build(_recipe(config, factory, seed_given, video=True), api)


def load_with_video(config: EnvConfig, api: str, function: Callable[..., Any] | None = None) -> Any:
    """Loads an environment that has the video calls, which otherwise only eval has.

    `function` is the one that the config's name stands for, if it has no name to import it by.
    """
    config, _, seed_given = resolve(config, fields_for(api))
    factory = function and Factory(function, names.of(function) or names.FACTORY)
    recipe = _recipe(config, factory, seed_given, video=True)
    _warn_of_idle_fields(recipe)
    return stack.build(recipe, api)


def from_spec(
    config: dict[str, Any], render_mode: str | None = None, version: int = 1, **fields: Any
) -> Spec:
    """Loads the environment of a Gymnasium spec. Stored datasets name this function here."""
    fields["render_mode"] = render_mode
    return _made(config_in_spec(config, version), limit_given_to_make(), fields)


def from_id(name: str, render_mode: str | None = None, **fields: Any) -> Any:
    """Loads the environment, or the pool, of an id such as `envpair/dm-cheetah-run`."""
    return _made(name, limit_given_to_make(), fields | {"render_mode": render_mode})


class _UnexpectedKeyword(ConfigError, TypeError):
    """An unknown keyword, worded as Python's own error.

    Libraries such as TorchRL try a keyword, and drop it on that error.
    """


def _made(name: Name, limit: int | None, fields: dict[str, Any]) -> Any:
    """Loads an environment for `gymnasium.make`, whose `limit` counts agent steps.

    A limit of -1 means none.
    """
    for key in fields.keys() - RULES.keys() - {"render_mode"}:
        cause = unknown("field", key, RULES)
        raise _UnexpectedKeyword(f"envpair got an unexpected keyword argument {key!r}. {cause}")
    if limit is not None:
        repeat = fields.get("action_repeat", getattr(name, "action_repeat", 1))
        fields["max_episode_steps"] = 10**9 if limit == -1 else limit * repeat
    return load(name, api="gymnasium", **fields)


from_id.metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # type: ignore[attr-defined]


def rebuilt(parts: bytes, api: str, leader: Normalizer | None, state: Any, kept: Any) -> Any:
    """Rebuilds a pickled environment. Stored pickles name this function, so it must stay here."""
    config, factory, video, seed_given = pickle.loads(parts)
    config, state = upgraded_pickle(config, state)
    face = stack.build(_recipe(config, factory, seed_given, video), api, leader)
    with closing_on_failure(face):
        face.set_state(state)
    vars(face).update(kept)
    return face


def resolve(name: Any, fields: dict[str, Any]) -> tuple[EnvConfig, Factory | None, bool]:
    """Returns a config with a seed, the user's function or None, and whether they gave the seed."""
    fields = dict(fields)
    if (render_mode := fields.pop("render_mode", None)) not in (None, "rgb_array"):
        raise refusal("render_mode", render_mode, "envpair renders 'rgb_array'.")
    if isinstance(name, EnvConfig):
        config = changed(name, fields)
    elif isinstance(name, Mapping):
        in_the_mapping = files.without_format(dict(name))
        config = EnvConfig(**{**in_the_mapping, **fields})
    elif isinstance(name, str) or callable(name):
        config = EnvConfig(
            name if isinstance(name, str) else names.of(name) or names.FACTORY, **fields
        )
    else:
        raise ConfigError(
            "name must be a name, an EnvConfig, a mapping of fields or a function that makes a new "
            f"environment, not a {type(name).__name__}."
        )
    seeded = config if config.seed is not None else config.replace(seed=seeds.draw())
    return (
        seeded,
        Factory(name, config.name) if callable(name) and not isinstance(name, Mapping) else None,
        seeded is config,
    )


def _recipe(
    config: EnvConfig, factory: Factory | None, seed_given: bool, video: bool = False
) -> Recipe:
    if config.tasks:
        if factory:
            factory.expect_several()
        tasks = tuple(_recipe(task, factory, seed_given, video) for task in tasks_of(config))
        return dataclasses.replace(tasks[0], config=config, tasks=tasks)
    if factory and names.parse(config.name).task == factory.name:
        return Recipe(config, factory.plan(config), video, seed_given, rebuilt)
    return Recipe(config, universes.of(config).plan(config), video, seed_given, rebuilt)


def _pair(
    config: EnvConfig,
    for_eval: EnvConfig,
    api: str,
    factories: tuple[Factory | None, Factory | None],
    seed_given: bool,
) -> tuple[Any, Any]:
    config, for_eval = _fitted(config, for_eval)
    for field in ("normalize_observations", "normalize_rewards"):
        if getattr(for_eval, field) and not getattr(config, field):
            raise refusal(f"eval.{field}", True, "train has no statistics to read.")
    if factories[0] and factories[0] is factories[1]:
        factories[0].expect_several()
    recipe = _recipe(config, factories[0], seed_given)
    eval_recipe = _recipe(for_eval, factories[1], seed_given, video=True)
    _warn_of_idle_fields(recipe, eval_recipe)
    train = stack.build(recipe, api)
    with closing_on_failure(train):
        return train, _eval(train, eval_recipe)


def _warn_of_idle_fields(*recipes: Recipe) -> None:
    if all(_NO_IMAGES.issuperset(recipe.channels) for recipe in recipes):
        for field in _IMAGE_FIELDS:
            if any(getattr(each.config, field) != getattr(EnvConfig, field) for each in recipes):
                cure = "Put pixels- before the name, or add 'pixels' to observations."
                message = f"{field} has no effect, as no pixels are observed. {cure}"
                warnings.warn(message, Notice, stacklevel=3)
