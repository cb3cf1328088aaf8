"""`envpair rollout`: plays random episodes, and may film them."""

import contextlib

from absl import flags

from ..configs.flags import config_from_flags, define_flags
from ..envs import loaders
from ..envs.evaluation import play
from ..wrappers import video
from .episodes import face_for, random_policy


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("episodes", 1, "How many to run.", lower_bound=1, flag_values=values)
    flags.DEFINE_string("video", None, "An .mp4, .gif or .webm file to write.", flag_values=values)
    flags.DEFINE_boolean("pair", False, "Run train, then eval; film eval.", flag_values=values)
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    config = config_from_flags(values)
    if values.video is not None:
        video.check_path(values.video)
    if values.pair:
        train, evaluation = loaders.load_pair(config, api=face_for(config))
        envs = {"train": train, "eval": evaluation}
    else:
        envs = {config.name: loaders.load_with_video(config, face_for(config))}
    with contextlib.ExitStack() as stack:
        for env in envs.values():
            stack.enter_context(env)
        for label, env in envs.items():
            film = values.video if label != "train" else None
            result = play(random_policy(env), env, values.episodes, None, film, label)
            print(f"{label} (seed {env.config.seed}): {result}")
    if values.video:
        print(f"video: {values.video}")
