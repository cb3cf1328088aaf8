"""envpair evaluate"""

from absl import flags

from ..configs.errors import refusal
from ..configs.flags import define_flags, fields_from_flags
from ..envs import loaders
from .episodes import film, play
from .training import require_tf_agents
from .training.run import Run, spaces_of


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("root_dir", None, "The folder of a training run.", flag_values=values)
    flags.DEFINE_integer("episodes", 10, "How many to run.", lower_bound=1, flag_values=values)
    flags.DEFINE_string("video", None, "An .mp4 file to write.", flag_values=values)
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    require_tf_agents()
    if not values.root_dir:
        raise ValueError("Name the run's folder with --root_dir.")
    if values.preset is not None:
        raise refusal("preset", values.preset, "a run has its config. Override single fields.")
    trained = Run.open(values.root_dir)
    overrides = fields_from_flags(values)
    overrides |= overrides.pop("eval", {})
    config = loaders.eval_config(trained.config.replace(eval=trained.config.eval | overrides))
    with loaders.load_with_video(config, "gymnasium") as env:
        if spaces_of(env) != trained.spaces:
            raise ValueError(
                f"The policy is for {trained.spaces}, and these flags give {spaces_of(env)}."
            )
        from .training.agents import Learner

        learner = Learner(env, trained.hyper)
        step = trained.restore(learner, env.normalizer).step
        if env.normalizer:
            env.normalizer.frozen = True
        policy = learner.greedy(env)
        if values.video:
            result = film(env, policy, values.episodes, values.video, "eval")
        else:
            result = play(env, policy, values.episodes, "eval")
    print(f"{config.name} after {step} steps: {result}")
