"""The core behind every face: it steps a pool's episodes through the stages."""

import contextlib
import copy
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ...configs import rules, seeds
from ...configs.config import EnvConfig
from ...protocol import LAST, MID, Nest, Options, State, infos, nests
from ...protocol.steps import LAST_ARRAY, Request, Stage, Start, Step, Transition
from ..vector.errors import first_error
from ..vector.pool import Pool
from . import actions as action_checks
from .calls import Calls
from .gate import Gate
from .latest import Latest
from .pending import Pending
from .stages import Stages

Seed = int | Sequence[int | None] | None
Ids = Sequence[int] | np.ndarray | None

_SEED = rules.optional(rules.integer(0, seeds.MAX_RESET_SEED))
_NOTHING_GIVEN: dict[int, Start] = {}
_KEPT = ("ids", "step_type", "reward", "discount", "observation")  # of a step, beside its infos


class Environment:
    """Runs episodes in a pool.

    An unbatched environment is a pool of one copy, so steps here have a leading axis.
    """

    def __init__(
        self, config: EnvConfig, pool: Pool, stages: Stages, autoreset_mode: object
    ) -> None:
        self.config = config
        self.pool = pool
        self.stages = stages
        self.observation_space = stages.space
        self.action_space = stages.action_space
        self.batched = config.num_envs is not None
        self.ids = np.arange(config.num_envs or 1)
        self._all_true = np.ones(len(self.ids), bool)
        self._all_true.flags.writeable = False
        self.gate = Gate()
        self.calls = Calls(pool, self.gate, self.batched)
        self.latest = Latest(stages.space, len(self.ids), pool.copier())
        self._pending = Pending(pool, self._finish_healthy)
        self._checked = action_checks.checker(self.action_space, self.batched)
        self.autoreset_mode = autoreset_mode
        # A mask of the copies whose next step starts an episode, or None if there is none.
        self._over: np.ndarray | None = np.ones(len(self.ids), bool)
        self._next_seeds: dict[int, int] = {}
        self._resumed_at = 0

    def seed(self, seed: Seed, ids: np.ndarray | None = None) -> None:
        """Sets the seeds of the next episodes of the copies `ids`, or of all."""
        if seed is None:
            return
        if rules.is_list(seed):
            copy_seeds = rules.several(_SEED, len(self.ids))("seed", seed)
        else:
            copy_seeds = seeds.for_copies(_SEED("seed", seed), self.config.num_envs)
        listed = (self.ids if ids is None else ids).tolist()
        for i in listed:
            if copy_seeds[i] is not None:
                self._next_seeds[i] = seeds.for_resume(copy_seeds[i], self._resumed_at)

    def resume_at(self, step: int) -> None:
        """Makes every seed give new episodes, for a run that resumes at `step`."""
        if step != self._resumed_at:
            self._resumed_at = step
            self.seed(self.config.seed)

    def reset(self, seed: Seed = None, options: Options = None, env_ids: Ids = None) -> Step:
        with self.gate:
            asked_ids = self.checked_ids(env_ids)
            self.calls.check_idle()
            if env_ids is None:
                self._pending.discard()
                for stage in self.stages.in_order:
                    stage.restart()
            else:
                self._pending.check_idle(asked_ids)
            self.seed(seed, asked_ids)
            ids = asked_ids if env_ids is None else np.sort(asked_ids)
            step = self._run(self._starting(ids, options))
            if env_ids is None or (ids == asked_ids).all():
                return step
            return step.take(self.observation_space, ids.searchsorted(asked_ids))

    def step(self, actions: Nest) -> Step:
        with self.gate:
            if self.calls.pending or self._pending.ids:
                self._check_idle(self.ids)
            step = self._run(self._request(actions, self.ids, self._over))
            return self._restarted(step) if self.autoreset_mode == "same_step" else step

    def reset_alone(self, seed: Seed, options: Options) -> Transition:
        """Resets an unbatched environment, and returns its first step without a leading axis."""
        is_plain = seed is None and options is None and not self._next_seeds
        if self.stages.in_order or not is_plain:
            return self.reset(seed, options).transition(self.observation_space)
        with self.gate:
            self._over = self._all_true  # which stands if the reset fails
            transition = self.pool.reset_alone()
            self.latest.keep_transition(transition)
            self._over = None
            return transition

    def step_alone(self, action: Nest) -> Transition:
        """Steps an unbatched environment, and returns that step without a leading axis.

        Where no stage needs them, it makes no arrays around the numbers. Those would cost more than
        a cheap simulator's step.
        """
        stages = self.stages
        if self._over is not None or stages.need_arrays:
            return self.step(action).transition(self.observation_space)
        with self.gate:
            actions = self._checked(action, 1, None)
            try:
                if stages.preparing:
                    actions = self._prepared(Request(self.ids, actions, None, {})).actions
                transition = self.pool.step_alone(actions)
                if transition[0] == LAST and not stages.applying:
                    self._over = self._all_true
                elif transition[0] != MID:
                    step = Step.of_transition(self.observation_space, transition)
                    self._finish(step)
                    return step.transition(self.observation_space)
                for note_reward in stages.noting:
                    note_reward(transition[1])
                self.latest.keep_transition(transition)
            except BaseException:
                self._abandon([0])
                raise
            return transition

    def send(self, actions: Nest, env_ids: Ids = None) -> None:
        with self.gate:
            asked_ids = self.checked_ids(env_ids)
            self._check_idle(asked_ids)
            request = self._request(
                actions, asked_ids, None if self._over is None else self._over[asked_ids]
            )
            order = np.argsort(asked_ids)
            request.ids = asked_ids[order]
            request.actions = nests.take(self.action_space, request.actions, order)
            request.starts = None if request.starts is None else request.starts[order]
            self._pending.send(self._prepared(request))

    def recv(self, min_envs: int | None = None, timeout: float | None = None) -> Step:
        with self.gate:
            self._pending.wait(min_envs, timeout)
            for commit in self.stages.committing:  # if one fails, the results stay for next time
                commit()
            step = Step.join(self.observation_space, self._pending.take())
            return self._restarted(step) if self.autoreset_mode == "same_step" else step

    @contextlib.contextmanager
    def keeping_streams(self) -> Iterator[None]:
        """Restores all random streams after the block, so that it changes no later episode."""
        self.calls.each("remember_streams")
        recalls = [stage.remember_streams() for stage in self.stages.in_order]
        copy_seeds = list(self.pool.seeds)
        next_seeds = self._next_seeds
        self._next_seeds = {}
        try:
            yield
        finally:
            self._abandon(self.ids.tolist())
            self._next_seeds = next_seeds
            self.pool.seeds[:] = copy_seeds
            for recall in recalls:
                recall()
            self.calls.each("recall_streams")

    def discard_pending(self) -> None:
        """Waits for the steps that `send` has started, and drops their results."""
        with self.gate:
            self._pending.discard()

    def check_idle(self) -> None:
        """Raises RuntimeError if it is closed, or a step or a call is pending."""
        with self.gate:
            self._check_idle(self.ids)

    def watch(self, name: str, watcher: Stage) -> None:
        """Shows a watcher all steps from now on.

        Each copy starts a new episode, so it sees whole ones.
        """
        with self.gate:
            self._check_idle(self.ids)
            self._abandon(self.ids.tolist())
            self.stages.watch(name, watcher)

    def unwatch(self, name: str) -> None:
        """Takes a watcher away, and closes it."""
        with self.gate:
            self._check_idle(self.ids)
            watcher = self.stages.watchers[name]
            self.stages.unwatch(name)
            watcher.close()

    def get_state(self, env_ids: Ids = None) -> State:
        with self.gate:
            ids = self.checked_ids(env_ids)
            self._check_idle(ids)
            listed = ids.tolist()
            latest = self.latest.step()
            if latest and env_ids is not None:
                latest = latest.take(self.observation_space, ids)
            kept = None
            if latest:
                kept = {name: getattr(latest, name) for name in _KEPT} | {
                    "infos": list(latest.infos)
                }
            pending = self._next_seeds
            next_seeds = {row: pending[i] for row, i in enumerate(listed) if i in pending}
            return {
                "copies": self.calls.ask_inside("get_state", dict.fromkeys(listed, ())),
                "seeds": [self.pool.seeds[i] for i in listed],
                "next_seeds": next_seeds,
                "over": [] if self._over is None else self._over[ids].nonzero()[0].tolist(),
                "stages": self.stages.get_state(None if env_ids is None else ids),
                "latest": copy.deepcopy(kept),
            }

    def set_state(self, state: State, env_ids: Ids = None) -> None:
        """Restores a snapshot. A state of one copy goes to all of `env_ids`."""
        with self.gate:
            asked_ids = self.checked_ids(env_ids)
            count = len(state["copies"])
            if count not in (1, len(asked_ids)):
                raise ValueError(
                    f"The state is of num_envs={count} copies, and here are {len(asked_ids)}. "
                    "Give as many env_ids, or a state of one copy."
                )
            ids = np.sort(asked_ids)
            rows = np.argsort(asked_ids) % count
            listed = ids.tolist()
            is_all = len(ids) == len(self.ids)
            self._check_idle(ids)
            self._abandon(listed)  # which stands if the restore fails half way
            for commit in self.stages.committing:
                commit()
            states = [state["copies"][row] for row in rows.tolist()]
            may_clone = not self.stages.watchers  # a clone is in no log of edits
            self.calls.restore(listed, states, may_clone)
            for i, row in zip(listed, rows.tolist()):
                self.pool.seeds[i] = state["seeds"][row]
                self._next_seeds.pop(i, None)
                if row in state["next_seeds"]:
                    self._next_seeds[i] = state["next_seeds"][row]
            self._mark(ids, np.isin(rows, state["over"]) if state["over"] else False)
            is_as_saved = count == len(ids) and (rows == np.arange(count)).all()
            self.stages.set_state(state["stages"], ids, None if is_as_saved else rows, is_all)
            if state["latest"]:
                step = Step(**{"errors": {}} | state["latest"]).take(self.observation_space, rows)
                step.ids = ids
                step.infos = nests.detached(step.infos) if any(step.infos) else [{} for _ in listed]
                self.latest.keep(step)
            else:
                self.latest.clear()

    def close(self) -> None:
        if self.gate.closed:
            return
        with self.gate, contextlib.ExitStack() as stack:  # it closes all, even if one raises
            self.gate.closed = True
            stack.callback(self.pool.close)
            for stage in self.stages.in_order:
                stack.callback(stage.close)

    def checked_ids(self, env_ids: Ids) -> np.ndarray:
        if env_ids is None:
            return self.ids
        listed = list(env_ids) if isinstance(env_ids, Iterable) else env_ids
        ids = rules.several(rules.integer(0, len(self.ids) - 1))("env_ids", listed)
        if len(set(ids)) < len(ids):
            raise ValueError(f"env_ids={list(ids)} names a copy twice.")
        return np.array(ids)

    def _request(self, actions: Nest, ids: np.ndarray, starts: np.ndarray | None) -> Request:
        if starts is None:
            return Request(ids, self._checked(actions, len(ids), None), None, _NOTHING_GIVEN)
        if not self.batched:
            return self._starting(ids, None)
        if self.autoreset_mode == "disabled" and starts.any():
            raise RuntimeError(
                f"The copies {ids[starts].tolist()} have no episode under way, and autoreset_mode "
                'is "disabled". Reset them first, as with reset(options={"reset_mask": mask}).'
            )
        checked = self._checked(actions, len(ids), starts)
        return Request(ids, checked, starts, self._given(ids, starts, None))

    def _starting(self, ids: np.ndarray, options: Options) -> Request:
        starts = self._all_true[: len(ids)]
        return Request(ids, None, starts, self._given(ids, starts, options))

    def _given(self, ids: np.ndarray, starts: np.ndarray, options: Options) -> dict[int, Start]:
        if options is None and not self._next_seeds:
            return _NOTHING_GIVEN
        by_copy = {}
        for i in ids[starts].tolist():
            if (seed := self._next_seeds.pop(i, None)) is not None:
                self.pool.seeds[i] = seed
            if seed is not None or options is not None:
                by_copy[i] = Start(seed, options)
        return by_copy

    def _prepared(self, request: Request) -> Request:
        for prepare in self.stages.preparing:
            prepare(request)
        return request

    def _run(self, request: Request) -> Step:
        try:
            step = self.pool.run(self._prepared(request))
            if step.errors:
                self._finish_healthy(step)
            else:
                self._finish(step)
        except BaseException:  # such as Ctrl-C: nobody knows how far the copies got
            self._abandon(request.ids.tolist())
            raise
        for commit in self.stages.committing:
            commit()
        if step.errors:
            raise first_error(step.errors, self.batched)
        return step

    def _restarted(self, step: Step) -> Step:
        """Resets the copies whose episode `step` ends, and puts their first observations in it."""
        if not step.ends_an_episode():
            return step
        space = self.observation_space
        over = step.ended()
        rows = over.nonzero()[0]
        fresh = self._run(self._starting(step.ids[rows], None))
        numbers = step.ids, step.step_type, step.reward, step.discount
        last = Step(*numbers, nests.take(space, step.observation, rows), step.infos, {})
        nests.put(space, step.observation, rows, fresh.observation)
        first_infos = infos.with_rows(step.infos, rows, fresh.infos, over)
        return Step(*numbers, step.observation, first_infos, {}, last)

    def _finish_healthy(self, step: Step) -> list[Step]:
        """Finishes a step for the copies that did not fail. The others will start anew."""
        if step.errors:
            self._abandon(step.errors)
            healthy = np.flatnonzero(~np.isin(step.ids, list(step.errors)))
            step = step.take(self.pool.traits.observation_space, healthy)
        if len(step.ids):
            self._finish(step)
        return [step] if len(step.ids) else []

    def _finish(self, step: Step) -> None:
        """Takes a pool's step through the stages, and notes which episodes are over."""
        for apply in self.stages.applying:
            apply(step)
        over = step.ended() if step.ends_an_episode() else None
        if over is not None and step.has_an_odd_ending():
            np.minimum(step.step_type, LAST_ARRAY, out=step.step_type)
        if len(step.ids) == len(self.ids):
            self._over = over
        else:
            self._mark(step.ids, False if over is None else over)
        self.latest.keep(step)

    def _abandon(self, ids: Iterable[int]) -> None:
        self._mark(list(ids), True)
        for stage in self.stages.in_order:
            stage.interrupt(ids)

    def _mark(self, ids: np.ndarray | list[int], over: np.ndarray | bool) -> None:
        mask = np.zeros(len(self.ids), bool) if self._over is None else self._over.copy()
        mask[ids] = over
        self._over = mask if 1 in mask.tobytes() else None

    def _check_idle(self, ids: np.ndarray) -> None:
        self.calls.check_idle()
        self._pending.check_idle(ids)
