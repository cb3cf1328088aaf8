"""EnvConfig: everything that decides what an environment is."""

import dataclasses
import enum
import functools
import json
import math
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack, cast

import numpy as np

from .. import hooks
from . import conditions, files, names, parsers, rules, seeds, trust
from . import distraction as distractions
from . import randomize as randomizing
from .declaring import (
    Arrays,
    Autoreset,
    Backend,
    Difficulty,
    Layout,
    Matter,
    Quality,
    Wrapper,
    choice,
    count,
    declare,
    switch,
)
from .errors import ConfigError, Notice, refusal, unknown
from .keywords import AllKeywords
from .rules import number, optional

MAX_COPIES = 4096
MAX_IMAGE_BYTES = 2**28  # one stacked image
MAX_BATCH_BYTES = 2**32  # the stacked images of all copies
IMAGES = ("pixels", "depth", "segmentation")  # the channels that are drawn


def _overrides(field: str, value: object) -> dict[str, Any]:
    allowed = {key: rule for key, rule in RULES.items() if key not in ("eval", "evals")}
    return rules.table(allowed)(field, value)


def _conditions(field: str, value: object) -> dict[str, Any]:
    named = conditions.published(field, value) if isinstance(value, str) else value
    for name in rules.keywords(field, named):
        rules.text(f"{field} name", name)
    return rules.each_value(_overrides)(field, named)


def _tasks(field: str, value: Any) -> tuple[Any, ...]:
    task = rules.table({key: RULES[key] for key in TASK_FIELDS})
    if rules.is_list(value) and not len(value):
        return ()

    def named_task(place: str, entry: Any) -> Any:
        return task(place, {"name": entry} if isinstance(entry, str) else entry)

    return rules.several(named_task)(field, value)


@dataclass(frozen=True)
class EnvConfig:
    """A validated description of an environment.

    Examples:
        >>> config = EnvConfig("pixels-dm-walker-walk", action_repeat=2, frame_stack=3)
        >>> EnvConfig.from_json(config.to_json()) == config
        True

    Raises:
        ConfigError: A field is unknown, or its value is not allowed.
    """

    name: str
    _: dataclasses.KW_ONLY
    seed: int | None = count(
        None,
        0,
        seeds.MAX_SEED,
        "An integer; one is drawn if it is left out.",
        Matter.RUN,
        is_plain=True,
    )
    observations: Sequence[str] | None = declare(
        None,
        optional(rules.names),
        parsers.words,
        'Channels, such as ["state", "pixels"].',
        Matter.VIEW,
    )
    state_keys: Sequence[str] | None = declare(
        None,
        optional(rules.names),
        parsers.words,
        "The keys of the source's state to keep.",
        Matter.VIEW,
        per_task=True,
    )
    layout: Layout = choice(Layout, "How the channels are put together", Matter.VIEW)
    pixels_key: str = declare(
        "pixels", rules.text, str, "The image's key in a dict observation.", Matter.VIEW
    )
    image_size: int | Sequence[int] = declare(
        84,
        rules.size,
        parsers.size,
        "Pixels of the observed image, as 84 or (height, width).",
        Matter.VIEW,
        is_plain=True,
    )
    camera: int | str | Sequence[int | str] | None = declare(
        None,
        optional(rules.cameras),
        parsers.cameras,
        "A camera's index or name, or several.",
        Matter.VIEW,
        per_task=True,
        is_plain=True,
    )
    grayscale: bool = switch("One channel a frame.", Matter.VIEW, is_plain=True)
    channels_first: bool = switch(
        "Images as (channels, height, width).", Matter.VIEW, is_plain=True
    )
    action_repeat: int = count(
        1,
        1,
        1000,
        "The number of control steps for each action.",
        Matter.EPISODES,
        per_task=True,
        is_plain=True,
    )
    frame_stack: int | Mapping[str, int] = declare(
        1,
        rules.counts,
        parsers.word_or_json,
        'Observations to stack: 3, or {"pixels": 3}.',
        Matter.VIEW,
        is_plain=True,
    )
    max_episode_steps: int | None = count(
        None,
        1,
        10**9,
        "The episode's limit, in control steps.",
        Matter.EPISODES,
        per_task=True,
        is_plain=True,
    )
    discount: float = declare(
        1.0, number(0, 1), float, "A factor on the source's discount.", Matter.EPISODES
    )
    rescale_actions: bool = switch("Take actions in [-1, 1].", Matter.EPISODES, is_plain=True)
    render_size: int | Sequence[int] = declare(
        256,
        rules.size,
        parsers.size,
        "Pixels of a video frame, as 256 or (height, width).",
        Matter.RUN,
        is_plain=True,
    )
    render_quality: Quality = choice(
        Quality, "OpenGL or the ray tracer", Matter.VIEW, is_plain=True
    )
    render_device: int | None = count(None, 0, 255, "The EGL device's index.", Matter.PLACE)
    distraction: Difficulty | Mapping[str, Any] | None = declare(
        None,
        optional(distractions.check),
        parsers.word_or_json,
        '"easy", "medium", "hard", or a table.',
        Matter.VIEW,
        per_task=True,
        is_plain=True,
    )
    randomize: Mapping[str, Any] = declare(
        {},
        randomizing.check,
        json.loads,
        'Factors on the model, such as {"body_mass": [0.8, 1.2]}.',
        Matter.EPISODES,
        per_task=True,
    )
    observation_delay: int | Sequence[int] = declare(
        0,
        rules.delay,
        parsers.word_or_json,
        "Agent steps by which it lags: 2, or [0, 3].",
        Matter.VIEW,
    )
    action_delay: int | Sequence[int] = declare(
        0,
        rules.delay,
        parsers.word_or_json,
        "Agent steps before it acts: 2, or [0, 3].",
        Matter.EPISODES,
    )
    observation_noise: float | Mapping[str, float] = declare(
        0.0,
        rules.deviations,
        parsers.word_or_json,
        'A standard deviation, or {"state": 0.1}.',
        Matter.VIEW,
    )
    action_noise: float = declare(
        0.0, number(0, 1e12), float, "A standard deviation.", Matter.EPISODES
    )
    wrappers: Sequence[Wrapper] = declare(
        (),
        rules.wrappers,
        parsers.words,
        'Your own wrappers, each a callable or "module:Class".',
        Matter.EPISODES,
        per_task=True,
    )
    env_kwargs: Mapping[str, Any] = declare(
        {},
        rules.keywords,
        json.loads,
        'Arguments for the source, such as {"g": 9.81}.',
        Matter.EPISODES,
        per_task=True,
        is_plain=True,
    )
    tasks: Sequence[str | Mapping[str, Any]] = declare(
        (),
        _tasks,
        parsers.word_or_json,
        'Dealt to the copies: [{"name": "dm-walker-run"}].',
        Matter.EPISODES,
    )
    num_envs: int | None = count(
        None, 1, MAX_COPIES, "The number of copies in a pool.", Matter.RUN, is_plain=True
    )
    backend: Backend = choice(Backend, "Where the copies run", Matter.PLACE)
    num_workers: int | None = count(
        None, 1, MAX_COPIES, "Processes, threads or actors.", Matter.PLACE
    )
    worker_timeout: float | None = declare(
        None,
        optional(number(0.001, 10**6)),
        float,
        "Seconds after which a silent worker is hung.",
        Matter.PLACE,
    )
    restart_workers: bool = switch("Replace a dead or hung worker.", Matter.PLACE)
    autoreset_mode: Autoreset | enum.Enum = choice(
        Autoreset, "When a Gymnasium pool starts a new episode", Matter.LEARNER
    )
    arrays: Arrays = choice(Arrays, "The arrays of the Gymnasium face", Matter.PLACE)
    device: str = declare(
        "cpu", rules.device, str, 'Where those lie: "cpu", "cuda" or "cuda:1".', Matter.PLACE
    )
    normalize_observations: bool = switch(
        "Standardise floats with running statistics.", Matter.VIEW
    )
    clip_rewards: Literal["sign"] | float | None = declare(
        None,
        optional(rules.reward_bound),
        parsers.word_or_json,
        '"sign", or a bound.',
        Matter.LEARNER,
    )
    normalize_rewards: bool = switch(
        "Scale rewards as Gymnasium's NormalizeReward does.", Matter.VIEW
    )
    reward_gamma: float = declare(
        0.99, number(0, 1), float, "The discount in that scale.", Matter.VIEW
    )
    clip_normalized_rewards: float | None = declare(
        None,
        optional(number(1e-12, 1e30)),
        float,
        "A bound on the rewards after that scale.",
        Matter.LEARNER,
    )
    raw_rewards: bool = switch(
        "Give the simulator's rewards, whatever wrappers make of them.",
        Matter.LEARNER,
        per_task=True,
    )
    episode_statistics: bool = switch(
        "Give the raw return and the length in the last info.", Matter.LEARNER
    )
    eval: Mapping[str, Any] = declare(
        {},
        _overrides,
        json.loads,
        'The fields that differ for eval, such as {"num_envs": 2}.',
        Matter.RUN,
    )
    evals: str | Mapping[str, Mapping[str, Any]] = declare(
        {},
        _conditions,
        parsers.word_or_json,
        'Named eval conditions: {"easy": {"distraction": "easy"}}.',
        Matter.RUN,
    )

    def __post_init__(self) -> None:
        for key, rule in RULES.items():
            object.__setattr__(self, key, rule(key, getattr(self, key)))
        if self.tasks and self.num_envs is None:
            object.__setattr__(self, "num_envs", len(self.tasks))
        _check_together(self)
        if self.eval or self.evals:
            for condition in ({}, *conditions_of(self).values()):
                asked = {**self.eval, **condition, "eval": {}, "evals": {}}
                if asked.get("tasks"):  # eval gets as many copies as its tasks need
                    asked.setdefault("num_envs", None)
                changed(self, asked)

    def replace(self, **fields: Unpack[AllKeywords]) -> "EnvConfig":
        """Returns a config with some fields changed.

        Args:
            **fields: Their new values.

        Raises:
            ConfigError: The result is not valid.

        Examples:
            >>> EnvConfig("CartPole-v1").replace(frame_stack=4).frame_stack
            4
        """
        return changed(self, fields)

    def check_safe(self) -> None:
        """Refuses a config that names code or a file.

        Call it before you load one that somebody else wrote.

        Raises:
            ConfigError: It names something other than a built-in name, a registered id or a
                library's wrapper that touches no file; or an argument names a file or code.
        """
        trust.refuse(trust.doubts(vars(self)))

    def to_json(self) -> str:
        """Returns the config as the text that `from_json` reads.

        It warns if the config holds a function that cannot be imported by name, such as a lambda.
        """
        if not is_storable(self):
            message = (
                "The config holds a function that cannot be imported by name, such as a lambda, so "
                "it will not load again. Define the function at the top of a module."
            )
            warnings.warn(message, Notice, stacklevel=2)
        return json.dumps({"format": files.FORMAT, **vars(self)}, indent=2, default=_plain(self))

    @classmethod
    def from_json(cls, text: str | bytes) -> "EnvConfig":
        """Returns the config in a JSON text.

        Args:
            text: What `to_json` wrote, or the same typed by hand.

        Raises:
            ConfigError: The text is not JSON, or the config is not valid.

        Examples:
            >>> config = EnvConfig.from_json('{"name": "Hopper-v5", "seed": 1}')
            >>> EnvConfig.from_json(config.to_json()) == config
            True
        """
        return cls(**files.from_json(text))

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "EnvConfig":
        """Returns the config in a file.

        Args:
            path: A .json, .toml or .yaml file.

        Raises:
            ConfigError: The file cannot be read, or the config is not valid. It names the file.

        Examples:
            >>> import pathlib
            >>> _ = pathlib.Path("env.toml").write_text('name = "Hopper-v5"')
            >>> EnvConfig.from_file("env.toml").name
            'Hopper-v5'
        """
        fields = files.from_file(path)
        try:
            return cls(**fields)
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from None


FIELDS = {field.name: field.metadata for field in dataclasses.fields(EnvConfig) if field.metadata}
RULES: dict[str, rules.Rule] = {"name": rules.text} | {k: v["rule"] for k, v in FIELDS.items()}
DEFAULTS = {
    field.name: {} if field.default is dataclasses.MISSING else field.default
    for field in dataclasses.fields(EnvConfig)
    if field.metadata
}
TASK_FIELDS = ("name", *(name for name, about in FIELDS.items() if about["per_task"]))
FIELDS_HELP = "\n    Keyword Args:\n" + "".join(
    f"        {name}: {about['meaning']}\n" for name, about in FIELDS.items()
)


def _with_known_fields(init: Callable[..., None]) -> Callable[..., None]:
    """Wraps `__init__` so that it takes gin's bindings, and names the field nearest to a typo."""

    @functools.wraps(init)
    def checked(self: EnvConfig, /, *args: object, **fields: object) -> None:
        bound = hooks.bindings("EnvConfig")
        fields = {key: value for key, value in bound.items() if key != "name" or not args} | fields
        for key in fields:
            if key not in RULES:
                raise unknown("field", key, RULES)
        if not args and "name" not in fields:
            raise ConfigError("The field 'name' is missing; give one such as 'dm-cheetah-run'.")
        init(self, *args, **fields)

    return checked


EnvConfig.__init__ = _with_known_fields(EnvConfig.__init__)  # type: ignore[method-assign]
EnvConfig.__doc__ = (EnvConfig.__doc__ or "").rstrip(" ") + FIELDS_HELP


def fields_of(*matters: Matter) -> set[str]:
    """Returns the names of the fields that are declared with one of these kinds of `Matter`."""
    return {name for name, about in FIELDS.items() if about["matter"] in matters}


def changed(config: EnvConfig, fields: Mapping[str, Any]) -> EnvConfig:
    """Does what `config.replace` does, for fields whose names are known only at run time."""
    return EnvConfig(**{**vars(config), **fields})


def overlaid(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the fields `below`, with the fields `above` on top of them.

    Two tables are merged key by key, unless the upper one is empty. `env_kwargs` are not merged
    across two names, as they are for two different simulators.
    """
    is_renamed = "name" in below and above.get("name", below["name"]) != below["name"]
    fields = {**below, **above}
    for field, value in above.items():
        if isinstance(value, dict) and value and not (field == "env_kwargs" and is_renamed):
            fields[field] = _merged(below.get(field), value)
    return fields


def _merged(below: Any, above: Any) -> Any:
    if not type(below) is type(above) is dict:
        return above
    return below | {key: _merged(below.get(key), value) for key, value in above.items()}


def conditions_of(config: EnvConfig) -> dict[str, dict[str, Any]]:
    """Returns the fields of each eval condition in the config's `evals`, by its name."""
    return cast(dict[str, dict[str, Any]], config.evals)


def tasks_of(config: EnvConfig) -> list[EnvConfig]:
    """Returns a config for each of the config's `tasks`, or just the config if it has none."""
    tasks = cast(Sequence[Mapping[str, Any]], config.tasks)
    alone = vars(config) | {"tasks": ()}
    return [changed(config, overlaid(alone, task)) for task in tasks] or [config]


def _nameless(config: EnvConfig) -> list[object]:
    """Returns the config's wrappers that cannot be imported by name, such as lambdas."""
    entries = [entry for part in trust.parts_of(vars(config)) for entry in part.get("wrappers", ())]
    wrappers = [entry["name"] if isinstance(entry, Mapping) else entry for entry in entries]
    return list(filter(callable, wrappers))


def is_storable(config: EnvConfig) -> bool:
    """Whether every function in the config has a name by which it can be imported again."""
    return names.parse(config.name).task != names.FACTORY and not _nameless(config)


def _plain(config: EnvConfig) -> Callable[[object], object]:
    def convert(value: object) -> object:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if any(value is wrapper for wrapper in _nameless(config)):
            return names.FACTORY
        raise refusal("env_kwargs", value, "JSON cannot hold this value.")

    return convert


def _check_together(config: EnvConfig) -> None:
    """Refuses values that are each in range but do not go together."""
    if config.clip_normalized_rewards and not config.normalize_rewards:
        allowed = "it comes after normalize_rewards. Switch that on, or use clip_rewards."
        raise refusal("clip_normalized_rewards", config.clip_normalized_rewards, allowed)
    if config.tasks and (config.num_envs or 0) < len(config.tasks):
        allowed = f"each of the {len(config.tasks)} tasks needs a copy."
        raise refusal("num_envs", config.num_envs, allowed)
    if config.device != "cpu" and config.arrays == "numpy":
        raise refusal("device", config.device, "give arrays='torch' or arrays='jax' too.")
    if config.layout == "joint" and config.observations not in (None, ("state", "pixels")):
        raise refusal("observations", config.observations, "layout 'joint' takes state, pixels.")
    others = set(config.observations or ()) - {"pixels"}
    if config.layout in ("auto", "dict") and config.pixels_key in others:
        raise refusal("pixels_key", config.pixels_key, "another observation has that key.")
    if not set(channels_of(config, ())) & set(IMAGES):
        return
    stack = config.frame_stack
    image = math.prod(rules.height_width(config.image_size)) * 3
    frames = stack if isinstance(stack, int) else max(stack.values())
    image *= frames + int(np.max(config.observation_delay))
    image *= len(config.camera) if isinstance(config.camera, tuple) else 1
    if image > MAX_IMAGE_BYTES or image * (config.num_envs or 1) > MAX_BATCH_BYTES:
        raise refusal(
            "image_size",
            config.image_size,
            f"with frame_stack={config.frame_stack} and num_envs={config.num_envs} the images "
            f"pass the limit of {MAX_IMAGE_BYTES >> 20} MiB a copy or "
            f"{MAX_BATCH_BYTES >> 30} GiB a step.",
        )


def channels_of(config: EnvConfig, defaults: Sequence[str]) -> Sequence[str]:
    """Returns the channels that the config or its name asks to observe, or else `defaults`."""
    if config.observations is not None:
        return config.observations
    if config.layout == "joint":
        return ("state", "pixels")
    if names.parse(config.name).pixels:
        return ("state", "pixels") if config.layout == "source" else ("pixels",)
    return defaults


def distraction_of(config: EnvConfig) -> dict[str, Any] | None:
    """Returns the distractions that the name and the field ask for together."""
    from_field: Any = config.distraction
    return (
        distractions.DISTRACTOR | (from_field or {})
        if names.parse(config.name).distractor
        else from_field
    )


def differences(
    ours: Mapping[str, Any], theirs: Mapping[str, Any], ignore: Iterable[str] = ()
) -> list[str]:
    """Returns a phrase for each field whose two values differ, such as "seed: 1, not 0"."""

    def spelt(value: object) -> str:  # JSON makes a tuple equal to the list that it is stored as
        return json.dumps(
            value,
            sort_keys=True,
            ensure_ascii=False,
            default=lambda setting: names.FACTORY if callable(setting) else repr(setting),
        )

    def is_same(setting: object, other: object) -> bool:
        is_simple = type(setting) is type(other) and type(setting) in (str, int, bool, type(None))
        if is_simple:
            return setting == other
        return setting is other or spelt(setting) == spelt(other)

    return [
        f"{key}: {spelt(theirs[key])}, not {spelt(value)}"
        for key, value in ours.items()
        if key in theirs and key not in ignore and not is_same(value, theirs[key])
    ]
