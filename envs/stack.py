"""The whole stack, from source to face. Every back end builds from it."""

from dataclasses import dataclass
from typing import Any

from ..configs import rules
from ..configs.config import IMAGES, EnvConfig, channels_of, distraction_of
from ..configs.errors import unknown
from ..protocol import Source
from ..wrappers.action_repeat import ActionRepeat
from ..wrappers.channels_first import ChannelsFirst
from ..wrappers.clip_rewards import ClipRewards
from ..wrappers.episode_statistics import EpisodeStatistics
from ..wrappers.frame_stack import frame_stack
from ..wrappers.layout import layout
from ..wrappers.normalize import Normalizer
from ..wrappers.normalize_rewards import RewardScale
from ..wrappers.pixels import Pixels
from ..wrappers.raw_rewards import RawRewards, RewardTap
from ..wrappers.rescale_action import RescaleAction
from ..wrappers.state_keys import StateKeys
from ..wrappers.time_limit import TimeLimit
from ..wrappers.video import Video
from . import apis, backends, variations
from .copies import Copy, closing_on_failure
from .environment import Environment
from .stages import Stages
from .universes import Plan

REWARD_GAMMA = 0.99  # Gymnasium's


@dataclass(frozen=True)
class Recipe:
    """All that is needed to build an environment, checked as far as can be without a simulator."""

    config: EnvConfig
    plan: Plan
    video: bool
    seed_given: bool

    def __post_init__(self) -> None:
        offered = (*self.plan.channels, *IMAGES)
        for channel in self.channels:
            if channel not in offered:
                raise unknown("observations channel", channel, offered)

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(channels_of(self.config, self.plan.default_channels))


def build(recipe: Recipe, api: str, leader: Normalizer | None = None) -> Any:
    """`leader` has the statistics that an eval environment reads."""
    config, channels, copies = recipe.config, recipe.channels, recipe.config.num_envs or 1
    face = apis.face_class(api, config, recipe.video)
    distract = None if distraction_of(config) is None else variations.distracter(config)

    def copy(seed: int, index: int, time_limit: Any = TimeLimit) -> Copy:
        """It runs in each worker. The native engine brings a compiled `time_limit`."""
        source: Source = recipe.plan.make(seed, index)  # with the user's own wrappers
        with closing_on_failure(source):
            source = time_limit(
                source, config.max_episode_steps or source.max_episode_steps, config
            )
            if config.randomize:
                source = variations.randomized(source, config.randomize, seed)
            if distract:
                source = distract(source, seed)
            if recipe.video:
                source = Video(source, rules.height_width(config.render_size))
            if config.action_repeat > 1:
                source = ActionRepeat(source, config.action_repeat)
            if tap := RewardTap.beneath(source):
                source = RawRewards(source, tap, replaces=config.raw_rewards)
            if config.state_keys:
                source = StateKeys(source, config.state_keys)
            if set(channels) & set(IMAGES):
                source = Pixels(source, rules.height_width(config.image_size), config.grayscale)
            return Copy(
                source, layout(config.layout, source.channels, channels, config.pixels_key), config
            )

    pool = backends.start(config, recipe.plan, channels, copy)
    with closing_on_failure(pool):
        stages = Stages(pool.traits.observation_space, pool.traits.action_space)
        if config.rescale_actions:
            stages.take_actions(RescaleAction(stages.action_space))
        if config.frame_stack != 1:
            stages.add(frame_stack(stages.space, config.frame_stack, copies, channels[0]))
        if config.channels_first:
            stages.add(ChannelsFirst(stages.space))
        stages.record_here()
        if config.episode_statistics:
            tapped = RawRewards.__name__ in pool.traits.layers and not config.raw_rewards
            stages.add(EpisodeStatistics(stages.space, copies, tapped))
        if config.clip_rewards:
            stages.add(ClipRewards(stages.space, config.clip_rewards))
        if config.normalize_observations or config.normalize_rewards:
            scale = RewardScale(REWARD_GAMMA, config.num_envs) if config.normalize_rewards else None
            stages.add(
                Normalizer(
                    stages.space,
                    leader=leader,
                    observations=config.normalize_observations,
                    rewards=scale,
                )
            )
        return face(Environment(config, pool, stages), recipe)
