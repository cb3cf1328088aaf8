"""The flags of a training run, beside the environment's."""

import dataclasses
import math
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from dm_env import specs as dm_specs

from ...configs.errors import ConfigError
from ...envs.vector import memory
from ...protocol import Spec, nests
from . import specs

AGENTS = ("dqn", "sac", "ppo", "drqv2")
_DRQV2_DEFAULTS: dict[str, Any] = {
    "learning_rate": 5e-4,
    "target_tau": 0.02,
    "hidden_sizes": (256, 256),
    "batch_size": 32,
}
_SB3_SIDE = 36
_UPDATE_BYTES = 24  # for each value of an observation in a batch: two of them, as floats, and more


def _flag(default: Any, low: float, high: float, meaning: str, drqv2: str = "") -> Any:
    kind = {int: "integer", float: "float", tuple: "list", str: "string"}[type(default)]
    shown_default = ",".join(map(str, default)) if kind == "list" else default
    other = f"; {_DRQV2_DEFAULTS[drqv2]} for DrQ-v2" if drqv2 else ""
    about = {
        "kind": kind,
        "range": (low, high),
        "help": f"{meaning} Default: {shown_default}{other}" if default != "" else meaning,
    }
    return dataclasses.field(default=default, metadata=about)


def _refusal(field: str, value: object, allowed: str) -> ConfigError:
    return ConfigError(f"{field}={value!r} is not allowed: {allowed}")


@dataclass(frozen=True)
class _Checked:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            low, high = field.metadata["range"]
            if field.metadata["kind"] == "list":
                value = tuple(
                    int(item) if str(item).strip().isdecimal() else item for item in value
                )
                object.__setattr__(self, field.name, value)
            for item in (value or ("",)) if isinstance(value, tuple) else (value,):
                if high and (isinstance(item, str) or not low <= item <= high):
                    raise _refusal(field.name, item, f"use a number from {low:g} to {high:g}.")


@dataclass(frozen=True)
class Schedule(_Checked):
    """How long a run trains, and how it evaluates. These settings may change when it resumes."""

    steps: int = _flag(20_000, 1, 1e12, "Agent steps to train for, over all copies.")
    eval_interval: int = _flag(1000, 1, 1e12, "Steps between evaluations; each saves a checkpoint.")
    eval_episodes: int = _flag(10, 1, 1e6, "Episodes in an evaluation.")


@dataclass(frozen=True)
class Hyperparameters(_Checked):
    agent: str = _flag("", 0, 0, "dqn, sac, ppo or drqv2; by default the one that fits the spaces.")
    framework: str = _flag("", 0, 0, "tf or torch; by default tf, where TF-Agents is installed.")
    learning_rate: float = _flag(1e-3, 1e-12, 1, "Adam's step size.", "learning_rate")
    gamma: float = _flag(
        0.99, 0, 1, "The agent's discount; DrQ-v2's default is less for a long repeat."
    )
    hidden_sizes: tuple[int, ...] = _flag(
        (128, 128), 1, 16384, "Widths of the dense layers.", "hidden_sizes"
    )
    batch_size: int = _flag(128, 1, 1e6, "Not PPO: transitions in an update.", "batch_size")
    replay_capacity: int = _flag(100_000, 2, 1e9, "Not PPO: transitions kept, on disk.")
    initial_steps: int = _flag(1000, 1, 1e9, "Not PPO: random steps before learning.")
    updates_per_step: float = _flag(1.0, 0, 1000, "Not PPO: updates for each transition.")
    target_tau: float = _flag(
        0.01, 0, 1, "Not PPO: how fast the target network follows.", "target_tau"
    )
    epsilon: float = _flag(0.05, 0, 1, "DQN: the share of random actions, in the end.")
    epsilon_steps: int = _flag(5000, 1, 1e12, "DQN: steps over which it falls from 1.")
    rollout_steps: int = _flag(1024, 1, 1e7, "PPO: transitions for each update.")
    epochs: int = _flag(20, 1, 1000, "PPO: passes over a rollout.")
    clip_ratio: float = _flag(0.2, 0.001, 10, "PPO: the clip on the probability ratio.")
    entropy: float = _flag(0.0, 0, 100, "PPO: the weight of the entropy bonus.")
    n_step: int = _flag(3, 1, 100, "DrQ-v2: the steps of a return.")
    noise_steps: int = _flag(
        10_000, 1, 1e12, "DrQ-v2: steps over which its noise falls from 1 to 0.1."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.framework not in ("", "tf", "torch"):
            raise _refusal("framework", self.framework, "use tf or torch.")

    @classmethod
    def fitted(cls, chosen: dict[str, Any], env: Any) -> "Hyperparameters":
        """Chooses the agent for an environment, and fills in its defaults.

        One that cannot take the spaces is refused.
        """
        agent = chosen.get("agent")
        actions = env.action_spec()
        observed = [spec for _, spec in nests.leaves(env.observation_spec())]
        if agent not in (None, *AGENTS):
            raise _refusal("agent", agent, f"use one of {', '.join(AGENTS)}.")
        if any(spec.dtype == object for spec in observed):
            raise _refusal("agent", agent, "the agents observe only arrays, not text or sequences.")
        if is_torch := chosen.get("framework") == "torch":
            _check_for_sb3(agent, env)
        fitting: tuple[str, ...] = (
            ("dqn", "ppo") if isinstance(actions, dm_specs.DiscreteArray) else ()
        )
        if isinstance(actions, dm_specs.BoundedArray) and actions.dtype.kind == "f":
            pixels = any(
                spec.dtype == np.uint8 and specs.is_image(spec, env.config) for spec in observed
            )
            bounded = all(np.isfinite(bound).all() for bound in specs.bounds(actions))
            fitting = ("sac", "ppo") if bounded else ()
            if bounded and pixels and not is_torch:
                fitting = ("drqv2", *fitting)
        shown = specs.describe(actions)
        if not fitting:
            raise _refusal(
                "agent",
                agent,
                f"the agents need one choice from 0, or bounded floats, not {shown}.",
            )
        if agent not in (None, *fitting):
            raise _refusal(
                "agent",
                agent,
                f"for these observations and the actions {shown}, use {' or '.join(fitting)}.",
            )
        agent = agent or fitting[0]
        gamma = round(cls.gamma ** max(env.config.action_repeat / 2, 1), 3)  # the paper's horizon
        defaults = _DRQV2_DEFAULTS | {"gamma": gamma} if agent == "drqv2" else {}
        return cls(**(defaults | chosen | {"agent": agent}))

    def check_room(self, observed: Spec, stored_bytes: int, folder: Path) -> None:
        """Refuses a batch or a replay buffer that the machine cannot hold.

        `stored_bytes` is the size of one step in the buffer.
        """
        values = sum(math.prod(spec.shape) for _, spec in nests.leaves(observed))
        field = "rollout_steps" if self.agent == "ppo" else "batch_size"
        needs = {field: (getattr(self, field) * values * _UPDATE_BYTES, memory.total(), "memory")}
        if self.agent != "ppo":
            nearest = next(
                place for place in (folder, *folder.absolute().parents) if place.exists()
            )
            taken = sum(path.stat().st_blocks * 512 for path in folder.glob("replay/*"))
            room = shutil.disk_usage(nearest).free + taken
            needs["replay_capacity"] = self.replay_capacity * stored_bytes, room, "disk"
        for name, (needed, present, what) in needs.items():
            if needed > present:
                sizes = f"{needed / 2**30:.3g} GiB of {what}, and there are {present / 2**30:.3g}"
                raise _refusal(name, getattr(self, name), f"it would take about {sizes}.")


def _check_for_sb3(agent: str | None, env: Any) -> None:
    if agent == "drqv2":
        raise _refusal("agent", agent, "it is on TensorFlow. With PyTorch, use sac or ppo.")
    for path, spec in nests.leaves(env.observation_spec()):
        if len(path) > 1 or (path and isinstance(path[0], int)):
            raise _refusal("framework", "torch", "SB3 observes an array, or one flat dict of them.")
        if spec.dtype == np.uint8 and len(spec.shape) == 3 and sorted(spec.shape)[1] < _SB3_SIDE:
            allowed = f"SB3's convolutions need {_SB3_SIDE} pixels a side."
            raise _refusal("image_size", env.config.image_size, allowed)
