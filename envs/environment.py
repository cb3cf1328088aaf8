"""The core behind every face: it steps a pool's episodes through the stages."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from ..configs import rules, seeds
from ..configs.config import EnvConfig
from ..protocol import LAST, nests
from ..protocol.steps import Row, Step
from . import actions as action_checks
from .calls import Calls
from .gate import Gate
from .latest import Latest
from .pending import Pending
from .stages import Stages
from .vector.errors import first_error
from .vector.pool import PLAIN_START, Pool, Request, Start

Seed = int | Sequence[int | None] | None
_SEED = rules.optional(rules.integer(0, seeds.MAX_RESET_SEED))


class Witness(Protocol):
    """Sees every episode as it is beneath normalisation. The dataset recorder is one."""

    def before(self, request: Request) -> Request: ...
    def after(self, step: Step) -> None: ...
    def before_reach(self, ids: Iterable[int]) -> None: ...
    def interrupt(self, ids: Iterable[int]) -> None: ...
    def write(self) -> None: ...
    def close(self) -> None: ...


class Environment:
    """An unbatched environment is a pool of one copy, so steps here have a leading axis."""

    def __init__(self, config: EnvConfig, pool: Pool, stages: Stages) -> None:
        self.config, self.pool, self.stages = config, pool, stages
        self.observation_space, self.action_space = stages.space, stages.action_space
        self.batched, self.ids = config.num_envs is not None, np.arange(config.num_envs or 1)
        self.gate = Gate()
        self.calls = Calls(pool, self.gate, self.batched)
        self.latest = Latest(stages.space, len(self.ids))
        self._pending = Pending(pool, self._finish_healthy)
        self._witness: Witness | None = None
        self._over = set(self.ids.tolist())  # the copies whose next step starts an episode
        self._next_seeds: dict[int, int] = {}
        self._check_one = action_checks.quick_check(self.action_space) if stages.take_rows else None

    def seed(self, seed: Seed, ids: np.ndarray | None = None) -> None:
        """Sets the seeds of the next episodes of the copies `ids`, or of all."""
        if isinstance(seed, list | tuple | np.ndarray):
            given = rules.several(_SEED, len(self.ids))("seed", seed)
        elif seed is not None:
            given = seeds.for_copies(_SEED("seed", seed), self.config.num_envs)
        else:
            return
        listed = (self.ids if ids is None else ids).tolist()
        self._next_seeds.update((i, given[i]) for i in listed if given[i] is not None)

    def reset(
        self, seed: Seed = None, options: dict[str, Any] | None = None, env_ids: Any = None
    ) -> Step:
        with self.gate:
            given = self.checked_ids(env_ids)
            self.calls.check_idle()
            if env_ids is None:
                self._pending.discard()
                for stage in self.stages.later:
                    stage.restart()
            self._check_idle(given)
            self.seed(seed, given)
            ids = given if env_ids is None else np.sort(given)
            step = self._run(Request(ids, None, self._starts(ids.tolist(), options)))
            if env_ids is None or (ids == given).all():
                return step
            return step.take(self.observation_space, ids.searchsorted(given))

    def step(self, actions: Any) -> Step:
        with self.gate:
            self._check_idle(self.ids)
            return self._restarted(self._run(self._request(actions, self.ids)))

    def step_one(self, action: Any) -> Row:
        """A step of an unbatched environment. Where no stage needs arrays, it makes none."""
        if self._over or self._check_one is None:
            return self.step(action).row(self.observation_space)
        with self.gate:
            action = self._check_one(action)
            try:
                row = self.stages.apply_one(self.pool.run_one(action))
            except BaseException:
                self._abandon([0])
                raise
            if row[0] >= LAST:
                self._over.add(0)
                row = LAST, *row[1:]
            self.latest.keep_all(row)
            return row

    def send(self, actions: Any, env_ids: Any = None) -> None:
        with self.gate:
            given = self.checked_ids(env_ids)
            self._check_idle(given)
            _, checked, starts = self._request(actions, given)
            order = np.argsort(given)
            ordered = nests.take(self.action_space, checked, order)
            self._pending.send(self._prepared(Request(given[order], ordered, starts)))

    def recv(self, min_envs: int | None = None, timeout: float | None = None) -> Step:
        with self.gate:
            self._pending.wait(min_envs, timeout)
            if self._witness:  # if this fails, the results stay for the next `recv`
                self._witness.write()
            return self._restarted(Step.join(self.observation_space, self._pending.take()))

    def check_watchable(self) -> None:
        with self.gate:
            self._check_idle(self.ids)
        if self._witness is not None:
            raise RuntimeError("This environment is already being recorded.")

    def watch(self, witness: Witness) -> None:
        """An episode under way has no seed to be replayed from, so each copy starts a new one."""
        self._witness, self._check_one = witness, None
        self.calls.before_reach = witness.before_reach
        self._over.update(self.ids.tolist())

    def get_state(self) -> dict[str, Any]:
        with self.gate:
            self._check_idle(self.ids)
            latest = self.latest.step()
            return {
                "copies": self.calls.ask_inside("get_state", dict.fromkeys(self.ids.tolist(), ())),
                "seeds": list(self.pool.seeds),
                "next_seeds": dict(self._next_seeds),
                "over": sorted(self._over),
                **self.stages.get_state(),
                "latest": latest
                and copy.deepcopy(latest._asdict() | {"infos": list(latest.infos)}),
            }

    def set_state(self, state: dict[str, Any]) -> None:
        with self.gate:
            self._check_idle(self.ids)
            self._abandon(self.ids.tolist())  # which stands if the restore fails half way
            if self._witness:
                self._witness.write()
            self.calls.ask_inside("set_state", {i: (one,) for i, one in enumerate(state["copies"])})
            self.pool.seeds[:] = state["seeds"]
            self._next_seeds, self._over = dict(state["next_seeds"]), set(state["over"])
            self.stages.set_state(state)
            self.latest.keep_all(state["latest"] and Step(**copy.deepcopy(state["latest"])))

    def close(self) -> None:
        if self.gate.closed:
            return
        with self.gate:
            self.pool.check_owner()
            self.gate.closed = True
            try:
                if self._witness:
                    self._witness.close()
            finally:
                self.pool.close()

    def checked_ids(self, env_ids: Any) -> np.ndarray:
        if env_ids is None:
            return self.ids
        listed = list(env_ids) if isinstance(env_ids, Iterable) else env_ids
        ids = rules.several(rules.integer(0, len(self.ids) - 1))("env_ids", listed)
        if len(set(ids)) < len(ids):
            raise ValueError(f"env_ids={list(ids)} names a copy twice.")
        return np.array(ids)

    def _restarted(self, step: Step) -> Step:
        """Under "same_step": with the next episodes' first observations and infos."""
        if self.config.autoreset_mode != "same_step" or not step.ends_an_episode():
            return step
        space, rows = self.observation_space, np.flatnonzero(step.step_type == LAST)
        final = step.take(space, rows)
        fresh = self._run(Request(final.ids, None, self._starts(final.ids.tolist(), None)))
        nests.map_values(
            lambda _, every, new: every.__setitem__(rows, new),
            space,
            step.observation,
            fresh.observation,
        )
        infos = list(step.infos)
        for row, info in zip(rows.tolist(), fresh.infos):
            infos[row] = info
        return step._replace(infos=infos, final=final)

    def _request(self, actions: Any, ids: np.ndarray) -> Request:
        if not self.batched and self._over:
            return Request(ids, None, self._starts([0], None))
        if ids is self.ids:
            ignored = starting = sorted(self._over)
        else:
            ignored = [row for row, i in enumerate(ids.tolist()) if i in self._over]
            starting = ids[ignored].tolist()
        rows = len(ids) if self.batched else None
        actions = action_checks.checked(self.action_space, actions, rows, ignored)
        return Request(ids, actions, self._starts(starting, None))

    def _starts(self, ids: list[int], options: dict[str, Any] | None) -> dict[int, Start]:
        starts = dict.fromkeys(ids, PLAIN_START if options is None else Start(None, options))
        for i in self._next_seeds.keys() & starts if self._next_seeds else ():
            self.pool.seeds[i] = self._next_seeds.pop(i)
            starts[i] = Start(self.pool.seeds[i], options)
            for stage in self.stages.later:
                stage.reseed(i)
        return starts

    def _prepared(self, request: Request) -> Request:
        if self._witness:
            request = self._witness.before(request)
        if self.stages.rescale and request.actions is not None:
            return Request(request.ids, self.stages.rescale(request.actions), request.starts)
        return request

    def _run(self, request: Request) -> Step:
        try:
            step = self.pool.run(self._prepared(request))
            finished = self._finish_healthy(step)
        except BaseException:  # such as Ctrl-C: nobody knows how far the copies got
            self._abandon(request.ids.tolist())
            raise
        if self._witness:
            self._witness.write()
        if step.errors:
            raise first_error(step.errors, self.batched)
        return finished[0]

    def _finish_healthy(self, step: Step) -> list[Step]:
        """Keeps track of the copies that did not fail. The others will start anew."""
        if not step.errors:
            return [self._finish(step)]
        self._abandon(step.errors)
        healthy = np.flatnonzero([i not in step.errors for i in step.ids.tolist()])
        space = self.pool.traits.observation_space
        return [self._finish(step.take(space, healthy))] if len(healthy) else []

    def _finish(self, step: Step) -> Step:
        """Takes a pool's step through the stages, and notes which episodes are over."""
        for stage in self.stages.raw:
            step = stage.apply(step)
        if self._witness:
            self._witness.after(step)
        for stage in self.stages.later:
            step = stage.apply(step)
        if step.ids is self.ids:
            self._over.clear()
        else:
            self._over.difference_update(step.ids.tolist())
        if step.ends_an_episode():
            over = step.step_type >= LAST
            step.step_type[over] = LAST
            self._over.update(step.ids[over].tolist())
        self.latest.keep(step)
        return step

    def _abandon(self, ids: Iterable[int]) -> None:
        self._over.update(ids)
        if self._witness:
            self._witness.interrupt(ids)

    def _check_idle(self, ids: np.ndarray) -> None:
        if self.calls.pending or self._pending.ids:
            self.calls.check_idle()
            self._pending.check_idle(ids)
