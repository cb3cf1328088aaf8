"""envpair evaluate"""

import json

from absl import flags

from .. import storage
from ..configs import seeds
from ..configs.flags import define_flags
from ..envs import loaders
from ..envs.eval_side import eval_config
from ..wrappers import video
from . import trained
from .episodes import film, play
from .training import require_tf_agents


def define(values: flags.FlagValues) -> None:
    trained.define(values)
    flags.DEFINE_integer("episodes", 10, "How many to run.", lower_bound=1, flag_values=values)
    flags.DEFINE_string("video", None, "An .mp4, .gif or .webm file to write.", flag_values=values)
    flags.DEFINE_string("out", None, "A JSON file for each episode's return.", flag_values=values)
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    require_tf_agents()
    if not values.root_dir:
        raise ValueError("Name the run's folder with --root_dir.")
    if values.video is not None:
        video.check_path(values.video)
    if values.out is not None:
        storage.check_writable(values.out)
    config = trained.config_of(values, for_eval=True)
    config = eval_config(config if config.seed is not None else config.replace(seed=seeds.draw()))
    with loaders.load_with_video(config, "dm_env") as env:
        policy = trained.policy_for(env, values)
        if values.video:
            result = film(env, policy, values.episodes, values.video, "eval")
        else:
            result = play(env, policy, values.episodes, "eval")
    print(f"{config.name} after {policy.step} steps: {result}")
    if values.out:
        about = {"format": 1, "name": config.name, "seed": config.seed, "step": policy.step}
        storage.write(values.out, json.dumps(about | result._asdict(), indent=2))
