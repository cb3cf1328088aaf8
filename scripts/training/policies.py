"""`load_policy`."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

import envpair

from . import require_tf_agents, specs
from .run import Run, spaces_of


def load_policy(root_dir: str | os.PathLike[str], checkpoint: str | int = "last") -> "Policy":
    """The policy of a run of `envpair train`, without its exploration.

    It takes raw observations: if the run normalised them, so does the policy, with the run's
    statistics. So load the environment with `normalize_observations=False`.

    Args:
        root_dir: The run's folder.
        checkpoint: "last", "best", or a step that the run has kept.

    Returns:
        A function from an observation to an action, or from a batch to a batch.

    Raises:
        FileNotFoundError: The folder holds no run, or the run no checkpoint.
        ValueError: There is no such checkpoint, or it is damaged.
    """
    require_tf_agents()
    return Policy(Run.open(root_dir), checkpoint)


def greedy(learner: Any, spec: Any) -> Callable[[Any], Any]:
    def act(observation: Any) -> Any:
        rows = specs.each(lambda own, value: np.asarray(value, own.dtype), spec, observation)
        extra = set()
        for (_, own), (_, value) in zip(specs.leaves(spec), specs.leaves(rows)):
            extra.add(value.ndim - len(own.shape))
            if extra not in ({0}, {1}) or value.shape[max(extra) :] != own.shape:
                takes = f"The policy takes {specs.describe(spec)}, or a batch"
                raise ValueError(f"{takes}, not the shape {value.shape}.")
        if extra == {1}:
            return learner.exploit(rows)
        return learner.exploit(specs.each(lambda _, value: value[None], spec, rows))[0]

    return act


class Policy:
    """`step` is that of its checkpoint."""

    def __init__(self, run: Run, checkpoint: str | int) -> None:
        from .learning import learner_for

        config = run.config.replace(
            backend="serial", restart_workers=False, worker_timeout=None, eval={}
        )
        with envpair.load(config, api="dm_env") as env:
            learner, self._normalizer = learner_for(env, run.hyper), env.normalizer
            self._act, self.spaces = greedy(learner, env.observation_spec()), spaces_of(env)
        if config.normalize_observations:
            with envpair.load(config, api="dm_env", normalize_observations=False) as env:
                self.spaces = spaces_of(env)
        self.step = run.checkpoints.restore(learner, self._normalizer, checkpoint).step

    def __call__(self, observation: Any) -> Any:
        return self._act(
            self._normalizer.normalize(observation) if self._normalizer else observation
        )
