"""The six loaders that TF-Agents research code copies about, each translated into a config.

Every one also takes `seed` and the other config fields, as keywords.
"""

import warnings
from collections.abc import Sequence
from typing import Any

from .. import hooks
from ..configs import names, rules
from ..configs.config import EnvConfig
from ..configs.errors import unknown
from .apis import core_of
from .loaders import load, load_pair

_SHELVES = ("SawyerShelfMT-v0", "SawyerShelfMT-v2")


@hooks.configurable
def load_environments(
    universe: str,
    env_name: str | None = None,
    domain_name: str | None = None,
    task_name: str | None = None,
    render_size: int = 128,
    observation_render_size: int = 64,
    observations_whitelist: Sequence[str] | None = None,
    action_repeat: int = 1,
    **fields: object,
) -> tuple[Any, Any]:
    """Returns (py_env, eval_py_env), whose observation is an OrderedDict of `state` and `pixels`.

    Examples:
        >>> train, evaluation = load_environments("gym", "Pendulum-v1", seed=0)
        >>> {key: spec.shape for key, spec in train.observation_spec().items()}
        {'state': (3,), 'pixels': (64, 64, 3)}

    Args:
        universe: "gym" or "dm_control".
        env_name: The Gymnasium id, for "gym".
        domain_name: The suite's domain, for "dm_control".
        task_name: A task of that domain.
        render_size: The side of a video's frames.
        observation_render_size: The side of the observed image.
        observations_whitelist: The channels to keep; by default both.
        action_repeat: The control steps for each action.
        **fields: `seed`, and other fields of `EnvConfig`.

    Raises:
        ConfigError: A name or a value is not allowed.
    """
    if rules.one_of("gym", "dm_control")("universe", universe) == "gym":
        name = rules.text("env_name", env_name)
    else:
        name = _suite_name(domain_name, task_name)
        fields = {"camera": 0} | fields
    channels = ("state", "pixels") if observations_whitelist is None else observations_whitelist
    implied: dict[str, Any] = {
        "observations": channels,
        "layout": "dict",
        "image_size": observation_render_size,
    }
    with warnings.catch_warnings():  # the original takes a size whatever is observed
        warnings.filterwarnings("ignore", "image_size has no effect")
        return load_pair(
            name, render_size=render_size, action_repeat=action_repeat, **(implied | fields)
        )


@hooks.configurable
def load_env(
    env_name: str,
    seed: int | None,
    action_repeat: int = 0,
    frame_stack: int = 1,
    obs_type: str = "pixels",
    **fields: Any,
) -> tuple[Any, Any]:
    """Returns (TFPyEnvironment, state_env). A repeat of 0 means 1.

    `state_env` is None, except for a `pixels-dm-` name with `obs_type="state"`. The observation is
    then the joint image, and `state_env` gives the flat state of the same episodes.

    Examples:
        >>> env, _ = load_env("Pendulum-v1", seed=0, frame_stack=2)
        >>> tuple(env.reset().observation.shape)
        (1, 6)

    Args:
        env_name: Any name that `load` takes.
        seed: None draws one.
        action_repeat: The control steps for each action.
        frame_stack: The observations to stack.
        obs_type: "pixels" or "state".
        **fields: `seed`, and other fields of `EnvConfig`.

    Raises:
        ConfigError: A name or a value is not allowed.
    """
    name = names.parse(rules.text("env_name", env_name))
    joint = rules.one_of("pixels", "state")("obs_type", obs_type) == "state"
    joint = joint and name.pixels and name.task.startswith("dm-")
    repeat = 1 if action_repeat == 0 else action_repeat
    implied = {"layout": "joint"} if joint else {}
    env = load(
        env_name, seed=seed, action_repeat=repeat, frame_stack=frame_stack, **(implied | fields)
    )
    from tf_agents.environments import TFPyEnvironment

    if not joint:
        return TFPyEnvironment(env), None
    plain = env_name.removeprefix("pixels-").removesuffix("-distractor")
    state = env.config.replace(
        name=plain, layout="auto", observations=None, frame_stack=1, distraction=None
    )
    return TFPyEnvironment(env), TFPyEnvironment(load(state))


@hooks.configurable
def load_dm_env(
    domain_name: str,
    task_name: str,
    pixels: bool,
    action_repeat: int,
    max_episode_steps: int | None = None,
    obs_type: str = "pixels",
    distractor: bool = False,
    **fields: Any,
) -> Any:
    """Returns one PyEnvironment with dm_control's dict of observations.

    With `pixels`, an image goes under the key `obs_type`: alone if that is "pixels", and otherwise
    beside the state's keys.

    Examples:
        >>> list(load_dm_env("cartpole", "swingup", False, action_repeat=1).reset().observation)
        ['position', 'velocity']

    Args:
        domain_name: The suite's domain.
        task_name: A task of that domain.
        pixels: Whether to observe an image.
        action_repeat: The control steps for each action.
        max_episode_steps: A limit in control steps, in place of the task's own.
        obs_type: The image's key.
        distractor: Whether to add a distracting background.
        **fields: `seed`, and other fields of `EnvConfig`.

    Raises:
        ConfigError: A name or a value is not allowed.
    """
    name = _suite_name(domain_name, task_name)
    observations = ("pixels",) if obs_type == "pixels" else ("state", "pixels")
    implied = {
        "observations": observations if pixels else ("state",),
        "layout": "source",
        "pixels_key": obs_type,
    }
    return load(
        f"pixels-{name}-distractor" if distractor else name,
        action_repeat=action_repeat,
        max_episode_steps=max_episode_steps,
        **(implied | fields),
    )


@hooks.configurable
def load_meta_environments(
    universe: str,
    action_mode: str | None,
    env_name: str | None = None,
    render_size: int = 128,
    observation_render_size: int = 64,
    observations_whitelist: Sequence[str] | None = None,
    action_repeat: int = 1,
    num_train_tasks: int = 30,
    num_eval_tasks: int = 10,
    eval_on_holdout_tasks: bool = True,
    return_multiple_tasks: bool = False,
    model_input: str | None = None,
    auto_reset_task_each_episode: bool = False,
    **fields: Any,
) -> tuple[Any, ...]:
    """Returns (py_env, eval_py_env) for a family of meta-RL tasks.

    (train_tasks, eval_tasks) follow for the shelf, or with `return_multiple_tasks`.

    The arguments that are not listed here are those of `load_environments`.

    Args:
        universe: "gym".
        action_mode: How the Sawyer arm is driven; None for the family's own way.
        env_name: A family of tasks, such as "SawyerPegMT-v0".
        num_train_tasks: How many to draw.
        num_eval_tasks: How many to draw.
        eval_on_holdout_tasks: Whether eval's tasks are apart from train's.
        return_multiple_tasks: Whether to return the tasks too.
        model_input: It is passed on to the family.
        auto_reset_task_each_episode: Whether each reset draws one of the side's tasks.
        **fields: `seed`, and other fields of `EnvConfig`.

    Raises:
        ConfigError: A name or a value is not allowed.

    Examples:
        >>> train, evaluation = load_meta_environments(
        ...     "gym", None, "HalfCheetahVel-v0", observations_whitelist=["state"]
        ... )
        >>> list(train.reset().observation)
        ['state']
    """
    rules.one_of("gym")("universe", universe)
    from .universes.meta import FAMILIES

    if env_name not in FAMILIES:
        raise unknown("env_name", env_name, FAMILIES)
    for field, count in (("num_train_tasks", num_train_tasks), ("num_eval_tasks", num_eval_tasks)):
        rules.integer(1, 100_000)(field, count)
    arguments = {"action_mode": action_mode, "model_input": model_input}
    arguments |= fields.pop("env_kwargs", {})
    if not eval_on_holdout_tasks:
        for_eval = dict(fields.get("eval", {}))
        for_eval["env_kwargs"] = {"held_out": False, **for_eval.get("env_kwargs", {})}
        fields["eval"] = for_eval
    if observations_whitelist is None:
        observations_whitelist = ["state", "pixels", "env_info"]
        observations_whitelist += ["aux_camera"] if arguments.get("aux_camera") else []
    pair = load_environments(
        universe,
        env_name,
        render_size=render_size,
        observation_render_size=observation_render_size,
        observations_whitelist=observations_whitelist,
        action_repeat=action_repeat,
        env_kwargs=arguments,
        **fields,
    )
    lists = [
        core_of(env).calls.ask("call", {0: ("init_tasks", (count,), {})})[0]
        for env, count in zip(pair, (num_train_tasks, num_eval_tasks))
    ]
    if auto_reset_task_each_episode:
        for env, tasks in zip(pair, lists):
            env.set_auto_reset_task(tasks)
    return (*pair, *lists) if return_multiple_tasks or env_name in _SHELVES else pair


@hooks.configurable
def load_multiple_mugs_env(
    universe: str,
    action_mode: str | None,
    env_name: str | None = None,
    render_size: int = 128,
    observation_render_size: int = 64,
    observations_whitelist: Sequence[str] | None = None,
    action_repeat: int = 1,
    num_train_tasks: int = 30,
    num_eval_tasks: int = 10,
    eval_on_holdout_tasks: bool = True,
    return_multiple_tasks: bool = False,
    model_input: str | None = None,
    auto_reset_task_each_episode: bool = False,
    **fields: Any,
) -> tuple[Any, ...]:
    """Returns (py_env, eval_py_env, train_tasks, eval_tasks) for the shelf.

    A task is a mug's weight and the goal's x. The arguments are those of `load_meta_environments`.

    Raises:
        ConfigError: A name or a value is not allowed.

    Examples:
        >>> *_, train_tasks, eval_tasks = load_multiple_mugs_env(
        ...     "gym", None, observations_whitelist=["state"]
        ... )
        >>> len(train_tasks), len(eval_tasks)
        (30, 10)
    """
    env_name = rules.one_of(*_SHELVES)("env_name", env_name or _SHELVES[0])
    arguments = dict(locals())
    del arguments["fields"]
    return load_meta_environments(**arguments, **fields)


@hooks.configurable
def load_carla_env(
    env_name: str = "carla-v0",
    discount: float = 1.0,
    number_of_vehicles: int = 100,
    number_of_walkers: int = 0,
    display_size: int = 256,
    max_past_step: int = 1,
    dt: float = 0.1,
    discrete: bool = False,
    discrete_acc: Sequence[float] = (-3.0, 0.0, 3.0),
    discrete_steer: Sequence[float] = (-0.2, 0.0, 0.2),
    continuous_accel_range: Sequence[float] = (-3.0, 3.0),
    continuous_steer_range: Sequence[float] = (-0.3, 0.3),
    ego_vehicle_filter: str = "vehicle.lincoln*",
    port: int | Sequence[int] = 2000,
    town: str = "Town03",
    task_mode: str = "random",
    max_time_episode: int = 500,
    max_waypt: int = 12,
    obs_range: float = 32,
    lidar_bin: float = 0.5,
    d_behind: float = 12,
    out_lane_thres: float = 2.0,
    desired_speed: float = 8,
    max_ego_spawn_times: int = 200,
    display_route: bool = True,
    pixor_size: int = 64,
    pixor: bool = False,
    obs_channels: Sequence[str] | None = None,
    action_repeat: int = 1,
    *,
    host: str = "localhost",
    eval_port: int | Sequence[int] | None = None,
    timeout: float = 60.0,
    seed: int | None = None,
    **fields: Any,
) -> tuple[Any, Any]:
    """Returns (py_env, eval_py_env) on CARLA. docs/carla.md explains the arguments.

    Raises:
        ConfigError: A value is not allowed.
        RuntimeError: The server does not answer, or is of another version.
    """
    arguments = dict(locals())
    for ours in ("env_name", "discount", "obs_channels", "action_repeat", "seed", "fields"):
        del arguments[ours]
    rules.one_of("carla-v0")("env_name", env_name)
    implied = {"observations": obs_channels or None, "layout": "dict"}
    arguments |= fields.pop("env_kwargs", {})
    config = EnvConfig(
        env_name, discount=discount, action_repeat=action_repeat, seed=seed, env_kwargs=arguments
    )
    return load_pair(config, **(implied | fields))


def _suite_name(domain_name: str | None, task_name: str | None) -> str:
    return f"dm-{rules.text('domain_name', domain_name)}-{rules.text('task_name', task_name)}"
