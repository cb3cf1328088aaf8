"""The flags with which `evaluate` and `record` take up a training run."""

from typing import Any

from absl import flags

from ..configs.config import EnvConfig, changed
from ..configs.errors import refusal
from ..configs.flags import fields_from_flags
from .training import require_tf_agents
from .training.policies import Policy, load_policy
from .training.run import Run, spaces_of

_RAW = {"normalize_observations": False, "autoreset_mode": "next_step"}  # the policy normalises


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("root_dir", None, "The folder of a training run.", flag_values=values)
    flags.DEFINE_string("checkpoint", "last", "last, best, or a kept step.", flag_values=values)


def config_of(values: flags.FlagValues, for_eval: bool) -> EnvConfig:
    """The run's config under the flags. A seed is a run's, so eval's is derived from it."""
    require_tf_agents()
    if values.preset is not None:
        raise refusal("preset", values.preset, "a run has its config. Override single fields.")
    config, given = Run.open(values.root_dir).config, fields_from_flags(values)
    own, seed = {**config.eval}, {"seed": given.pop("seed")} if "seed" in given else {}
    if seed:
        own.pop("seed", None)
    if for_eval:
        given = {
            "eval": own
            | {k: v for k, v in given.items() if k != "eval"}
            | given.get("eval", {})
            | _RAW
        }
    return changed(config, given | seed | _RAW)


def policy_for(env: Any, values: flags.FlagValues) -> Policy:
    policy = load_policy(values.root_dir, values.checkpoint)
    if spaces_of(env) != policy.spaces:
        raise ValueError(
            f"The policy is for {policy.spaces}, and these flags give {spaces_of(env)}."
        )
    return policy
