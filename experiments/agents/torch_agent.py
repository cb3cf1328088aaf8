"""Stable-Baselines3's DQN, SAC and PPO, behind the loop's protocol."""

import io
import pickle
import warnings
from pathlib import Path
from typing import Any

import gymnasium
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import DummyVecEnv

from ... import storage
from ...protocol import Nest
from ...protocol.specs import to_space
from . import protocol
from .protocol import Report
from .replay import mapped
from .settings import Hyperparameters
from .specs import Interface

_FILE = "agent.pt"
_COLUMNS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


class _Spaces(gymnasium.Env[Any, Any]):
    """An empty environment with the right spaces, from which SB3 can build an agent."""

    def __init__(self, interface: Interface) -> None:
        self.observation_space, self.action_space = map(to_space, interface[1:])


class Agent(protocol.Agent):
    def __init__(self, interface: Interface, hyper: Hyperparameters, seed: int | None) -> None:
        self._hyper = hyper
        self._copies = interface.config.num_envs or 1
        spaces = DummyVecEnv([lambda: _Spaces(interface)] * self._copies)
        if isinstance(spaces.observation_space, gymnasium.spaces.Dict):
            policy = "MultiInputPolicy"
        else:
            policy = "CnnPolicy" if is_image_space(spaces.observation_space) else "MlpPolicy"
        self._model: Any = getattr(sb3, hyper.agent.upper())(
            policy,
            spaces,
            learning_rate=hyper.learning_rate,
            gamma=hyper.gamma,
            policy_kwargs={"net_arch": list(hyper.hidden_sizes)},
            seed=seed,
            **self._arguments(for_learning=seed is not None),
        )
        self._model.set_logger(Logger(None, []))
        self.rows = 0

    def _arguments(self, for_learning: bool) -> dict[str, Any]:
        hyper = self._hyper
        copies = self._copies
        if hyper.agent == "ppo":
            steps = max(hyper.rollout_steps // copies, 2) if for_learning else 2
            return {
                "n_steps": steps,
                "batch_size": min(hyper.batch_size, steps * copies),
                "n_epochs": hyper.epochs,
                "clip_range": hyper.clip_ratio,
                "ent_coef": hyper.entropy,
            }
        updates = hyper.updates_per_step * copies
        return {
            "buffer_size": max(hyper.replay_capacity, 2 * copies) if for_learning else copies,
            "learning_starts": hyper.initial_steps,
            "batch_size": hyper.batch_size,
            "tau": hyper.target_tau,
            "train_freq": max(round(1 / updates), 1) if updates else 1,
            "gradient_steps": max(round(updates), 1) if updates else 0,
            "target_update_interval": copies if hyper.agent == "dqn" else 1,
        }

    def exploit(self, observations: Nest) -> Nest:
        return self._model.predict(observations, deterministic=True)[0]

    def begin(self, env: Any, folder: Path, step: int, seed: int) -> None:
        rows = self.saved_rows
        model = self._model
        hyper = self._hyper
        model.set_env(env)
        model.num_timesteps = step
        self.rows = rows
        if step:
            model.action_space.seed(seed)
        if hyper.agent == "dqn":  # SB3's own goes by the length of one call to learn
            model.exploration_schedule = lambda _: max(
                1 - model.num_timesteps / hyper.epsilon_steps, hyper.epsilon
            )
        if hyper.agent != "ppo":
            try:
                self._keep_replay_in(folder / "replay", rows)
            except ValueError as error:
                warnings.warn(f"{error} The run goes on with an empty replay buffer.", stacklevel=2)
                self._keep_replay_in(folder / "replay", 0)

    def _keep_replay_in(self, folder: Path, rows: int) -> None:
        buffer = self._model.replay_buffer
        count = 0
        for name in _COLUMNS:
            column = getattr(buffer, name)
            arrays = column if isinstance(column, dict) else {name: column}
            for key, array in arrays.items():
                path = folder / f"{count}.npy"
                count += 1
                arrays[key] = mapped(path, array.shape, array.dtype, is_new=not rows)
            setattr(buffer, name, arrays if arrays is column else arrays[name])
        buffer.pos = rows % buffer.buffer_size
        buffer.full = rows >= buffer.buffer_size
        self.rows = rows

    def learn(self, until: int, report: Report) -> None:
        def after_a_step(variables: dict[str, Any], _: object) -> bool:
            self.rows += 1
            infos = variables["infos"]
            report(self._copies, [info["episode"]["r"] for info in infos if "episode" in info])
            return True

        steps = until - self._model.num_timesteps
        self._model.learn(steps, after_a_step, log_interval=None, reset_num_timesteps=False)

    def save(self, checkpoint: Path) -> dict[str, Any]:
        entropy = getattr(self._model, "log_ent_coef", None)
        saved = {"parameters": self._model.get_parameters(), "log_ent_coef": entropy}
        torch.save(saved, buffer := io.BytesIO())
        storage.write(checkpoint / _FILE, buffer.getbuffer())
        return {"rows": self.rows}

    def restore(self, checkpoint: Path, notes: dict[str, Any]) -> None:
        self.saved_rows = notes["rows"]
        try:
            saved = torch.load(checkpoint / _FILE, map_location="cpu", weights_only=True)
            self._model.set_parameters(saved["parameters"])
        except (RuntimeError, EOFError, KeyError, pickle.UnpicklingError) as error:
            raise ValueError(str(error)) from None
        if saved["log_ent_coef"] is not None:
            self._model.log_ent_coef.data.copy_(saved["log_ent_coef"])
