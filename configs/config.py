"""EnvConfig: everything that decides what an environment is."""

import dataclasses
import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import distraction as distractions
from . import files, names, rules, seeds
from .errors import ConfigError, refusal, unknown
from .rules import boolean, integer, number, one_of, optional

MAX_COPIES = 4096
MAX_IMAGE_BYTES = 2**28  # one stacked image
MAX_BATCH_BYTES = 2**32  # the stacked images of all copies

RULES: dict[str, rules.Rule] = {
    "name": rules.text,
    "seed": optional(integer(0, seeds.MAX_SEED)),
    "observations": optional(rules.names),
    "layout": one_of("auto", "dict", "source", "joint"),
    "pixels_key": rules.text,
    "image_size": rules.size,
    "camera": optional(rules.camera),
    "grayscale": boolean,
    "channels_first": boolean,
    "action_repeat": integer(1, 1000),
    "frame_stack": integer(1, 128),
    "max_episode_steps": optional(integer(1, 10**9)),
    "discount": number(0, 1),
    "rescale_actions": boolean,
    "render_size": rules.size,
    "render_quality": one_of("exact", "fast"),
    "render_device": optional(integer(0, 255)),
    "distraction": optional(distractions.check),
    "env_kwargs": rules.keywords,
    "num_envs": optional(integer(1, MAX_COPIES)),
    "backend": one_of("auto", "serial", "process", "native", "ray"),
    "num_workers": optional(integer(1, MAX_COPIES)),
    "worker_timeout": optional(number(0.001, 10**6)),
    "restart_workers": boolean,
    "normalize_observations": boolean,
}
RULES["eval"] = rules.table(dict(RULES))


class _KnownFields(type):
    """Turns the TypeError for a misspelt keyword into a ConfigError with the nearest field."""

    def __call__(cls, *args: Any, **fields: Any) -> Any:
        for key in fields:
            if key not in RULES:
                raise unknown("field", key, RULES)
        if not args and "name" not in fields:
            raise ConfigError("The field 'name' is missing; give one such as 'dm-cheetah-run'.")
        return super().__call__(*args, **fields)


@dataclass(frozen=True)
class EnvConfig(metaclass=_KnownFields):
    """A validated description of an environment. docs/config.md explains each field.

    >>> config = EnvConfig("pixels-dm-walker-walk", action_repeat=2, frame_stack=3)
    >>> EnvConfig.from_json(config.to_json()) == config
    True
    >>> config.replace(frame_stack=0)
    Traceback (most recent call last):
    envpair.configs.errors.ConfigError: frame_stack=0 is not allowed: use an integer from 1 to 128.
    """

    name: str
    _: dataclasses.KW_ONLY
    seed: int | None = None
    observations: tuple[str, ...] | None = None
    layout: str = "auto"
    pixels_key: str = "pixels"
    image_size: int | tuple[int, int] = 84
    camera: int | str | None = None
    grayscale: bool = False
    channels_first: bool = False
    action_repeat: int = 1
    frame_stack: int = 1
    max_episode_steps: int | None = None
    discount: float = 1.0
    rescale_actions: bool = False
    render_size: int | tuple[int, int] = 256
    render_quality: str = "exact"
    render_device: int | None = None
    distraction: dict[str, Any] | None = field(default=None, hash=False)
    env_kwargs: dict[str, Any] = field(default_factory=dict, hash=False)
    num_envs: int | None = None
    backend: str = "auto"
    num_workers: int | None = None
    worker_timeout: float | None = None
    restart_workers: bool = False
    normalize_observations: bool = False
    eval: dict[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for key, rule in RULES.items():
            object.__setattr__(self, key, rule(key, getattr(self, key)))
        _check_together(self)
        if self.eval:
            self.replace(**self.eval, eval={})

    def replace(self, **fields: Any) -> "EnvConfig":
        """A config with these fields changed, validated anew."""
        return EnvConfig(**vars(self) | fields)

    def to_json(self) -> str:
        return json.dumps({"format": files.FORMAT, **vars(self)}, indent=2, default=_plain)

    @classmethod
    def from_json(cls, text: str | bytes) -> "EnvConfig":
        return cls(**files.from_json(text))

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "EnvConfig":
        """Reads a .json or a .toml file."""
        fields = files.from_file(path)
        try:
            return cls(**fields)
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from None


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise refusal("env_kwargs", value, "JSON cannot hold this value.")


def _check_together(config: EnvConfig) -> None:
    """Refuses values that are each in range but do not go together."""
    if config.layout == "joint" and config.observations not in (None, ("state", "pixels")):
        raise refusal("observations", config.observations, "layout 'joint' takes state, pixels.")
    if config.distraction is not None and names.parse(config.name).universe != "dm_control":
        raise refusal("distraction", config.distraction, "only dm_control's suite has them.")
    others = set(config.observations or ()) - {"pixels"}
    if config.layout in ("auto", "dict") and config.pixels_key in others:
        raise refusal("pixels_key", config.pixels_key, "another observation has that key.")
    image = math.prod(rules.height_width(config.image_size)) * 3 * config.frame_stack
    if image > MAX_IMAGE_BYTES or image * (config.num_envs or 1) > MAX_BATCH_BYTES:
        raise refusal(
            "image_size",
            config.image_size,
            f"with frame_stack={config.frame_stack} and num_envs={config.num_envs} the images "
            f"pass the limit of {MAX_IMAGE_BYTES >> 20} MiB a copy or "
            f"{MAX_BATCH_BYTES >> 30} GiB a step.",
        )


def distraction_of(config: EnvConfig) -> dict[str, Any] | None:
    """The distractions that the name and the field ask for together."""
    if names.parse(config.name).distractor:
        return distractions.DISTRACTOR | (config.distraction or {})
    return config.distraction


def differences(
    ours: Mapping[str, Any], theirs: Mapping[str, Any], ignore: Iterable[str] = ()
) -> list[str]:
    """A phrase for each field in which two sets of fields differ, such as "seed: 1, not 0"."""

    def spelt(value: object) -> str:  # JSON makes a tuple equal to the list that it is stored as
        return json.dumps(value, sort_keys=True, default=repr)

    return [
        f"{key}: {spelt(theirs[key])}, not {spelt(value)}"
        for key, value in ours.items()
        if key in theirs and key not in ignore and spelt(value) != spelt(theirs[key])
    ]
