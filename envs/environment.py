"""The core behind every face: a pool, the stages above it, and the rules of episodes."""

import time
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np
from gymnasium import Space

from ..configs import rules, seeds
from ..configs.config import RULES, EnvConfig
from ..wrappers import nests
from ..wrappers.channels_first import ChannelsFirst
from ..wrappers.frame_stack import FrameStack
from ..wrappers.normalize import Normalizer
from ..wrappers.protocol import FIRST, LAST, Stage
from ..wrappers.rescale_action import RescaleAction
from . import actions as action_checks
from .vector.errors import blame
from .vector.pool import Pool, Promise, Request, Start, Step

Seed = int | Sequence[int | None] | None


class Witness(Protocol):
    """Sees every episode as it is beneath normalisation. The dataset recorder is one."""

    def before(self, request: Request) -> Request: ...
    def after(self, step: Step) -> None: ...
    def interrupt(self, ids: Iterable[int]) -> None: ...
    def write(self) -> None: ...
    def close(self) -> None: ...


class Environment:
    """An unbatched environment is a pool of one copy, so everything here has a leading axis."""

    def __init__(self, config: EnvConfig, pool: Pool, leader: Normalizer | None = None) -> None:
        self.config = config
        self.pool = pool
        self.batched = config.num_envs is not None
        self.ids = np.arange(config.num_envs or 1)

        self._rescale = RescaleAction(pool.traits.action_space) if config.rescale_actions else None
        self.action_space = self._rescale.space if self._rescale else pool.traits.action_space
        self.stages: list[Stage] = []
        if config.frame_stack > 1:
            self.stages.append(FrameStack(self.raw_space, config.frame_stack, len(self.ids)))
        if config.channels_first:
            self.stages.append(ChannelsFirst(self.raw_space))
        self.normalizer = None
        if config.normalize_observations:
            self.normalizer = Normalizer(self.raw_space, leader=leader)
        self.observation_space = self.normalizer.space if self.normalizer else self.raw_space

        self.witness: Witness | None = None
        self.closed = False
        self.over = set(self.ids.tolist())  # the copies whose next step starts an episode
        self.next_seeds: dict[int, int] = {}
        self._latest: Step | None = None  # the last step of all copies,
        self._later: dict[int, tuple[Step, int]] = {}  # and what single copies did since
        self._sent: set[int] = set()  # the copies that `recv` has yet to return
        self._ready: list[Step] = []
        self._call: Promise | None = None

    @property
    def raw_space(self) -> Space[Any]:
        """The observation's space beneath normalisation."""
        return self.stages[-1].space if self.stages else self.pool.traits.observation_space

    def seed(self, seed: Seed) -> None:
        """Sets the seeds of each copy's next episode."""
        if isinstance(seed, list | tuple | np.ndarray):
            given = rules.several(RULES["seed"], len(self.ids))("seed", seed)
        elif seed is not None:
            given = seeds.for_copies(RULES["seed"]("seed", seed), self.config.num_envs)
        else:
            return
        self.next_seeds.update((i, seed) for i, seed in enumerate(given) if seed is not None)

    def reset(
        self, seed: Seed = None, options: dict[str, Any] | None = None, env_ids: Any = None
    ) -> Step:
        self.check_open()
        given = self._checked_ids(env_ids)
        if env_ids is None:
            self._discard_sent()
        self._check_idle(given)
        self.seed(seed)
        ids = np.sort(given)
        step = self._run(Request(ids, None, self._starts(ids.tolist(), options)))
        if env_ids is None:
            return step
        return step.take(self.observation_space, ids.searchsorted(given))

    def step(self, actions: Any) -> Step:
        if self.closed or self._sent or self._call:
            self._check_idle(self.ids)
        return self._run(self._request(actions, self.ids))

    def send(self, actions: Any, env_ids: Any = None) -> None:
        given = self._checked_ids(env_ids)
        self._check_idle(given)
        request = self._request(actions, given)
        order = np.argsort(given)
        if request.actions is not None:
            ordered = nests.take(self.action_space, request.actions, order)
            request = request._replace(actions=ordered)
        self.pool.send(self._prepared(request._replace(ids=given[order])))
        self._sent.update(given.tolist())

    def recv(self, min_envs: int | None = None, timeout: float | None = None) -> Step:
        self.check_open()
        if not self._sent:
            raise RuntimeError("recv() has nothing to wait for. Call send() first.")
        wanted = len(self._sent)
        if min_envs is not None:
            wanted = rules.integer(1, wanted)("min_envs", min_envs)
        deadline = None if timeout is None else time.monotonic() + timeout
        self._collect(0.0)
        while (ready := sum(len(step.ids) for step in self._ready)) < wanted:
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                raise TimeoutError(f"Only {ready} of {wanted} copies were ready in {timeout} s.")
            self._collect(left)
        if self.witness:  # if this fails, the results stay for the next `recv`
            self.witness.write()
        step, self._ready = Step.join(self.observation_space, self._ready), []
        self._sent.difference_update(step.ids.tolist())
        return step

    def latest(self) -> Step | None:
        """The last step of every copy, or None if one of them has had no reset yet."""
        if self._later and (self._latest or len(self._later) == len(self.ids)):
            space = self.observation_space
            parts = [step.take(space, [row]) for step, row in self._later.values()]
            if self._latest:
                parts.append(self._latest.take(space, np.setdiff1d(self.ids, list(self._later))))
            self.set_latest(Step.join(space, parts))
        return self._latest

    def set_latest(self, step: Step | None) -> None:
        self._latest, self._later = step, {}

    def infos(self) -> list[dict[str, Any]]:
        infos = list(self._latest.infos) if self._latest else [{} for _ in self.ids]
        for i, (step, row) in self._later.items():
            infos[i] = step.infos[row]
        return infos

    def each(self, method: str, *args: Any) -> tuple[Any, ...]:
        """Every copy's answer to one method of `Copy`."""
        return self.ask(method, dict.fromkeys(self.ids.tolist(), args))

    def ask(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> tuple[Any, ...]:
        """The answers of the copies in `arguments`, each asked with its own."""
        self.check_open()
        self._check_no_call()
        return self._answers(self.pool.ask(method, arguments))

    def call_async(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.check_open()
        self._check_no_call()
        if name in ("reset", "step", "close"):
            raise ValueError(f"call({name!r}) would bypass the pool. Use the pool's own {name}().")
        self._call = self.pool.ask("call", dict.fromkeys(self.ids.tolist(), (name, args, kwargs)))

    def call_wait(self, timeout: float | None = None) -> tuple[Any, ...]:
        self.check_open()
        if self._call is None:
            raise RuntimeError("call_wait() has nothing to wait for. Call call_async() first.")
        call, self._call = self._call, None
        if not call.wait(timeout):
            self._call = call
            raise TimeoutError(f"The call is still running after {timeout} s; wait for it again.")
        return self._answers(call)

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        try:
            if self.witness:
                self.witness.close()
        finally:
            self.pool.close()

    def check_open(self) -> None:
        if self.closed:
            raise RuntimeError("The environment is closed. Load a new one.")

    def check_all_idle(self) -> None:
        self._check_idle(self.ids)

    def _request(self, actions: Any, ids: np.ndarray) -> Request:
        ignored = [row for row, i in enumerate(ids.tolist()) if i in self.over] if self.over else []
        if ignored and not self.batched:
            return Request(ids, None, self._starts([0], None))
        rows = len(ids) if self.batched else None
        actions = action_checks.checked(self.action_space, actions, rows, ignored)
        return Request(ids, actions, self._starts(ids[ignored].tolist(), None) if ignored else {})

    def _starts(self, ids: list[int], options: dict[str, Any] | None) -> dict[int, Start]:
        starts = {i: Start(self.next_seeds.pop(i, None), options) for i in ids}
        for i, (seed, _) in starts.items():
            self.pool.seeds[i] = self.pool.seeds[i] if seed is None else seed
        return starts

    def _prepared(self, request: Request) -> Request:
        if self.witness:
            request = self.witness.before(request)
        if self._rescale and request.actions is not None:
            return Request(request.ids, self._rescale(request.actions), request.starts)
        return request

    def _run(self, request: Request) -> Step:
        try:
            step = self.pool.run(self._prepared(request))
        except BaseException:  # such as Ctrl-C: nobody knows how far the copies got
            self._abandon(request.ids.tolist())
            raise
        errors = step.errors
        finished = self._finish_healthy(step) if errors else [self._finish(step)]
        if self.witness:
            self.witness.write()
        if errors:
            raise self._first_error(errors)
        return finished[0]

    def _collect(self, timeout: float | None) -> None:
        errors: dict[int, BaseException] = {}
        for step in self.pool.poll(timeout):
            errors |= step.errors
            self._ready += self._finish_healthy(step)
        if errors:
            self._sent.difference_update(errors)
            raise self._first_error(errors)

    def _finish_healthy(self, step: Step) -> list[Step]:
        """Keeps track of the copies that did not fail. The others will start anew."""
        self._abandon(step.errors)
        healthy = np.flatnonzero([i not in step.errors for i in step.ids.tolist()])
        space = self.pool.traits.observation_space
        return [self._finish(step.take(space, healthy))] if len(healthy) else []

    def _finish(self, step: Step) -> Step:
        """Takes a pool's step through the stages, and notes which episodes are over."""
        ids = step.ids
        if self.over:
            self.over.difference_update(ids.tolist())
        if step.ends_an_episode():
            self.over.update(ids[step.step_type == LAST].tolist())
        for stage in self.stages:
            step = step._replace(observation=stage(step.observation, ids, step.step_type == FIRST))
        if self.witness:
            self.witness.after(step)
        if self.normalizer:
            first = step.step_type == FIRST
            step = step._replace(observation=self.normalizer(step.observation, ids, first))
        if len(ids) == len(self.ids):
            self.set_latest(step)
        else:
            self._later.update((i, (step, row)) for row, i in enumerate(ids.tolist()))
        return step

    def _abandon(self, ids: Iterable[int]) -> None:
        self.over.update(ids)
        if self.witness:
            self.witness.interrupt(ids)

    def _discard_sent(self) -> None:
        """Waits for the steps under way. A reset of all copies makes their results moot."""
        while len(self._sent) > sum(len(step.ids) for step in self._ready):
            self._collect(None)
        self._sent, self._ready = set(), []

    def _answers(self, promise: Promise) -> tuple[Any, ...]:
        promise.wait(None)
        values, errors = promise.answers()
        if errors:
            raise self._first_error(errors)
        return tuple(values[i] for i in sorted(values))

    def _first_error(self, errors: dict[int, BaseException]) -> BaseException:
        first = min(errors)
        return blame(errors[first], first) if self.batched else errors[first]

    def _checked_ids(self, env_ids: Any) -> np.ndarray:
        if env_ids is None:
            return self.ids
        listed = list(env_ids) if isinstance(env_ids, Iterable) else env_ids
        ids = rules.several(rules.integer(0, len(self.ids) - 1))("env_ids", listed)
        if len(set(ids)) < len(ids):
            raise ValueError(f"env_ids={list(ids)} names a copy twice.")
        return np.array(ids)

    def _check_idle(self, ids: np.ndarray) -> None:
        self.check_open()
        self._check_no_call()
        if busy := sorted(self._sent.intersection(ids.tolist())):
            raise RuntimeError(f"The copies {busy} have a step pending. Call recv() first.")

    def _check_no_call(self) -> None:
        if self._call is not None:
            raise RuntimeError("A call is pending. Call call_wait() first.")
