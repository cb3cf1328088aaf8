"""envpair rollout"""

import contextlib
from pathlib import Path

from absl import flags

from ..configs.errors import refusal
from ..configs.flags import config_from_flags, define_flags
from ..envs import loaders
from .episodes import film, play, random_policy


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("episodes", 1, "How many to run.", lower_bound=1, flag_values=values)
    flags.DEFINE_string("video", None, "An .mp4 file to write.", flag_values=values)
    flags.DEFINE_boolean("pair", False, "Run train, then eval; film eval.", flag_values=values)
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    config = config_from_flags(values)
    if values.video is not None and (not values.video or Path(values.video).is_dir()):
        raise refusal("video", values.video, "name a file, such as out/video.mp4.")
    if values.pair:
        envs = dict(zip(("train", "eval"), loaders.load_pair(config, api="gymnasium")))
    else:
        envs = {config.name: loaders.load_with_video(config, "gymnasium")}
    with contextlib.ExitStack() as stack:
        for env in envs.values():
            stack.enter_context(env)
        for label, env in envs.items():
            if values.video and label != "train":
                result = film(env, random_policy(env), values.episodes, values.video, label)
            else:
                result = play(env, random_policy(env), values.episodes, label)
            print(f"{label} (seed {env.config.seed}): {result}")
    if values.video:
        print(f"video: {values.video}")
