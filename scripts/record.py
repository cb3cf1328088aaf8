"""`envpair record`: writes a dataset of random episodes, or of a trained policy's."""

from typing import Any

from absl import flags

from ..configs.flags import config_from_flags, define_flags
from ..envs import loaders
from ..envs.evaluation import play
from . import trained
from .episodes import face_for, random_policy


def define(values: flags.FlagValues) -> None:
    for name, meaning in {
        "dataset_id": "Such as walker/random-v0.",
        "root": "The folder of datasets; by default Minari's.",
        "eval_env": "The name of the environment to evaluate in.",
        "description": "Text to store with the dataset.",
        "author": "A name to store with the dataset.",
    }.items():
        flags.DEFINE_string(name, None, meaning, flag_values=values)
    flags.DEFINE_string("format", "minari", "minari, rllib or rllib-episodes.", flag_values=values)
    flags.DEFINE_integer("episodes", 10, "How many to record.", lower_bound=1, flag_values=values)
    flags.DEFINE_integer("max_rows_per_file", None, "For the RLlib formats.", flag_values=values)
    flags.DEFINE_boolean("append", False, "Add to an existing dataset.", flag_values=values)
    trained.define(values)
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from ..envs.datasets.reading import load_dataset
    from ..envs.datasets.recording import record

    if values.dataset_id is None:
        raise ValueError("Name the dataset with --dataset_id, such as walker/random-v0.")
    passed = ("format", "root", "eval_env", "append", "max_rows_per_file", "description", "author")
    if values["checkpoint"].present and not values.root_dir:
        raise ValueError("--checkpoint needs the run's folder, in --root_dir.")
    config = (
        trained.config_of(values, for_eval=False) if values.root_dir else config_from_flags(values)
    )
    api: Any = "dm_env" if values.root_dir else face_for(config)
    with loaders.load(config, api=api) as env:
        policy: Any = values.root_dir and trained.policy_for(env, values)
        options = {name: getattr(values, name) for name in passed}
        record(env, values.dataset_id, episodes=values.episodes, **options)
        policy = policy or random_policy(env, len(load_dataset(values.dataset_id, values.root)))
        print(play(policy, env, values.episodes, None, label=values.dataset_id))
    dataset = load_dataset(values.dataset_id, values.root)
    print(f"{dataset.path} holds {dataset.total_episodes} episodes, {dataset.total_steps} steps.")
