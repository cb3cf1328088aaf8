"""`load_policy`: the policy of a finished or a running `envpair train`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..configs.config import EnvConfig
from ..envs import loaders
from ..protocol import Nest, Spec, nests
from ..wrappers.normalize import Statistics
from .agents import specs
from .agents.protocol import new_agent
from .agents.run import TrainedRun, spaces_of
from .checkpoints import Checkpoint


def load_policy(
    root_dir: str | os.PathLike[str], checkpoint: str | int = "last", trust: bool = False
) -> "Policy":
    """Returns the policy of a run of `envpair train`, without its exploration.

    It takes raw observations: if the run normalised them, so does the policy, with the run's
    statistics. `evaluate` sees to that; elsewhere, load with `normalize_observations=False`.

    Args:
        root_dir: The run's folder.
        checkpoint: "last", "best", or a step that the run has kept.
        trust: Whether a run of format 1 may name any function. Only such a run can need its
            environment, to tell the policy's spaces.

    Returns:
        A function from an observation to an action, or from a batch to a batch. It also has the
            calls of TF-Agents' `PyPolicy` that a `PyDriver` makes.

    Raises:
        FileNotFoundError: The folder holds no run, or the run no checkpoint.
        ValueError: There is no such checkpoint, it is damaged, or the run names code to run.

    Examples:
        >>> import envpair, subprocess, sys
        >>> train = "train --env CartPole-v1 --steps 10 --eval_episodes 1 --root_dir run"
        >>> command = [sys.executable, "-m", "envpair", *train.split()]
        >>> _ = subprocess.run(command, capture_output=True, check=True)
        >>> int(load_policy("run")([0.0, 0.0, 0.1, 0.0])) in (0, 1)
        True
    """
    return Policy(TrainedRun.open(root_dir), checkpoint, trust)


def greedy(agent: Any, spec: Spec) -> Callable[[Any], Any]:
    def act(observation: Nest) -> Nest:
        rows = nests.map_values(
            lambda leaf, value: np.asarray(value, leaf.dtype), spec, observation
        )
        extra = set()
        for (_, leaf), (_, value) in zip(nests.leaves(spec), nests.leaves(rows)):
            extra.add(value.ndim - len(leaf.shape))
            if extra not in ({0}, {1}) or value.shape[max(extra) :] != leaf.shape:
                takes = f"The policy takes {specs.describe(spec)}, or a batch"
                raise ValueError(f"{takes}, not the shape {value.shape}.")
        if extra == {1}:
            return agent.exploit(rows)
        return agent.exploit(nests.map_values(lambda _, value: value[None], spec, rows))[0]

    return act


class Policy:
    """A trained policy, as `load_policy` gives it. `step` is that of its checkpoint."""

    normalises = True  # so `evaluate` gives it raw observations

    def __init__(self, run: TrainedRun, checkpoint: str | int, trust: bool) -> None:
        interface = run.interface or _interface_of(run.config, trust)
        self.observation_spec = interface.observation_spec
        self.action_spec = interface.action_spec
        agent = new_agent(interface, run.hyper)
        self._act = greedy(agent, interface.observations)
        self._normalizer = _StoredNormalizer() if run.config.normalize_observations else None

        def restore(saved: Checkpoint) -> int:
            if self._normalizer:
                self._normalizer.load(saved.statistics or saved.path / "its statistics")
            saved.restore("agent", agent)
            return saved.step

        self.step = run.checkpoints.choose(checkpoint, restore)

    def get_initial_state(self, batch_size: int | None = None) -> tuple[()]:
        """Returns the empty state, as the policy has none."""
        return ()

    def action(self, time_step: Any, policy_state: Any = (), seed: int | None = None) -> Any:
        """Returns the action for one of TF-Agents' time steps, as its `PolicyStep`."""
        from tf_agents.trajectories import PolicyStep

        return PolicyStep(np.asarray(self(time_step.observation)), policy_state, ())

    def fits(self, env: object) -> bool:
        """Whether the policy fits an environment with the dm_env face and raw observations."""
        with_bounds = self._normalizer is None  # those that the run saw are the normalised ones
        return spaces_of(env, with_bounds) == spaces_of(self, with_bounds)

    def __call__(self, observation: Nest) -> Any:
        if self._normalizer:
            observation = self._normalizer.normalize(self.observation_spec(), observation)
        return self._act(observation)


class _StoredNormalizer:
    """Normalises by a run's stored statistics, whose file says which arrays it covers."""

    def load(self, path: Path) -> None:
        self._statistics = Statistics.from_file(path)

    def normalize(self, spec: Spec, observation: Nest) -> Nest:
        paths = (path for path, _ in nests.leaves(spec))
        return nests.map_values(
            lambda _, array: self._statistics.standardized(next(paths), array), spec, observation
        )


def _interface_of(config: EnvConfig, trust: bool) -> specs.Interface:
    config = config.replace(backend="serial", restart_workers=False, worker_timeout=None, eval={})
    if not trust:
        config.check_safe()
    with loaders.load_with_video(config, "dm_env") as env:
        return specs.Interface.of(env)
