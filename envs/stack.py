"""The whole stack, from source to face. Every back end builds from it."""

from collections.abc import Callable

from ..configs import rules
from ..protocol import Source
from ..protocol.steps import Stage
from ..wrappers.action_repeat import ActionRepeat
from ..wrappers.channels_first import ChannelsFirst
from ..wrappers.clip_rewards import ClipRewards
from ..wrappers.episode_statistics import EpisodeStatistics
from ..wrappers.frame_stack import frame_stack
from ..wrappers.layout import layout
from ..wrappers.normalize import Normalizer
from ..wrappers.normalize_rewards import Returns
from ..wrappers.pixels import Pixels
from ..wrappers.raw_rewards import RawRewards, RewardTap
from ..wrappers.rescale_action import RescaleAction
from ..wrappers.state_keys import StateKeys
from ..wrappers.time_limit import TimeLimit
from ..wrappers.video import Video
from . import apis, backends, variations
from .apis.face import Face
from .core.environment import RECORDER, Environment
from .core.recipe import Recipe
from .core.stages import Stages
from .universes.wrapping import layered
from .vector.copies import Copy, closing_on_failure


def build(recipe: Recipe, api: str, leader: Normalizer | None = None) -> Face:
    """`leader` has the statistics that an eval environment reads."""
    config, channels, copies = recipe.config, recipe.channels, recipe.config.num_envs or 1
    face = apis.face_class(api, config, recipe.video)
    physics, looks = variations.physics(config), variations.looks(config)

    def copy(seed: int, index: int, adopt: Callable[[Source], Source] | None = None) -> Copy:
        """It runs in each worker. A pool with compiled code will `adopt` the source."""
        source = recipe.plan.make(seed, index)  # with the wrappers of its own library
        with closing_on_failure(source):
            if adopt:
                source = adopt(source)
            source = layered(source, config)  # the wrappers that are Layers
            source = TimeLimit(source, config.max_episode_steps or source.max_episode_steps, config)
            if physics:
                source = physics(source, seed)
            if looks:
                source = looks(source, seed)
            if recipe.video:
                source = Video(source, rules.height_width(config.render_size))
            if config.action_repeat > 1:
                source = ActionRepeat(source, config.action_repeat)
            if tap := RewardTap.beneath(source):
                source = RawRewards(source, tap, replaces=config.raw_rewards)
            if config.state_keys:
                source = StateKeys(source, config.state_keys)
            if recipe.draws:
                source = Pixels(source, rules.height_width(config.image_size), config.grayscale)
            laid_out = layout(config.layout, source.channels, channels, config.pixels_key)
            return Copy(source, laid_out, config)

    pool = backends.start(recipe, copy)
    with closing_on_failure(pool):
        stages = Stages(pool.traits.observation_space, pool.traits.action_space)
        if config.rescale_actions:
            stages.add("action rescaling", RescaleAction(stages.action_space))
        if config.frame_stack != 1:
            about = config.frame_stack, copies, channels[0], config.channels_first
            stages.add("frame stack", frame_stack(stages.space, *about))
        if config.channels_first:
            stages.add("channels first", ChannelsFirst(stages.space))
        stages.add(RECORDER, Stage())
        if config.episode_statistics:
            tapped = RawRewards.__name__ in pool.traits.layers and not config.raw_rewards
            stages.add("episode statistics", EpisodeStatistics(copies, tapped))
        if config.clip_rewards:
            stages.add("reward clipping", ClipRewards(config.clip_rewards))
        if config.normalize_observations or config.normalize_rewards:
            same_step = config.autoreset_mode == "same_step"
            returns = Returns(config.reward_gamma, config.num_envs, same_step)
            normalizer = Normalizer(
                stages.space,
                leader=leader,
                observations=config.normalize_observations,
                returns=returns if config.normalize_rewards else None,
            )
            stages.add("normalisation", normalizer)
        if config.clip_normalized_rewards:
            stages.add("clipping after the scale", ClipRewards(config.clip_normalized_rewards))
        return face(Environment(config, pool, stages), recipe)
