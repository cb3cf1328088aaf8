"""The order of all layers and stages around a simulator. Every back end builds from it."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..configs import rules
from ..configs.errors import say_once
from ..protocol import Source, nests
from ..wrappers.action_repeat import ActionRepeat, SuccessLatch
from ..wrappers.channels_first import ChannelsFirst, has_channels
from ..wrappers.clip_rewards import ClipRewards
from ..wrappers.delay import ActionDelay, ObservationDelay
from ..wrappers.episode_statistics import EpisodeStatistics
from ..wrappers.frame_stack import frame_stack
from ..wrappers.global_streams import GlobalStreams, Streams
from ..wrappers.layout import layout
from ..wrappers.noise import ActionNoise, ObservationNoise
from ..wrappers.normalize import Normalizer
from ..wrappers.normalize_rewards import Returns
from ..wrappers.pixels import Pixels
from ..wrappers.raw_rewards import RawRewards, RewardTap, TakeRawRewards
from ..wrappers.rescale_action import RescaleAction
from ..wrappers.state_keys import StateKeys
from ..wrappers.task_index import TaskIndex
from ..wrappers.time_limit import TimeLimit
from ..wrappers.video import Video
from . import apis, backends, variations
from .apis.face import Face
from .core.environment import Environment
from .core.stages import Stages
from .core.upload import UPLOAD, Upload
from .recipe import Recipe
from .universes import wrapping
from .vector.copies import Copy, closing_on_failure
from .vector.pool import Pool

Adopt = Callable[[Source], Source]


def build(recipe: Recipe, api: str, leader: Normalizer | None = None) -> Face:
    """Builds an environment with the face `api`.

    `leader` has the statistics that an eval environment reads.
    """
    face = apis.face_class(api, recipe.config, recipe.video)
    mode = "same_step" if apis.restarts_at_once(face) else recipe.config.autoreset_mode
    builders = [_builder(task) for task in recipe.tasks or (recipe,)]

    def copy(seed: int, index: int, adopt: Adopt | None = None) -> Copy:
        task = index % len(builders)
        return builders[task](seed, index, adopt, task if recipe.tasks else None)

    pool = backends.start(recipe, copy)
    with closing_on_failure(pool):
        stages = _stages(recipe, pool, leader, same_step=mode == "same_step")
        return face(Environment(recipe.config, pool, stages, mode), recipe)


def _builder(recipe: Recipe) -> Callable[[int, int, Adopt | None, int | None], Copy]:
    config = recipe.config
    plan = recipe.plan
    channels = recipe.channels
    physics = variations.physics(config)
    looks = variations.looks(config)
    if recipe.draws:
        wrapping.check_pixels_follow(config, channels)

    def copy(seed: int, index: int, adopt: Adopt | None, task: int | None) -> Copy:
        """Builds one copy, here or in a worker.

        A pool with a kernel passes `adopt`, which puts the source under that kernel.
        """
        streams = None if plan.is_stock and not config.wrappers else Streams(seed)
        run: Callable[..., Any] = operator.call
        if streams:
            streams.heed(wrapping.code_of(config, plan.factory))
            run = streams.run
        source = run(plan.make, seed, index)  # with the wrappers of its own library
        with closing_on_failure(source):
            if adopt:
                source = adopt(source)
            source = run(wrapping.layered, source, config)  # the wrappers that are Layers
            tf_wrappers = wrapping.around_the_copy(source, config)
            if streams and not tf_wrappers:
                source = GlobalStreams(source, streams, seed)
            source = TimeLimit(source, config.max_episode_steps or source.max_episode_steps, config)
            if physics:
                source = physics(source, seed)
            if looks:
                source = looks(source, seed)
            if recipe.video:
                source = Video(source, rules.height_width(config.render_size))
            if streams and (config.action_repeat > 1 or tf_wrappers):  # none built in has successes
                source = SuccessLatch(source)
            if config.action_repeat > 1:
                source = ActionRepeat(source, config.action_repeat)
            tap = RewardTap.beneath(source)
            if tap and not tf_wrappers:
                source = RawRewards(source, tap, replaces=config.raw_rewards)
            if task is not None:
                source = TaskIndex(source, task)
            if config.state_keys:
                source = StateKeys(source, config.state_keys)
            if recipe.draws:
                source = Pixels(source, rules.height_width(config.image_size), config.grayscale)
            laid_out = layout(config.layout, source.channels, channels, config.pixels_key)
            if streams and tf_wrappers:
                from .universes.tf_wrappers import TFAgentsWrappers

                source = run(TFAgentsWrappers, source, laid_out, tf_wrappers)
                source = GlobalStreams(source, streams, seed)
                if tap:
                    source = RawRewards(source, tap, replaces=config.raw_rewards)
                laid_out = layout("auto", source.channels, ["state"], config.pixels_key)
            return Copy(source, laid_out, config)

    return copy


def _stages(recipe: Recipe, pool: Pool, leader: Normalizer | None, same_step: bool) -> Stages:
    config = recipe.config
    seeds = pool.seeds
    name = recipe.channels[0]
    stages = Stages(pool.traits.observation_space, pool.traits.action_space)
    if config.rescale_actions:
        stages.add("action rescaling", RescaleAction(stages.action_space))
    if config.action_noise:
        stages.add("action noise", ActionNoise(stages.action_space, config.action_noise, seeds))
    if np.any(config.action_delay):
        stages.add("action delay", ActionDelay(stages.action_space, config.action_delay, seeds))
    if config.observation_noise:
        noise = config.observation_noise, seeds, name, config.channels_first
        stages.add("observation noise", ObservationNoise(stages.space, *noise))
    if np.any(lag := config.observation_delay):
        delay = ObservationDelay(stages.space, lag, seeds, config.channels_first)
        stages.add("observation delay", delay)
    if config.frame_stack != 1:
        stack = frame_stack(
            stages.space, config.frame_stack, len(seeds), name, config.channels_first, pool.copier()
        )
        stages.add("frame stack", stack)
    if config.channels_first:
        if not any(has_channels(leaf) for _, leaf in nests.leaves(stages.space)):
            say_once(config, "channels_first has no effect, as no observation has three axes.")
        stages.add("channels first", ChannelsFirst(stages.space))
    if pool.traits.reports_raw_rewards:
        stages.add("raw rewards", TakeRawRewards())
    stages.add_place_for_watchers()
    if config.episode_statistics:
        stages.add("episode statistics", EpisodeStatistics(len(seeds)))
    if config.clip_rewards:
        stages.add("reward clipping", ClipRewards(config.clip_rewards))
    if config.normalize_observations or config.normalize_rewards:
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
    if config.device != "cpu":
        stages.add(UPLOAD, Upload(config, stages, len(seeds)))
    return stages
