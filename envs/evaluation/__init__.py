"""`evaluate`: the returns of a policy over whole episodes.

A `drivers.Driver` steps the environment through any wrappers around it, with actions from an
`actors.Actor`. Beneath those wrappers, a `tally.Tally` seeds each episode and adds up raw rewards.
"""

import contextlib
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...configs import rules, seeds
from ...protocol import nests
from ...wrappers import video as videos
from ..apis import core_of, recipe_of
from . import drivers
from .actors import actor_for
from .tally import Tally

Policy = Any  # a function from an observation to an action, or one of TF-Agents' policies
_WATCHER = "evaluation"


class NoImages(ValueError):
    """A video was asked of an environment that draws nothing."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found. Each array has an entry for each episode, in an order that is fixed.

    Attributes:
        returns: The sums of raw rewards. On Atari, those of whole games.
        lengths: The episodes' lengths, in agent steps of the environment that envpair loaded.
        successes: From the infos: `is_success` at the last step, or `success` at any. Else None.
        tasks: Indices into the config's `tasks`; or None if it has none.
        video: The file that was written, if one was asked for.
    """

    returns: np.ndarray
    lengths: np.ndarray
    successes: np.ndarray | None = None
    tasks: np.ndarray | None = None
    video: Path | None = None

    @property
    def mean(self) -> float:
        """The mean of the returns. All tasks weigh alike, as each has as many episodes."""
        return float(self.returns.mean())

    @property
    def success_rate(self) -> float | None:
        """The share of the episodes that were a success, or None if the infos do not say."""
        return None if self.successes is None else float(self.successes.mean())

    @property
    def by_task(self) -> dict[int, "Evaluation"]:
        """The episodes of each of the config's `tasks`, by its index."""
        parts = {}
        for task in () if self.tasks is None else np.unique(self.tasks).tolist():
            mask = self.tasks == task
            successes = None if self.successes is None else self.successes[mask]
            parts[task] = Evaluation(self.returns[mask], self.lengths[mask], successes)
        return parts

    def __str__(self) -> str:
        rate = "" if self.success_rate is None else f", success rate {self.success_rate:.2f}"
        noun = "episode" if len(self.returns) == 1 else "episodes"
        return (
            f"{len(self.returns)} {noun}, "
            f"return {self.mean:.2f} +- {self.returns.std():.2f} "
            f"(from {self.returns.min():.2f} to {self.returns.max():.2f}), "
            f"{self.lengths.mean():g} steps each{rate}"
        )


def evaluate(
    policy: Policy,
    env: object,
    episodes: int = 10,
    *,
    seed: int | None = None,
    video: str | os.PathLike[str] | None = None,
    recurrent: bool = False,
) -> Evaluation:
    """Plays whole episodes. Episode k depends only on the seed and on k, however many copies play.

    It ends any episode that is under way in `env`, and leaves its random streams and its
    normalisation statistics as they were.

    Examples:
        >>> import envpair
        >>> _, evaluation = envpair.load_pair("MountainCar-v0", api="gymnasium")
        >>> evaluate(lambda observation: 1, evaluation, episodes=2).returns.tolist()
        [-200.0, -200.0]

    Args:
        policy: A function from an observation to an action; for a pool, from a batch to a batch.
            Or a `PyPolicy` or a `TFPolicy` of TF-Agents, a saved one too.
        env: What `load` or `load_pair` gave, with any face and under any wrappers.
        episodes: How many. With `tasks`, it is rounded up so that all tasks get as many.
        seed: The episodes' seed. By default it is the config's, so each call plays the same ones.
        video: An .mp4, .gif or .webm file for the first episode. It needs an eval environment.
        recurrent: Whether `policy` takes a second argument: for each observation, whether it is an
            episode's first.

    Returns:
        The raw return, the length and the success of each episode.

    Raises:
        ConfigError: An episode with no time limit has not ended after 120,000 steps.
        TypeError: `env` holds no environment of envpair's.
    """
    core = core_of(drivers.layers_around(env)[-1])
    episodes = rules.integer(1, 10**7)("episodes", episodes)
    seed = (
        core.config.seed if seed is None else rules.integer(0, seeds.MAX_RESET_SEED)("seed", seed)
    )
    return play(policy, env, episodes, seed, video, recurrent=recurrent, films_all=False)


def play(
    policy: Policy,
    env: object,
    episodes: int,
    seed: int | None,
    video: str | os.PathLike[str] | None = None,
    label: str | None = None,
    recurrent: bool = False,
    films_all: bool = True,
) -> Evaluation:
    """Plays episodes as `evaluate` does, with the options that the commands need.

    With no `seed`, the environment's own streams go on. It shows a `label` on a progress bar, and
    may film all the episodes of the first copy.
    """
    layers = drivers.layers_around(env)
    face = layers[-1]
    core = core_of(face)
    tasks = len(core.config.tasks)
    episodes = math.ceil(episodes / (tasks or 1)) * (tasks or 1)
    driver = drivers.driver_for(env)
    act = actor_for(policy, driver, recurrent)
    takes_raw = getattr(policy, "normalises", False) is True and face.normalizer is not None
    tally = Tally(core, episodes, seed, keeps_raw=takes_raw)
    last_filmed = tally.last_of(copy=0) if films_all else 0
    with contextlib.ExitStack() as stack:
        core.discard_pending()
        stop_filming = stack.enter_context(_filming(face, video))
        stack.enter_context(drivers.frozen_statistics(layers))
        if seed is not None:
            stack.enter_context(core.keeping_streams())
        core.watch(_WATCHER, tally)
        stack.callback(core.unwatch, _WATCHER)
        bar = tqdm(desc=label, total=episodes, unit=" episodes", leave=False, disable=label is None)
        stack.enter_context(bar)
        driver.reset()
        played = 0
        while played < episodes:
            if not driver.go_on():
                observation = _raw(tally, driver) if takes_raw else driver.observation
                driver.step(act(observation))
            if played != len(tally.results):
                played = len(tally.results)
                bar.update(played - bar.n)
                if last_filmed in tally.results:
                    stop_filming()
    returns, lengths, successes = zip(*(tally.results[number] for number in range(episodes)))
    is_known = any(success is not None for success in successes)
    return Evaluation(
        np.array(returns),
        np.array(lengths),
        np.array(successes, bool) if is_known else None,
        np.arange(episodes) % tasks if tasks else None,
        None if video is None else Path(video),
    )


def _raw(tally: Tally, driver: drivers.Driver) -> Any:
    """Returns the observation as it was before normalisation, for a policy that normalises."""
    step: Any = tally.raw and tally.raw.step()
    rows = slice(None) if driver.batch_size else (0, ...)
    return nests.take(tally.space_seen, step.observation, rows)


@contextlib.contextmanager
def _filming(env: Any, path: str | os.PathLike[str] | None) -> Iterator[Callable[[], object]]:
    """Films in the block, and yields a function that stops the camera.

    The frames that the user has are put back afterwards.
    """
    if path is None:
        yield lambda: None
        return
    core = core_of(env)
    if not recipe_of(env).video:
        raise ValueError("Only an eval environment films. Use the second that load_pair gives.")
    if not core.pool.traits.renders:
        raise NoImages(f"{core.config.name} draws no images, so there can be no video.")
    videos.check_path(path)

    def assign(name: str, value: object) -> None:
        core.calls.ask("set_attr", {0: (name, value)})

    before = {name: core.calls.ask("reach", {0: (name,)})[0] for name in ("frames", "rendering")}
    try:
        assign("frames", [])
        assign("rendering", True)
        yield lambda: assign("rendering", False)
        env.save_video(path)
    finally:
        for name, value in before.items():
            assign(name, value)
