"""`envpair dataset`: lists the datasets under a root, or describes one."""

import json
from typing import Any

from absl import flags

from ..configs.config import EnvConfig
from ..experiments.tables import printable
from .describe import describe_space


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "root", None, "The folder of datasets; by default Minari's.", flag_values=values
    )


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from ..envs.datasets import manifest
    from ..envs.datasets.readers import Stored
    from ..envs.datasets.reading import load_dataset

    if arguments:
        folder = manifest.existing_folder(arguments[0], values.root)
        _show(load_dataset(arguments[0], values.root), Stored(folder).manifest)
        return
    ids = manifest.list_ids(values.root)
    if not ids:
        print(f"There are no datasets in {manifest.root_folder(values.root)}.")
    for dataset_id in ids:
        try:
            dataset = load_dataset(dataset_id, values.root)
            about = f"{dataset.format:15} {len(dataset):7} episodes {dataset.total_steps:10} steps"
        except (ValueError, OSError) as error:  # one bad dataset must not hide the others
            about = f"cannot be read: {error}"
        print(f"{dataset_id:{max(map(len, ids))}}  {about}")


def _show(dataset: Any, stored: Any) -> None:
    rows = {"format": dataset.format, "episodes": len(dataset), "steps": dataset.total_steps}
    complete = dataset.complete
    if cut := len(dataset) - int(complete.sum()):
        rows["cut short"] = f"{cut}, which the return leaves out"
    returns = dataset.returns[complete]
    if len(returns):
        spread = f"{returns.std():.2f} (from {returns.min():.2f} to {returns.max():.2f})"
        rows["return"] = f"{returns.mean():.2f} +- {spread}"
    rows["observation"] = "; ".join(describe_space(dataset.observation_space))
    rows["action"] = "; ".join(describe_space(dataset.action_space))
    _table(dataset.id, rows | dataset.metadata)
    for_collection = stored.env_spec
    for_eval = stored.eval_env_spec
    if for_collection is None:
        print("\nThe collection environment cannot be rebuilt from this dataset.")
    else:
        _table("\nCollection environment", _spec_rows(for_collection))
    if for_eval in (None, for_collection):
        print("\nThere is no separate eval environment.")
    else:
        _table("\nEval environment", _spec_rows(for_eval))


def _spec_rows(spec: str) -> dict[str, Any]:
    """Returns the lines that describe an environment: its config's changed fields, or its spec."""
    from ..envs.datasets.specs import config_in

    config = config_in(spec)
    if config is None:
        return {key: value for key, value in json.loads(spec).items() if value}
    defaults = vars(EnvConfig("-"))
    return {key: value for key, value in vars(config).items() if value != defaults[key]}


def _table(title: str, rows: dict[str, Any]) -> None:
    print(title)
    width = max(map(len, rows), default=0)
    for key, value in rows.items():
        print(f"  {key:{width}}  {printable(str(value))}")
