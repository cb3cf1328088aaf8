"""Playing whole episodes on the Gymnasium face, with a progress bar."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from ..envs.apis import core_of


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


def random_policy(env: Any) -> Callable[[Any], Any]:
    env.action_space.seed(env.config.seed)
    return lambda _: env.action_space.sample()


def play(env: Any, policy: Callable[[Any], Any], episodes: int, label: str | None = None) -> Result:
    """Each copy of a pool plays its share: the first episodes to end would favour short ones."""
    copies = len(env.seeds)
    owed = (episodes + np.arange(copies)[::-1]) // copies
    totals, lengths, over = np.zeros(copies), np.zeros(copies, int), np.zeros(copies, bool)
    result = Result([], [])
    observation, _ = env.reset()
    with tqdm(desc=label, unit=" steps", leave=False, mininterval=1, disable=label is None) as bar:
        while owed.any():
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            totals, lengths = np.where(over, 0, totals + reward), np.where(over, 0, lengths + 1)
            over = np.reshape(terminated | truncated, copies)
            for i in np.flatnonzero(over & (owed > 0)):
                result.returns.append(float(totals[i]))
                result.lengths.append(int(lengths[i]))
                owed[i] -= 1
            bar.set_postfix_str(f"{len(result.returns)}/{episodes} episodes", refresh=False)
            bar.update(copies)
    return result


def film(
    env: Any, policy: Callable[[Any], Any], episodes: int, path: str, label: str | None
) -> Result:
    """Plays, and writes the video. Of a pool, only the first copy is filmed."""
    if env.render_mode is None:
        raise ValueError(f"{env.config.name} draws no images, so there can be no video.")
    core_of(env).ask("call", {0: ("start_rendering", (), {})})
    result = play(env, policy, episodes, label)
    env.save_video(path)
    return result
