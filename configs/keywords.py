"""The fields as keywords, for type checkers, which cannot read them off a dataclass.

It is written by tests/support/keywords.py, from the fields of `EnvConfig`.
"""

import enum
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from .declaring import Arrays, Autoreset, Backend, Difficulty, Layout, Quality, Wrapper


class Keywords(TypedDict, total=False):
    """The keywords that `load` takes for the config's fields.

    It lacks `name`, and `num_envs`, which decides the type that `load` returns.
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
    render_mode: Literal["rgb_array"] | None  # no field: it is accepted, and changes nothing


class AllKeywords(Keywords, total=False):
    name: str
    num_envs: int | None
