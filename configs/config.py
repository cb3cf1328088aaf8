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
from typing import Any, Literal, TypedDict, Unpack, cast, get_args

import numpy as np

from . import conditions, files, names, parsers, rules, seeds, trust
from . import distraction as distractions
from . import randomize as randomizing
from .errors import ConfigError, Notice, refusal, unknown
from .rules import boolean, integer, number, one_of, optional

MAX_COPIES = 4096
MAX_IMAGE_BYTES = 2**28  # one stacked image
MAX_BATCH_BYTES = 2**32  # the stacked images of all copies
IMAGES = ("pixels", "depth", "segmentation")  # the channels that are drawn
TASK_FIELDS: tuple[str, ...] = (
    "name",
    "env_kwargs",
    "wrappers",
    "randomize",
    "distraction",
    "camera",
)
TASK_FIELDS += ("state_keys", "action_repeat", "max_episode_steps", "raw_rewards")

Layout = Literal["auto", "dict", "source", "joint"]
Quality = Literal["exact", "fast"]
Backend = Literal["auto", "serial", "process", "native", "ray"]
Autoreset = Literal["next_step", "same_step", "disabled"]
Arrays = Literal["numpy", "torch", "jax"]
Difficulty = Literal["easy", "medium", "hard"]
Wrapper = str | Mapping[str, Any] | Callable[..., Any]


def _field(default: object, rule: rules.Rule, parse: Callable[[str], Any], meaning: str) -> Any:
    """A field's one declaration: its rule, how its flag is read, and its help."""
    about = {"rule": rule, "parse": parse, "meaning": meaning}
    if default == {}:
        return dataclasses.field(default_factory=dict, hash=False, metadata=about)
    hashable = parse not in (parsers.word_or_json, parsers.words)
    return dataclasses.field(default=default, hash=hashable, metadata=about)


def _switch(meaning: str) -> Any:
    return _field(False, boolean, bool, meaning)


def _choice(choices: Any, meaning: str) -> Any:
    """The first choice is the default."""
    words = get_args(choices)
    return _field(words[0], one_of(*words), str, f"{meaning}: {', '.join(words)}.")


def _count(default: int | None, low: int, high: int, meaning: str) -> Any:
    rule = optional(integer(low, high)) if default is None else integer(low, high)
    return _field(default, rule, parsers.integer, meaning)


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
    return rules.several(lambda f, one: task(f, {"name": one} if isinstance(one, str) else one))(
        field, value
    )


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
    seed: int | None = _count(
        None, 0, seeds.MAX_SEED, "An integer; one is drawn if it is left out."
    )
    observations: Sequence[str] | None = _field(
        None, optional(rules.names), parsers.words, "Channels, such as state,pixels."
    )
    state_keys: Sequence[str] | None = _field(
        None, optional(rules.names), parsers.words, "The keys of the source's state to keep."
    )
    layout: Layout = _choice(Layout, "How the channels are put together")
    pixels_key: str = _field("pixels", rules.text, str, "The image's key in a dict observation.")
    image_size: int | Sequence[int] = _field(
        84, rules.size, parsers.size, "Pixels of the observed image, as 84 or HEIGHTxWIDTH."
    )
    camera: int | str | Sequence[int | str] | None = _field(
        None, optional(rules.cameras), parsers.cameras, "A camera's index or name, or several."
    )
    grayscale: bool = _switch("One channel a frame.")
    channels_first: bool = _switch("Images as (channels, height, width).")
    action_repeat: int = _count(1, 1, 1000, "The number of control steps for each action.")
    frame_stack: int | Mapping[str, int] = _field(
        1, rules.counts, parsers.word_or_json, 'Observations to stack: 3, or {"pixels": 3}.'
    )
    max_episode_steps: int | None = _count(None, 1, 10**9, "The episode's limit, in control steps.")
    discount: float = _field(1.0, number(0, 1), float, "A factor on the source's discount.")
    rescale_actions: bool = _switch("Take actions in [-1, 1].")
    render_size: int | Sequence[int] = _field(
        256, rules.size, parsers.size, "Pixels of a video frame, as 256 or HEIGHTxWIDTH."
    )
    render_quality: Quality = _choice(Quality, "OpenGL or the ray tracer")
    render_device: int | None = _count(None, 0, 255, "The EGL device's index.")
    distraction: Difficulty | Mapping[str, Any] | None = _field(
        None, optional(distractions.check), parsers.word_or_json, "easy, medium, hard, or a table."
    )
    randomize: Mapping[str, Any] = _field(
        {},
        randomizing.check,
        json.loads,
        'Factors on the model, such as {"body_mass": [0.8, 1.2]}.',
    )
    observation_delay: int | Sequence[int] = _field(
        0, rules.delay, parsers.word_or_json, "Agent steps by which it lags: 2, or [0, 3]."
    )
    action_delay: int | Sequence[int] = _field(
        0, rules.delay, parsers.word_or_json, "Agent steps before it acts: 2, or [0, 3]."
    )
    observation_noise: float | Mapping[str, float] = _field(
        0.0, rules.deviations, parsers.word_or_json, 'A standard deviation, or {"state": 0.1}.'
    )
    action_noise: float = _field(0.0, number(0, 1e12), float, "A standard deviation.")
    wrappers: Sequence[Wrapper] = _field(
        (), rules.wrappers, parsers.words, "Your own wrappers, each as module:Class."
    )
    env_kwargs: Mapping[str, Any] = _field(
        {}, rules.keywords, json.loads, 'Arguments for the source, such as {"g": 9.81}.'
    )
    tasks: Sequence[str | Mapping[str, Any]] = _field(
        (), _tasks, parsers.word_or_json, 'Dealt to the copies: [{"name": "dm-walker-run"}].'
    )
    num_envs: int | None = _count(None, 1, MAX_COPIES, "The number of copies in a pool.")
    backend: Backend = _choice(Backend, "Where the copies run")
    num_workers: int | None = _count(None, 1, MAX_COPIES, "Processes, threads or actors.")
    worker_timeout: float | None = _field(
        None, optional(number(0.001, 10**6)), float, "Seconds after which a silent worker is hung."
    )
    restart_workers: bool = _switch("Replace a dead or hung worker.")
    autoreset_mode: Autoreset | enum.Enum = _choice(
        Autoreset, "When a Gymnasium pool starts a new episode"
    )
    arrays: Arrays = _choice(Arrays, "The arrays of the Gymnasium face")
    device: str = _field("cpu", rules.device, str, "Where those lie: cpu, cuda or cuda:1.")
    normalize_observations: bool = _switch("Standardise floats with running statistics.")
    clip_rewards: Literal["sign"] | float | None = _field(
        None, optional(rules.reward_bound), parsers.word_or_json, "sign, or a bound."
    )
    normalize_rewards: bool = _switch("Scale rewards as Gymnasium's NormalizeReward does.")
    reward_gamma: float = _field(0.99, number(0, 1), float, "The discount in that scale.")
    clip_normalized_rewards: float | None = _field(
        None, optional(number(1e-12, 1e30)), float, "A bound on the rewards after that scale."
    )
    raw_rewards: bool = _switch("Give the simulator's rewards, whatever wrappers make of them.")
    episode_statistics: bool = _switch("Give the raw return and the length in the last info.")
    eval: Mapping[str, Any] = _field(
        {}, _overrides, json.loads, 'The fields that differ for eval, such as {"num_envs": 2}.'
    )
    evals: str | Mapping[str, Mapping[str, Any]] = _field(
        {},
        _conditions,
        parsers.word_or_json,
        'Named eval conditions: {"easy": {"distraction": "easy"}}.',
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

    def replace(self, **fields: Unpack["AllKeywords"]) -> "EnvConfig":
        """A config with these fields changed. Raises ConfigError if it is not valid."""
        return changed(self, fields)

    def check_safe(self) -> None:
        """Call it before you load a config that somebody else wrote.

        Raises:
            ConfigError: Loading it would call something other than a registered id, or an
                installed class of an environment or a wrapper.
        """
        trust.check_fields(vars(self))

    def to_json(self) -> str:
        """The text that `from_json` reads. It warns of a function that has no name to store."""
        if not is_storable(self):
            message = (
                "The config holds a function that cannot be imported by name, such as a lambda, so "
                "it will not load again. Define the function at the top of a module."
            )
            warnings.warn(message, Notice, stacklevel=2)
        return json.dumps({"format": files.FORMAT, **vars(self)}, indent=2, default=_plain(self))

    @classmethod
    def from_json(cls, text: str | bytes) -> "EnvConfig":
        """Reads what `to_json` wrote, or the same typed by hand. Raises ConfigError."""
        return cls(**files.from_json(text))

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "EnvConfig":
        """Reads a .json, .toml or .yaml file. Raises ConfigError, with the file's name."""
        fields = files.from_file(path)
        try:
            return cls(**fields)
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from None


class Keywords(TypedDict, total=False):
    """The fields as keywords, for type checkers, which cannot read them off a dataclass.

    `num_envs` is left out, as it decides what `load` returns. A test holds the rest to the class.
    """

    seed: int | None
    observations: Sequence[str] | None
    state_keys: Sequence[str] | None
    layout: Layout
    pixels_key: str
    image_size: int | Sequence[int]
    camera: int | str | Sequence[int | str] | None
    grayscale: bool
    channels_first: bool
    action_repeat: int
    frame_stack: int | Mapping[str, int]
    max_episode_steps: int | None
    discount: float
    rescale_actions: bool
    render_size: int | Sequence[int]
    render_quality: Quality
    render_device: int | None
    distraction: Difficulty | Mapping[str, Any] | None
    randomize: Mapping[str, Any]
    observation_delay: int | Sequence[int]
    action_delay: int | Sequence[int]
    observation_noise: float | Mapping[str, float]
    action_noise: float
    wrappers: Sequence[Wrapper]
    env_kwargs: Mapping[str, Any]
    tasks: Sequence[str | Mapping[str, Any]]
    backend: Backend
    num_workers: int | None
    worker_timeout: float | None
    restart_workers: bool
    autoreset_mode: Autoreset | enum.Enum
    arrays: Arrays
    device: str
    normalize_observations: bool
    clip_rewards: Literal["sign"] | float | None
    normalize_rewards: bool
    reward_gamma: float
    clip_normalized_rewards: float | None
    raw_rewards: bool
    episode_statistics: bool
    eval: Mapping[str, Any]
    evals: str | Mapping[str, Mapping[str, Any]]


class AllKeywords(Keywords, total=False):
    name: str
    num_envs: int | None


FIELDS = {field.name: field.metadata for field in dataclasses.fields(EnvConfig) if field.metadata}
RULES: dict[str, rules.Rule] = {"name": rules.text} | {k: v["rule"] for k, v in FIELDS.items()}
FIELDS_HELP = "\n    Keyword Args:\n" + "".join(
    f"        {name}: {about['meaning']}\n" for name, about in FIELDS.items()
)


def _with_known_fields(init: Callable[..., None]) -> Callable[..., None]:
    """Turns the TypeError for a misspelt keyword into a ConfigError with the nearest field."""

    @functools.wraps(init)
    def checked(self: EnvConfig, *args: object, **fields: object) -> None:
        for key in fields:
            if key not in RULES:
                raise unknown("field", key, RULES)
        if not args and "name" not in fields:
            raise ConfigError("The field 'name' is missing; give one such as 'dm-cheetah-run'.")
        init(self, *args, **fields)

    return checked


EnvConfig.__init__ = _with_known_fields(EnvConfig.__init__)  # type: ignore[method-assign]
EnvConfig.__doc__ = (EnvConfig.__doc__ or "").rstrip(" ") + FIELDS_HELP


def changed(config: EnvConfig, fields: Mapping[str, Any]) -> EnvConfig:
    """`replace`, for fields that are known only at run time."""
    return EnvConfig(**{**vars(config), **fields})


def conditions_of(config: EnvConfig) -> dict[str, dict[str, Any]]:
    """`evals`, which its rule has made a table."""
    return cast(dict[str, dict[str, Any]], config.evals)


def tasks_of(config: EnvConfig) -> list[EnvConfig]:
    """A config for each of `tasks`; or just this one."""
    tasks = cast(Sequence[Mapping[str, Any]], config.tasks)
    return [changed(config, {**task, "tasks": ()}) for task in tasks] or [config]


def _nameless(config: EnvConfig) -> list[object]:
    """The wrappers that are functions with no name to import them by."""
    entries = [entry for part in trust.parts_of(vars(config)) for entry in part.get("wrappers", ())]
    found = [entry["name"] if isinstance(entry, Mapping) else entry for entry in entries]
    return list(filter(callable, found))


def is_storable(config: EnvConfig) -> bool:
    """Whether all of its functions have names."""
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


def channels_of(config: EnvConfig, usual: Sequence[str]) -> Sequence[str]:
    """What is observed: the universe's `usual` channels, unless the config or its name says."""
    if config.observations is not None:
        return config.observations
    if config.layout == "joint":
        return ("state", "pixels")
    if names.parse(config.name).pixels:
        return ("state", "pixels") if config.layout == "source" else ("pixels",)
    return usual


def distraction_of(config: EnvConfig) -> dict[str, Any] | None:
    """The distractions that the name and the field ask for together."""
    given: Any = config.distraction
    return distractions.DISTRACTOR | (given or {}) if names.parse(config.name).distractor else given


def differences(
    ours: Mapping[str, Any], theirs: Mapping[str, Any], ignore: Iterable[str] = ()
) -> list[str]:
    """A phrase for each field in which two sets of fields differ, such as "seed: 1, not 0"."""

    def spelt(value: object) -> str:  # JSON makes a tuple equal to the list that it is stored as
        return json.dumps(
            value,
            sort_keys=True,
            ensure_ascii=False,
            default=lambda one: names.FACTORY if callable(one) else repr(one),
        )

    def is_same(one: object, other: object) -> bool:
        is_simple = type(one) is type(other) and type(one) in (str, int, float, bool, type(None))
        return one == other if is_simple else one is other or spelt(one) == spelt(other)

    return [
        f"{key}: {spelt(theirs[key])}, not {spelt(value)}"
        for key, value in ours.items()
        if key in theirs and key not in ignore and not is_same(value, theirs[key])
    ]
