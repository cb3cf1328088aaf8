"""The flags of a training run, beside the environment's."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from gymnasium import Space, spaces

from ...configs import rules
from ...configs.errors import refusal
from ...configs.rules import integer, number, optional
from ...wrappers import nests

AGENTS = ("dqn", "sac", "ppo")


def _flag(default: Any, kind: str, rule: rules.Rule, meaning: str) -> Any:
    return dataclasses.field(
        default=default, metadata={"kind": kind, "rule": rule, "help": meaning}
    )


def _widths(field: str, value: Any) -> tuple[int, ...]:
    listed = value.split(",") if isinstance(value, str) else value
    widths = [int(width) if str(width).strip().isdecimal() else width for width in listed]
    return rules.several(integer(1, 16384))(field, widths)


@dataclass(frozen=True)
class _Checked:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = field.metadata["rule"](field.name, getattr(self, field.name))
            object.__setattr__(self, field.name, value)


@dataclass(frozen=True)
class Schedule(_Checked):
    """These may change when a run resumes."""

    steps: int = _flag(
        20_000, "integer", integer(1, 10**12), "Agent steps to train for, over all copies."
    )
    eval_interval: int = _flag(
        1000, "integer", integer(1, 10**12), "Steps between evaluations; each saves a checkpoint."
    )
    eval_episodes: int = _flag(10, "integer", integer(1, 10**6), "Episodes in an evaluation.")


@dataclass(frozen=True)
class Hyperparameters(_Checked):
    agent: str = _flag(
        None,
        "string",
        optional(rules.one_of(*AGENTS)),
        "dqn, sac or ppo; by default the one that fits the actions.",
    )
    learning_rate: float = _flag(1e-3, "float", number(1e-12, 1), "Adam's step size.")
    gamma: float = _flag(0.99, "float", number(0, 1), "The agent's discount.")
    hidden_sizes: tuple[int, ...] = _flag("128,128", "list", _widths, "Widths of the dense layers.")
    batch_size: int = _flag(
        128, "integer", integer(1, 10**6), "DQN, SAC: transitions in an update."
    )
    replay_capacity: int = _flag(
        100_000, "integer", integer(2, 10**9), "DQN, SAC: transitions kept, on disk."
    )
    initial_steps: int = _flag(
        1000, "integer", integer(1, 10**9), "DQN, SAC: random steps before learning."
    )
    updates_per_step: float = _flag(
        1.0, "float", number(0, 1000), "DQN, SAC: updates for each transition."
    )
    target_tau: float = _flag(
        0.01, "float", number(0, 1), "DQN, SAC: how fast the target network follows."
    )
    epsilon: float = _flag(
        0.05, "float", number(0, 1), "DQN: the share of random actions, in the end."
    )
    epsilon_steps: int = _flag(
        5000, "integer", integer(1, 10**12), "DQN: steps over which it falls from 1."
    )
    rollout_steps: int = _flag(
        1024, "integer", integer(1, 10**7), "PPO: transitions for each update."
    )
    epochs: int = _flag(20, "integer", integer(1, 1000), "PPO: passes over a rollout.")
    clip_ratio: float = _flag(
        0.2, "float", number(0.001, 10), "PPO: the clip on the probability ratio."
    )
    entropy: float = _flag(0.0, "float", number(0, 100), "PPO: the weight of the entropy bonus.")

    def fitted(self, observations: Space[Any], actions: Space[Any]) -> "Hyperparameters":
        """With the agent chosen. One that cannot take these spaces is refused."""
        discrete = isinstance(actions, spaces.Discrete) and actions.start == 0
        continuous = (
            isinstance(actions, spaces.Box) and nests.is_float(actions) and actions.is_bounded()
        )
        fitting = ("dqn", "ppo") if discrete else ("sac", "ppo") if continuous else ()
        if not all(nests.is_array(leaf) for _, leaf in nests.leaves(observations)):
            raise refusal(
                "agent", self.agent, f"the agents observe only arrays, not {observations}."
            )
        if not fitting:
            allowed = f"the agents need one choice from 0, or bounded floats, not {actions}."
            raise refusal("agent", self.agent, allowed)
        if self.agent not in (None, *fitting):
            raise refusal(
                "agent", self.agent, f"for the actions {actions}, use {' or '.join(fitting)}."
            )
        return dataclasses.replace(self, agent=self.agent or fitting[0])
