"""`evaluate`: the returns of a policy over whole episodes."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..configs import rules, seeds
from ..protocol import ABORTED, FIRST, INTERLUDE, Nest
from ..protocol.infos import Infos, Table
from ..protocol.steps import Stage, Step
from ..wrappers import video as videos
from ..wrappers.normalize import Normalizer
from ..wrappers.raw_rewards import RAW_REWARD, RawRewards
from .apis import core_of, recipe_of, translators_of
from .core.environment import RECORDER, Environment

Policy = Callable[..., Nest]


class NoImages(ValueError):
    pass


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found. Each array has an entry for each episode, in an order that is fixed.

    Attributes:
        returns: The sums of raw rewards. On Atari, those of whole games.
        lengths: In agent steps.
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
        """Of the returns."""
        return float(self.returns.mean())

    @property
    def success_rate(self) -> float | None:
        """The share of `successes`."""
        return None if self.successes is None else float(self.successes.mean())

    @property
    def by_task(self) -> dict[int, "Evaluation"]:
        """The episodes of each of the config's `tasks`, by its index."""
        masks = (
            {} if self.tasks is None else {int(i): self.tasks == i for i in np.unique(self.tasks)}
        )
        return {
            i: Evaluation(
                self.returns[m],
                self.lengths[m],
                None if self.successes is None else self.successes[m],
            )
            for i, m in masks.items()
        }

    def __str__(self) -> str:
        rate = "" if self.success_rate is None else f", success rate {self.success_rate:.2f}"
        return (
            f"{len(self.returns)} episode{'s' * (len(self.returns) != 1)}, "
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
    """Plays whole episodes. Each copy of a pool plays its share, so short ones are not favoured.

    It resets `env`, and leaves its normalisation statistics as they are.

    Examples:
        >>> import envpair
        >>> _, evaluation = envpair.load_pair("MountainCar-v0", api="gymnasium")
        >>> evaluate(lambda observation: 1, evaluation, episodes=2).returns.tolist()
        [-200.0, -200.0]

    Args:
        policy: From an observation to an action; for a pool, from a batch to a batch.
        env: What `load` or `load_pair` gave, with any face.
        episodes: How many. With `tasks`, each task gets at least one.
        seed: By default the config's, so that each call plays the same episodes.
        video: An .mp4, .gif or .webm file for the first episode. It needs an eval environment.
        recurrent: Whether `policy` takes a second argument: for each observation, whether it is an
            episode's first.
    """
    config = core_of(env).config
    episodes = max(rules.integer(1, 10**9)("episodes", episodes), len(config.tasks))
    seed = config.seed if seed is None else rules.integer(0, seeds.MAX_RESET_SEED)("seed", seed)
    return play(policy, env, episodes, seed, video, recurrent=recurrent, filmed=1)


def play(
    policy: Policy,
    env: object,
    episodes: int,
    seed: int | None,
    video: str | os.PathLike[str] | None = None,
    label: str | None = None,
    recurrent: bool = False,
    filmed: int | None = None,
) -> Evaluation:
    """With no `seed`, the streams go on. It shows a `label` on a progress bar, and films so many
    episodes of the first copy, or all.
    """
    core, (observed, taken) = core_of(env), translators_of(env)
    tally, is_batch = _Tally(core, episodes), core.batched or hasattr(type(env), "step_wait")
    bar = tqdm(desc=label, total=episodes, unit=" episodes", leave=False, disable=label is None)
    with _tallied(core, tally, policy), _filming(env, video) as stop_filming, bar:
        step, frames_until = core.reset(seed), min(filmed or episodes, tally.shares[0])
        while tally.owed:
            if not core.batched and step.ends_an_episode():
                step = core.reset()
            if recurrent:
                starts = step.step_type == FIRST
                action = policy(observed(step), starts if is_batch else bool(starts[0]))
            else:
                action = policy(observed(step))
            step = core.step(taken(action))
            if tally.owed + bar.n != episodes:
                bar.n = episodes - tally.owed
                bar.update(0)
                if len(tally.played[0]) == frames_until:
                    stop_filming()
    return tally.result(len(core.config.tasks), None if video is None else Path(video))


class _Tally(Stage):
    """It stands beneath the stages that change rewards."""

    def __init__(self, core: Environment, episodes: int) -> None:
        copies = len(core.ids)
        self.shares, self.owed = ((episodes + np.arange(copies)[::-1]) // copies).tolist(), episodes
        self.played: list[list[tuple[float, int, bool | None]]] = [[] for _ in range(copies)]
        self._is_tapped = (
            RawRewards.__name__ in core.pool.traits.layers and not core.config.raw_rewards
        )
        self._returns, self._rounds, self._began = np.zeros(copies), 0, [1] * copies
        self._successes: dict[int, bool] = {}
        self._columns: object = None  # of a table that says nothing of success

    def apply(self, step: Step) -> None:
        self._rounds += 1
        if self._is_tapped:
            self._returns += [info.get(RAW_REWARD, 0.0) for info in step.infos]
        else:
            self._returns += step.reward
        if type(step.infos) is not Table or step.infos.columns is not self._columns:
            self._note_successes(step.infos)
        if step.ends_an_episode():
            kinds = step.step_type.tolist()
            for i in step.ended().nonzero()[0].tolist():
                self._end(i, kinds[i])

    def _note_successes(self, infos: Infos) -> None:
        if type(infos) is Table and not any("success" in one.key for one in infos.columns):
            self._columns = infos.columns
            return
        for i, info in enumerate(infos):
            if "is_success" in info:
                self._successes[i] = bool(info["is_success"])
            elif "success" in info:
                self._successes[i] = self._successes.get(i, False) or bool(info["success"])

    def _end(self, i: int, kind: int) -> None:
        if kind == INTERLUDE:  # the game goes on, after a reset that is no step
            self._began[i] += 1
            return
        success = self._successes.pop(i, None)
        if kind != ABORTED and len(self.played[i]) < self.shares[i]:
            self.played[i].append((self._returns.item(i), self._rounds - self._began[i], success))
            self.owed -= 1
        self._returns[i], self._began[i] = 0.0, self._rounds + 1

    def result(self, tasks: int, video: Path | None) -> Evaluation:
        rows = [
            (turn, i, *one) for i, some in enumerate(self.played) for turn, one in enumerate(some)
        ]
        _, copies, returns, lengths, successes = map(np.array, zip(*sorted(rows)))
        is_known = any(success is not None for success in successes)
        return Evaluation(
            returns,
            lengths,
            successes.astype(bool) if is_known else None,
            copies % tasks if tasks else None,
            video,
        )


@contextlib.contextmanager
def _tallied(core: Environment, tally: _Tally, policy: Policy) -> Iterator[None]:
    """A policy that `normalises` by itself gets raw observations."""
    stages: dict[str, Stage] = {}
    for name, stage in core.stages.by_name.items():
        if isinstance(stage, Normalizer):
            stage = Stage() if getattr(policy, "normalises", False) is True else _Frozen(stage)
        stages[name] = stage
        if name == RECORDER:
            stages["tally"] = tally
    with core.stages.with_only(stages), core.resetting_at_the_next_step():
        yield


class _Frozen(Stage):
    def __init__(self, normalizer: Normalizer) -> None:
        self._normalize = normalizer.normalize

    def apply(self, step: Step) -> None:
        step.observation = self._normalize(step.observation)


@contextlib.contextmanager
def _filming(env: Any, path: str | os.PathLike[str] | None) -> Iterator[Callable[[], object]]:
    """Yields what stops the camera. The frames that the user has are put back afterwards."""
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

    usual = {name: core.calls.ask("reach", {0: (name,)})[0] for name in ("frames", "rendering")}
    try:
        assign("frames", [])
        assign("rendering", True)
        yield lambda: assign("rendering", False)
        env.save_video(path)
    finally:
        for name, value in usual.items():
            assign(name, value)
