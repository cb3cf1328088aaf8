"""An envpair pool as Stable-Baselines3's VecEnv: python examples/sb3_vec_env.py

It needs Python 3.12 and `pip install stable-baselines3`, and takes observations that are arrays.
"""

from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnv

import envpair


class EnvpairVecEnv(VecEnv):
    """`pool` needs autoreset_mode="same_step", and episode_statistics=True for SB3's logs."""

    def __init__(self, pool: envpair.GymnasiumPool) -> None:
        if pool.config.autoreset_mode != "same_step":
            raise ValueError('Load the pool with autoreset_mode="same_step".')
        self.pool = pool
        super().__init__(pool.num_envs, pool.single_observation_space, pool.single_action_space)

    def reset(self) -> np.ndarray:
        observations, _ = self.pool.reset(seed=self._seeds)
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.pool.step(self._actions)
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": bool(own)} for own in truncated]
        for i in np.flatnonzero(terminated | truncated):
            infos[i]["terminal_observation"] = info["final_obs"][i]
            final = info["final_info"]
            if "episode" in final and final["_episode"][i]:
                infos[i]["episode"] = {key: final["episode"][key][i] for key in "rl"}
        return observations, rewards, terminated | truncated, infos

    def close(self) -> None:
        self.pool.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        ids = list(self._get_indices(indices))
        if attr_name == "render_mode":
            return [self.pool.render_mode] * len(ids)
        return list(self.pool.get_attr(attr_name, ids))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        ids = list(self._get_indices(indices))
        self.pool.set_attr(attr_name, [value] * len(ids), ids)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        ids = list(self._get_indices(indices))
        return list(self.pool.call(method_name, *args, env_ids=ids, **kwargs))

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """SB3 asks for its Monitor, whose job the episode statistics do."""
        monitored = wrapper_class.__name__ == "Monitor" and self.pool.config.episode_statistics
        return [monitored for _ in self._get_indices(indices)]


if __name__ == "__main__":
    pair = envpair.load_pair(
        "CartPole-v1",
        api="gymnasium",
        num_envs=8,
        autoreset_mode="same_step",
        episode_statistics=True,
        seed=0,
    )
    train, evaluation = map(EnvpairVecEnv, pair)
    model = PPO("MlpPolicy", train, n_steps=128, seed=0).learn(30_000)
    print("mean return and its spread:", *evaluate_policy(model, evaluation, 16))
