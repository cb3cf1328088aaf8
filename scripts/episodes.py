"""Playing whole episodes on the Gymnasium or the dm_env face, with a progress bar."""

from collections.abc import Callable
from typing import Any, NamedTuple

import dm_env
import numpy as np
from tqdm import tqdm

Policy = Callable[[Any], Any]


class NoImages(ValueError):
    pass


class Result(NamedTuple):
    returns: list[float]
    lengths: list[int]

    def __str__(self) -> str:
        return (
            f"{len(self.returns)} episode{'s' * (len(self.returns) != 1)}, "
            f"return {np.mean(self.returns):.2f} +- {np.std(self.returns):.2f} "
            f"(from {min(self.returns):.2f} to {max(self.returns):.2f}), "
            f"{np.mean(self.lengths):g} steps each"
        )


def random_policy(env: Any, played: int = 0) -> Policy:
    """For the Gymnasium face. After so many episodes `played` before, it draws other actions."""
    env.action_space.seed(env.config.seed + (played << 32))
    return lambda _: env.action_space.sample()


def play(env: Any, policy: Policy, episodes: int, label: str | None = None) -> Result:
    """Each copy of a pool plays its share: the first episodes to end would favour short ones."""
    copies, is_dm = len(env.seeds), isinstance(env, dm_env.Environment)
    owed = (episodes + np.arange(copies)[::-1]) // copies
    totals, lengths, over = np.zeros(copies), np.zeros(copies, int), np.zeros(copies, bool)
    result = Result([], [])
    observation = env.reset()[-1 if is_dm else 0]
    with tqdm(desc=label, unit=" steps", leave=False, mininterval=1, disable=label is None) as bar:
        while owed.any():
            step = env.step(policy(observation))
            observation, reward = step[-1 if is_dm else 0], 0.0 if step[1] is None else step[1]
            totals = np.where(over, 0, totals) + reward
            lengths = np.where(over, env.config.autoreset_mode == "same_step", lengths + 1)
            over = np.reshape(
                step[0] == dm_env.StepType.LAST if is_dm else step[2] | step[3], copies
            )
            for i in np.flatnonzero(over & (owed > 0)):
                result.returns.append(float(totals[i]))
                result.lengths.append(int(lengths[i]))
                owed[i] -= 1
            bar.set_postfix_str(f"{len(result.returns)}/{episodes} episodes", refresh=False)
            bar.update(copies)
    return result


def film(env: Any, policy: Policy, episodes: int, path: str, label: str | None) -> Result:
    """Plays, and writes the video. Of a pool, only the first copy is filmed."""
    env.start_rendering(env_ids=[0])
    try:
        result = play(env, policy, episodes, label)
    except NotImplementedError:
        raise NoImages(f"{env.config.name} draws no images, so there can be no video.") from None
    env.save_video(path)
    return result
