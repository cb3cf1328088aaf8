"""`load` and `load_pair`."""

import contextlib
import json
from typing import Any

from ..configs import distraction, names, seeds
from ..configs.config import EnvConfig, distraction_of
from ..configs.errors import ConfigError, refusal
from ..wrappers.normalize import Normalizer
from . import apis, backends, universes
from .copies import Recipe
from .environment import Environment
from .universes.factory import Factory
from .universes.factory import plan as factory_plan


def load(name: str | EnvConfig | Factory, *, api: str = "tf_agents", **fields: Any) -> Any:
    """Builds one environment, or a pool of `num_envs` copies.

    `name` is a name, a config, or a function that returns a Gymnasium env, a dm_env or a
    PyEnvironment. `fields` override the config. `api` is "tf_agents", "gymnasium" or "dm_env".

    >>> with load("CartPole-v1", api="gymnasium", frame_stack=2, seed=0) as env:
    ...     observation, info = env.reset()
    >>> observation.shape
    (8,)
    """
    config, factory = _resolve(name, fields)
    return _open(_recipe(config, factory, video=False), api)


def load_pair(
    name: str | EnvConfig | Factory, *, api: str = "tf_agents", **fields: Any
) -> tuple[Any, Any]:
    """Builds the train and the eval environment of an experiment.

    Train is what `load` gives. Eval has a seed and a simulator of its own, the config's `eval`
    fields, and the video wrapper. It reads train's normalisation statistics.

    >>> train, evaluation = load_pair("Pendulum-v1", seed=0, eval={"max_episode_steps": 50})
    >>> train.seeds, evaluation.config.max_episode_steps
    ((0,), 50)
    """
    config, factory = _resolve(name, fields)
    return _open_pair(config, eval_config(config), api, (factory, factory))


def load_two(
    train: EnvConfig | Factory, evaluation: EnvConfig | Factory, api: str, **fields: Any
) -> tuple[Any, Any]:
    """A pair whose sides are described apart, as a dataset's are. `fields` go to both."""
    config, factory = _resolve(train, fields)
    for_eval, eval_factory = _resolve(evaluation, fields)
    if for_eval.seed == config.seed:
        for_eval = for_eval.replace(seed=eval_config(config).seed)
    return _open_pair(config, for_eval, api, (factory, eval_factory))


def _open_pair(
    config: EnvConfig,
    for_eval: EnvConfig,
    api: str,
    factories: tuple[Factory | None, Factory | None],
) -> tuple[Any, Any]:
    if {names.parse(side.name).universe for side in (config, for_eval)} == {"carla"}:
        from .universes.carla import check_pair

        config, for_eval = check_pair(config, for_eval)
    if for_eval.normalize_observations and not config.normalize_observations:
        raise refusal("eval.normalize_observations", True, "train has no statistics to read.")
    recipes = (
        _recipe(config, factories[0], video=False),
        _recipe(for_eval, factories[1], video=True),
    )
    with contextlib.ExitStack() as on_failure:
        train = on_failure.enter_context(_open(recipes[0], api))
        evaluation = _open(recipes[1], api, apis.core_of(train).normalizer)
        on_failure.pop_all()
    return train, evaluation


def load_with_video(config: EnvConfig, api: str) -> Any:
    """`load`, with the video wrapper that otherwise only eval has."""
    return _open(_recipe(_resolve(config, {})[0], None, video=True), api)


def eval_config(config: EnvConfig) -> EnvConfig:
    """The eval side of a config that has a seed."""
    assert config.seed is not None
    seed = config.eval.get("seed")
    own = config.eval | {"seed": seeds.for_eval(config.seed) if seed is None else seed, "eval": {}}
    evaluation = config.replace(**own)
    if (distractions := distraction_of(evaluation)) is not None:
        return evaluation.replace(distraction=distraction.held_out(distractions))
    if names.parse(evaluation.name).universe == "carla":
        from .universes.carla import eval_side

        return eval_side(evaluation)
    return evaluation


def from_spec(config: dict[str, Any], render_mode: str | None = None, **fields: Any) -> Any:
    """The entry point of our Gymnasium specs. Stored datasets name it, so it must stay here."""
    if render_mode not in (None, "rgb_array"):
        raise refusal("render_mode", render_mode, "envpair renders 'rgb_array'.")
    return load(EnvConfig.from_json(json.dumps(config)), api="gymnasium", **fields)


def _resolve(name: Any, fields: dict[str, Any]) -> tuple[EnvConfig, Factory | None]:
    if isinstance(name, EnvConfig):
        config = name.replace(**fields)
    elif isinstance(name, str) or callable(name):
        config = EnvConfig(name if isinstance(name, str) else names.FACTORY, **fields)
    else:
        raise ConfigError(
            "name must be a name, an EnvConfig or a function that makes an environment, not a "
            f"{type(name).__name__}. To load an environment that you hold, pass lambda: env."
        )
    config = config.replace(seed=seeds.draw()) if config.seed is None else config
    return config, name if callable(name) else None


def _recipe(config: EnvConfig, factory: Factory | None, video: bool) -> Recipe:
    made = config.name == names.FACTORY
    return Recipe(config, factory_plan(config, factory) if made else universes.plan(config), video)


def _open(recipe: Recipe, api: str, leader: Normalizer | None = None) -> Any:
    face = apis.face_class(api, batched=recipe.config.num_envs is not None)
    pool = backends.start(recipe)
    try:
        return face(Environment(recipe.config, pool, leader))
    except BaseException:
        pool.close()
        raise
