"""The flags with which a command takes up a training run."""

from typing import Any

from absl import flags

from ..configs import trust, working_folder
from ..configs.config import EnvConfig, changed, differences
from ..configs.errors import refusal
from ..configs.flags import file_fields, typed_fields
from ..experiments.agents import require
from ..experiments.agents.run import TrainedRun, spaces_of
from ..experiments.policies import Policy, load_policy

_RAW = {"normalize_observations": False, "autoreset_mode": "next_step"}  # the policy normalises


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("root_dir", None, "The folder of a training run.", flag_values=values)
    flags.DEFINE_string("checkpoint", "last", "last, best, or a kept step.", flag_values=values)
    define_trust(values)


def define_trust(values: flags.FlagValues) -> None:
    meaning = "Use whatever code and files the run's stored config names."
    flags.DEFINE_boolean("trust", False, meaning, flag_values=values)


def check_trusted(config: EnvConfig, values: flags.FlagValues) -> None:
    """Refuses any code or file that the run's stored config names, unless a flag names it too."""
    if values.trust:
        working_folder.search_for(trust.code_in(vars(config)))
        return
    vouched = {*trust.doubts(file_fields(values)), *trust.doubts(typed_fields(values))}
    trust.refuse(trust.doubts(vars(config)), vouched)


def config_of(values: flags.FlagValues, for_eval: bool) -> EnvConfig:
    """Returns the run's config, with the flags applied.

    A --config file describes a pair, as it did for the training. With `for_eval`, a typed flag
    applies to the eval side. A seed stands for a run's, so eval's seed is derived from it.
    """
    require(TrainedRun.open(values.root_dir).hyper.framework)
    if values.preset is not None:
        raise refusal("preset", values.preset, "a run has its config. Override single fields.")
    stored = TrainedRun.open(values.root_dir).config
    filed = file_fields(values)
    typed = typed_fields(values)
    renewed = {key for key, value in filed.items() if differences(vars(stored), {key: value})}
    renewed |= {"seed"} & typed.keys()
    overrides = {key: value for key, value in stored.eval.items() if key not in renewed}
    overrides |= filed.get("eval", {})
    of_pair = {key: value for key, value in typed.items() if key == "seed" or not for_eval}
    if for_eval:
        overrides |= {k: v for k, v in typed.items() if k not in ("eval", "seed")}
    overrides |= typed.get("eval", {}) | _RAW
    config = changed(stored, filed | of_pair | _RAW | {"eval": overrides})
    check_trusted(config, values)
    return config


def policy_for(env: Any, values: flags.FlagValues, policy: Policy | None = None) -> Policy:
    """Returns the run's policy, which it loads unless `policy` has it already."""
    named = {*trust.doubts(vars(env.config))}  # which has passed `check_trusted`, and runs already
    stored = {*trust.doubts(vars(TrainedRun.open(values.root_dir).config))}
    policy = policy or load_policy(
        values.root_dir, values.checkpoint, values.trust or named >= stored
    )
    if not policy.fits(env):
        raise ValueError(
            f"The policy is for {spaces_of(policy)}, and these flags give {spaces_of(env)}."
        )
    return policy
